/*
 * From a published message to the queues that are due it.
 *
 *     topic --link--> group --member--> subscriber (its flow)
 *       |      \--> which members already have a slot for this topic
 *       \--> open cells
 *
 * A group is the subscribers to one filter whose rules are the same, so a topic is judged once for
 * all of them, and joining or leaving a group disturbs no topic.
 */
#pragma once

#include "broker/route/convoy.h"
#include "broker/route/retained.h"

struct subscriber {
    struct flow flow;
    void *subscriptions; /* the only one, or a tsearch() tree of several */
    uint32_t subscription_count;
    uint32_t merge_index; /* during a publish: 1 + its place in router.merged, or 0 */
};

/* Topics whose retained messages are kept elsewhere: the rows of tables. */
struct annex {
    /* Returns false if the topic is not its own. Otherwise it keeps and routes the message, or
     * refuses it, and gives an MQTT reason code and the same in words. */
    bool (*publish)(struct annex *annex, struct msg *msg, struct subscriber *origin,
                    uint8_t *reason, const char **why);
    /* As replay_start(). */
    bool (*replay)(struct annex *annex, struct flow *flow, struct bytes filter, struct grant grant,
                   struct feed **handle);
};

enum { ROUTER_SHORTCUTS = 16384 };

struct router {
    struct flows flows;
    struct tree filters;
    struct retained retained;
    struct annex *annex; /* NULL while there is no table */

    struct topic *topics;   /* a cache, by name */
    struct list topic_ages; /* the same, oldest first */
    /* Shortcuts into it, by the low bits of the hash: its own chains are several topics long. */
    struct topic *shortcuts[ROUTER_SHORTCUTS];
    size_t topic_memory;
    uint64_t generation; /* goes up with each new wildcard group: older links are incomplete */
    uint32_t misses;

    struct share *shares; /* by id */

    struct convoy convoy;
    struct buf matched, merged, path; /* scratch */
};

bool router_init(struct router *router, struct timers *timers, const mono_ns *now);
/* Every subscriber must have gone. */
void router_fini(struct router *router);

/*
 * Queues `msg` for everyone who is due it; it does not retain it. `origin` may be NULL. Returns
 * false, having reached nobody, if memory runs out.
 */
bool router_publish(struct router *router, struct msg *msg, struct subscriber *origin);
/* The same, given the bytes that the topic was copied from: a copy just made is slow to read. */
bool router_publish_as(struct router *router, struct bytes name, struct msg *msg,
                       struct subscriber *origin);

/* Whether a QoS 1 or 2 message on this topic may have to be stored for somebody. */
bool router_would_store(struct router *router, struct bytes topic);

static inline struct subscriber *subscriber_of(struct flow *flow)
{
    return CONTAINER_OF(flow, struct subscriber, flow);
}

static inline struct router *router_of(const struct subscriber *subscriber)
{
    return CONTAINER_OF(subscriber->flow.flows, struct router, flows);
}
