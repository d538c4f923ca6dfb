#include "broker/query/outflow.h"

#include "broker/flow/gate.h"
#include "broker/flow/pull.h"
#include "broker/query/intake.h"
#include "broker/query/lines.h"
#include "broker/table/tables.h"

struct filling {
    struct query *query;
    struct pull pull;
    struct buf *out;
    size_t full;
    bool has_more;
};

static bool has_room(struct filling *filling)
{
    filling->has_more |= filling->out->len >= filling->full;
    return !filling->has_more && filling->query->phase != PHASE_ENDING;
}

static void count_row(struct query *query, size_t size)
{
    query->attachment.session->sent_bytes += size;
    if (++query->rows_sent >= query->statement->limit)
        query_end(query, NULL);
}

/* A row that is read as it is sent, and so passes the queue by. Returns false if it must wait. */
static bool send_unqueued(struct filling *filling, struct bytes key, struct bytes line)
{
    struct query *query = filling->query;
    struct flow *flow = query_flow(query);
    struct table *table = query->follower.reader.table;
    size_t size = lines_framed_size(query, line, NULL);
    if (!has_room(filling) || !pull_admit(&filling->pull, size))
        return false;
    lines_frame(query, line, NULL, filling->out);
    pull_charge(&filling->pull, size);
    if (query->statement->emits_changes && rules_have_intervals(flow->rules))
        gate_shut(flow, table_topic(table, key, &table->tables->topic), filling->pull.now);
    flow->counters.matched++;
    flow->counters.sent++;
    count_row(query, size);
    return true;
}

static void send_sorted(struct filling *filling)
{
    struct query *query = filling->query;
    struct bytes key = BYTES(""), line;
    if (query->statement->is_count) {
        if (send_unqueued(filling, key,
                          lines_number(query, "{\"key\":null,\"row\":[", query->count, "]}")))
            query_end(query, NULL);
        return;
    }
    struct reach reach = query_reach(query);
    for (; sorter_peek(&query->sorter, &key, &line); sorter_take(&query->sorter))
        if ((reach.is_whole || reach_checks_key(&reach, key)) && !send_unqueued(filling, key, line))
            return;
    query_end(query, NULL);
}

static bool send_scanned_row(void *context, const struct block *block, row_place place)
{
    struct filling *filling = context;
    struct query *query = filling->query;
    size_t slot = place_in_block(place);
    if (query->phase == PHASE_ENDING)
        return false;
    if (query->statement->emits_changes &&
        rows_stamp(&query->follower.reader.table->rows, place)->born > query->began)
        return true;
    struct bytes key = row_key(block->rows[slot]);
    struct bytes line = lines_row(query, key, block, slot);
    if (!line.len)
        query_end(query, &failure_too_wide);
    return line.len && send_unqueued(filling, key, line);
}

static void send_scanned(struct filling *filling)
{
    enum { TYPICAL_LINE = 64 };
    struct query *query = filling->query;
    struct reach reach = query_reach(query);
    size_t wanted = query_flow(query)->shaping ? 1 : filling->full / TYPICAL_LINE;
    enum scan_outcome outcome = scan_run(&query->scan, &reach, clock_now() + ERRAND_SLICE, wanted,
                                         send_scanned_row, filling);
    filling->has_more |= outcome == SCAN_OUT_OF_TIME;
    if (outcome == SCAN_TOO_COSTLY)
        query_end(query, &failure_too_costly);
    else if (outcome == SCAN_ENDED && !query->statement->emits_changes)
        query_end(query, NULL);
    if (query->phase == PHASE_ENDING || !query->statement->emits_changes)
        return;
    intake_mark(query, outcome == SCAN_ENDED ? NOWHERE : query->scan.place);
    if (outcome == SCAN_ENDED) {
        query->phase = PHASE_SCANNED;
        query->scanned = reach.table->history.last;
    }
}

static struct event_id id_so_far(struct query *query, uint64_t rows_sent)
{
    return lines_id(query, dues_oldest(&query->dues, query->follower.done + 1) - 1, rows_sent);
}

static void send_changes(struct filling *filling)
{
    struct query *query = filling->query;
    struct event_id id = {0};
    lines_tell_of_drops(query, filling->out);
    for (struct delivery next; has_room(filling) && pull_peek(&filling->pull, &next);) {
        if (query->is_events) /* only for its length, which taking the row does not change */
            id = lines_id(query, 0, query->rows_sent + 1);
        size_t size = lines_framed_size(query, msg_payload(next.msg), id.text);
        if (!pull_admit(&filling->pull, size))
            break;
        pull_take(&filling->pull, next, size);
        query->line.len = 0;
        buf_append(&query->line, msg_payload(next.msg));
        msg_unref(next.msg);
        if (query->is_events)
            id = id_so_far(query, query->rows_sent + 1);
        lines_frame(query, buf_bytes(&query->line), id.text, filling->out);
        count_row(query, size);
    }
    dues_oldest(&query->dues, 0); /* lets go of what was sent */
    if (query->follower.done < query->began)
        errand_wake(&query->follower.reader.errand);
}

bool outflow_fill(struct query *query, struct buf *out, size_t full)
{
    struct session *session = query->attachment.session;
    struct loop *loop = session_hub(session)->loop;
    struct filling filling = {
        query, pull_begin(session_flow(session), &session->tally->waits, loop_tick(loop)), out,
        full, false};
    if (query->phase == PHASE_SORTED)
        send_sorted(&filling);
    if (query->phase == PHASE_SCANNING)
        send_scanned(&filling);
    if (query->phase == PHASE_SCANNED && query->follower.done >= query->scanned) {
        lines_frame(query, BYTES("{\"snapshot_end\":true}"),
                    id_so_far(query, query->rows_sent).text, out);
        query->phase = PHASE_LIVE;
    }
    if (query->phase == PHASE_LIVE)
        send_changes(&filling);
    pull_end(&filling.pull);
    return filling.has_more;
}
