/*
 *     SELECT * | COUNT(*) | column [AS name], ... FROM table [WHERE predicate]
 *         [ORDER BY column [ASC | DESC] [NULLS FIRST | LAST], ...] [EMIT CHANGES] [LIMIT n] [;]
 *
 * A statement is bound to the order and types of its table's columns, and borrows nothing.
 */
#pragma once

#include "settings/arena.h"
#include "settings/suggest.h"
#include "sql/predicate.h"

enum {
    SQL_MAX_BYTES = 64 << 10,
    SQL_MAX_DEPTH = 64,
    SQL_MAX_CONDITIONS = 1024,
    SQL_MAX_PATTERNS = 32,
    SQL_MAX_OUTPUTS = 512,
    SQL_MAX_ORDERINGS = 16,
    SQL_MAX_EXTRA_OUTPUT = 1 << 20, /* for one row, beyond twice its size */
};

struct output {
    struct output *next;
    struct operand operand;
    struct bytes name;
};

struct ordering {
    struct operand operand;
    bool is_descending, has_nulls_last;
};

struct statement {
    struct arena arena;
    struct output *outputs;
    struct predicate *where; /* NULL for every row */
    struct ordering *orderings;
    size_t ordering_count;
    uint64_t limit; /* or UNLIMITED */
    bool is_count;  /* then the one output has only a name and a type */
    bool emits_changes;
    struct predicate *patterns; /* the conditions that have one */
};

enum sql_fault { SQL_FINE, SQL_MALFORMED, SQL_NO_SUCH_TABLE, SQL_NO_MEMORY };

struct sql_error {
    enum sql_fault fault;
    size_t position; /* in characters, from 1 */
    char message[1024];
};

struct catalog {
    /* Returns NULL if there is no such table, after offering those that there are. */
    const struct schema *(*find)(void *context, const char *name, bool is_quoted,
                                 struct suggestion *suggestion);
    void *context;
};

/* Each of these returns NULL on an error. */
struct statement *statement_parse(struct bytes text, const struct catalog *catalog,
                                  struct sql_error *error);
/* From a list of column names and a predicate, either of which may be NULL. */
struct statement *statement_compose(const struct schema *schema, const char *const *columns,
                                    size_t column_count, const char *where,
                                    struct sql_error *error);
void statement_free(struct statement *statement);

/* Appends a row's outputs as a JSON array, or as an object. They give up, and return false, if
 * naming a large value many times makes that far larger than the row. */
bool statement_append_array(const struct statement *statement, const struct block *block,
                            size_t slot, struct buf *out);
bool statement_append_object(const struct statement *statement, const struct block *block,
                             size_t slot, struct buf *out);
