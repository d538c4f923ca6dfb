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
    bool is_plain;     /* no throttle, gate or feed: only the queue itself */

    /* Messages arrive in bursts, so their waits are recorded in runs. */
    struct histogram *waits;
    mono_ns run_arrived;
    uint64_t run_length;
};

bool pull_peek_any(struct flow *flow, mono_ns now, struct ring **ring, struct delivery *delivery);
void pull_take_any(struct flow *flow, mono_ns now, struct ring *ring, size_t bytes);
/* Counts what was peeked at as dropped. */
void pull_skip(struct flow *flow, struct ring *ring);
/* If not, the flow is woken when they may. These two also serve messages that are sent again. */
bool pull_throttlers_admit(struct flow *flow, size_t bytes, mono_ns now);
void pull_charge_throttlers(struct flow *flow, size_t bytes, mono_ns now);

static inline struct pull pull_begin(struct flow *flow, struct histogram *waits, mono_ns now)
{
    flow->state = FLOW_READY;
    return (struct pull){
        .flow = flow, .now = now, .is_plain = !flow->shaping && !flow->feeds, .waits = waits};
}

static inline struct delivery pull_delivery_of(struct msg *msg, struct grant grant, uint32_t share)
{
    grant.qos = msg->qos < grant.qos ? msg->qos : grant.qos;
    return (struct delivery){msg, grant, share};
}

/* Returns false if nothing can go now. The flow's state then says why. */
static inline bool pull_peek(struct pull *pull, struct delivery *delivery)
{
    struct ring *queue = &pull->flow->queue;
    if (LIKELY(pull->is_plain && queue->len)) {
        const struct ring_entry *entry = ring_at(queue, 0);
        if (LIKELY(entry->kind == ENTRY_MESSAGE && !entry->tag &&
                   !msg_has_expired(entry->msg, pull->now))) {
            *delivery = pull_delivery_of(entry->msg, entry->grant, 0);
            pull->ring = NULL;
            return true;
        }
    }
    /* Through copies, so that the caller's variables can stay in registers. */
    struct ring *ring = NULL;
    struct delivery found = {0};
    bool is_found = pull_peek_any(pull->flow, pull->now, &ring, &found);
    pull->ring = ring;
    *delivery = found;
    return is_found;
}

static inline bool pull_admit(struct pull *pull, size_t bytes)
{
    return pull->is_plain || pull_throttlers_admit(pull->flow, bytes, pull->now);
}

static inline void pull_record_run(struct pull *pull)
{
    if (pull->run_length)
        histogram_add(pull->waits, pull->now - min_u64(pull->now, pull->run_arrived),
                      pull->run_length);
    pull->run_length = 0;
}

/* Whether what was peeked at has an entry of its own on disk, if it is stored at all. */
static inline bool pull_is_kept(const struct pull *pull)
{
    return !pull->ring || spill_keeps_message(pull->flow, ring_at(pull->ring, 0));
}

/*
 * Counts the message as sent, and gives the caller a reference to it. With `bytes` of 0 the
 * throttlers are left to be charged later.
 */
static inline void pull_take(struct pull *pull, struct delivery delivery, size_t bytes)
{
    struct flow *flow = pull->flow;
    mono_ns arrived = delivery.msg->arrived;
    if (LIKELY(!pull->ring)) {
        ledger_charge(flow, delivery.msg, delivery.grant, -1);
        flow->counters.sent++;
        ring_shift(&flow->queue);
    } else {
        arrived = entry_is_fed(ring_at(pull->ring, 0)) ? pull->now : arrived;
        msg_ref(delivery.msg);
        pull_take_any(flow, pull->now, pull->ring, bytes);
    }
    if (UNLIKELY(arrived != pull->run_arrived)) {
        pull_record_run(pull);
        pull->run_arrived = arrived;
    }
    pull->run_length++;
}

static inline void pull_end(struct pull *pull)
{
    pull_record_run(pull);
    ledger_review(pull->flow);
}
