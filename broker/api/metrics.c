/* GET /metrics, in Prometheus's text format. No label comes from a client. */
#include "base/version.h"
#include "broker/api/calls.h"
#include "broker/api/report.h"
#include "broker/api/source_metrics.h"
#include "broker/session/tuning.h"
#include "broker/table/tables.h"

#include <inttypes.h>

static void put_family(struct buf *out, const char *name, const char *type, const char *help)
{
    buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* By Prometheus's convention, a counter's name ends in _total and no other does. */
static void put_plain_family(struct buf *out, const char *name, const char *help)
{
    put_family(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
}

static void put_value(struct buf *out, const char *name, uint64_t value)
{
    if (value == UNLIMITED)
        buf_printf(out, " +Inf\n");
    else if (strstr(name, "_seconds"))
        buf_printf(out, " %.3f\n", (double)value / SECOND);
    else
        buf_printf(out, " %" PRIu64 "\n", value);
}

/* Leaves the braces open for more labels. */
static void start_sample(struct buf *out, const char *name, const struct tally *tally)
{
    buf_printf(out, "%s{policy=\"", name);
    for (const char *c = tally->policy->name; *c; c++) {
        if (strchr("\"\\\n", *c))
            buf_append_byte(out, '\\');
        buf_append_byte(out, *c == '\n' ? 'n' : (uint8_t)*c);
    }
    buf_append_byte(out, '"');
}

static void put_broker(struct buf *out, const struct api *api, const struct totals *totals)
{
    const struct hub *hub = api->hub;
    const struct store_status store = store_status(hub->keeper.store);
    const struct {
        const char *name;
        uint64_t value; /* in nanoseconds, where the name says seconds */
        const char *help;
    } rows[] = {
        {"weir_uptime_seconds", hub->loop->now - hub->started, "Time since the start."},
        {"weir_messages_received_total", hub->counters.messages_in,
         "Messages taken from publishers."},
        {"weir_messages_refused_total", hub->counters.messages_refused,
         "Messages refused for want of a right, or past a limit."},
        {"weir_received_bytes_total", hub->loop->bytes_in, "Bytes read from sockets."},
        {"weir_sent_bytes_total", hub->loop->bytes_out, "Bytes written to sockets."},
        {"weir_connections_total", hub->counters.connections, "MQTT connections accepted."},
        {"weir_queue_memory_bytes", hub->router.flows.memory,
         "Memory held for clients, each message counted once."},
        {"weir_queue_memory_limit_bytes", hub->config->limits.max_queued_bytes,
         "The setting limits.max_queued_bytes."},
        {"weir_retained_messages", hub->router.retained.count, "Topics with a retained message."},
        {"weir_retained_memory_bytes", retained_memory(&hub->router.retained),
         "Memory held by retained messages."},
        {"weir_table_memory_bytes", api->tables->memory, "Memory held by the rows of tables."},
        {"weir_table_memory_limit_bytes", hub->config->limits.max_table_bytes,
         "The setting limits.max_table_bytes."},
        {"weir_store_failed", store.fault != NULL, "1 while the store cannot write."},
        {"weir_store_waiting_seconds", store.waiting_ns,
         "How long the commit that is under way has taken."},
        {"weir_store_commits_total", store.commits, "Groups of changes made durable."},
        {"weir_store_file_bytes", store.file_bytes, "The store's size, with its free pages."},
        {"weir_store_backlog_bytes", store.backlog_bytes,
         "Stored backlogs, each message counted once."},
        {"weir_store_backlog_limit_bytes", hub->config->limits.max_stored_bytes,
         "The setting limits.max_stored_bytes."},
        {"weir_overrides", HASH_COUNT(hub->overrides), "Client ids with an override."},
        {"weir_last_reload_failed", hub->has_reload_failed,
         "1 if the last reload was refused, so that the file is not what is in force."},
        {"process_resident_memory_bytes", totals->resident_bytes, "Resident memory."},
        {"process_cpu_seconds_total", clock_read(CLOCK_PROCESS_CPUTIME_ID), "Processor time used."},
    };
    put_plain_family(out, "weir_build_info", "Always 1; the label is the version.");
    buf_printf(out, "weir_build_info{version=\"" WEIR_VERSION "\"} 1\n");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        put_plain_family(out, rows[i].name, rows[i].help);
        buf_append(out, bytes_str(rows[i].name));
        put_value(out, rows[i].name, rows[i].value);
    }
}

/* A table's name needs no escaping. */
static void put_tables(struct buf *out, const struct tables *tables)
{
    const char *rows = "weir_table_rows", *changes = "weir_table_changes_total";
    put_plain_family(out, rows, "Rows in a table.");
    LIST_EACH (table, &tables->all, struct table, link)
        buf_printf(out, "%s{table=\"%s\"} %" PRIu64 "\n", rows, table->config->name,
                   table->rows.count);
    put_plain_family(out, changes, "Changes to a table's rows since it was created.");
    LIST_EACH (table, &tables->all, struct table, link)
        buf_printf(out, "%s{table=\"%s\"} %" PRIu64 "\n", changes, table->config->name,
                   table->history.last);
}

static void put_closes(struct buf *out, const struct hub_counters *counters)
{
    const char *name = "weir_connections_closed_total";
    put_plain_family(out, name, "MQTT connections that the broker refused or ended.");
    for (size_t reason = 0; reason < COUNT_OF(counters->closes_by_reason); reason++)
        /* An alert on the first overflow needs the zero that came before it. */
        if (counters->closes_by_reason[reason] || reason == MQTT_QUOTA_EXCEEDED)
            buf_printf(out, "%s{code=\"0x%02zX\",reason=\"%s\"} %" PRIu64 "\n", name, reason,
                       mqtt_reason_name((uint8_t)reason), counters->closes_by_reason[reason]);
}

#define SUM(member) offsetof(struct sums, member)

static const struct policy_metric {
    const char *name;
    size_t offset;
    const char *help;
} policy_metrics[] = {
    {"weir_clients_connected", SUM(connected), "Clients that are connected."},
    {"weir_clients_offline", SUM(offline), "Persistent sessions with no connection."},
    {"weir_clients_above_high_mark", SUM(above_high_mark), "Queues whose alarm is raised."},
    {"weir_messages_queued", SUM(queued), "Messages waiting, counted once for each client."},
    {"weir_oldest_queued_seconds", SUM(oldest_ns), "The greatest lag of a connected client."},
    {"weir_messages_matched_total", SUM(counters.matched), "Messages that clients were due."},
    {"weir_messages_sent_total", SUM(counters.sent), "Messages sent to clients."},
    {"weir_messages_conflated_total", SUM(counters.conflated), "Messages replaced by newer ones."},
    {"weir_messages_expired_total", SUM(counters.expired), "Messages that expired in a queue."},
    {"weir_messages_dropped_total", SUM(counters.dropped),
     "Messages lost to a limit or to the end of a connection or session."},
};

static void put_by_policy(struct buf *out, const struct hub *hub, const struct totals *totals,
                          const struct policy_metric *metric)
{
    put_plain_family(out, metric->name, metric->help);
    for (size_t i = 0; i < hub_tally_count(hub); i++) {
        start_sample(out, metric->name, &hub->tallies[i]);
        buf_append_byte(out, '}');
        put_value(out, metric->name,
                  *(const uint64_t *)((const char *)&totals->by_policy[i] + metric->offset));
    }
}

static void put_waiting(struct buf *out, const struct hub *hub, const struct totals *totals)
{
    const char *name = "weir_clients_waiting";
    put_plain_family(out, name, "Connected clients whose queue is held up, by the cause.");
    for (size_t i = 0; i < hub_tally_count(hub); i++)
        for (enum wait wait = WAIT_NOTHING + 1; wait < WAIT_KINDS; wait++) {
            start_sample(out, name, &hub->tallies[i]);
            buf_printf(out, ",waiting_on=\"%s\"}", pressure_wait_names[wait]);
            put_value(out, name, totals->by_policy[i].waiting[wait]);
        }
}

#define WAITS "weir_queue_wait_seconds"

static void put_waits(struct buf *out, const struct tally *tally)
{
    uint64_t count = 0;
    for (size_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        count += tally->waits.counts[bucket];
        start_sample(out, WAITS "_bucket", tally);
        if (histogram_bounds_ns[bucket] == UNLIMITED)
            buf_printf(out, ",le=\"+Inf\"");
        else
            buf_printf(out, ",le=\"%g\"", (double)histogram_bounds_ns[bucket] / SECOND);
        buf_printf(out, "} %" PRIu64 "\n", count);
    }
    start_sample(out, WAITS "_sum", tally);
    buf_printf(out, "} %.6f\n", tally->waits.sum_seconds);
    start_sample(out, WAITS "_count", tally);
    buf_printf(out, "} %" PRIu64 "\n", count);
}

static void answer(struct http_request *request, const struct totals *totals)
{
    const struct hub *hub = api_hub(request);
    struct buf out = {0};
    put_broker(&out, api_of(request), totals);
    put_tables(&out, api_of(request)->tables);
    put_closes(&out, &hub->counters);
    for (size_t i = 0; i < COUNT_OF(policy_metrics); i++)
        put_by_policy(&out, hub, totals, &policy_metrics[i]);
    put_waiting(&out, hub, totals);
    put_family(&out, WAITS, "histogram", "How long each message waited before it was sent.");
    for (size_t i = 0; i < hub_tally_count(hub); i++)
        put_waits(&out, &hub->tallies[i]);
    source_metrics_put(&out, api_of(request)->tables);
    http_respond(request, 200, "text/plain; version=0.0.4; charset=utf-8", &out);
}

void metrics_get(struct http_request *request)
{
    report_start(request, answer);
}
