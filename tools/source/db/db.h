/*
 * A connection to a database, through unixODBC or libpq. Every value is text, and rows are read as
 * they arrive. A failure goes to the fault, after which the connection is only good for closing.
 */
#pragma once

#include "tools/source/config.h"
#include "tools/source/db/query.h"
#include "tools/source/fault.h"

enum { DB_MAX_ANSWERS = 8 };

struct db {
    const struct db_driver *driver;
    const struct dialect *dialect;
    struct fault *fault;
    /* The current row. Each value is followed by a NUL; `data` is NULL for SQL's NULL. */
    struct bytes *row;
    size_t width;
    struct buf answers[DB_MAX_ANSWERS];
};

struct db_driver {
    bool numbers_values; /* $1 rather than ? */
    bool (*start)(struct db *db, const char *text, const char *const *values, size_t count);
    /* Fills `row`. At the end, or on failure, it is false and the statement is done with. */
    bool (*next)(struct db *db);
    void (*set_transaction)(struct db *db, bool is_open);
    void (*close)(struct db *db);
};

/* NULL on failure. */
struct db *db_open(const struct source_config *config, struct fault *fault);
void db_close(struct db *db);

/* Runs the statement and frees it. Then call db_next() until it gives NULL. */
void db_start(struct db *db, struct query *query);
const struct bytes *db_next(struct db *db);
/*
 * Runs a statement in the format of query_add(), and keeps its first row. Returns db_answer(db, 0).
 */
const char *db_ask(struct db *db, const char *format, ...);
/* A value of that row; "" for NULL, for no row and after a failure. */
const char *db_answer(struct db *db, size_t index);
uint64_t db_number(struct db *db, size_t index);

void db_begin(struct db *db);
void db_end(struct db *db);

/* For drivers: makes room for a row of `width` values. */
bool db_set_width(struct db *db, size_t width);
/* For drivers: readies the session. Returns `db`, or closes it and returns NULL. */
struct db *db_prepare_session(struct db *db);
