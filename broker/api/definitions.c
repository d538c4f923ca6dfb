/* /v1/tables and /v1/tables/T */
#include "broker/api/calls.h"
#include "broker/api/durable.h"
#include "broker/api/query.h"
#include "broker/api/reply.h"
#include "broker/api/table_call.h"
#include "broker/table/define.h"
#include "sql/jtext.h"

static bool is_in_config(const struct http_request *request, const struct table *table)
{
    const struct config *config = api_hub(request)->config;
    for (size_t i = 0; i < config->table_count; i++)
        if (!strcmp(config->tables[i].name, table->config->name))
            return true;
    return false;
}

/* Leaves the object open. */
static void describe(const struct http_request *request, struct table *table, struct buf *out)
{
    history_trim(&table->history);
    reply_key(out, NULL);
    table_config_write(table->config, out);
    out->len -= !out->failed;
    if (!table->config->source)
        reply_null(out, "source");
    reply_flag(out, "in_config", is_in_config(request, table));
    reply_number(out, "rows", table->rows.count);
    reply_number(out, "row_bytes", table->rows.bytes);
    reply_number(out, "changes", table->history.last);
    reply_text(out, "watermark", watermark_of(table, table->history.last).text);
    reply_text(out, "oldest_watermark", watermark_of(table, table->history.floor).text);
    reply_number(out, "source_version", table->source_version);
    reply_key(out, "source_state");
    buf_append(out, table->source_state.len ? table->source_state : BYTES("null"));
}

static void answer(struct http_request *request, struct table *table)
{
    struct buf out = {0};
    describe(request, table, &out);
    durable_send(request, &out);
}

void definitions_list(struct http_request *request)
{
    if (!query_is_empty(request))
        return;
    struct buf out = {0};
    reply_open(&out, NULL, '{');
    reply_open(&out, "tables", '[');
    LIST_EACH (table, &api_of(request)->tables->all, struct table, link) {
        describe(request, table, &out);
        reply_close(&out, '}');
    }
    reply_close(&out, ']');
    durable_send(request, &out);
}

void definitions_get(struct http_request *request)
{
    struct table *table = query_is_empty(request) ? table_call_find(request) : NULL;
    if (table)
        answer(request, table);
}

static bool may_change(struct http_request *request, const struct table *table)
{
    if (!table || !is_in_config(request, table))
        return durable_is_possible(request);
    http_respond_error(
        request, 409, "table_in_config",
        "the table \"%s\" is defined in the config file; change it there, and reload",
        table->config->name);
    return false;
}

static void define(struct http_request *request, const struct table_config *config)
{
    struct tables *tables = api_of(request)->tables;
    struct table *old = tables_find(tables, config->name, false);
    struct plan *plan = NULL;
    struct buf error = {0};
    if (!(old && define_is_same(old, config)) && !may_change(request, old))
        return;
    if (!define_plan(&plan, tables, config, &error)) {
        define_give_up(plan);
        reply_error(request, 409, "table_conflict", &error);
        return;
    }
    if (plan)
        log_info(tables->hub->loop->log, "table_defined", "the table %s was %s", config->name,
                 old ? "redefined" : "created");
    define_carry_out(plan);
    answer(request, tables_find(tables, config->name, false));
}

void definitions_put(struct http_request *request)
{
    if (!query_is_empty(request))
        return;
    struct buf error = {0};
    struct table_config *config =
        table_config_parse(jtext_is_blank(request->body) ? BYTES("{}") : request->body,
                           (const char *)request->params[0].data, &error);
    if (config)
        define(request, config);
    else
        reply_error(request, 400, "bad_request", &error);
    table_config_free(config);
}

void definitions_delete(struct http_request *request)
{
    struct table *table = query_is_empty(request) ? table_call_find(request) : NULL;
    if (!table || !may_change(request, table))
        return;
    log_info(api_hub(request)->loop->log, "table_dropped", "the table %s was dropped",
             table->config->name);
    struct buf out = {0};
    describe(request, table, &out);
    tables_drop(table);
    durable_send(request, &out);
}
