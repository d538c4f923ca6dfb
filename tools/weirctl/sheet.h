/*
 * Rows printed as they come, however many: as a table for people, or as JSON lines. Unlike a grid
 * it never shortens a value. Rows are held back a screenful or so, to size the columns.
 */
#pragma once

#include "tools/weirctl/command.h"
#include "weir/weir.h"

struct sheet {
    struct job *job;
    bool is_json;
    bool is_closed; /* nothing more can be printed, so the command should stop */
    uint64_t row_count;

    struct buf columns;
    struct buf cells; /* of the rows held back; each ends in NUL */
    struct buf line;  /* for the caller to write JSON into */
    struct buf scratch;
};

struct sheet sheet_start(struct job *job);
/* `type` is a column's, or NULL for text. All titles come before the first cell. */
void sheet_add_title(struct sheet *sheet, struct bytes title, const char *type);
void sheet_add_text(struct sheet *sheet, const char *text);
void sheet_add_value(struct sheet *sheet, struct weir_value value);
/* After a row's cells, or its JSON. */
void sheet_end_row(struct sheet *sheet);
/* A line of JSON that is not a row. */
void sheet_end_line(struct sheet *sheet);
/* Before a wait: lets all that was added be seen. */
void sheet_flush(struct sheet *sheet);
/* Returns whether the job is still free of failure. */
bool sheet_finish(struct sheet *sheet);

/* These append to `line`: `json` as it is, then a value, or a text as a string or null. */
void sheet_put_value(struct sheet *sheet, const char *json, struct weir_value value);
void sheet_put_text(struct sheet *sheet, const char *json, const char *text);
/* A value's text, which ends in NUL and lasts until the next call on the sheet. */
struct bytes sheet_text_of(struct sheet *sheet, struct weir_value value);
