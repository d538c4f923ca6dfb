#include "base/clock.h"
#include "tools/weirctl/call.h"
#include "tools/weirctl/print.h"
#include "tools/weirctl/sheet.h"

#include <inttypes.h>
#include <stdlib.h>

/* How long rows may be held back in the hope of more. */
enum { FLUSH_AFTER_MS = 20 };
#define LONGEST_HOLD (200 * MILLISECOND)

struct view {
    struct sheet sheet;
    const struct weir_column *columns;
    size_t column_count;
    bool is_push; /* then each row shows its key, as later ones replace or remove it */
    uint64_t dropped;
    mono_ns flushed_at;
};

static void put_row(struct view *view, const struct weir_row *row)
{
    struct sheet *sheet = &view->sheet;
    sheet_put_text(sheet, "{\"key\":", row->key);
    for (size_t i = 0; row->type == WEIR_ROW_VALUES && i < view->column_count; i++) {
        sheet_put_text(sheet, i ? "," : ",\"row\":{", view->columns[i].name);
        sheet_put_value(sheet, ":", row->values[i]);
    }
    const char *end = row->type == WEIR_ROW_REMOVED ? ",\"row\":null}"
                      : view->column_count          ? "}}"
                                                    : ",\"row\":{}}";
    buf_append(&sheet->line, bytes_str(end));
}

static void add_row(struct view *view, const struct weir_row *row)
{
    if (view->is_push) {
        sheet_add_text(&view->sheet, row->type == WEIR_ROW_REMOVED ? "-" : "+");
        sheet_add_text(&view->sheet, row->key);
    }
    for (size_t i = 0; i < view->column_count; i++)
        if (row->type == WEIR_ROW_VALUES)
            sheet_add_value(&view->sheet, row->values[i]);
        else
            sheet_add_text(&view->sheet, "");
}

static void show(struct view *view, const struct weir_row *row)
{
    struct sheet *sheet = &view->sheet;
    if (row->type != WEIR_ROW_SNAPSHOT_END) {
        (sheet->is_json ? put_row : add_row)(view, row);
        sheet_end_row(sheet);
    } else if (sheet->is_json) {
        buf_append(&sheet->line, BYTES("{\"snapshot_end\":true}"));
        sheet_end_line(sheet);
    } else {
        sheet_flush(sheet);
        print_note("changes follow");
    }
}

static void tell_of_drops(struct view *view, uint64_t dropped)
{
    if (dropped != view->dropped)
        print_note("the broker has dropped %" PRIu64
                   " changes so far, as they were not taken in time",
                   dropped);
    view->dropped = dropped;
}

static void show_all(struct view *view, struct weir_result *result)
{
    struct sheet *sheet = &view->sheet;
    struct weir_error error;
    struct weir_row row;
    for (int64_t wait_ms = FLUSH_AFTER_MS; !sheet->is_closed;) {
        enum weir_status status = weir_result_poll(result, wait_ms, &row, &error);
        tell_of_drops(view, weir_result_dropped(result));
        if (status == WEIR_OK)
            show(view, &row);
        else if (status != WEIR_TIMEOUT)
            break;
        wait_ms = status == WEIR_OK ? FLUSH_AFTER_MS : 0;
        mono_ns now = clock_now();
        if (status == WEIR_TIMEOUT || now - view->flushed_at > LONGEST_HOLD) {
            sheet_flush(sheet);
            view->flushed_at = now;
        }
    }
    if (weir_result_is_failed(result, &error) && !sheet->is_closed)
        job_fail(sheet->job, EXIT_FAILURE, "after %" PRIu64 " rows: %s", sheet->row_count,
                 error.message);
}

static bool run_query(struct job *job)
{
    struct weir_query_options options = {job_flag(job, "policy"), .has_snapshot_end = true};
    struct weir_result *result;
    struct weir_error error;
    if (!call_client(job))
        return false;
    if (weir_query(job->client, job->operands[0], &options, &result, &error) != WEIR_OK)
        return call_fail(job, &error);
    struct view view = {sheet_start(job), .is_push = weir_result_query_id(result),
                        .flushed_at = clock_now()};
    view.columns = weir_result_columns(result, &view.column_count);
    if (view.is_push) {
        sheet_add_title(&view.sheet, BYTES(""), NULL);
        sheet_add_title(&view.sheet, BYTES("_key"), NULL);
    }
    for (size_t i = 0; i < view.column_count; i++)
        sheet_add_title(&view.sheet, bytes_str(view.columns[i].name), view.columns[i].type);
    show_all(&view, result);
    weir_result_free(result);
    return sheet_finish(&view.sheet);
}

static const struct flag query_flags[] = {
    {"policy", "JSON", .doc = "Ask for less: {\"throttle\": {...}, \"conflate\": true}"},
    {0},
};

const struct command command_query = {
    "query",
    "SQL",
    "Run a query; with EMIT CHANGES, follow it",
    "weirctl query \"SELECT _key, amount FROM orders WHERE status = 'open'\"",
    1,
    1,
    {query_flags},
    run_query,
};
