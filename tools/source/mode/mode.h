/* A way of finding changes. Each is a constant table, listed in mode.c. */
#pragma once

#include "tools/source/source.h"

struct mode {
    /* Optional: appends why the mode cannot copy this table, if it cannot. It changes nothing. */
    void (*check)(struct source *source, struct buf *why);
    /* Copies the whole table, and leaves the marks where `follow` starts. */
    void (*load)(struct source *source, enum tally tally);
    /* Copies what has changed. If that can no longer be known, it calls mode_reload(). */
    void (*follow)(struct source *source);
    /* Optional, if reading_copy_all() will not do. */
    void (*reconcile)(struct source *source);
    bool is_streaming; /* `follow` itself waits for changes, so runs follow one another at once */
    const char *summary;
};

extern const struct mode mode_full_load, mode_append_only, mode_delta_timestamp,
    mode_change_data_capture, mode_xmin, mode_change_tracking, mode_logical_replication;
extern const struct mode *const modes[MODE_COUNT];

/* Replaces `why` with what keeps the mode from this table. True if nothing does. */
bool mode_fits(struct source *source, enum mode_id mode, struct buf *why);
/* Has the table loaded again, in this run. */
void mode_reload(struct source *source, const char *why);
/* The usual `load`: calls `mark`, unless it resumes, and copies the table as of the same moment. */
void mode_mark_and_load(struct source *source, enum tally tally, void (*mark)(struct source *));
/* Ends a run that went by `next` and `after`. */
void mode_advance(struct source *source);
