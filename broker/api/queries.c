/* /v1/query and /v1/queries */
#include "broker/api/calls.h"
#include "broker/api/query.h"
#include "broker/api/reply.h"
#include "broker/api/table_call.h"
#include "broker/query/lines.h"
#include "sql/jtext.h"

struct asking {
    const char *sql;
    const char *policy; /* JSON */
};

static bool skip_setting(struct reader *reader, const struct setting *row, const struct node *node,
                         void *field)
{
    (void)reader, (void)row, (void)node, (void)field;
    return true;
}

static const struct setting_type read_apart = {.read = skip_setting};

#define SQL_DOC .is_required = true, .doc = "It is a query such as SELECT * FROM orders."

static const struct setting body_rows[] = {
    {SETTING(struct asking, sql, setting_text), SQL_DOC},
    {SETTING(struct asking, policy, read_apart)},
};

static const struct setting query_rows[] = {
    {SETTING(struct asking, sql, query_text), SQL_DOC},
    {SETTING(struct asking, policy, query_text)},
};

static const struct settings_table body_table = SETTINGS_TABLE(struct asking, body_rows, NULL);
static const struct settings_table query_table = SETTINGS_TABLE(struct asking, query_rows, NULL);

static struct bytes member_of(struct bytes object, struct bytes wanted)
{
    struct jtext_walk walk = jtext_walk(object, '{');
    for (struct bytes name, value; jtext_next(&walk, &name, &value);)
        if (bytes_equal(name, wanted))
            return value;
    return BYTES("");
}

/* It is a client's request, in which `conflate` may also be true or false. */
static bool read_policy(struct http_request *request, struct bytes json,
                        struct policy_patch **policy)
{
    if (!json.len || bytes_equal(json, BYTES("null")))
        return true;
    struct buf spelled = {0}, error = {0};
    struct bytes flag = member_of(json, BYTES("conflate"));
    bool is_on = bytes_equal(flag, BYTES("true"));
    if (is_on || bytes_equal(flag, BYTES("false"))) {
        size_t at = (size_t)(flag.data - json.data);
        buf_append(&spelled, bytes_of(json.data, at));
        buf_append(&spelled, is_on ? BYTES("[\"#\"]") : BYTES("null"));
        buf_append(&spelled, bytes_skip(json, at + flag.len));
        json = buf_bytes(&spelled);
    }
    buf_printf(&error, "policy: ");
    *policy = config_parse_patch(api_hub(request)->config, json, PATCH_BY_CLIENT, &error);
    if (!*policy)
        reply_error(request, 400, "bad_request", &error);
    buf_fini(&error);
    buf_fini(&spelled);
    return *policy != NULL;
}

struct lookup {
    struct http_request *request;
    struct table *table;
};

static const struct schema *find_schema(void *context, const char *name, bool is_quoted,
                                        struct suggestion *suggestion)
{
    struct lookup *lookup = context;
    lookup->table = tables_find(api_of(lookup->request)->tables, name, !is_quoted);
    if (!lookup->table)
        table_call_suggest(lookup->request, suggestion);
    return lookup->table ? lookup->table->rows.schema : NULL;
}

static void ask(struct http_request *request, struct query_order order, struct bytes policy)
{
    struct lookup lookup = {request, NULL};
    struct sql_error error;
    order.statement =
        statement_parse(bytes_str(order.sql), &(struct catalog){find_schema, &lookup}, &error);
    order.table = lookup.table;
    /* Rights come before an error, which could tell of the table's columns. */
    if (!order.table || table_call_may_read(request, order.table)) {
        if (!order.statement) {
            table_call_refuse_sql(request, &error);
        } else if (read_policy(request, policy, &order.policy)) {
            query_start(&api_of(request)->queries, request, order);
            return;
        }
    }
    statement_free(order.statement);
}

void queries_post(struct http_request *request)
{
    struct asking asking = {0};
    struct arena arena = {0};
    if (table_call_read_body(request, &body_table, &asking, &arena))
        ask(request, (struct query_order){.sql = asking.sql},
            member_of(request->body, BYTES("policy")));
    arena_fini(&arena);
}

void queries_get_events(struct http_request *request)
{
    struct asking asking = {0};
    const char *id = http_header(request, "Last-Event-ID");
    if (!query_read(request, &query_table, &asking))
        return;
    if (id && !strcmp(id, EVENT_ID_FINAL))
        http_respond_static(request, 204, NULL, BYTES(""));
    else
        ask(request,
            (struct query_order){
                .sql = asking.sql, .is_events = true, .last_event_id = id && *id ? id : NULL},
            bytes_str(asking.policy));
}

/* Leaves the object open. */
static void describe(const struct query *query, struct buf *out)
{
    reply_open(out, NULL, '{');
    reply_text(out, "id", query->id);
    reply_text(out, "sql", query->sql);
    reply_text(out, "table", query->table_name);
    reply_text(out, "user", query->request->identity.user);
    reply_flag(out, "in_snapshot", query->phase < PHASE_LIVE);
    reply_number(out, "sent", query->rows_sent);
    reply_number(out, "age_ms", (query->hub->loop->now - query->started) / MILLISECOND);
}

void queries_list(struct http_request *request)
{
    if (!query_is_empty(request))
        return;
    struct buf out = {0};
    reply_open(&out, NULL, '{');
    reply_open(&out, "queries", '[');
    LIST_EACH (query, &api_of(request)->queries.pushing, struct query, link) {
        describe(query, &out);
        reply_close(&out, '}');
    }
    reply_close(&out, ']');
    reply_send(request, &out);
}

void queries_delete(struct http_request *request)
{
    if (!query_is_empty(request))
        return;
    LIST_EACH (query, &api_of(request)->queries.pushing, struct query, link)
        if (bytes_equal(bytes_str(query->id), request->params[0])) {
            struct buf out = {0};
            describe(query, &out);
            query_end(query, NULL);
            reply_send(request, &out);
            return;
        }
    http_respond_error(request, 404, "no_such_query", "there is no push query \"%.200s\"",
                       request->params[0].data);
}
