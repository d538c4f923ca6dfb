/*
 * Inside a struct throttle. It is one allocation:
 *
 *     | header | slot, state | slot, state | ... | slot, state | ...
 *              |<------- in force ------>|       |<-- resting: taken off, but not forgotten
 */
#pragma once

#include "throttle/throttle.h"
#include "throttle/throttlers.h"

struct slot {
    const struct weir_throttler *throttler;
    struct weir_limit limit;
    uint64_t state[];
};

struct throttle {
    uint64_t clock_offset;        /* from monotonic time to the throttlers' clock, modulo 2^64 */
    uint32_t active_words, words; /* where the slots in force end, and where all end */
    uint64_t slots[];
};

#define EACH_SLOT(each, throttle, end)                                 \
    for (struct slot *each = (struct slot *)(throttle)->slots;         \
         (const uint64_t *)each < (throttle)->slots + (throttle)->end; \
         each = (struct slot *)(each->state + each->throttler->state_words))

static inline uint32_t stack_slot_words(const struct weir_throttler *throttler)
{
    return (uint32_t)(sizeof(struct slot) / sizeof(uint64_t)) + throttler->state_words;
}

/* An empty stack with room for this many words of slots; NULL if memory runs out. */
struct throttle *stack_new(size_t words, uint64_t clock_offset);
/* Adds a slot whose state is zeros. */
struct slot *stack_push(struct throttle *throttle, const struct weir_throttler *throttler,
                        struct weir_limit limit);
