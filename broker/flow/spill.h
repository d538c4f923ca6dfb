/*
 * The part of a persistent session's queue that is on disk only. A run of such messages is one
 * entry in a ring; it is fetched, a page at a time, when it reaches the front.
 *
 * Within a ring, stored messages are always in order of serial, so a run is just a range.
 */
#pragma once

#include "broker/flow/flow.h"

struct run {
    uint64_t first, last; /* serials */
    uint64_t bytes;
    uint32_t count;
    bool may_expire;
    mono_ns arrived; /* no later than its first message did */
};

/* How a flow keeps the disk in step. None of these waits. */
struct flow_disk_ops {
    /* Returns a reference to the message, or to a copy with a serial of its own; NULL on failure.
     */
    struct msg *(*keep)(struct flow *flow, const struct ring_entry *entry, bool is_urgent);
    void (*forget)(struct flow *flow, uint64_t serial);
    /* Frees the messages that only await an ack. If they must go again, they come from disk. */
    void (*let_go_of_sent)(struct flow *flow);
    /* For a slot that may come to owe a QoS 1 value. It stands before `serial`; 0 is the back. */
    void (*slot_entered)(struct flow *flow, const struct ring_entry *slot);
    void (*slot_changed)(struct flow *flow, const struct ring_entry *slot, uint64_t serial);
    void (*slot_left)(struct flow *flow, const struct ring_entry *slot);
    /* These set `is_busy` until they are done. A trim takes what is expired or is over the limits.
     */
    void (*fetch)(struct flow *flow, struct ring *ring);
    void (*trim)(struct flow *flow, struct ring *ring, const struct run *run, bool from_back);
};

struct flow_disk {
    const struct flow_disk_ops *ops;
    uint64_t spilled_bytes;
    uint64_t ceiling; /* a limit on the backlog until it is met, while the broker's is passed */
    uint32_t epoch;   /* goes up when runs change in a way that outdates a fetch */
    bool is_busy;
    /* The priorities changed under a backlog, which cannot be re-sorted: until it has gone, all
     * that is new queues in order. */
    bool has_stale_lanes;
};

/* A message that is on disk only, as an index names it. */
struct spilled {
    uint64_t serial;
    uint32_t size;
    bool may_expire;
    mono_ns arrived;
};

/* After a push: lets go of the ring's last message, if it is stored and far from its turn. */
void spill_last(struct flow *flow, struct ring *ring);
/* Lets go of every stored message that is not parked. */
void spill_all(struct flow *flow);
/* At start-up. Returns false if memory runs out. */
bool spill_restore(struct flow *flow, struct ring *ring, struct spilled message);
/* Frees a run that is leaving its ring. */
void spill_free_run(struct flow *flow, struct run *run);

/* Starts a fetch if a run is next to be sent. */
void spill_fetch(struct flow *flow);
/* Puts fetched messages in place of the runs, up to serial `reached`. It takes its own references.
 */
void spill_splice(struct flow *flow, struct ring *ring, const struct ring_entry *fetched,
                  size_t count, uint64_t reached);
/* Takes messages that were forgotten off the run that held `serial`. The caller counts them. */
void spill_trimmed(struct flow *flow, struct ring *ring, uint64_t serial, bool from_back,
                   uint32_t count, uint64_t bytes);

static inline bool spill_keeps_slot(const struct flow *flow, const struct ring_entry *slot)
{
    return flow->disk && slot->grant.qos;
}

static inline bool spill_keeps_message(const struct flow *flow, const struct ring_entry *entry)
{
    return flow->disk && entry->kind == ENTRY_MESSAGE && !entry_is_fed(entry) &&
           flow_stores(flow, entry->msg, entry->grant);
}

/* The ring that a new entry joins. */
static inline struct ring *spill_lane(struct flow *flow, bool is_priority)
{
    bool is_urgent = is_priority && !(flow->disk && flow->disk->has_stale_lanes);
    return is_urgent ? &flow->shaping->urgent : &flow->queue;
}
