/* POST /v1/tables/T/rows */
#include "base/utf8.h"
#include "broker/api/calls.h"
#include "broker/api/durable.h"
#include "broker/api/query.h"
#include "broker/api/reply.h"
#include "broker/api/table_call.h"
#include "broker/table/write.h"
#include "mqtt/topic.h"
#include "sql/jtext.h"

enum { MAX_SOURCE_STATE = 64 << 10 };

struct upsert_query {
    const char *source;
    uint64_t source_version; /* UNLIMITED if it is not given */
    bool skip_unchanged;
};

static const struct setting query_rows[] = {
    {SETTING(struct upsert_query, source, query_text)},
    {SETTING(struct upsert_query, source_version, setting_number), .may_be_zero = true,
     .unlimited = UNLIMITED, .initial = "unlimited"},
    {SETTING(struct upsert_query, skip_unchanged, setting_flag)},
};

static const struct settings_table query_table =
    SETTINGS_TABLE(struct upsert_query, query_rows, NULL);

/* The values of one line's keys, as JSON; empty if absent. */
struct line {
    struct bytes key, row, source_state;
};

struct upsert {
    struct http_request *request;
    struct upsert_query query;
    struct write write;
    struct rights rights;
    bool may_write_all;
    const uint8_t *at; /* the start of the line at hand */
    struct buf key;
    struct bytes source_state;
};

/* Answers with an error about the line at hand. Always returns false. */
static bool refuse(struct upsert *upsert, int status, const char *code, struct bytes why)
{
    size_t number = 1;
    for (const uint8_t *at = upsert->request->body.data; at < upsert->at; at++)
        number += *at == '\n';
    struct buf message = {0}, out = {0};
    buf_printf(&message, "line %zu: %.*s; nothing was written", number, BYTES_ARG(why));
    reply_open(&out, NULL, '{');
    reply_open(&out, "error", '{');
    reply_text(&out, "code", code);
    reply_bytes(&out, "message", buf_bytes(&message));
    reply_number(&out, "line", number);
    buf_append(&out, BYTES("}}\n"));
    out.failed |= message.failed;
    buf_fini(&message);
    http_respond(upsert->request, status, HTTP_JSON, &out);
    return false;
}

static bool refuse_line(struct upsert *upsert, const char *why)
{
    return refuse(upsert, 400, "bad_request", bytes_str(why));
}

static bool take_line(struct upsert *upsert, struct bytes *body, struct line *line)
{
    struct jtext_walk walk = jtext_walk(*body, '{');
    *line = (struct line){0};
    for (struct bytes name, value; jtext_next(&walk, &name, &value);) {
        struct bytes *field = bytes_equal(name, BYTES("key"))            ? &line->key
                              : bytes_equal(name, BYTES("row"))          ? &line->row
                              : bytes_equal(name, BYTES("source_state")) ? &line->source_state
                                                                         : NULL;
        if (!field || field->len)
            return refuse_line(upsert, "expected the keys \"key\" and \"row\", once each");
        *field = value;
    }
    *body = bytes_skip(*body, (size_t)(walk.at - body->data));
    return !walk.has_failed ||
           refuse_line(upsert, "expected JSON such as {\"key\": \"42\", \"row\": {...}}");
}

static bool check_key(struct upsert *upsert, struct bytes key)
{
    struct table *table = upsert->write.table;
    struct buf *scratch = &table->tables->topic;
    struct bytes topic = table_topic(table, key, scratch);
    if (scratch->failed || upsert->key.failed)
        return refuse(upsert, 503, failure_no_memory.code, bytes_str(failure_no_memory.message));
    if (!key.len || !topic_is_name(topic) || !utf8_is_text(key))
        return refuse(upsert, 400, "bad_key",
                      BYTES("a key is the end of a topic, so it is not empty, holds no + or # or "
                            "NUL, and fits in 65,535 bytes with the table's topic"));
    if (hub_is_too_deep(table->tables->hub, topic))
        return refuse(upsert, 400, "bad_key",
                      BYTES("the key has more levels than limits.max_topic_depth"));
    return upsert->may_write_all || rights_may_publish(&upsert->rights, topic) ||
           refuse(upsert, 403, "forbidden", BYTES("the caller's role may not publish to that row"));
}

static bool put_row(struct upsert *upsert, const struct line *line)
{
    static const struct failure failures[] = {
        [WRITE_MISFIT] = {400, "bad_row", NULL},
        [WRITE_NO_ROOM] = {507, "tables_full", NULL},
        [WRITE_NO_MEMORY] = {503, "out_of_memory", NULL},
    };
    if (!line->key.len || line->key.data[0] != '"' || !line->row.len)
        return refuse_line(upsert, "expected a \"key\" that is a string, and a \"row\" or null");
    struct bytes key = jtext_plain(jtext_unquote(line->key), &upsert->key);
    if (!check_key(upsert, key))
        return false;
    enum write_outcome outcome =
        write_put(&upsert->write, key, jtext_is_null(line->row) ? BYTES("") : line->row, BYTES(""));
    if (outcome == WRITE_DONE)
        return true;
    struct buf why = {0};
    write_explain(&upsert->write, outcome, &why);
    refuse(upsert, failures[outcome].status, failures[outcome].code, buf_bytes(&why));
    buf_fini(&why);
    return false;
}

static bool take_source_state(struct upsert *upsert, const struct line *line)
{
    if (!upsert->query.source || upsert->query.source_version == UNLIMITED)
        return refuse_line(upsert, "source_state needs source and source_version in the query");
    if (line->key.len || line->row.len || upsert->source_state.len)
        return refuse_line(upsert, "source_state comes once, on a line of its own");
    if (line->source_state.len > MAX_SOURCE_STATE)
        return refuse_line(upsert, "source_state may have at most 64KiB");
    upsert->source_state = bytes_of(bytes_dup(line->source_state), line->source_state.len);
    return upsert->source_state.data ||
           refuse(upsert, 503, failure_no_memory.code, bytes_str(failure_no_memory.message));
}

static bool put_all(struct upsert *upsert)
{
    struct line line;
    for (struct bytes body = upsert->request->body;;) {
        body = bytes_skip(body, body.len ? strspn((const char *)body.data, " \t\r\n") : 0);
        if (!body.len)
            return true;
        upsert->at = body.data;
        if (!take_line(upsert, &body, &line) ||
            !(line.source_state.len ? take_source_state : put_row)(upsert, &line))
            return false;
    }
}

static bool is_from_owner(struct http_request *request, const struct table *table,
                          const struct upsert_query *query)
{
    const char *owner = table->config->source;
    if (owner && !(request->identity.role->admin && query->source && !strcmp(query->source, owner)))
        http_respond_error(request, 403, "owned_by_source",
                           "a source owns this table; only an admin who names it may write");
    else if (!owner && (query->source || query->source_version != UNLIMITED))
        http_respond_error(request, 409, "not_owned_by_source", "no source owns this table");
    else if (query->source_version != UNLIMITED && query->source_version != table->source_version)
        http_respond_error(request, 409, "source_conflict",
                           "source_version is now %zu; is another copy of the source running?",
                           (size_t)table->source_version);
    else
        return true;
    return false;
}

static void commit(struct upsert *upsert)
{
    struct table *table = upsert->write.table;
    struct buf out = {0};
    write_publish(&upsert->write);
    write_commit(&upsert->write);
    if (upsert->source_state.len)
        table_set_source_state(table, upsert->source_state);
    reply_open(&out, NULL, '{');
    reply_text(&out, "watermark", watermark_of(table, table->history.last).text);
    reply_number(&out, "changed", upsert->write.count);
    if (table->config->source)
        reply_number(&out, "source_version", table->source_version);
    durable_send(upsert->request, &out);
}

void upserts_post(struct http_request *request)
{
    struct upsert upsert = {.request = request, .rights = reach_rights(&request->identity)};
    struct hub *hub = api_hub(request);
    struct table *table =
        query_read(request, &query_table, &upsert.query) ? table_call_find(request) : NULL;
    if (!table || !is_from_owner(request, table, &upsert.query) || !durable_is_possible(request))
        return;
    struct bytes filter = table_filter(table, &table->tables->topic);
    upsert.may_write_all = table->config->source || (!table->tables->topic.failed &&
                                                     rights_may_publish(&upsert.rights, filter));
    upsert.write = write_begin(table);
    upsert.write.skips_unchanged = upsert.query.skip_unchanged;
    if (put_all(&upsert)) {
        commit(&upsert);
    } else {
        write_abort(&upsert.write);
        free((void *)upsert.source_state.data);
    }
    buf_fini(&upsert.key);
    hub_relieve(hub);
}
