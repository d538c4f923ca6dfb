/* One table: its definition, its rows, its change log and whoever is reading it. */
#pragma once

#include "broker/table/errand.h"
#include "broker/table/history.h"

/* How far the rows on disk are behind the log. See checkpoint.h. */
struct checkpoint {
    uint64_t saved;        /* they hold every change up to this one */
    uint64_t erased;       /* and the log on disk holds none up to this one */
    uint64_t logged_bytes; /* since the latest checkpoint began */
    mono_ns began;
    bool is_running;
    uint64_t goal;
    row_place place;
    size_t pending_bytes;
    struct errand errand;
    struct store_waiter pause;
};

struct table {
    struct list link;
    struct tables *tables;
    uint64_t id; /* random, so that it tells this table from any other, anywhere */
    struct table_config *config;
    struct bytes prefix;      /* config->topic */
    uint64_t columns_version; /* goes up whenever they change */
    uint64_t reshaped_before; /* they last changed just before this change */
    struct rows rows;
    struct history history;
    struct checkpoint checkpoint;
    struct store_waiter commit;
    mono_ns written_at, read_at;

    struct bytes source_state; /* JSON, or empty */
    uint64_t source_version;

    struct list readers;
    struct list replays;
};

/* Why a read cannot go on, as the API says it. */
struct failure {
    int status;
    const char *code, *message;
};

extern const struct failure failure_no_memory, failure_too_costly, failure_too_wide,
    failure_too_old, failure_bad_watermark, failure_dropped, failure_redefined, failure_disk;

/* An errand that is woken whenever more changes are durable, and when its table ends it. */
struct table_reader {
    struct errand errand;
    struct list link;
    struct table *table; /* NULL once it has stopped, or the table has ended it */
    const struct failure *failure;
};

/* Takes `config` either way. It is on no list, and nothing is stored. NULL if memory runs out. */
struct table *table_new(struct tables *tables, uint64_t id, struct table_config *config);
/* Ends its readers and all its work. Its rows remain to be freed. */
void table_close(struct table *table);
/* It must be closed. */
void table_free(struct table *table);
/* Has the latest changes committed, and wakes the readers then. */
void table_commit_soon(struct table *table);
/* Takes `state`, which is from malloc() or empty, and stores it under the next version. */
void table_set_source_state(struct table *table, struct bytes state);
/* Empties `topic` and puts a row's topic there. */
struct bytes table_topic(const struct table *table, struct bytes key, struct buf *topic);
/* Likewise, the filter that matches all of its rows. */
struct bytes table_filter(const struct table *table, struct buf *filter);

void table_reader_start(struct table_reader *reader, struct table *table,
                        void (*run)(struct errand *errand, mono_ns deadline));
void table_reader_stop(struct table_reader *reader);
void table_end_readers(struct table *table, const struct failure *failure);

enum { WATERMARK_LEN = 33 };

struct watermark {
    char text[WATERMARK_LEN + 1];
};

/* Names the place just after a change, which must be durable before anyone is told of it. */
struct watermark watermark_of(const struct table *table, uint64_t number);
/*
 * Reads a watermark. With `extra` it may be followed by a dot and a number, which is otherwise 0.
 * Returns NULL, or why it is not this table's.
 */
const struct failure *watermark_parse(struct table *table, const char *text, uint64_t *number,
                                      uint64_t *extra);
/* Whether the changes after this one are all still kept. */
bool table_remembers(struct table *table, uint64_t number);
