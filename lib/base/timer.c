#include "base/timer.h"

static void put(struct timer **place, struct timer *timer)
{
    *place = timer;
    if (timer)
        timer->place = place;
}

/* Joins two heaps. The caller sets the `next` and `place` of the result. */
static struct timer *meld(struct timer *a, struct timer *b)
{
    if (!a || !b)
        return a ? a : b;
    struct timer *parent = b->at < a->at ? b : a;
    struct timer *child = parent == a ? b : a;
    put(&child->next, parent->child);
    put(&parent->child, child);
    return parent;
}

static struct timer *meld_siblings(struct timer *first)
{
    struct timer *pairs = NULL;
    while (first) {
        struct timer *second = first->next;
        struct timer *rest = second ? second->next : NULL;
        struct timer *pair = meld(first, second);
        pair->next = pairs;
        pairs = pair;
        first = rest;
    }
    struct timer *heap = NULL;
    while (pairs) {
        struct timer *rest = pairs->next;
        heap = meld(heap, pairs);
        pairs = rest;
    }
    return heap;
}

void timer_cancel(struct timer *timer)
{
    if (!timer_is_set(timer))
        return;
    struct timer *heir = meld_siblings(timer->child);
    if (heir)
        put(&heir->next, timer->next);
    put(timer->place, heir ? heir : timer->next);
    timer->child = timer->next = NULL;
    timer->place = NULL;
}

void timer_set(struct timers *timers, struct timer *timer, mono_ns at)
{
    if (timer_is_set(timer) && timer->at == at)
        return;
    timer_cancel(timer);
    if (at == NEVER)
        return;
    timer->at = at;
    put(&timers->first, meld(timers->first, timer));
    timers->first->next = NULL;
}

void timers_run(struct timers *timers, mono_ns now)
{
    while (timers->first && timers->first->at <= now) {
        struct timer *due = timers->first;
        timer_cancel(due);
        due->fire(due, now);
    }
}
