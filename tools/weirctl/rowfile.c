#include "tools/weirctl/rowfile.h"

#include "base/utf8.h"
#include "sql/jtext.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* No broker takes a longer line, as MQTT has no larger packet. */
enum { READ_BYTES = 256 << 10, MAX_LINE_BYTES = 256 << 20, SHOWN_BYTES = 40 };
#define BYTE_ORDER_MARK BYTES("\xEF\xBB\xBF")
#define LINE_SHAPE "a line is {\"key\": ..., \"row\": {...}}, or with --key_column the row itself"

static enum rowfile_step fault(struct weir_error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static enum rowfile_step fault(struct weir_error *error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    return ROWFILE_FAULT;
}

static enum rowfile_step refuse_text(struct bytes line, const struct jtext_walk *walk,
                                     struct weir_error *error)
{
    if (!utf8_is_text(line))
        return fault(error, "it is not UTF-8 text; convert the file, as with iconv -t UTF-8");
    if (!jtext_walk(line, '[').has_failed)
        return fault(error, "it is an array; jq -c '.[]' gives each element a line");
    if (walk->at == walk->end)
        return fault(error, "its JSON is unfinished; each row must be whole on one line");
    struct bytes rest = bytes_skip(line, (size_t)(walk->at - line.data));
    if (rest.data[0] == '\r')
        return fault(error, "it ends in a bare CR; lines must end in LF or CRLF");
    size_t shown = 0;
    while (shown < min_u64(rest.len, SHOWN_BYTES) && rest.data[shown] >= ' ')
        shown += utf8_char_len(bytes_skip(rest, shown));
    return fault(error, "it is not one JSON object; see from byte %zu: `%.*s`",
                 line.len - rest.len + 1, (int)shown, (const char *)rest.data);
}

/* What one line says. A part that it lacks has no bytes. */
struct parts {
    struct bytes key, row;
    struct bytes stray; /* the name of a member that is unknown or repeated */
};

static struct parts take_apart(struct rowfile *file, struct jtext_walk *walk)
{
    struct parts parts = {0};
    struct bytes key_name = bytes_str(file->key_column ? file->key_column : "key");
    for (struct bytes name, value; jtext_next(walk, &name, &value);) {
        struct bytes plain = jtext_plain(name, &file->key);
        struct bytes *part = bytes_equal(plain, key_name)                            ? &parts.key
                             : !file->key_column && bytes_equal(plain, BYTES("row")) ? &parts.row
                                                                                     : NULL;
        if (part ? part->len : !file->key_column)
            parts.stray = name;
        if (part)
            *part = value;
    }
    return parts;
}

static enum rowfile_step add_row(struct rowfile *file, struct parts parts, struct weir_batch *batch,
                                 struct weir_error *error)
{
    struct weir_value key = {(const char *)parts.key.data, parts.key.len};
    if (weir_value_kind(key) != WEIR_STRING && weir_value_kind(key) != WEIR_NUMBER)
        return fault(error, "its key is neither a string nor a number");
    file->key.len = 0;
    char *text = (char *)buf_reserve(&file->key, key.len + 1);
    if (!text)
        return fault(error, "out of memory");
    size_t len = weir_value_text(key, text, key.len + 1);
    if (len != strlen(text))
        return fault(error, "its key has \\u0000 in it");
    /* Or else 1 and 1.0 would quietly become two rows. */
    if (weir_value_kind(key) == WEIR_NUMBER && strpbrk(text, ".eE"))
        return fault(error, "its key is %s; write it as plain digits, or as a string", text);
    enum weir_status status =
        jtext_is_null(parts.row)
            ? weir_batch_remove(batch, text, error)
            : weir_batch_put(batch, text, (const char *)parts.row.data, parts.row.len, error);
    return status == WEIR_OK ? ROWFILE_ROW : ROWFILE_FAULT;
}

static enum rowfile_step read_row(struct rowfile *file, struct bytes line, struct weir_batch *batch,
                                  struct weir_error *error)
{
    struct jtext_walk walk = jtext_walk(line, '{');
    struct parts parts = take_apart(file, &walk);
    if (!jtext_is_whole(&walk))
        return refuse_text(line, &walk, error);
    if (file->key_column && !parts.key.len)
        return fault(error, "it has no \"%s\"", file->key_column);
    if (file->key_column)
        parts.row = line;
    if (!parts.key.len || !parts.row.len)
        return fault(error, "it has no \"%s\"; " LINE_SHAPE, parts.key.len ? "row" : "key");
    if (parts.stray.data)
        return fault(error, "\"%.*s\" is unknown or repeated; " LINE_SHAPE, BYTES_ARG(parts.stray));
    return add_row(file, parts, batch, error);
}

static bool take_line(struct rowfile *file, struct bytes *line)
{
    struct bytes rest = bytes_skip(buf_bytes(&file->text), file->start);
    const uint8_t *end = rest.len > file->searched
                             ? memchr(rest.data + file->searched, '\n', rest.len - file->searched)
                             : NULL;
    file->searched = rest.len;
    if (!end && !(file->has_ended && rest.len))
        return false;
    *line = bytes_of(rest.data, end ? (size_t)(end - rest.data) + 1 : rest.len);
    file->start += line->len;
    file->bytes_taken += line->len;
    file->searched = 0;
    file->line_number++;
    /* On any line, as files may have been joined. */
    if (bytes_start_with(*line, BYTE_ORDER_MARK))
        *line = bytes_skip(*line, BYTE_ORDER_MARK.len);
    return true;
}

/* Returns NULL, or what went wrong. */
static const char *read_more(struct rowfile *file)
{
    buf_consume(&file->text, file->start);
    file->start = 0;
    if (file->text.len > MAX_LINE_BYTES)
        return "it is longer than 256MiB";
    uint8_t *room = buf_reserve(&file->text, READ_BYTES);
    ssize_t got = room ? read(file->fd, room, READ_BYTES) : -1;
    if (got < 0)
        return errno == EAGAIN || errno == EINTR ? NULL : strerror(errno);
    file->text.len += (size_t)got;
    file->has_ended = !got;
    return NULL;
}

enum rowfile_step rowfile_next(struct rowfile *file, int wait_ms, struct weir_batch *batch,
                               struct weir_error *error)
{
    for (;;) {
        for (struct bytes line; take_line(file, &line);)
            if (!jtext_is_blank(line))
                return read_row(file, line, batch, error);
        if (file->has_ended)
            return ROWFILE_END;
        if (!poll(&(struct pollfd){file->fd, .events = POLLIN}, 1, wait_ms))
            return ROWFILE_QUIET;
        const char *problem = read_more(file);
        if (problem) {
            file->line_number++;
            return fault(error, "%s", problem);
        }
    }
}

void rowfile_fini(struct rowfile *file)
{
    buf_fini(&file->text);
    buf_fini(&file->key);
}
