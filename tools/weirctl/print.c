#include "tools/weirctl/print.h"

#include "base/escape.h"
#include "base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

enum { MAX_CELL_WIDTH = 48, COLUMN_GAP = 2, FIELD_WIDTH = 14 };

static void append_escaped(struct buf *out, const char *format, va_list values)
{
    char *text;
    int len = vasprintf(&text, format, values);
    if (len < 0) {
        out->failed = true;
        return;
    }
    escape_text(out, bytes_of(text, (size_t)len));
    free(text);
}

static void print_escaped(FILE *file, const char *format, va_list values)
{
    struct buf line = {0};
    append_escaped(&line, format, values);
    fprintf(file, "%.*s\n", BYTES_ARG(line.failed ? BYTES("out of memory") : buf_bytes(&line)));
    buf_fini(&line);
}

void print_line(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_escaped(stdout, format, values);
    va_end(values);
}

void print_note(const char *format, ...)
{
    fflush(stdout);
    fputs("weirctl: ", stderr);
    va_list values;
    va_start(values, format);
    print_escaped(stderr, format, values);
    va_end(values);
}

void print_field(const char *name, const char *format, ...)
{
    printf("%-*s", FIELD_WIDTH, name);
    va_list values;
    va_start(values, format);
    print_escaped(stdout, format, values);
    va_end(values);
}

/* The escapes are JSON's own, and in JSON on one line only a string can need them. */
void print_json(struct json_object *json)
{
    print_line("%s", json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE));
}

/* Shortens `text` to at most `max_width` columns of a terminal, and returns its width. */
static size_t fit(struct bytes *text, size_t max_width)
{
    size_t width = 0, len = 0;
    for (size_t step; len < text->len; len += step) {
        wchar_t character = L'?';
        step = utf8_char_len(bytes_skip(*text, len));
        mbrtowc(&character, (const char *)text->data + len, step, &(mbstate_t){0});
        size_t columns = (size_t)abs(wcwidth(character));
        if (width + columns > max_width)
            break;
        width += columns;
    }
    text->len = len;
    return width;
}

size_t print_width(struct bytes text)
{
    return fit(&text, SIZE_MAX);
}

void grid_add(struct grid *grid, const char *format, ...)
{
    struct buf *cells = &grid->cells;
    size_t start = cells->len;
    va_list values;
    va_start(values, format);
    append_escaped(cells, format, values);
    va_end(values);
    if (cells->failed)
        return;
    struct bytes text = bytes_skip(buf_bytes(cells), start);
    size_t width = fit(&text, MAX_CELL_WIDTH);
    if (start + text.len < cells->len) {
        width = fit(&text, MAX_CELL_WIDTH - strlen("...")) + strlen("...");
        cells->len = start + text.len;
        buf_append(cells, BYTES("..."));
    }
    buf_append_byte(cells, '\0');
    size_t *widest = &grid->widths[grid->cell_count++ % strlen(grid->layout)];
    *widest = max_u64(*widest, width);
}

void grid_add_titles(struct grid *grid, const char *titles)
{
    for (size_t len; *titles; titles += len + (titles[len] == '|')) {
        len = strcspn(titles, "|");
        grid_add(grid, "%.*s", (int)len, titles);
    }
}

void grid_print(struct grid *grid, size_t max_width)
{
    size_t columns = strlen(grid->layout), shown = 1;
    for (size_t width = grid->widths[0];
         shown < columns && (width += COLUMN_GAP + grid->widths[shown]) <= max_width;)
        shown++;
    const char *cell = (const char *)grid->cells.data;
    for (size_t i = 0; i < grid->cell_count && !grid->cells.failed; i++, cell += strlen(cell) + 1) {
        size_t column = i % columns;
        if (column >= shown)
            continue;
        struct bytes text = bytes_str(cell);
        int padding = (int)(grid->widths[column] - print_width(text));
        bool is_right = grid->layout[column] == 'r';
        printf("%*s%s", is_right ? padding : 0, "", cell);
        if (column + 1 == shown)
            putchar('\n');
        else
            printf("%*s", (is_right ? 0 : padding) + COLUMN_GAP, "");
    }
    buf_fini(&grid->cells);
}
