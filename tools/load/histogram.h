/* Percentiles of any number of values, to within 0.4%, in fixed memory. All zeros is empty. */
#pragma once

#include <stdint.h>

enum { HISTOGRAM_STEP_BITS = 8 }; /* each doubling is split into this many bits' worth of steps */

struct histogram {
    uint64_t total, max;
    uint64_t counts[(64 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS];
};

void histogram_record(struct histogram *histogram, uint64_t value, uint64_t count);
/* A value that at least this share of all do not exceed; 0 if there are none. */
uint64_t histogram_quantile(const struct histogram *histogram, double share);
