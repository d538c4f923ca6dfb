/*
 * All output that holds a broker's or a client's text goes through here, where control characters
 * are escaped.
 */
#pragma once

#include "base/buf.h"

#include <json-c/json.h>

/* Each of these prints one line, and adds its newline. A note goes to standard error. */
void print_line(const char *format, ...) PRINTF_LIKE(1, 2);
void print_note(const char *format, ...) PRINTF_LIKE(1, 2);
void print_json(struct json_object *json);
/* A name and its value, lined up with others. */
void print_field(const char *name, const char *format, ...) PRINTF_LIKE(2, 3);

/* How many columns of a terminal it takes. It must be escaped already. */
size_t print_width(struct bytes text);

enum { GRID_MAX_COLUMNS = 16 };

/* A table. Set `layout`, which has an l or an r for how each column is aligned, and add cells. */
struct grid {
    const char *layout;
    struct buf cells; /* each ends in NUL */
    size_t cell_count;
    size_t widths[GRID_MAX_COLUMNS];
};

/* A long text is cut short. */
void grid_add(struct grid *grid, const char *format, ...) PRINTF_LIKE(2, 3);
/* A row from titles with | between them. */
void grid_add_titles(struct grid *grid, const char *titles);
/* Leaves out the columns that do not fit in `max_width`, and finishes the grid. */
void grid_print(struct grid *grid, size_t max_width);
