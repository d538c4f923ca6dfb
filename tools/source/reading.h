/* The polling engine: one SELECT, in order, from a position on, into the sink. */
#pragma once

#include "tools/source/source.h"

/* In `from` and `filter`, the table is `t`. */
struct reading {
    struct order order;         /* it tells rows apart */
    struct buf *position;       /* rows past it are read, and it follows them; see key.h */
    struct query filter;        /* more conditions, each starting with AND */
    enum tally tally;           /* with TALLY_NONE, only the order's columns are read */
    struct keyset *seen;        /* optional: gets each key */
    const struct keyset *known; /* optional: rows to pass over */

    /*
     * Optional: replaces the table and `where`. It joins a log `c`, which has the key's columns, to
     * `t`. A key with no row in `t` is removed.
     */
    struct query from;
};

/* A reading of all rows in the order of their keys, for the caller to narrow. */
struct reading reading_new(struct source *source, struct buf *position, enum tally tally);
/* Adds to the filter: the row is past `position`, or is not. */
void reading_add_past(struct reading *reading, struct bytes position, bool is_past);

/* These two free the reading. */
bool reading_copy(struct source *source, struct reading *reading);
/* Moves the position to the last row that matches; empties it if none does. */
bool reading_find_last(struct source *source, struct reading *reading);

/* Copies the whole table and removes the rows that it lacks. Only ingesting can be resumed. */
bool reading_copy_all(struct source *source, enum tally tally);
