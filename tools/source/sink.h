/*
 * Gathers rows into batches, counts them, and commits each batch with the state as it then is. So a
 * mode moves its marks past a row after sink_put(), and before anything that may send.
 */
#pragma once

#include "base/clock.h"
#include "tools/source/keyset.h"
#include "tools/source/target.h"

struct source;

/* How rows are counted. */
enum tally {
    TALLY_INGESTED,
    TALLY_REREAD, /* and as ingested too, if the row turns out to be news */
    TALLY_RECONCILED,
    TALLY_NONE,
};

struct sink {
    struct target target;
    struct keyset batch_keys;
    struct buf key, row;
    enum tally tally;
    struct buf unfit; /* labels of the columns already warned of */
    mono_ns reported; /* when progress was last logged */
};

/* Loads the state from Weir, unless that is done. */
bool sink_open(struct source *source);
void sink_fini(struct sink *sink);

/* Says how the rows that follow are counted. */
void sink_tally(struct source *source, enum tally tally);
/* Counts one event. At the quota it commits what came before instead, and ends the run. */
bool sink_count(struct source *source);
/* The key of a row of the shape's `read` columns. It ends in NUL, and lasts until the next call. */
struct bytes sink_key(struct source *source, const struct bytes *row);
/*
 * Adds a row to the batch, under a key that ends in NUL; a NULL row is a removal. `json` is NULL,
 * or has for some columns JSON that stands in for the value.
 */
void sink_put(struct source *source, struct bytes key, const struct bytes *row,
              const struct bytes *json);
/* Replaces `row` with the JSON that the key has by now. False if it has none. */
bool sink_recall(struct source *source, struct bytes key, struct buf *row);
/* Removes every row whose key is not in `kept`, which is sealed. */
void sink_sweep(struct source *source, const struct keyset *kept);

size_t sink_batch_bytes(const struct source *source);
/* Sends the batch if it is full, and carries on while Weir commits it. */
bool sink_send_if_full(struct source *source);
/* Sends the batch, even an empty one, and waits until it is durable. */
bool sink_commit(struct source *source);
/* The same, and also stores how many of those rows changed. */
void sink_conclude(struct source *source);
