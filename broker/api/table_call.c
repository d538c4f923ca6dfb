#include "broker/api/table_call.h"

#include "broker/api/query.h"
#include "broker/api/reply.h"
#include "sql/jtext.h"

void table_call_fail(struct http_request *request, const struct failure *failure)
{
    http_respond_error(request, failure->status, failure->code, "%s", failure->message);
}

void table_call_suggest(const struct http_request *request, struct suggestion *suggestion)
{
    LIST_EACH (table, &api_of(request)->tables->all, struct table, link) {
        struct reach reach = reach_of(table, &request->identity);
        if (request->identity.role->admin || reach_has_any(&reach))
            suggest_offer(suggestion, table->config->name);
    }
}

struct table *table_call_find(struct http_request *request)
{
    const char *name = (const char *)request->params[0].data;
    struct table *table = tables_find(api_of(request)->tables, name, false);
    if (table)
        return table;
    struct buf message = {0};
    struct reader reader = {.error = &message};
    struct suggestion suggestion = {.word = name};
    table_call_suggest(request, &suggestion);
    reader_fail(&reader, 0, "there is no table %s; %s", reader_quote(&reader, name),
                suggest_text(&reader, &suggestion));
    reader_fini(&reader);
    reply_error(request, 404, "no_such_table", &message);
    return NULL;
}

bool table_call_may_read(struct http_request *request, const struct table *table)
{
    struct reach reach = reach_of(table, &request->identity);
    if (reach_has_any(&reach))
        return true;
    http_respond_error(request, 403, "forbidden",
                       "the caller's role may not subscribe to any row of the table \"%s\"",
                       table->config->name);
    return false;
}

bool table_call_read_body(struct http_request *request, const struct settings_table *table,
                          void *object, struct arena *arena)
{
    enum { MOST_BYTES = 8 * SQL_MAX_BYTES }; /* room for SQL in which every byte is escaped */
    if (!query_is_empty(request))
        return false;
    if (request->body.len > MOST_BYTES) {
        http_respond_error(request, 413, "body_too_large",
                           "the body may have at most %d bytes, and its SQL %d", MOST_BYTES,
                           SQL_MAX_BYTES);
        return false;
    }
    struct buf error = {0};
    struct reader reader = {.error = &error, .result = arena};
    const struct node *root =
        reader_load_json(&reader, jtext_is_blank(request->body) ? BYTES("{}") : request->body);
    bool is_read = root && settings_read(&reader, table, root, object);
    reader_fini(&reader);
    if (!is_read)
        reply_error(request, 400, "bad_request", &error);
    return is_read;
}

void table_call_refuse_sql(struct http_request *request, const struct sql_error *error)
{
    if (error->fault == SQL_NO_MEMORY) {
        reply_no_memory(request);
        return;
    }
    bool is_missing = error->fault == SQL_NO_SUCH_TABLE;
    struct buf out = {0};
    reply_open(&out, NULL, '{');
    reply_open(&out, "error", '{');
    reply_text(&out, "code", is_missing ? "no_such_table" : "bad_sql");
    reply_text(&out, "message", error->message);
    if (error->position)
        reply_number(&out, "position", error->position);
    buf_append(&out, BYTES("}}\n"));
    http_respond(request, is_missing ? 404 : 400, HTTP_JSON, &out);
}

struct statement *table_call_compose(struct http_request *request, const struct table *table,
                                     const struct selection *selection)
{
    struct sql_error error;
    struct statement *statement =
        statement_compose(table->rows.schema, selection->columns.items, selection->columns.count,
                          selection->where, &error);
    if (!statement)
        table_call_refuse_sql(request, &error);
    return statement;
}

bool table_call_append_row(const struct statement *statement, bool is_whole,
                           const struct block *block, size_t slot, struct buf *out)
{
    if (is_whole)
        buf_append(out, row_json(block->rows[slot]));
    return is_whole || statement_append_object(statement, block, slot, out);
}
