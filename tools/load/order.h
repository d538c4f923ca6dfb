/*
 * Checks the message numbers that reach one subscriber. It is due those that start at `first` and
 * step by `step`. A broker keeps order only within a publisher, so they are dealt into lanes, one
 * for each publisher that they come from; a thinned subscriber has a lane for each topic.
 */
#pragma once

#include "tools/load/shape.h"

enum order_verdict { ORDER_OK, ORDER_GAP, ORDER_REPEAT, ORDER_STRAY };

struct order {
    uint64_t first, step, lane_count;
    bool may_skip;
    uint64_t *passed; /* how many messages of each lane are behind us */
    uint64_t received, skipped;
};

/* Returns false if memory runs out. */
bool order_init(struct order *order, const struct shape *shape, uint64_t subscriber);
void order_fini(struct order *order);

/* Counts the message only if it is in order. */
enum order_verdict order_take(struct order *order, uint64_t number);
/* Counts the next `count` messages of a subscriber that has one lane. */
void order_take_run(struct order *order, uint64_t count);
/* Completes "message N ...". */
const char *order_explain(enum order_verdict verdict);
/* How many of the first `published` messages the subscriber is due. */
uint64_t order_due(const struct order *order, uint64_t published);
/* How many lanes have had the last of those. */
uint64_t order_lanes_at_end(const struct order *order, uint64_t published);

/* The number that the subscriber has come to. */
static inline uint64_t order_position(const struct order *order)
{
    return order->first + (order->received + order->skipped) * order->step;
}
