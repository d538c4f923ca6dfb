#include "tools/load/histogram.h"

#include "base/check.h"

enum { STEPS = 1 << HISTOGRAM_STEP_BITS };

void histogram_record(struct histogram *histogram, uint64_t value, uint64_t count)
{
    unsigned shift = 63 - HISTOGRAM_STEP_BITS - (unsigned)__builtin_clzll(value | STEPS);
    histogram->counts[(uint64_t)shift * STEPS + (value >> shift)] += count;
    histogram->total += count;
    histogram->max = max_u64(histogram->max, value);
}

static uint64_t highest_in(size_t bucket)
{
    size_t shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    return ((uint64_t)(bucket - shift * STEPS + 1) << shift) - 1;
}

uint64_t histogram_quantile(const struct histogram *histogram, double share)
{
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < COUNT_OF(histogram->counts); bucket++) {
        seen += histogram->counts[bucket];
        if (seen && (double)seen >= share * (double)histogram->total)
            return min_u64(highest_in(bucket), histogram->max);
    }
    return 0;
}
