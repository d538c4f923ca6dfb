/*
 * One client's outbound queue, with its limits, throttlers and counters. It knows neither sockets
 * nor MQTT: the router pushes into it, and an encoder pulls from it (see pull.h).
 *
 *     router ---> urgent [ priority topics        ] --+
 *            \--> queue  [ message | slot | ticket ] --+--> throttlers --> encoder
 *     feeds (retained messages) --- take turns -------/
 *                             slot -> cell     ticket -> gate -> parked entries
 *
 * At all times, once settled:  matched = sent + conflated + expired + dropped + queued
 */
#pragma once

#include "base/timer.h"
#include "broker/config/policy.h"
#include "broker/flow/ring.h"
#include "broker/flow/rules.h"

/* What a slot is charged against `max_bytes`, since the values it stands for are shared. */
enum { FLOW_SLOT_BYTES = 64 };

struct flow_counters {
    uint64_t matched, sent, conflated, expired, dropped;
};

enum flow_state {
    FLOW_IDLE,      /* nothing can be sent until more is pushed, or an interval ends */
    FLOW_READY,     /* the encoder was woken */
    FLOW_THROTTLED, /* a timer will wake it */
    FLOW_AWAITS_ACKS,
    FLOW_AWAITS_DISK,
    FLOW_OFFLINE,
};

enum flow_event {
    FLOW_PASSED_HIGH_MARK,
    FLOW_PASSED_LOW_MARK,
    FLOW_DROPPED_FOR_ROOM,
    FLOW_LOST_MESSAGE, /* it expired, or could never be sent */
    /* The rest ask for an end, which the owner must put off until routing has finished. */
    FLOW_OVERFLOWED,    /* end the connection */
    FLOW_BACKLOG_FULL,  /* end the session */
    FLOW_OUT_OF_MEMORY, /* end the session */
};

struct flow_ops {
    /* There is something to pull. Returns whether it could be written now. */
    bool (*wake)(struct flow *flow);
    void (*report)(struct flow *flow, enum flow_event event);
    /* Memory held outside the queue: unacknowledged messages and socket buffers. */
    size_t (*held_bytes)(const struct flow *flow);
    /* The broker is out of room: let go of the queue and of what is held, at once. */
    void (*evict)(struct flow *flow);
    /* The client's right to a topic, apart from its rules. NULL allows all. */
    bool (*may_read)(const struct flow *flow, struct bytes topic);
    /* All the retained messages for a subscription have been read. May be NULL. */
    void (*has_retained)(struct flow *flow, struct bytes filter);
};

/* What all flows share. */
struct flows {
    struct list all;
    size_t memory; /* real bytes that max_queued_bytes bounds, each message counted once */
    struct timers *timers;
    const mono_ns *now;
    struct rulebook rulebook;
    bool wants_flush; /* a queue is filling only because it has not been flushed yet */
    /* Tells the router that `flow` no longer has a slot on this open cell. */
    void (*slot_left)(struct flow *flow, struct cell *cell);
};

/* Messages that are read as they are sent, and so count against no limit. */
struct feed {
    struct feed *prev, *next;
    /* Gives a reference in *msg, or NULL to be asked again later. Returns false at the end. */
    bool (*read)(struct feed *feed, struct msg **msg, mono_ns now);
    void (*free)(struct feed *feed);
    struct grant grant;
    uint32_t starts_at; /* the queue's head must get here first */
    bool has_started;
};

enum flow_throttle { FLOW_OPERATORS, FLOW_CLIENTS, FLOW_THROTTLES };

/* A client with no throttle, priority or interval does without this. */
struct shaping {
    struct throttle *throttles[FLOW_THROTTLES];
    struct timer timer;
    struct ring urgent;
    struct gate *gates;
    /* Places in the queue that hold nothing of the kind that a drop last looked for. */
    struct barren {
        uint32_t first, len, victims;
    } barren;
    uint32_t holes; /* made since they were last cleared out */
    struct flow *flow;
};

struct flow {
    struct ring queue;
    /* Below these two, a push has nothing to check and nobody to wake. */
    uint32_t quick_len;
    uint32_t queued;
    uint64_t quick_bytes;
    uint64_t bytes; /* charged against max_bytes */
    struct flow_counters counters;

    /* A persistent session's QoS 1 and 2 messages are charged here instead. */
    uint64_t stored_bytes;
    uint32_t stored_count;

    uint16_t in_flight, max_in_flight; /* the encoder's */
    uint8_t state;
    bool is_persistent;
    bool is_high : 1, is_cut : 1, is_feeds_turn : 1;
    bool is_unjudged : 1; /* a burst took it past a mark, and the flush has yet to come */
    uint32_t slot_count;
    uint32_t fed_count; /* messages from feeds, and notices: charged against nothing */

    struct shaping *shaping;
    struct flow_disk *disk; /* for a persistent session; see spill.h */
    struct feed *feeds;
    struct rules *rules;
    const struct queue_policy *limits;
    const struct flow_ops *ops;
    struct flows *flows;
    struct list link;
};

/* It starts offline. `limits` must outlive its use. */
void flow_init(struct flow *flow, struct flows *flows, const struct flow_ops *ops,
               const struct queue_policy *limits);
void flow_fini(struct flow *flow);

/* Going offline drops whatever is not persistent. */
void flow_set_online(struct flow *flow, bool is_online);
void flow_set_persistent(struct flow *flow, bool is_persistent);
void flow_set_limits(struct flow *flow, const struct queue_policy *limits);
/* These return false if memory runs out. */
bool flow_set_throttle(struct flow *flow, enum flow_throttle which,
                       const struct throttle_spec *spec);
bool flow_need_shaping(struct flow *flow);
/* Counts everything that waits as dropped. `salvage`, unless NULL, first sees each message. */
void flow_clear(struct flow *flow,
                void (*salvage)(struct flow *flow, const struct ring_entry *entry));

/* These three take their own reference to what they keep. An urgent push needs shaping. */
void flow_push_checked(struct flow *flow, struct ring_entry entry, bool is_urgent);
/* A slot for the cell's newest value and for whatever supersedes it. */
void flow_push_slot(struct flow *flow, struct cell *cell, struct grant grant, bool is_urgent);
/* A push that no limit applies to: a notice, or a feed's message that must go out of turn. */
void flow_push_fed(struct flow *flow, struct msg *msg, struct grant grant, bool is_urgent);

/* The totals of some messages and new slots that are pushed together. */
struct flow_load {
    uint32_t count, slot_count;
    uint64_t bytes;
    bool has_qos; /* some message is above QoS 0 */
};

/*
 * Pushes entries that were made for a subscription at QoS 1, on the terms of `grant`. If it returns
 * true, the caller must add the queue's reference to each; otherwise that is taken care of.
 */
bool flow_push_load(struct flow *flow, const struct ring_entry *entries, struct flow_load load,
                    struct grant grant);

/* The feed starts once the waiting messages that `filter` covers have left. */
void flow_add_feed(struct flow *flow, struct feed *feed, struct bytes filter);
/* Frees the feed. */
void flow_remove_feed(struct flow *flow, struct feed *feed);

/* Has the encoder look again, whatever it was waiting for. */
void flow_wake(struct flow *flow);
bool flow_is_throttled(const struct flow *flow);
/* Whether one more message at this QoS would go at once. */
bool flow_has_capacity(struct flow *flow, uint8_t qos);
/* Whether the client's rights and rules let it have this topic now. */
bool flow_may_read(const struct flow *flow, struct bytes topic);
/* Asks the owner for one of the three ends. */
void flow_cut(struct flow *flow, enum flow_event why);

/* Conflation is counted lazily; this brings the counters up to date. It visits every slot. */
void flow_settle(struct flow *flow);
/* Settles, then works out the size of what waits and how long the oldest has waited. */
void flow_measure(struct flow *flow, uint64_t *bytes, uint64_t *oldest_ns);
/* The same age, from the front of the queue alone, in constant time. */
uint64_t flow_lag_ns(const struct flow *flow);
/* Gives back memory that the queue no longer needs. */
void flow_shrink(struct flow *flow);

static inline bool flow_is_online(const struct flow *flow)
{
    return flow->state != FLOW_OFFLINE;
}

/* Whether a message outlives the connection, and so counts as stored. */
static inline bool flow_stores(const struct flow *flow, const struct msg *msg, struct grant grant)
{
    return flow->is_persistent && grant.qos && msg->qos;
}

static inline bool flow_has_quick_room(const struct flow *flow, size_t bytes)
{
    return flow->queue.len < flow->quick_len && flow->bytes + bytes <= flow->quick_bytes;
}

static inline void flow_push(struct flow *flow, struct msg *msg, struct grant grant, bool is_urgent)
{
    struct ring_entry entry = {.msg = msg, .grant = grant};
    if (UNLIKELY(is_urgent || !flow_has_quick_room(flow, msg->size) ||
                 flow_stores(flow, msg, grant))) {
        flow_push_checked(flow, entry, is_urgent);
        return;
    }
    flow->counters.matched++;
    flow->queued++;
    flow->bytes += msg->size;
    ring_append(&flow->queue, entry);
    msg_ref(msg);
}
