#include "tools/load/soak/timeline.h"

#include "tools/load/soak/soak.h"
#include "tools/load/soak/watcher.h"
#include "tools/load/usage.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define SHOW_EVERY (5 * SECOND)
#define MEBIBYTE 0x1p20

enum { MIN_SAMPLES = 40, MAX_SAMPLES = 900, DRAIN_SAMPLES = 120, MIN_QUARTER = 3 };

const char *const timeline_keys[MEASURES] = {
    "seconds", "published_per_second", "delivered_per_second", "connected",
    "queued",  "queued_bytes",         "anonymous_bytes",
};

static void show_progress(struct soak *soak, const double *now)
{
    char memory[32] = "";
    if (!isnan(now[MEASURE_ANONYMOUS_BYTES]))
        snprintf(memory, sizeof memory, ", %.1f MiB", now[MEASURE_ANONYMOUS_BYTES] / MEBIBYTE);
    log_info(&soak->log, "progress",
             "%s, %.0f of %.0f s: %.0f clients, %.0f in/s, %.0f out/s%s, %" PRIu64 " faults",
             soak->phase == PHASE_PUBLISHING ? "publishing" : "draining", now[MEASURE_SECONDS],
             (double)soak->scenario->duration / SECOND, now[MEASURE_CONNECTED],
             now[MEASURE_PUBLISHED], now[MEASURE_DELIVERED], memory, checks_faults(soak->findings));
}

static void measure(struct soak *soak, mono_ns now, double *values)
{
    struct timeline *timeline = &soak->timeline;
    uint64_t published = 0, delivered = 0;
    for (size_t g = 0; g < soak->scenario->publisher_count; g++)
        published += soak->sources[g].sent;
    for (size_t g = 0; g < soak->scenario->subscriber_count; g++)
        delivered += soak->audiences[g].delivered;
    double seconds = (double)(now - timeline->sampled_at) / SECOND;
    values[MEASURE_SECONDS] = (double)(now - soak->started) / SECOND;
    values[MEASURE_PUBLISHED] = (double)(published - timeline->published) / seconds;
    values[MEASURE_DELIVERED] = (double)(delivered - timeline->delivered) / seconds;
    values[MEASURE_CONNECTED] = (double)soak->connected;
    timeline->published = published;
    timeline->delivered = delivered;
    timeline->sampled_at = now;

    watcher_read(soak->watcher, values);
    struct usage usage;
    if (soak->target->pid && usage_read(&usage, soak->target->pid))
        values[MEASURE_ANONYMOUS_BYTES] = (double)usage.anonymous_bytes;
}

static double milliseconds_at(const struct histogram *latency, double share)
{
    return latency->total ? (double)histogram_quantile(latency, share) / MILLISECOND : NAN;
}

static void record(struct soak *soak, const double *values)
{
    struct timeline *timeline = &soak->timeline;
    size_t at = timeline->count++;
    timeline->publishing_count += soak->phase == PHASE_PUBLISHING;
    for (enum measure m = 0; m < MEASURES; m++)
        timeline_series(timeline, m)[at] = values[m];
    for (size_t g = 0; g < soak->scenario->subscriber_count; g++) {
        struct histogram *recent = &soak->audiences[g].recent_latency;
        timeline_latency(timeline, g, TIMELINE_P50_MS)[at] = milliseconds_at(recent, 0.5);
        timeline_latency(timeline, g, TIMELINE_P99_MS)[at] = milliseconds_at(recent, 0.99);
        memset(recent, 0, sizeof *recent);
    }
}

static void sample(struct timer *timer, mono_ns now)
{
    struct soak *soak = CONTAINER_OF(timer, struct soak, timeline.timer);
    struct timeline *timeline = &soak->timeline;
    uint64_t step = min_u64(timeline->period, SHOW_EVERY), elapsed = now - soak->started;
    double values[MEASURES];
    for (enum measure m = 0; m < MEASURES; m++)
        values[m] = NAN;
    measure(soak, now, values);
    if (timeline->count < min_u64(timeline->capacity, elapsed / timeline->period))
        record(soak, values);
    if (elapsed / SHOW_EVERY != (timeline->shown_at - soak->started) / SHOW_EVERY) {
        show_progress(soak, values);
        timeline->shown_at = now;
    }
    timer_set(&soak->timers, timer, now + step - elapsed % step);
}

bool timeline_init(struct soak *soak)
{
    uint64_t duration = soak->scenario->duration;
    struct timeline *timeline = &soak->timeline;
    timeline->period = max_u64(min_u64(SECOND, duration / MIN_SAMPLES), duration / MAX_SAMPLES);
    timeline->capacity = duration / timeline->period + DRAIN_SAMPLES;
    timeline->timer.fire = sample;
    size_t series = MEASURES + soak->scenario->subscriber_count * TIMELINE_LATENCIES;
    timeline->values = arena_alloc(&soak->arena, series * timeline->capacity * sizeof(double));
    return timeline->values;
}

bool timeline_can_measure(struct soak *soak)
{
    if (soak->target->pid && !usage_read(&(struct usage){0}, soak->target->pid))
        swarm_fail(&soak->swarm, NULL, "there is no process %d", soak->target->pid);
    return !soak->swarm.has_failed;
}

void timeline_start(struct soak *soak)
{
    struct timeline *timeline = &soak->timeline;
    timeline->sampled_at = timeline->shown_at = soak->started;
    timer_set(&soak->timers, &timeline->timer,
              soak->started + min_u64(timeline->period, SHOW_EVERY));
}

void timeline_stop(struct soak *soak)
{
    timer_cancel(&soak->timeline.timer);
}

static int compare_doubles(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

/*
 * The first quarter is for warming up. A leak shows in each of the two steps between the others,
 * where a single jump shows in one. The most that queues have held is left out, as it depends on
 * how far the clients fell behind, and an allocator need not give it back.
 */
void timeline_judge_memory(struct soak *soak)
{
    const struct timeline *timeline = &soak->timeline;
    double own[2 * MAX_SAMPLES], most_queued = 0;
    size_t count = 0;
    for (size_t i = 0; i < timeline->publishing_count && count < COUNT_OF(own); i++) {
        most_queued = fmax(most_queued, timeline_series(timeline, MEASURE_QUEUED_BYTES)[i]);
        own[count] = timeline_series(timeline, MEASURE_ANONYMOUS_BYTES)[i] - most_queued;
        count += !isnan(own[count]);
    }
    size_t quarter = count / 4;
    uint64_t allowed = soak->scenario->max_memory_growth;
    if (quarter < MIN_QUARTER || allowed == UNLIMITED)
        return;
    double second = median(own + count - 3 * quarter, quarter);
    double third = median(own + count - 2 * quarter, quarter);
    double fourth = median(own + count - quarter, quarter);
    struct finding *finding = &soak->findings[CHECK_MEMORY];
    finding->examined = count;
    if (fmin(third - second, fourth - third) > (double)allowed / 2)
        finding_add(finding, 1, "the broker",
                    "grew by %.1f MiB in the third quarter of the run, and %.1f MiB in the last",
                    (third - second) / MEBIBYTE, (fourth - third) / MEBIBYTE);
}
