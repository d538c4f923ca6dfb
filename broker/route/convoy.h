/*
 * Consecutive messages for the same group travel together: each member's queue is then visited
 * once for all of them, rather than once for each. That matters when the queues outgrow the cache.
 *
 * Messages gather only between convoy_open() and convoy_close(). In between, nothing but
 * router_publish() may touch a queue or a subscription without calling convoy_dispatch() first.
 */
#pragma once

#include "broker/flow/flow.h"

struct group;

enum { CONVOY_MOST_ENTRIES = 256, CONVOY_MOST_BYTES = 64 * 1024, CONVOY_FEWEST_MEMBERS = 4 };

struct convoy {
    bool is_open;
    struct group *group;
    struct flow_load load;
    struct ring_entry entries[CONVOY_MOST_ENTRIES]; /* each holds a reference */
};

/* `entry` is as it would be for a subscription at QoS 1. It takes its own reference. */
void convoy_add(struct convoy *convoy, struct group *group, struct ring_entry entry);
void convoy_deliver(struct convoy *convoy);

static inline void convoy_dispatch(struct convoy *convoy)
{
    if (convoy->load.count)
        convoy_deliver(convoy);
}

static inline void convoy_open(struct convoy *convoy)
{
    convoy->is_open = true;
}

static inline void convoy_close(struct convoy *convoy)
{
    convoy_dispatch(convoy);
    convoy->is_open = false;
}
