#include "base/utf8.h"
#include "weir/client.h"
#include "weir/error.h"
#include "weir/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct weir_batch {
    struct buf lines;
    size_t count;
};

struct weir_batch *weir_batch_new(void)
{
    return calloc(1, sizeof(struct weir_batch));
}

void weir_batch_free(struct weir_batch *batch)
{
    if (batch)
        buf_fini(&batch->lines);
    free(batch);
}

void weir_batch_clear(struct weir_batch *batch)
{
    buf_clear(&batch->lines);
    batch->count = 0;
}

void weir_batch_truncate(struct weir_batch *batch, size_t count)
{
    if (count >= batch->count)
        return;
    struct buf *lines = &batch->lines;
    lines->len = 0;
    for (batch->count = 0; batch->count < count; batch->count++)
        lines->len =
            (size_t)((uint8_t *)rawmemchr(lines->data + lines->len, '\n') - lines->data) + 1;
}

size_t weir_batch_count(const struct weir_batch *batch)
{
    return batch->count;
}

size_t weir_batch_bytes(const struct weir_batch *batch)
{
    return batch->lines.len;
}

/* A NULL row removes. */
static enum weir_status add_line(struct weir_batch *batch, struct bytes key,
                                 const struct bytes *row, struct weir_error *error)
{
    if (!key.data || !utf8_is_text(key))
        return error_set(error, WEIR_MISUSE, "the key is not UTF-8 text");
    struct buf *lines = &batch->lines;
    size_t start = lines->len;
    buf_append(lines, BYTES("{\"key\":"));
    jtext_append_string(lines, key);
    buf_append(lines, row ? BYTES(",\"row\":") : BYTES(",\"row\":null"));
    bool is_valid = !row || json_put_object(lines, *row);
    buf_append(lines, BYTES("}\n"));
    if (is_valid && !lines->failed) {
        batch->count++;
        return WEIR_OK;
    }
    buf_clear(lines);
    lines->len = start;
    return is_valid ? error_no_memory(error)
                    : error_set(error, WEIR_MISUSE, "the row is not a JSON object");
}

enum weir_status weir_batch_put(struct weir_batch *batch, const char *key, const char *row,
                                size_t row_len, struct weir_error *error)
{
    return add_line(batch, bytes_str(key), &(struct bytes){(const uint8_t *)row, row_len}, error);
}

enum weir_status weir_batch_remove(struct weir_batch *batch, const char *key,
                                   struct weir_error *error)
{
    return add_line(batch, bytes_str(key), NULL, error);
}

/* It goes last, so that the lines of the batch keep their numbers. */
static bool put_state(struct buf *body, const char *state)
{
    buf_append(body, BYTES("{\"source_state\":"));
    bool is_valid = json_put_object(body, bytes_str(state));
    buf_append(body, BYTES("}\n"));
    return is_valid;
}

enum weir_status weir_write_start(struct weir_client *client, const char *table,
                                  const struct weir_batch *batch,
                                  const struct weir_write_options *given, struct weir_error *error)
{
    struct weir_write_options options = given ? *given : (struct weir_write_options){0};
    enum weir_status status = client_check_table(table, error);
    if (status != WEIR_OK || (status = client_begin(client, error)) != WEIR_OK)
        return status;
    struct channel *channel = &client->channel;
    buf_append(&channel->body, buf_bytes(&batch->lines));
    if (options.state && !put_state(&channel->body, options.state))
        return error_set(error, WEIR_MISUSE, "the state is not a JSON object");
    char version[24];
    snprintf(version, sizeof version, "%" PRIu64, options.source_version);
    const char *query[] = {"source",
                           options.source,
                           "source_version",
                           options.state ? version : NULL,
                           "skip_unchanged",
                           options.skip_unchanged ? "true" : NULL,
                           NULL};
    channel_start(channel, &(struct weir_request){"POST", TABLE_PATH, table, "/rows", query, NULL});
    channel_flush(channel);
    return WEIR_OK;
}

enum weir_status weir_write_finish(struct weir_client *client, struct weir_written *written,
                                   struct weir_error *error)
{
    if (client->channel.state == CHANNEL_IDLE)
        return error_set(error, WEIR_MISUSE, "no write has been started");
    struct weir_value answer;
    enum weir_status status = client_finish(client, &answer, error);
    if (status != WEIR_OK)
        return status;
    struct weir_value watermark = weir_value_member(answer, "watermark");
    if (weir_value_kind(watermark) != WEIR_STRING)
        return error_bad_answer(error);
    if (!written)
        return WEIR_OK;
    buf_clear(&client->watermark);
    char *text = (char *)buf_reserve(&client->watermark, watermark.len);
    if (!text)
        return error_no_memory(error);
    weir_value_text(watermark, text, watermark.len);
    int64_t changed = 0, version = 0;
    weir_value_int64(weir_value_member(answer, "source_version"), &version);
    weir_value_int64(weir_value_member(answer, "changed"), &changed);
    *written = (struct weir_written){text, (uint64_t)changed, (uint64_t)version, answer};
    return WEIR_OK;
}

enum weir_status weir_write(struct weir_client *client, const char *table,
                            const struct weir_batch *batch,
                            const struct weir_write_options *options, struct weir_written *written,
                            struct weir_error *error)
{
    enum weir_status status = weir_write_start(client, table, batch, options, error);
    return status == WEIR_OK ? weir_write_finish(client, written, error) : status;
}
