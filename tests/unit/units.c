#include "base/units.h"

#include "base/clock.h"

#include <criterion/criterion.h>
#include <stdlib.h>

Test(units, reads_what_people_write)
{
    static const struct {
        enum unit unit;
        const char *text;
        uint64_t value;
    } cases[] = {
        {UNIT_COUNT, "010", 10},
        {UNIT_COUNT, "1_000_000", 1000000},
        {UNIT_COUNT, "1e3", 1000},
        {UNIT_COUNT, "32.0", 32},
        {UNIT_COUNT, "9223372036854775807", INT64_MAX},
        {UNIT_SIZE, "512", 512},
        {UNIT_SIZE, "20KiB", 20480},
        {UNIT_SIZE, " 20 kib ", 20480},
        {UNIT_SIZE, "1MB", 1000000},
        {UNIT_SIZE, "1mb", 1000000},
        {UNIT_SIZE, "1.5GiB", 3 << 29},
        {UNIT_DURATION, "250ms", 250 * MILLISECOND},
        {UNIT_DURATION, ".5 S", 500 * MILLISECOND},
        {UNIT_DURATION, "2 minutes", 120 * SECOND},
        {UNIT_DURATION, "24h", 86400 * SECOND},
        {UNIT_RATE, "10", 10 * RATE_ONE},
        {UNIT_RATE, "1e-05", 10000},
        {UNIT_RATE, "0.33333333333333333333333333", 333333333},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t value = 0;
        cr_expect_null(units_parse(cases[i].unit, bytes_str(cases[i].text), &value));
        cr_expect_eq(value, cases[i].value, "%s", cases[i].text);
    }
}

Test(units, says_what_is_wrong)
{
    static const struct {
        enum unit unit;
        const char *text, *problem;
    } cases[] = {
        {UNIT_COUNT, "", "not a number"},
        {UNIT_COUNT, "-1", "negative"},
        {UNIT_COUNT, "1.5", "whole"},
        {UNIT_COUNT, "1,000", "comma"},
        {UNIT_COUNT, "0x10", "plain number"},
        {UNIT_COUNT, "9223372036854775808", "too large"},
        {UNIT_COUNT, "1e99999999999999999999", "too large"},
        {UNIT_SIZE, "5 apples", "unit is unknown"},
        {UNIT_SIZE, "1M", "unit is unknown"},
        {UNIT_SIZE, "1Mb", "bits"},
        {UNIT_SIZE, "99999999TiB", "too large"},
        {UNIT_DURATION, "5", "needs a unit"},
        {UNIT_RATE, "NaN", "not a number"},
        {UNIT_RATE, "1e-10", "too small"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t value;
        const char *problem = units_parse(cases[i].unit, bytes_str(cases[i].text), &value);
        cr_expect(problem && strstr(problem, cases[i].problem), "%s", cases[i].text);
    }
}

Test(units, writes_the_largest_exact_unit)
{
    cr_assert_str_eq(units_format(UNIT_SIZE, 64 << 20).text, "64MiB");
    cr_assert_str_eq(units_format(UNIT_SIZE, 5000000).text, "5MB");
    cr_assert_str_eq(units_format(UNIT_DURATION, 1500 * MILLISECOND).text, "1500ms");
    cr_assert_str_eq(units_format(UNIT_RATE, RATE_ONE / 4).text, "0.25");
    cr_assert_str_eq(units_format(UNIT_COUNT, UNLIMITED).text, "unlimited");
}

Test(units, what_is_written_reads_back_exactly)
{
    srandom(1);
    for (int i = 0; i < 4000; i++) {
        enum unit unit = (enum unit)(i % 4);
        uint64_t value = (uint64_t)random() >> random() % 32, read = 0;
        value *= (uint64_t)random() >> random() % 31;
        struct units_text text = units_format(unit, value);
        cr_assert(!units_parse(unit, bytes_str(text.text), &read) && read == value, "%s",
                  text.text);
    }
}
