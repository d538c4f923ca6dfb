/* POST /v1/tables/T/scan */
#include "broker/api/calls.h"
#include "broker/api/reply.h"
#include "broker/api/table_call.h"
#include "broker/table/scan.h"
#include "sql/jtext.h"

#include <inttypes.h>

/* A page that grows beyond this is streamed, so no page is ever held whole. */
enum { MOST_HELD_BYTES = 1 << 20 };

struct scan_body {
    struct selection selection;
    const uint64_t *partitions;
    size_t partition_count;
    uint64_t fetch_size;
    const char *cursor;
    enum executor executor;
};

static const struct setting body_rows[] = {
    {SELECTION_WHERE(struct scan_body)},
    {SELECTION_COLUMNS(struct scan_body)},
    {SETTING(struct scan_body, partitions, setting_list), .item = &setting_number,
     .may_be_zero = true},
    {SETTING(struct scan_body, fetch_size, setting_number), .unlimited = UNLIMITED,
     .initial = "1000"},
    {SETTING(struct scan_body, cursor, setting_text)},
    {SETTING(struct scan_body, executor, setting_choice), .words = executor_names},
};

static const struct settings_table body_table = SETTINGS_TABLE(struct scan_body, body_rows, NULL);

struct scan_call {
    struct table_reader reader;
    struct http_request *request;
    struct statement *statement;
    struct scan scan;
    bool gives_whole_rows;
    uint64_t began; /* the last change before the scan's first page */
    uint64_t fetch_size, row_count;
    struct buf out;

    bool is_read, has_next_page, is_streaming, is_written;
    uint64_t saw; /* the last change that the page may show */
    bool partitions[];
};

static void call_free(void *owner)
{
    struct scan_call *call = owner;
    table_reader_stop(&call->reader);
    statement_free(call->statement);
    buf_fini(&call->out);
    free(call);
}

static enum http_flow fill(void *owner, struct batch *batch, size_t budget)
{
    (void)budget;
    struct scan_call *call = owner;
    if (call->reader.failure || call->out.failed)
        return HTTP_FLOW_BROKEN;
    buf_append(&batch->bytes, buf_bytes(&call->out));
    if (call->out.len >= MOST_HELD_BYTES)
        errand_wake(&call->reader.errand);
    buf_clear(&call->out);
    return call->is_written ? HTTP_FLOW_END : HTTP_FLOW_WAIT;
}

static const struct http_source source = {fill, call_free};

static bool add_row(void *context, const struct block *block, row_place place)
{
    struct scan_call *call = context;
    struct buf *out = &call->out;
    call->has_next_page = call->row_count == call->fetch_size;
    if (call->has_next_page || out->len >= MOST_HELD_BYTES)
        return false;
    buf_append(out, call->row_count++ ? BYTES(",{\"key\":") : BYTES("{\"key\":"));
    jtext_append_string(out, row_key(block->rows[place_in_block(place)]));
    buf_append(out, BYTES(",\"row\":"));
    if (!table_call_append_row(call->statement, call->gives_whole_rows, block,
                               place_in_block(place), out))
        call->reader.failure = &failure_too_wide;
    buf_append_byte(out, '}');
    return !call->reader.failure;
}

static void read_rows(struct scan_call *call, mono_ns deadline)
{
    struct table *table = call->reader.table;
    struct reach reach = reach_of(table, &call->request->identity);
    size_t wanted = min_u64(call->fetch_size - call->row_count, UINT32_MAX) + 1;
    enum scan_outcome outcome = scan_run(&call->scan, &reach, deadline, wanted, add_row, call);
    if (outcome == SCAN_OUT_OF_TIME)
        errand_wake(&call->reader.errand);
    if (outcome == SCAN_TOO_COSTLY)
        call->reader.failure = &failure_too_costly;
    call->is_read = outcome == SCAN_ENDED || call->has_next_page;
    call->saw = table->history.last;
}

/* Not before all that the page shows is durable, or a crash could leave its reader with a row
 * that no later change corrects. */
static void write_end(struct scan_call *call)
{
    struct table *table = call->reader.table;
    if (history_durable(&table->history) < call->saw) {
        call->reader.failure = store_fault(table->tables->store) ? &failure_disk : NULL;
        return;
    }
    struct watermark watermark = watermark_of(table, call->began);
    if (call->has_next_page)
        buf_printf(&call->out, "],\"cursor\":\"%s.%" PRIx64 "\"", watermark.text, call->scan.place);
    else
        buf_printf(&call->out, "],\"cursor\":null");
    buf_printf(&call->out, ",\"watermark\":\"%s\"}\n", watermark.text);
    call->is_written = true;
    table_reader_stop(&call->reader);
}

static void run(struct errand *errand, mono_ns deadline)
{
    struct scan_call *call = CONTAINER_OF(errand, struct scan_call, reader.errand);
    struct table_reader *reader = &call->reader;
    if (!reader->failure && !call->is_read && call->out.len < MOST_HELD_BYTES)
        read_rows(call, deadline);
    if (!reader->failure && call->is_read && !call->is_written)
        write_end(call);

    if (call->is_streaming) {
        http_stream_wake(call->request);
    } else if (reader->failure) {
        table_call_fail(call->request, reader->failure);
        call_free(call);
    } else if (call->is_written) {
        http_respond(call->request, 200, HTTP_JSON, &call->out);
        call_free(call);
    } else if (call->out.len >= MOST_HELD_BYTES) {
        call->is_streaming = true;
        http_stream(call->request, 200, HTTP_JSON, &source, call);
    }
}

static bool choose_partitions(struct scan_call *call, const struct scan_body *body, size_t count)
{
    call->scan.partitions = body->partitions ? call->partitions : NULL;
    for (size_t i = 0; i < body->partition_count; i++) {
        if (body->partitions[i] >= count) {
            http_respond_error(call->request, 400, "bad_request",
                               "partitions holds %" PRIu64 "; this table's are 0 to %zu",
                               body->partitions[i], count - 1);
            return false;
        }
        call->partitions[body->partitions[i]] = true;
    }
    return true;
}

static bool read_cursor(struct scan_call *call, struct table *table, const char *cursor)
{
    const struct failure *failure =
        strchr(cursor, '.') ? watermark_parse(table, cursor, &call->began, &call->scan.place)
                            : &failure_bad_watermark;
    if (failure)
        http_respond_error(call->request, failure->status, "bad_cursor",
                           "that is not a cursor of this table, or the table was dropped since");
    return !failure;
}

static void start(struct http_request *request, struct table *table, const struct scan_body *body)
{
    struct scan_call *call = calloc(1, sizeof *call + table->rows.partition_count);
    if (!call) {
        reply_no_memory(request);
        return;
    }
    *call = (struct scan_call){.request = request,
                               .scan.executor = body->executor,
                               .gives_whole_rows = !body->selection.columns.items,
                               .began = table->history.last,
                               .fetch_size = body->fetch_size};
    if (!choose_partitions(call, body, table->rows.partition_count) ||
        (body->cursor && !read_cursor(call, table, body->cursor)) ||
        !(call->statement = table_call_compose(request, table, &body->selection))) {
        call_free(call);
        return;
    }
    call->scan.where = call->statement->where;
    buf_append(&call->out, BYTES("{\"rows\":["));
    http_defer(request, call_free, call);
    table_reader_start(&call->reader, table, run);
}

void scans_post(struct http_request *request)
{
    struct scan_body body = {0};
    struct arena arena = {0};
    struct table *table = table_call_find(request);
    if (table && table_call_may_read(request, table) &&
        table_call_read_body(request, &body_table, &body, &arena))
        start(request, table, &body);
    arena_fini(&arena);
}
