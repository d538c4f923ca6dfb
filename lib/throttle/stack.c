#include "throttle/stack.h"

#include <stdlib.h>

struct throttle *stack_new(size_t words, uint64_t clock_offset)
{
    struct throttle *throttle = calloc(1, sizeof *throttle + words * sizeof(uint64_t));
    if (throttle)
        throttle->clock_offset = clock_offset;
    return throttle;
}

struct slot *stack_push(struct throttle *throttle, const struct weir_throttler *throttler,
                        struct weir_limit limit)
{
    struct slot *slot = (struct slot *)(throttle->slots + throttle->words);
    throttle->words += stack_slot_words(throttler);
    slot->throttler = throttler;
    slot->limit = limit;
    return slot;
}
