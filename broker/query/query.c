#include "broker/query/query.h"

#include "broker/query/intake.h"
#include "broker/query/lines.h"
#include "broker/query/outflow.h"
#include "broker/session/seats.h"
#include "broker/session/tuning.h"
#include "broker/table/tables.h"

#include <inttypes.h>
#include <sys/random.h>

/* A quiet stream is heard from within two of these. */
#define PULSE (7500 * MILLISECOND)
/* The server cuts a connection when its token expires, so the answer says why this much sooner. */
#define LAST_WORDS (50 * MILLISECOND)

void queries_init(struct queries *queries)
{
    /* Queries and MQTT clients share their ids, and a client may well call itself "q1". */
    uint32_t random;
    ASSERT(getrandom(&random, sizeof random, 0) == sizeof random);
    *queries = (struct queries){.last_number = (UINT64_C(1) << 32) + random};
    list_init(&queries->pushing);
}

void query_end(struct query *query, const struct failure *failure)
{
    if (query->phase == PHASE_ENDING)
        return;
    query->phase = PHASE_ENDING;
    list_remove(&query->link);
    dues_fini(&query->dues); /* at once, as the broker may be shedding memory */
    if (!failure)
        lines_tell_of_drops(query, &query->ready);
    bool is_final = !failure || failure->status == 400; /* asking again would end the same way */
    lines_frame(query, failure ? lines_error(query, failure) : BYTES("{\"complete\":true}"),
                is_final ? EVENT_ID_FINAL : NULL, &query->ready);
    http_stream_wake(query->request);
    errand_wake(&query->follower.reader.errand);

    struct loop *loop = query->request->conn->loop;
    uint64_t patience = query->request->conn->listener->limits->http_idle_timeout;
    timer_set(&loop->timers, &query->pulse, clock_after(loop->now, patience));
}

static void close_attachment(struct attachment *attachment, uint8_t reason, const char *why)
{
    struct query *query = CONTAINER_OF(attachment, struct query, attachment);
    if (query->phase == PHASE_ENDING)
        return;
    const char *code = reason == MQTT_QUOTA_EXCEEDED         ? "slow_consumer"
                       : reason == MQTT_SERVER_SHUTTING_DOWN ? "shutting_down"
                       : reason == MQTT_NOT_AUTHORIZED       ? "unauthorized"
                                                             : "disconnected";
    session_hub(attachment->session)->counters.closes_by_reason[reason]++;
    session_log(attachment->session,
                reason == MQTT_SERVER_SHUTTING_DOWN ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING,
                "query_ended", "its query was ended: %s", why);
    query_end(query, &(struct failure){503, code, why});
    sorter_fini(&query->sorter); /* at once, like the dues */
}

void queries_review(struct queries *queries)
{
    LIST_EACH (query, &queries->pushing, struct query, link) {
        if (!query->follower.reader.table)
            continue; /* it is about to say why */
        struct reach reach = query_reach(query);
        if (!reach_has_any(&reach))
            close_attachment(&query->attachment, MQTT_NOT_AUTHORIZED,
                             "its role may no longer subscribe to any row of the table");
    }
}

static size_t held_bytes(const struct attachment *attachment)
{
    return CONTAINER_OF(attachment, struct query, attachment)->sorter.memory;
}

static void on_drop(struct attachment *attachment)
{
    dues_keep_only_slots(&CONTAINER_OF(attachment, struct query, attachment)->dues);
}

static const struct attachment_ops attachment_ops = {
    .close = close_attachment, .held_bytes = held_bytes, .dropped = on_drop};

/* Lets go of all but the lines that are ready, which a stalled reader may never take. */
static void wind_down(struct query *query)
{
    struct session *session = query->attachment.session;
    follower_stop(&query->follower);
    sorter_fini(&query->sorter);
    if (session)
        session_detach(session);
    dues_fini(&query->dues);
}

static void run(struct errand *errand, mono_ns deadline)
{
    struct query *query = CONTAINER_OF(errand, struct query, follower.reader.errand);
    if (query->follower.reader.failure)
        query_end(query, query->follower.reader.failure);
    if (query->phase == PHASE_ENDING)
        wind_down(query);
    else
        intake_run(query, deadline);
}

static void set_pulse(struct query *query, mono_ns now)
{
    mono_ns expiry = query->request->identity.expires_at;
    timer_set(&query->hub->loop->timers, &query->pulse,
              min_u64(now + PULSE, expiry - min_u64(expiry, LAST_WORDS)));
}

/* A space before a line of JSON harms no reader, where an empty line might. */
static void on_pulse(struct timer *timer, mono_ns now)
{
    struct query *query = CONTAINER_OF(timer, struct query, pulse);
    struct conn *conn = query->request->conn;
    if (query->phase == PHASE_ENDING) {
        conn_abort(conn, "the peer stopped reading");
        return;
    }
    if (now + LAST_WORDS >= query->request->identity.expires_at) {
        query_end(query, &(struct failure){401, "unauthorized", "the token has expired"});
        return;
    }
    if (!query->was_heard && !query->ready.len) {
        buf_append(&query->ready, query->is_events ? BYTES(":\n\n") : BYTES(" "));
        http_stream_wake(query->request);
    }
    query->was_heard = false;
    set_pulse(query, now);
}

static void send_ready(struct query *query, struct buf *out)
{
    buf_append(out, buf_bytes(&query->ready));
    query->ready.len = 0;
}

static enum http_flow fill(void *owner, struct batch *batch, size_t budget)
{
    struct query *query = owner;
    struct buf *out = &batch->bytes;
    size_t start = out->len;
    if (query->follower.reader.failure)
        query_end(query, query->follower.reader.failure);
    send_ready(query, out);
    bool has_more = query->phase != PHASE_ENDING && outflow_fill(query, out, start + budget);
    send_ready(query, out);
    query->was_heard |= out->len > start;
    if (query->line.failed || query->ready.failed) {
        out->len = start;
        return HTTP_FLOW_BROKEN;
    }
    return query->phase == PHASE_ENDING ? HTTP_FLOW_END
           : has_more                   ? HTTP_FLOW_MORE
                                        : HTTP_FLOW_WAIT;
}

static void query_free(void *owner)
{
    struct query *query = owner;
    struct conn *conn = query->request->conn;
    query->phase = PHASE_ENDING;
    wind_down(query);
    if (tuning_override(query->hub, bytes_str(query->id))) /* its id is never used again */
        tuning_set_override(query->hub, bytes_str(query->id), NULL);
    if (conn_is_open(conn))
        conn_keep_little(conn, false);
    list_remove(&query->link);
    timer_cancel(&query->pulse);
    statement_free(query->statement);
    buf_fini(&query->marks);
    buf_fini(&query->ready);
    buf_fini(&query->line);
    free(query->sql);
    free(query);
}

static const struct http_source source = {fill, query_free};

static bool attach(struct query *query, struct queries *queries, struct policy_patch *policy)
{
    struct hub *hub = query->hub;
    do
        snprintf(query->id, sizeof query->id, "q%" PRIu64, ++queries->last_number);
    while (session_find(hub, bytes_str(query->id)) || tuning_override(hub, bytes_str(query->id)));
    struct session *session = session_new(hub, bytes_str(query->id));
    struct identity identity = {0};
    if (!session) {
        policy_patch_free(policy);
        return false;
    }
    if ((!policy || tuning_set_request(session, policy)) &&
        identity_copy(&identity, &query->request->identity) && seats_take(hub, identity.user)) {
        session_attach(session, &query->attachment, identity);
        return true;
    }
    identity_fini(&identity);
    session_end(session);
    return false;
}

static bool resume(struct query *query, struct table *table, const char *last_event_id)
{
    uint64_t number, rows_sent;
    if (!query->statement->emits_changes ||
        watermark_parse(table, last_event_id, &number, &rows_sent) ||
        !table_remembers(table, number) || number < table->reshaped_before)
        return false;
    query->follower.done = number;
    query->rows_sent = rows_sent;
    query->phase = PHASE_LIVE;
    return true;
}

static void open_answer(struct query *query, const struct query_order *order)
{
    const struct statement *statement = query->statement;
    query->is_resumed = order->last_event_id && resume(query, order->table, order->last_event_id);
    lines_frame(query, lines_header(query),
                query->is_resumed ? order->last_event_id : EVENT_ID_UNRESUMABLE, &query->ready);
    if (order->last_event_id && !query->is_resumed)
        lines_frame(query, BYTES("{\"reset\":true}"), NULL, &query->ready);
    http_stream(query->request, 200,
                query->is_events ? "text/event-stream" : "application/x-ndjson", &source, query);
    if (query->rows_sent >= statement->limit)
        query_end(query, NULL);
}

static struct query *query_new(struct http_request *request, const struct query_order *order)
{
    struct statement *statement = order->statement;
    struct table *table = order->table;
    struct query *query = malloc(sizeof *query);
    if (!query)
        return NULL;
    *query = (struct query){
        .attachment = {&attachment_ops, request->conn, NULL},
        .hub = table->tables->hub,
        .request = request,
        .sql = strdup(order->sql),
        .started = request->conn->loop->now,
        .statement = statement,
        .is_events = order->is_events,
        .phase =
            statement->is_count || statement->ordering_count ? PHASE_GATHERING : PHASE_SCANNING,
        .scan = {.where = statement->where,
                 .skims = statement->is_count || statement->limit != UNLIMITED,
                 .readings = statement->ordering_count},
        .sorter = {statement, .account = &table->tables->hub->router.flows.memory},
        .follower.done = table->history.last,
        .began = table->history.last,
        .columns_version = table->columns_version,
        .pulse.fire = on_pulse,
    };
    query->line.failed = !query->sql;
    snprintf(query->table_name, sizeof query->table_name, "%s", table->config->name);
    dues_init(&query->dues);
    table_reader_start(&query->follower.reader, table, run);
    set_pulse(query, query->started);
    return query;
}

void query_start(struct queries *queries, struct http_request *request, struct query_order order)
{
    const struct identity *identity = &request->identity;
    bool is_seated =
        seats_count(order.table->tables->hub, identity->user) < identity->role->max_connections;
    struct query *query = is_seated ? query_new(request, &order) : NULL;
    if (query && attach(query, queries, order.policy)) {
        if (query->statement->emits_changes)
            list_append(&queries->pushing, &query->link);
        open_answer(query, &order);
        return;
    }
    if (query) {
        query_free(query);
    } else {
        statement_free(order.statement);
        policy_patch_free(order.policy);
    }
    if (is_seated)
        http_respond_error(request, 503, failure_no_memory.code, "%s", failure_no_memory.message);
    else
        http_respond_error(request, 429, "too_many_connections",
                           "the user is at the role's max_connections");
}
