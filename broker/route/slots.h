/* Keeping the slots in queues, the cells on topics and the marks on links in agreement. */
#pragma once

#include "broker/route/topics.h"

/* A new message on a topic that has open cells: it becomes their value, or seals them. */
void slots_update(struct router *router, struct topic *topic, struct msg *msg,
                  struct subscriber *origin);
/* The open cell for new slots, whose value is `msg`, with a reference for the caller; or NULL. */
struct cell *slots_cell(struct router *router, struct topic *topic, struct msg *msg);
/* Marks a subscriber on each of its links from the topic. Returns false if it has none. */
bool slots_mark(struct topic *topic, struct subscriber *subscriber, struct grant *grant);
/* The flow's `slot_left`. */
void slots_unmark(struct flow *flow, struct cell *cell);
/* The subscriber's open slot on this topic, if it has one, takes no newer value. */
void slots_pin(struct subscriber *subscriber, struct bytes name);

/* Whether a change to this subscription can concern any slot. Ask before making the change. */
bool slots_depend_on(struct subscriber *subscriber, struct bytes filter);
/*
 * After a change to the subscriber's subscriptions or rules: each open slot that `filter` covers
 * (all, if it is empty) takes on the new terms, or is pinned to its value if none apply any more.
 */
void slots_review(struct subscriber *subscriber, struct bytes filter);

/* The subscriber's place in a link's group, or NULL. */
const struct member *slots_member(const struct link *link, const struct subscriber *subscriber);

/* One copy serves overlapping subscriptions, at the highest QoS and with every identifier. */
static inline struct grant grant_merge(struct grant a, struct grant b)
{
    a.has_many_ids |= b.has_many_ids || (a.id && b.id);
    a.id = a.id ? a.id : b.id;
    a.qos = a.qos > b.qos ? a.qos : b.qos;
    a.keeps_retain |= b.keeps_retain;
    return a;
}
