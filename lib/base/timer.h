/*
 * Timers on a clock that the caller supplies. They form a pairing heap whose links live in the
 * timers themselves, so setting one never allocates and cannot fail.
 */
#pragma once

#include "base/check.h"
#include "base/clock.h"

struct timer {
    void (*fire)(struct timer *timer, mono_ns now);
    mono_ns at;
    struct timer *child, *next;
    struct timer **place; /* the pointer that leads here; NULL while the timer is not set */
};

struct timers {
    struct timer *first;
};

/* Sets or moves a timer. NEVER cancels it. */
void timer_set(struct timers *timers, struct timer *timer, mono_ns at);
void timer_cancel(struct timer *timer);
/* Fires, earliest first, every timer that is due. */
void timers_run(struct timers *timers, mono_ns now);

static inline bool timer_is_set(const struct timer *timer)
{
    return timer->place != NULL;
}

static inline mono_ns timers_next(const struct timers *timers)
{
    return timers->first ? timers->first->at : NEVER;
}
