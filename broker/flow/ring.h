/* The entries of a queue, and the growable ring that holds them. */
#pragma once

#include "broker/flow/cell.h"

/* The terms on which a client's subscriptions receive a message. */
struct grant {
    uint32_t id : 28; /* a subscription identifier, or 0 */
    uint32_t qos : 2;
    uint32_t keeps_retain : 1;
    uint32_t has_many_ids : 1; /* ask the router for them when the message is encoded */
};

enum entry_kind {
    ENTRY_MESSAGE,
    ENTRY_SLOT,   /* whatever a conflated topic's value is when its turn comes */
    ENTRY_TICKET, /* a turn for what was parked at a gate; with no gate, a hole left by a drop */
    ENTRY_RUN,    /* messages that are on disk only */
};

enum { ENTRY_TAG_BITS = 28, ENTRY_TAG_MASK = (1 << ENTRY_TAG_BITS) - 1 };

/* Sixteen bytes: a broker under load holds millions. */
struct ring_entry {
    union {
        struct msg *msg;
        struct cell *cell;
        struct gate *gate;
        struct run *run;
    };
    struct grant grant; /* a slot keeps the time at which it was queued in `grant.id` */
    /* For a slot, ledger_tag() when it was last settled. For a message, see below. */
    uint32_t tag : ENTRY_TAG_BITS;
    uint32_t kind : 2;
    uint32_t owes_reliable : 1; /* a slot has cell->reliable to send, at QoS 1, */
    uint32_t owes_casual : 1;   /* and then cell->newest, at QoS 0 */
};

/* The tag of a message that came from a feed, and whose age says nothing about the queue. */
enum { ENTRY_TAG_FED = ENTRY_TAG_MASK };

static inline bool entry_is_fed(const struct ring_entry *entry)
{
    return entry->kind == ENTRY_MESSAGE && entry->tag == ENTRY_TAG_FED;
}

static inline bool entry_is_hole(const struct ring_entry *entry)
{
    return entry->kind == ENTRY_TICKET && !entry->gate;
}

/* The shared subscription that chose this client for a message, or 0. */
static inline uint32_t entry_share(const struct ring_entry *entry)
{
    return entry->kind == ENTRY_MESSAGE && !entry_is_fed(entry) ? entry->tag : 0;
}

/* All zeros is an empty ring. `head` runs freely, so it also names a place in the queue. */
struct ring {
    struct ring_entry *entries;
    uint32_t head, len, capacity;
};

/* These keep *account in step with the ring's memory. */
bool ring_make_room(struct ring *ring, size_t *account);
bool ring_reserve(struct ring *ring, size_t extra, size_t *account);
/* Gives back memory that is mostly unused; all of it if the ring is empty. */
void ring_shrink(struct ring *ring, size_t *account);

/* Closes the gap from whichever end is nearer. */
void ring_remove(struct ring *ring, uint32_t index);

static inline struct ring_entry *ring_at(const struct ring *ring, uint32_t index)
{
    return &ring->entries[(ring->head + index) & (ring->capacity - 1)];
}

/* These two need room. */
static inline void ring_append(struct ring *ring, struct ring_entry entry)
{
    *ring_at(ring, ring->len++) = entry;
}

static inline void ring_prepend(struct ring *ring, struct ring_entry entry)
{
    ring->head--;
    ring->len++;
    *ring_at(ring, 0) = entry;
}

static inline void ring_shift(struct ring *ring)
{
    ring->head++;
    ring->len--;
}
