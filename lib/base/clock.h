/* Time, in nanoseconds. Only loops read a clock; everything else is handed the value. */
#pragma once

#include <stdint.h>
#include <time.h>

typedef uint64_t mono_ns;

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NEVER UINT64_MAX

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline mono_ns clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* Nanoseconds since 1970. It can jump, so it is for dates and never for spans. */
static inline uint64_t clock_wall(void)
{
    return clock_read(CLOCK_REALTIME);
}

/* `span` after `start`, where an unlimited span gives NEVER. */
static inline mono_ns clock_after(mono_ns start, uint64_t span)
{
    return span > NEVER - start ? NEVER : start + span;
}

/* For times that must outlast a restart. `wall_offset` is wall time less monotonic time. */
static inline uint64_t clock_to_wall(mono_ns time, uint64_t wall_offset)
{
    return time == NEVER ? NEVER : time + wall_offset;
}

/* A time before the machine started becomes 0. */
static inline mono_ns clock_from_wall(uint64_t wall, uint64_t wall_offset)
{
    return wall == NEVER ? NEVER : (int64_t)(wall - wall_offset) < 0 ? 0 : wall - wall_offset;
}
