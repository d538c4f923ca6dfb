#include "tools/weirctl/sheet.h"

#include "base/escape.h"
#include "sql/jtext.h"
#include "tools/weirctl/print.h"

#include <errno.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>

/* A longer value pushes the rest of its own row along, and leaves the others be. */
enum { MAX_PADDED_WIDTH = 60, SIZING_BYTES = 64 << 10, COLUMN_GAP = 2 };

struct column {
    size_t width;
    bool is_right;
};

struct sheet sheet_start(struct job *job)
{
    return (struct sheet){.job = job, .is_json = job_flag(job, "json")};
}

static bool is_printable_ascii(struct bytes text)
{
    uint8_t farthest = 0;
    for (size_t i = 0; i < text.len; i++) {
        uint8_t distance = text.data[i] - ' ';
        farthest = distance > farthest ? distance : farthest;
    }
    return farthest <= '~' - ' ';
}

static void add_cell(struct sheet *sheet, struct bytes text)
{
    if (is_printable_ascii(text))
        buf_append(&sheet->cells, text);
    else
        escape_text(&sheet->cells, text);
    buf_append_byte(&sheet->cells, '\0');
}

void sheet_add_title(struct sheet *sheet, struct bytes title, const char *type)
{
    if (sheet->is_json)
        return;
    struct column column = {.is_right = type && strstr("BIGINT DOUBLE DECIMAL", type)};
    buf_append(&sheet->columns, bytes_of(&column, sizeof column));
    add_cell(sheet, title);
}

void sheet_add_text(struct sheet *sheet, const char *text)
{
    add_cell(sheet, bytes_str(text));
}

struct bytes sheet_text_of(struct sheet *sheet, struct weir_value value)
{
    char *text = (char *)buf_reserve(&sheet->scratch, value.len + 1);
    return text ? bytes_of(text, weir_value_text(value, text, value.len + 1)) : BYTES("");
}

void sheet_add_value(struct sheet *sheet, struct weir_value value)
{
    bool is_null = weir_value_kind(value) == WEIR_NULL;
    add_cell(sheet, is_null ? BYTES("NULL") : sheet_text_of(sheet, value));
}

void sheet_put_value(struct sheet *sheet, const char *json, struct weir_value value)
{
    buf_append(&sheet->line, bytes_str(json));
    buf_append(&sheet->line, bytes_of(value.json, value.len));
}

void sheet_put_text(struct sheet *sheet, const char *json, const char *text)
{
    buf_append(&sheet->line, bytes_str(json));
    if (text)
        jtext_append_string(&sheet->line, bytes_str(text));
    else
        buf_append(&sheet->line, BYTES("null"));
}

/* A reader that has gone, as `head` does, is no failure. */
static void check_output(struct sheet *sheet)
{
    if (!ferror_unlocked(stdout))
        return;
    if (errno != EPIPE)
        job_fail(sheet->job, EXIT_FAILURE, "cannot write: %s", strerror(errno));
    __fpurge(stdout);
    clearerr(stdout);
    sheet->is_closed = true;
}

static bool can_print(struct sheet *sheet)
{
    if (sheet->columns.failed || sheet->cells.failed || sheet->line.failed || sheet->scratch.failed)
        sheet->is_closed = !job_no_memory(sheet->job);
    return !sheet->is_closed;
}

static void print(struct sheet *sheet, struct buf *text)
{
    buf_append_byte(text, '\n');
    if (can_print(sheet))
        fwrite_unlocked(text->data, 1, text->len, stdout);
    check_output(sheet);
    text->len = 0;
}

static size_t width_of(struct bytes cell)
{
    return is_printable_ascii(cell) ? cell.len : print_width(cell);
}

static void pad(struct buf *line, size_t count)
{
    while (count--)
        buf_append_byte(line, ' ');
}

static void print_cells(struct sheet *sheet)
{
    if (!sheet->cells.len || !can_print(sheet))
        return;
    struct column *columns = (struct column *)sheet->columns.data;
    size_t count = sheet->columns.len / sizeof *columns, owed = 0;
    const char *first = (const char *)sheet->cells.data, *end = first + sheet->cells.len;
    const char *cell = first;
    for (size_t i = 0; cell < end; i = (i + 1) % count, cell += strlen(cell) + 1)
        columns[i].width =
            max_u64(columns[i].width, min_u64(width_of(bytes_str(cell)), MAX_PADDED_WIDTH));
    cell = first;
    for (size_t i = 0; cell < end; i = (i + 1) % count, cell += strlen(cell) + 1) {
        size_t spare = columns[i].width - min_u64(width_of(bytes_str(cell)), columns[i].width);
        owed = (i ? owed + COLUMN_GAP : 0) + (columns[i].is_right ? spare : 0);
        if (*cell) { /* so that no line ends in spaces */
            pad(&sheet->line, owed);
            owed = 0;
        }
        buf_append(&sheet->line, bytes_str(cell));
        owed += columns[i].is_right ? 0 : spare;
        if (i + 1 == count)
            print(sheet, &sheet->line);
    }
    sheet->cells.len = 0;
}

void sheet_end_line(struct sheet *sheet)
{
    struct buf *line = &sheet->line;
    if (is_printable_ascii(buf_bytes(line))) {
        print(sheet, line);
        return;
    }
    /* In JSON these can only be spacing, and other control characters only stand in strings. */
    for (size_t i = 0; i < line->len; i++)
        line->data[i] = line->data[i] < ' ' ? ' ' : line->data[i];
    escape_text(&sheet->scratch, buf_bytes(line));
    print(sheet, &sheet->scratch);
    line->len = 0;
}

void sheet_end_row(struct sheet *sheet)
{
    sheet->row_count++;
    if (sheet->is_json)
        sheet_end_line(sheet);
    else if (sheet->cells.len >= SIZING_BYTES || sheet->cells.failed)
        print_cells(sheet);
}

void sheet_flush(struct sheet *sheet)
{
    print_cells(sheet);
    fflush(stdout);
    check_output(sheet);
}

bool sheet_finish(struct sheet *sheet)
{
    sheet_flush(sheet);
    buf_fini(&sheet->columns);
    buf_fini(&sheet->cells);
    buf_fini(&sheet->line);
    buf_fini(&sheet->scratch);
    return !sheet->job->status;
}
