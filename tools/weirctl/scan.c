/* The commands that read whole rows: scan and changes. */
#include "base/clock.h"
#include "tools/weirctl/call.h"
#include "tools/weirctl/list.h"
#include "tools/weirctl/print.h"
#include "tools/weirctl/sheet.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

static const struct flag selection_flags[] = {
    {"where", "PREDICATE", .doc = "Only rows that match, as in SQL"},
    {"columns", "A,B", .doc = "Only these columns"},
    {"limit", "N", .doc = "Stop after this many"},
    {0},
};

static void show_entry(struct sheet *sheet, const struct weir_entry *entry,
                       const char *const *columns)
{
    if (sheet->is_json) {
        sheet_put_text(sheet, "{\"key\":", entry->key);
        sheet_put_value(sheet, ",\"row\":", entry->row);
        buf_append_byte(&sheet->line, '}');
    } else {
        sheet_add_text(sheet, entry->key);
        if (!columns)
            sheet_add_value(sheet, entry->row);
        /* In order, as the broker may spell a name in another case. */
        size_t position = 0;
        for (struct weir_value value; columns && *columns; columns++)
            sheet_add_value(sheet, weir_value_next(entry->row, &position, NULL, &value)
                                       ? value
                                       : (struct weir_value){0});
    }
    sheet_end_row(sheet);
}

static void show_scan(struct job *job, struct weir_scan *scan, const char *const *columns,
                      uint64_t limit)
{
    struct sheet sheet = sheet_start(job);
    sheet_add_title(&sheet, BYTES("_key"), NULL);
    for (const char *const *title = columns ? columns : QUERY("row"); *title; title++)
        sheet_add_title(&sheet, bytes_str(*title), NULL);
    struct weir_entry entry;
    struct weir_error error = {0};
    while (sheet.row_count < limit && !sheet.is_closed &&
           weir_scan_next(scan, &entry, &error) == WEIR_OK)
        show_entry(&sheet, &entry, columns);
    if (error.status != WEIR_OK && error.status != WEIR_END) {
        job_fail(job, EXIT_FAILURE, "after %" PRIu64 " rows: %s", sheet.row_count, error.message);
    } else if (!sheet.is_json) {
        sheet_flush(&sheet);
        if (!sheet.is_closed)
            print_note("%" PRIu64 " rows; watermark %s", sheet.row_count,
                       weir_scan_watermark(scan));
    } else if (job_flag(job, "with_watermark")) {
        sheet_put_text(&sheet, "{\"watermark\":", weir_scan_watermark(scan));
        buf_append_byte(&sheet.line, '}');
        sheet_end_line(&sheet);
    }
    sheet_finish(&sheet);
}

static void read_partitions(struct job *job, struct buf *numbers)
{
    const char **items = list_split(job, "partitions");
    for (const char **item = items; item && *item; item++) {
        uint64_t number = 0;
        if (units_parse(UNIT_COUNT, bytes_str(*item), &number) || number > UINT_MAX)
            job_fail(job, EXIT_USAGE, "--partitions has \"%s\"; expected numbers, as in 0,3",
                     *item);
        buf_append(numbers, bytes_of(&(unsigned){(unsigned)number}, sizeof(unsigned)));
    }
    if (numbers->failed)
        job_no_memory(job);
    free(items);
}

static bool run_scan(struct job *job)
{
    const char **columns = list_split(job, "columns");
    struct buf partitions = {0};
    read_partitions(job, &partitions);
    struct weir_scan_options options = {
        .where = job_flag(job, "where"),
        .columns = columns,
        .partitions = (const unsigned *)partitions.data,
        .partition_count = partitions.len / sizeof(unsigned),
        .executor = job_flag(job, "executor"),
    };
    uint64_t limit = UNLIMITED;
    job_number(job, "limit", UNIT_COUNT, 1, UNLIMITED, &limit);
    if (bytes_equal(bytes_str(job_flag(job, "fetch_size")), BYTES("unlimited")))
        options.fetch_size = WEIR_UNLIMITED;
    else
        job_number(job, "fetch_size", UNIT_COUNT, 1, UNLIMITED, &options.fetch_size);
    struct weir_scan *scan = NULL;
    struct weir_error error;
    if (call_client(job) &&
        weir_scan_open(job->client, job->operands[0], &options, &scan, &error) != WEIR_OK)
        call_fail(job, &error);
    if (scan)
        show_scan(job, scan, columns, limit);
    weir_scan_free(scan);
    buf_fini(&partitions);
    free(columns);
    return !job->status;
}

static const struct flag scan_flags[] = {
    {"partitions", "N,M", .doc = "Only these partitions, counted from 0"},
    {"fetch_size", "N", .doc = "Rows to ask for at a time, or unlimited; 1000 by default"},
    {"executor", "NAME", .doc = "caller_runs or parallel"},
    {"with_watermark", .doc = "End --json with a line that holds the watermark"},
    {0},
};

const struct command command_scan = {
    "scan",
    "TABLE",
    "Print a table's rows",
    "weirctl scan orders --where 'amount > 100' --json > large.jsonl",
    1,
    1,
    {selection_flags, scan_flags},
    run_scan,
};

static void show_event(struct sheet *sheet, const struct weir_event *event)
{
    if (sheet->is_json) {
        sheet_put_text(sheet, "{\"type\":", weir_event_type_name(event->type));
        sheet_put_text(sheet, ",\"key\":", event->key);
        sheet_put_value(sheet, ",\"entry\":", event->entry);
        sheet_put_value(sheet, ",\"old_entry\":", event->old_entry);
        sheet_put_text(sheet, ",\"watermark\":", event->watermark);
        buf_append_byte(&sheet->line, '}');
    } else {
        sheet_add_text(sheet, event->watermark);
        sheet_add_text(sheet, weir_event_type_name(event->type));
        sheet_add_text(sheet, event->key);
        sheet_add_value(sheet, event->entry);
        sheet_add_value(sheet, event->old_entry);
    }
    sheet_end_row(sheet);
}

/* A page may be empty only because its events were filtered out; then the watermark moves. */
static bool has_caught_up(struct buf *last_watermark, const struct weir_page *page)
{
    bool has_moved = !bytes_equal(buf_bytes(last_watermark), bytes_str(page->watermark));
    buf_clear(last_watermark);
    buf_append(last_watermark, bytes_str(page->watermark));
    return !has_moved;
}

static void show_changes(struct job *job, struct weir_changes *changes, uint64_t limit)
{
    struct sheet sheet = sheet_start(job);
    for (const char *const *title = QUERY("watermark", "type", "_key", "entry", "old_entry");
         *title; title++)
        sheet_add_title(&sheet, bytes_str(*title), NULL);
    struct buf watermark = {0};
    struct weir_page page;
    struct weir_error error;
    while (sheet.row_count < limit && !sheet.is_closed) {
        if (weir_changes_next(changes, 0, &page, &error) != WEIR_OK) {
            call_fail(job, &error);
            break;
        }
        if (!watermark.len && !page.count && !job_flag(job, "once"))
            print_note("following from watermark %s", page.watermark);
        for (size_t i = 0; i < page.count && sheet.row_count < limit; i++)
            show_event(&sheet, &page.events[i]);
        if (page.count)
            sheet_flush(&sheet);
        if (has_caught_up(&watermark, &page) && job_flag(job, "once"))
            break;
    }
    buf_fini(&watermark);
    sheet_finish(&sheet);
}

static unsigned read_event_types(struct job *job)
{
    const char **items = list_split(job, "event_types");
    unsigned types = 0;
    for (const char **item = items; item && *item; item++) {
        unsigned type = WEIR_CREATED;
        while (weir_event_type_name(type) && strcmp(weir_event_type_name(type), *item) != 0)
            type <<= 1;
        if (!weir_event_type_name(type))
            job_fail(job, EXIT_USAGE,
                     "--event_types has \"%s\"; expected created, updated or removed", *item);
        types |= type;
    }
    free(items);
    return types;
}

static void note_retry(void *context, const struct weir_error *error)
{
    (void)context;
    print_note("%s; trying again", error->message);
}

static bool run_changes(struct job *job)
{
    const char **columns = list_split(job, "columns");
    struct weir_changes_options options = weir_changes_defaults();
    uint64_t limit = UNLIMITED, interval_ns = 0;
    job_number(job, "limit", UNIT_COUNT, 1, UNLIMITED, &limit);
    job_number(job, "page_size", UNIT_COUNT, 1, UNLIMITED, &options.page_size);
    job_number(job, "poll_interval", UNIT_DURATION, 0, UNLIMITED, &interval_ns);
    options.watermark = job_flag(job, "watermark");
    options.since = job_flag(job, "since");
    options.columns = columns;
    options.where = job_flag(job, "where");
    options.event_types = read_event_types(job);
    options.poll_interval_ms = (int64_t)(interval_ns / MILLISECOND);
    options.has_empty_pages = true;
    options.on_retry = note_retry;
    if (job_flag(job, "once"))
        options.long_poll_ms = 0;
    struct weir_changes *changes = NULL;
    struct weir_error error;
    if (call_client(job) &&
        weir_changes_open(job->client, job->operands[0], &options, &changes, &error) != WEIR_OK)
        call_fail(job, &error);
    if (changes)
        show_changes(job, changes, limit);
    weir_changes_free(changes);
    free(columns);
    return !job->status;
}

static const struct flag changes_flags[] = {
    {"watermark", "TEXT", .doc = "Start just after it; by default, now"},
    {"since", "TIME", .doc = "Start at this time, such as 2027-01-02T15:00:00Z"},
    {"event_types", "A,B", .doc = "Only some of created, updated and removed"},
    {"page_size", "N", .doc = "Events to ask for at a time; 1000 by default"},
    {"poll_interval", "DURATION", .doc = "Wait this long after each answer; 0s by default"},
    {"once", .doc = "Stop on catching up"},
    {0},
};

const struct command command_changes = {
    "changes",
    "TABLE",
    "Follow a table's changes, each exactly once",
    "weirctl changes orders --event_types removed --since 2027-01-02T15:00:00Z",
    1,
    1,
    {selection_flags, changes_flags},
    run_changes,
};
