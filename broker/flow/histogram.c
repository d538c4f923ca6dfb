#include "broker/flow/histogram.h"

#include "base/clock.h"

const uint64_t histogram_bounds_ns[HISTOGRAM_BUCKETS] = {
    MILLISECOND,       5 * MILLISECOND,   10 * MILLISECOND,  25 * MILLISECOND, 50 * MILLISECOND,
    100 * MILLISECOND, 250 * MILLISECOND, 500 * MILLISECOND, SECOND,           5 * SECOND,
    15 * SECOND,       60 * SECOND,       600 * SECOND,      3600 * SECOND,    UNLIMITED,
};

void histogram_add(struct histogram *histogram, uint64_t wait_ns, uint64_t count)
{
    size_t bucket = 0;
    while (wait_ns > histogram_bounds_ns[bucket])
        bucket++;
    histogram->counts[bucket] += count;
    histogram->sum_seconds += (double)wait_ns * (double)count * (1.0 / SECOND);
}
