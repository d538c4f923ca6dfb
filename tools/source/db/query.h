/* A statement being put together. Names are quoted and values are bound, so neither can be SQL. */
#pragma once

#include "base/buf.h"
#include "tools/source/db/dialect.h"

#include <stdarg.h>

struct query {
    const struct dialect *dialect;
    struct buf text;   /* with a NUL where each value goes */
    struct buf values; /* each ends in NUL */
};

/*
 * %s is SQL, %n a name and %v a value, each from a string; %u is a uint64_t. %_ skips a string.
 */
void query_add(struct query *query, const char *format, ...);
void query_add_list(struct query *query, const char *format, va_list arguments);
void query_append(struct query *query, const struct query *more);
/* An expression of a db_type, with `alias`.`column` for each `@`. */
void query_add_column(struct query *query, const char *expression, const char *alias,
                      const char *column);
/* An expression of a db_type, with `value` for each `?`. */
void query_add_value(struct query *query, const char *expression, const char *value);
void query_fini(struct query *query);
