/* What the calls on tables share. Those that can fail have answered the request when they do. */
#pragma once

#include "broker/api/api.h"
#include "broker/table/reach.h"
#include "broker/table/tables.h"
#include "settings/settings.h"
#include "sql/statement.h"

/* The keys `where` and `columns` of a body. */
struct selection {
    const char *where;
    struct strings columns; /* with no items, the whole payload is given */
};

#define SELECTION_WHERE(body) \
    .name = "where", .offset = offsetof(body, selection.where), .type = &setting_text
#define SELECTION_COLUMNS(body)                                                            \
    .name = "columns", .offset = offsetof(body, selection.columns), .type = &setting_list, \
    .item = &setting_text

/* Offers the names of the tables that the caller knows of. */
void table_call_suggest(const struct http_request *request, struct suggestion *suggestion);
/* The table that the path names. */
struct table *table_call_find(struct http_request *request);
/* Whether the caller may read any row of it. */
bool table_call_may_read(struct http_request *request, const struct table *table);
/* Fills a zeroed struct from a JSON body, which may be empty. What it points to is in `arena`. */
bool table_call_read_body(struct http_request *request, const struct settings_table *table,
                          void *object, struct arena *arena);
struct statement *table_call_compose(struct http_request *request, const struct table *table,
                                     const struct selection *selection);

/* A row as an object: its payload, or the columns that were asked for. See statement.h. */
bool table_call_append_row(const struct statement *statement, bool is_whole,
                           const struct block *block, size_t slot, struct buf *out);

void table_call_fail(struct http_request *request, const struct failure *failure);
void table_call_refuse_sql(struct http_request *request, const struct sql_error *error);
