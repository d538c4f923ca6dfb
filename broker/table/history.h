/*
 * A table's change log.
 *
 *     0 ....... floor ................................ durable ...... sealed ...... last
 *       trimmed       | on disk, in spans; the newest | committing   | in `open`  |
 *                       also in the tail
 */
#pragma once

#include "broker/config/table.h"
#include "broker/store/store.h"
#include "broker/table/change.h"

/* The largest record on disk, but for one change. */
enum { HISTORY_RECORD_BYTES = 256 << 10 };

/* Consecutive records, which are trimmed together. */
struct span {
    uint64_t last, bytes, first_time, last_time;
};

struct history {
    struct store *store;
    uint64_t table_id;
    const struct history_config *limits;

    uint64_t floor, floor_time; /* the newest change that was trimmed */
    uint64_t durable, sealed, last, last_time;
    uint64_t sealed_ticket;

    struct buf open;
    struct store_writer writer;
    struct buf spans;
    uint64_t bytes; /* in the spans */
    struct list tail;
    size_t tail_bytes;
    bool has_readers; /* lately; without them, no tail is kept */
};

void history_init(struct history *history, struct store *store, uint64_t table_id,
                  const struct history_config *limits);
void history_fini(struct history *history);

/* Adds a change to `open`. Either row may be NULL. Returns false if memory runs out. */
bool history_draft(struct history *history, struct change change, const struct row *after,
                   const struct row *before);
/* The last `count` drafts, which take `bytes`, stand. */
void history_confirm(struct history *history, size_t count, size_t bytes);
/* At start-up, for each record on disk above the floor. */
void history_note_record(struct history *history, struct span record);

/* The newest change that no crash can undo. */
uint64_t history_durable(struct history *history);
/* The excerpt that holds a change, if the tail has it. */
struct excerpt *history_recent(const struct history *history, uint64_t number);
/* A place before every change made at or after `time`. Returns false if one was trimmed. */
bool history_seek(const struct history *history, uint64_t time, uint64_t *after);

/* Raises the floor to keep within the limits. The records go once a checkpoint has passed them. */
void history_trim(struct history *history);
/* Gives back the memory of a log that has been quiet for a while. */
void history_rest(struct history *history);
