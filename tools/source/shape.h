/* A table as the database's catalog and the config describe it together. */
#pragma once

#include "tools/source/db/db.h"

enum { MAX_KEY_COLUMNS = 32 };

struct column {
    const char *name, *type_name, *version;
    const struct db_type *type;
    unsigned key_rank; /* its place in the primary key, from 1; 0 if it has none */
    size_t index;      /* among `read`, if it is there */
    bool is_read, is_copied;
    struct bytes label; /* "name": as JSON */
};

/* Columns that rows are sorted or told apart by. */
struct order {
    const struct column *columns[MAX_KEY_COLUMNS + 2];
    size_t count;
};

struct shape {
    const char *table; /* quoted, for SQL */
    struct column *all;
    size_t count;
    /* What a query selects: the copied columns, and then others that the key or the mode needs. */
    const struct column **read;
    size_t read_count, copied_count;
    struct order key;
    const struct column *timestamp, *incrementing; /* NULL unless the config names them */
    char fingerprint[17];                          /* differs if the copy has to be made again */
    struct arena arena;
};

/* Fills a zeroed shape. Call shape_fini() whatever the outcome. */
bool shape_read(struct shape *shape, struct db *db, const struct source_config *config);
void shape_fini(struct shape *shape);

/* Adds the column, unless it is there already. */
void order_add(struct order *order, const struct column *column);
bool order_has(const struct order *order, const struct column *column);
