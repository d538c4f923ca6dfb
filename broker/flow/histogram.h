/* How long messages waited in a queue. All zeros is an empty histogram. */
#pragma once

#include "base/check.h"

enum { HISTOGRAM_BUCKETS = 15 };

/* The upper bound of each bucket. The last is UNLIMITED. */
extern const uint64_t histogram_bounds_ns[HISTOGRAM_BUCKETS];

struct histogram {
    uint64_t counts[HISTOGRAM_BUCKETS]; /* of each bucket alone, not cumulative */
    double sum_seconds;
};

void histogram_add(struct histogram *histogram, uint64_t wait_ns, uint64_t count);
