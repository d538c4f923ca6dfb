/*
 * What ties routing to the store. Routing tells it what to keep and never waits; whoever is about
 * to acknowledge something asks it whether the disk must come first.
 */
#pragma once

#include "broker/route/router.h"
#include "broker/store/backlog.h"
#include "broker/store/store.h"

struct keeper {
    struct store *store; /* NULL keeps nothing */
    struct loop *loop;
    struct router *router;
    /* Set by each write that an ack would promise. Clear it, act, and if it is set, store_wait().
     */
    bool owes_sync;

    /* The backlog work of the open group. */
    struct store_writer backlog_writer;
    struct backlog_batch batch;
    struct buf bodies, updates;
    struct list changed_journals;

    struct store_writer retained_writer;
    struct buf changed_retained; /* pointers to nodes, each of them held */

    struct list orphans;
    size_t read_count; /* of backlogs, under way */
    uint64_t last_journal_id, last_cell_id, last_retained_id;
    struct buf scratch;
};

void keeper_init(struct keeper *keeper, struct loop *loop, struct router *router);
/* Reads the retained messages back, and from then on keeps everything. False if memory ran out. */
bool keeper_start(struct keeper *keeper, struct store *store, struct view *view);
/* Commits what is left, and keeps nothing more. Returns false if something could not be saved. */
bool keeper_stop(struct keeper *keeper);
void keeper_fini(struct keeper *keeper);

/* Gives the message the next serial, and adds it to the open group. */
void keeper_add_message(struct keeper *keeper, struct msg *msg);

static inline uint64_t keeper_next_serial(const struct keeper *keeper)
{
    return keeper->batch.first_serial + keeper->batch.message_count;
}

/* NULL, or why nothing can be made durable now. */
static inline const char *keeper_fault(const struct keeper *keeper)
{
    return keeper->store ? store_fault(keeper->store) : NULL;
}

static inline bool keeper_has_synced(const struct keeper *keeper, uint64_t ticket)
{
    return ticket <= store_durable_ticket(keeper->store);
}

/* For a promise that rests on writes which were made earlier, and may not be on disk yet. */
static inline void keeper_owe_sync(struct keeper *keeper)
{
    keeper->owes_sync = keeper->store != NULL;
}
