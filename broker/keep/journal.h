/* One persistent session's queue and flights, as the disk is told of them. */
#pragma once

#include "broker/flow/inflight.h"
#include "broker/keep/keeper.h"

struct journal {
    struct flow_disk disk;
    struct keeper *keeper;
    struct flow *flow; /* NULL for an orphan: an ended session's shared messages, being handed on */
    struct inflight **inflight;
    uint64_t id;
    uint64_t last_serial;
    uint64_t handed_on; /* the serial that an orphan has got to */
    bool has_shared, is_ending;

    struct buf entries, changes; /* for the open group */
    struct list changed;
    struct list orphaned;

    struct paging *paging; /* the read that is under way */
    /* The last groups that changed the backlog, and that took unsent entries out of it. */
    uint64_t change_ticket, removal_ticket;
    /* The groups that began the session, and that last changed its subscriptions. */
    uint64_t birth_ticket, subscription_ticket;
    struct store_waiter sync;
    struct timer retry;
};

/* Sets flow->disk. An `id` of 0 takes a new one. NULL if memory runs out. */
struct journal *journal_new(struct keeper *keeper, uint64_t id, struct flow *flow,
                            struct inflight **inflight);
/*
 * After flow_fini(). If `is_ending` was set before that, the backlog leaves the disk, and what it
 * had from shared subscriptions goes to other members. Accepts NULL.
 */
void journal_close(struct journal *journal);
void journal_free(struct journal *journal);

/* A flight has just been added. `is_kept` is pull_is_kept(). */
void journal_sent(struct journal *journal, struct flight *flight, uint16_t packet_id, bool is_kept);
void journal_change(struct journal *journal, uint64_t serial, uint16_t packet_id,
                    enum backlog_stage stage);
/* Holds the flow up until all that is written so far is on disk. */
void journal_await_sync(struct journal *journal);
/* After a fault: looks at the flow again in a while. */
void journal_retry_later(struct journal *journal);

/* For the keeper. */
void journal_write_update(struct journal *journal, struct buf *updates);
/* Removes the whole backlog from the disk, and frees the journal. */
void journal_erase(struct journal *journal);

static inline struct journal *journal_of(const struct flow *flow)
{
    return flow->disk ? CONTAINER_OF(flow->disk, struct journal, disk) : NULL;
}

static inline bool journal_awaits_sync(const struct journal *journal)
{
    return !keeper_has_synced(journal->keeper, journal->sync.ticket);
}

static inline struct grant journal_grant_of(const struct backlog_entry *entry)
{
    return (struct grant){
        .id = entry->subscription_id & ENTRY_TAG_MASK,
        .qos = entry->flags & BACKLOG_QOS,
        .keeps_retain = !!(entry->flags & BACKLOG_KEEPS_RETAIN),
        .has_many_ids = !!(entry->flags & BACKLOG_HAS_MANY_IDS),
    };
}

/* The low flags of a backlog entry. */
static inline uint8_t journal_flags_of(struct grant grant)
{
    return (uint8_t)(grant.qos | (grant.keeps_retain ? BACKLOG_KEEPS_RETAIN : 0) |
                     (grant.has_many_ids ? BACKLOG_HAS_MANY_IDS : 0));
}
