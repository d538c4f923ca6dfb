#include "tests/support/scratch.h"
#include "tools/load/histogram.h"

#include <criterion/criterion.h>

Test(load_histogram, a_quantile_is_never_low_and_at_most_a_step_high)
{
    struct histogram *histogram = scratch_alloc(sizeof *histogram);
    for (uint64_t value = 1; value < UINT64_MAX / 4; value = value * 3 + 1) {
        memset(histogram, 0, sizeof *histogram);
        histogram_record(histogram, 0, 49);
        histogram_record(histogram, value, 50);
        histogram_record(histogram, UINT64_MAX, 1);
        cr_assert_eq(histogram_quantile(histogram, 0.25), 0);
        cr_assert_geq(histogram_quantile(histogram, 0.5), value);
        cr_assert_leq(histogram_quantile(histogram, 0.99), value + value / 256);
        cr_assert_eq(histogram_quantile(histogram, 1), UINT64_MAX);
    }
}
