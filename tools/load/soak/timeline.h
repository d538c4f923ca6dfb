/* Samples of a run, for live progress, for plots and to see whether memory levels off. */
#pragma once

#include "base/timer.h"

struct soak;

enum measure {
    MEASURE_SECONDS,
    MEASURE_PUBLISHED, /* these two are per second */
    MEASURE_DELIVERED,
    MEASURE_CONNECTED,
    MEASURE_QUEUED,
    MEASURE_QUEUED_BYTES,
    MEASURE_ANONYMOUS_BYTES,
    MEASURES, /* then come the latencies of each group of subscribers */
};

enum { TIMELINE_P50_MS, TIMELINE_P99_MS, TIMELINE_LATENCIES };

struct timeline {
    struct timer timer;
    uint64_t period, published, delivered;
    mono_ns sampled_at, shown_at;
    size_t count, capacity;
    size_t publishing_count; /* the rest were taken while draining */
    double *values;          /* one series after another; NAN where nothing was measured */
};

extern const char *const timeline_keys[MEASURES];

/* Returns false if memory runs out. */
bool timeline_init(struct soak *soak);
/* Returns false, and logs why, if the broker's process was named but is not there. */
bool timeline_can_measure(struct soak *soak);
void timeline_start(struct soak *soak);
void timeline_stop(struct soak *soak);
void timeline_judge_memory(struct soak *soak);

static inline double *timeline_series(const struct timeline *timeline, size_t measure)
{
    return timeline->values + measure * timeline->capacity;
}

static inline double *timeline_latency(const struct timeline *timeline, size_t group, size_t which)
{
    return timeline_series(timeline, MEASURES + group * TIMELINE_LATENCIES + which);
}
