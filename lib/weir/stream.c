#include "weir/stream.h"

#include "weir/error.h"
#include "weir/json.h"

#include <stdlib.h>

#define HEARTBEAT (15 * SECOND)

/* The whole lines at the start of `text`. */
static struct bytes whole_lines(struct bytes text)
{
    const uint8_t *last = text.len ? memrchr(text.data, '\n', text.len) : NULL;
    return bytes_of(text.data, last ? (size_t)(last - text.data) + 1 : 0);
}

static void read_ending(struct weir_error *ending, struct bytes line)
{
    struct jtext_walk walk = jtext_walk(line, '{');
    for (struct bytes name, value; jtext_next(&walk, &name, &value);) {
        if (bytes_equal(name, BYTES("row")))
            return;
        if (bytes_equal(name, BYTES("error")))
            error_from_broker(ending, 200, json_value(value));
        else if (bytes_equal(name, BYTES("complete")) && bytes_equal(value, BYTES("true")))
            error_set(ending, WEIR_END, "the result is complete");
    }
}

void stream_pump(struct stream *stream)
{
    struct channel *channel = &stream->channel;
    if (stream->ending.status != WEIR_OK)
        return;
    channel_pump(channel);
    struct bytes lines = whole_lines(buf_bytes(&channel->received));
    while (lines.len && lines.data[lines.len - 1] <= ' ')
        lines.len--;
    read_ending(&stream->ending, bytes_skip(lines, whole_lines(lines).len));
    /* Only the last line says that all is there, however cleanly the connection closed. */
    if (stream->ending.status == WEIR_OK && channel->state != CHANNEL_RUNNING) {
        if (channel->failure.status == WEIR_OK)
            error_set(&channel->failure, WEIR_UNREACHABLE, "the connection was closed");
        error_set(&stream->ending, channel->failure.status, "the result is incomplete: %.900s",
                  channel->failure.message);
    }
    if (stream->ending.status != WEIR_OK)
        channel_stop(channel);
}

static bool take_line(struct stream *stream, struct bytes *line)
{
    struct buf *lines = &stream->lines, *received = &stream->channel.received;
    if (stream->taken_bytes == lines->len) {
        size_t whole_len = whole_lines(buf_bytes(received)).len;
        if (!whole_len)
            return false;
        buf_swap(lines, received);
        buf_clear(received);
        if (whole_len < lines->len)
            buf_append(received, bytes_skip(buf_bytes(lines), whole_len));
        lines->len = whole_len;
        stream->taken_bytes = 0;
    }
    const uint8_t *start = lines->data + stream->taken_bytes;
    *line = bytes_of(start, (size_t)((const uint8_t *)rawmemchr(start, '\n') - start));
    stream->taken_bytes += line->len + 1;
    return true;
}

static void read_values(struct stream *stream, struct jtext_walk *line)
{
    struct jtext_walk list = json_enter(line, '[');
    size_t count = 0;
    for (struct bytes unnamed; count <= stream->column_count && jtext_step(&list, &unnamed);)
        stream->values[count++] = json_take(&list);
    list.has_failed |= count != stream->column_count;
    json_leave(line, &list);
}

/* False for a line that holds something else. */
static bool read_row(struct stream *stream, struct jtext_walk *line, struct weir_row *row)
{
    bool is_row = false;
    *row = (struct weir_row){WEIR_ROW_REMOVED, NULL, stream->values};
    for (struct bytes name; jtext_step(line, &name);) {
        if (bytes_equal(name, BYTES("key"))) {
            row->key = json_string(json_take(line));
        } else if (bytes_equal(name, BYTES("row"))) {
            is_row = true;
            if (*line->at == 'n') {
                json_take(line);
            } else {
                row->type = WEIR_ROW_VALUES;
                read_values(stream, line);
            }
        } else if (bytes_equal(name, BYTES("dropped"))) {
            int64_t count;
            if (weir_value_int64(json_take(line), &count))
                stream->dropped = (uint64_t)count;
        } else if (json_take(line).len && bytes_equal(name, BYTES("snapshot_end"))) {
            row->type = WEIR_ROW_SNAPSHOT_END;
            is_row = stream->has_snapshot_end;
        }
    }
    for (size_t i = 0; row->type != WEIR_ROW_VALUES && i < stream->column_count; i++)
        stream->values[i] = json_value(BYTES(""));
    return is_row;
}

bool stream_take(struct stream *stream, struct weir_row *row)
{
    for (struct bytes text; take_line(stream, &text);) {
        if (jtext_is_blank(text))
            continue;
        struct jtext_walk line = jtext_walk(text, '{');
        bool is_row = read_row(stream, &line, row);
        if (!jtext_is_whole(&line)) {
            error_bad_answer(&stream->ending);
            channel_stop(&stream->channel);
            stream->taken_bytes = stream->lines.len;
            buf_clear(&stream->channel.received);
        } else if (is_row) {
            return true;
        }
    }
    return false;
}

static size_t count_elements(struct weir_value array)
{
    size_t count = 0, position = 0;
    for (struct weir_value element; weir_value_next(array, &position, NULL, &element);)
        count++;
    return count;
}

static bool read_columns(struct stream *stream, struct weir_value names, struct weir_value types)
{
    struct jtext_walk name = jtext_walk(json_bytes(names), '[');
    struct jtext_walk type = jtext_walk(json_bytes(types), '[');
    struct bytes unnamed;
    for (size_t i = 0; i < stream->column_count; i++) {
        struct weir_column *column = &stream->columns[i];
        if (!jtext_step(&name, &unnamed) || !(column->name = json_string(json_take(&name))) ||
            !jtext_step(&type, &unnamed) || !(column->type = json_string(json_take(&type))))
            return false;
    }
    return !name.has_failed && !type.has_failed;
}

static enum weir_status read_header(struct stream *stream, struct bytes line,
                                    struct weir_error *error)
{
    struct weir_value refusal = weir_value_member(json_value(line), "error");
    if (refusal.len)
        return error_from_broker(error, 200, refusal);
    buf_append(&stream->header, line);
    struct weir_value header = json_value(buf_bytes(&stream->header));
    struct weir_value names = weir_value_member(header, "column_names");
    struct weir_value types = weir_value_member(header, "column_types");
    struct weir_value id = weir_value_member(header, "query_id");
    stream->column_count = count_elements(names);
    /* One more, for a row that turns out too long. */
    stream->values = calloc(stream->column_count + 1, sizeof *stream->values);
    stream->columns = calloc(stream->column_count + 1, sizeof *stream->columns);
    if (stream->header.failed || !stream->values || !stream->columns)
        return error_no_memory(error);
    if (!id.len || !read_columns(stream, names, types))
        return error_bad_answer(error);
    stream->query_id = json_string(id);
    return WEIR_OK;
}

static enum weir_status await_header(struct stream *stream, struct weir_error *error)
{
    struct channel *channel = &stream->channel;
    while (channel->state == CHANNEL_RUNNING && channel_http_status(channel) < 200) {
        channel_wait(channel, NEVER);
        channel_pump(channel);
    }
    if (channel_http_status(channel) != 200) {
        enum weir_status status = channel_finish(channel, NEVER, error);
        return status == WEIR_OK ? error_broken_answer(error, buf_bytes(&channel->received))
                                 : status;
    }
    for (;; channel_wait(channel, NEVER)) {
        stream_pump(stream);
        for (struct bytes line; take_line(stream, &line);)
            if (!jtext_is_blank(line))
                return read_header(stream, line, error);
        if (stream->ending.status != WEIR_OK)
            return error_copy(error, &stream->ending);
    }
}

enum weir_status stream_open(struct stream *stream, const struct weir_client_options *client,
                             const char *sql, const struct weir_query_options *options,
                             struct weir_error *error)
{
    struct channel *channel = &stream->channel;
    enum weir_status status = channel_init(channel, client, error);
    if (status != WEIR_OK)
        return status;
    buf_append_byte(&channel->body, '{');
    json_put_text(&channel->body, "sql", sql);
    if (options->policy) {
        json_put_name(&channel->body, "policy");
        if (!json_put_object(&channel->body, bytes_str(options->policy)))
            return error_set(error, WEIR_MISUSE, "the policy is not a JSON object");
    }
    buf_append_byte(&channel->body, '}');
    stream->has_snapshot_end = options->has_snapshot_end;
    channel->is_stream = true;
    channel->broker_wait_ns = HEARTBEAT;
    channel_start(channel, &(struct weir_request){.path = "/v1/query"});
    return await_header(stream, error);
}

void stream_close(struct stream *stream)
{
    channel_fini(&stream->channel);
    buf_fini(&stream->lines);
    buf_fini(&stream->header);
    free(stream->columns);
    free(stream->values);
}
