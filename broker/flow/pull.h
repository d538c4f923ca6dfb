/*
 * Leaving a queue. An encoder repeats
 *
 *     pull_peek()    what is next?
 *     pull_admit()   may this many bytes go now?
 *     pull_take()    it is encoded       (or pull_skip(): it never can be)
 *
 * and ends with pull_end(). Until it is taken, a message can still be replaced or expire.
 */
#pragma once

#include "broker/flow/histogram.h"
#include "broker/flow/ledger.h"

struct delivery {
    struct msg *msg;
    struct grant grant; /* with the QoS at which it goes */
    uint32_t share;     /* see entry_share() */
};

struct pull {
    struct flow *flow;
    mono_ns now;
    struct ring *ring; /* whose first entry was peeked at */

    /* Messages arrive in bursts, so their waits are recorded together. */
    struct histogram *waits;
    mono_ns burst_arrived;
    uint64_t burst_length;
};

struct pull pull_begin(struct flow *flow, struct histogram *waits, mono_ns now);
/* Returns false if nothing can go now. The flow's state then says why. */
bool pull_peek(struct pull *pull, struct delivery *delivery);
/* If not, the flow is woken when they may. */
bool pull_admit(struct pull *pull, size_t bytes);
/*
 * Counts the message as sent, and gives the caller a reference to it. With `bytes` of 0 the
 * throttlers are left for pull_charge(), which also serves messages that are sent again.
 */
void pull_take(struct pull *pull, struct delivery delivery, size_t bytes);
void pull_charge(struct pull *pull, size_t bytes);
/* Counts what was peeked at as dropped. */
void pull_skip(struct pull *pull);
void pull_end(struct pull *pull);

/*
 * While no throttle, interval, priority or feed has a say, the front of the queue can be read as an
 * array instead. An encoder may take any number of leading messages that have no tag, have not
 * expired and are not stored, each with its reference. `bytes` is the sum of their sizes.
 */
size_t pull_span(const struct pull *pull, const struct ring_entry **first);
void pull_take_span(struct pull *pull, size_t count, size_t bytes);
/* For the histogram: `count` more messages that arrived at that time have been taken. */
void pull_note_wait(struct pull *pull, mono_ns arrived, size_t count);

static inline struct delivery pull_delivery_of(struct msg *msg, struct grant grant, uint32_t share)
{
    grant.qos = msg->qos < grant.qos ? msg->qos : grant.qos;
    return (struct delivery){msg, grant, share};
}

/* Whether what was peeked at has an entry of its own on disk. */
static inline bool pull_is_kept(const struct pull *pull)
{
    return spill_keeps_message(pull->flow, ring_at(pull->ring, 0));
}
