/* Who may take a stream's rows, and what other threads can see of it. */
#include "weir/client.h"
#include "weir/error.h"
#include "weir/stream.h"

#include <pthread.h>
#include <stdlib.h>

enum reader { READER_NONE, READER_POLL, READER_SUBSCRIBER };

struct weir_result {
    pthread_mutex_t lock; /* guards the stream; a poll or a subscriber holds it throughout */
    struct stream stream;
    _Atomic enum reader reader;
    _Atomic uint64_t requested;
    atomic_bool is_complete;
    atomic_bool is_failed; /* once it is set, the stream's ending stays as it is */
    /* A row that was read to learn that there is one, before the subscriber asked for it. */
    struct weir_row row;
    bool has_row;
};

enum weir_status weir_query(struct weir_client *client, const char *sql,
                            const struct weir_query_options *options, struct weir_result **out,
                            struct weir_error *error)
{
    struct weir_result *result = *out = calloc(1, sizeof *result);
    if (!result)
        return error_no_memory(error);
    pthread_mutex_init(&result->lock, NULL);
    enum weir_status status =
        stream_open(&result->stream, &client->options, sql,
                    options ? options : &(struct weir_query_options){0}, error);
    if (status != WEIR_OK) {
        weir_result_free(result);
        *out = NULL;
    }
    return status;
}

void weir_result_free(struct weir_result *result)
{
    if (!result)
        return;
    stream_close(&result->stream);
    pthread_mutex_destroy(&result->lock);
    free(result);
}

const struct weir_column *weir_result_columns(const struct weir_result *result, size_t *count)
{
    *count = result->stream.column_count;
    return result->stream.columns;
}

const char *weir_result_query_id(const struct weir_result *result)
{
    return result->stream.query_id;
}

uint64_t weir_result_dropped(const struct weir_result *result)
{
    return result->stream.dropped;
}

static void pump(struct weir_result *result)
{
    if (channel_check(&result->stream.channel, NEVER, NULL) == WEIR_OK)
        stream_pump(&result->stream);
    result->is_complete = result->stream.ending.status == WEIR_END;
}

static bool ends_in_failure(const struct weir_result *result)
{
    return result->stream.ending.status != WEIR_OK && result->stream.ending.status != WEIR_END;
}

static enum weir_status end(struct weir_result *result, struct weir_error *error)
{
    result->is_complete = !ends_in_failure(result);
    result->is_failed = ends_in_failure(result);
    return error_copy(error, &result->stream.ending);
}

static bool may_take(struct weir_result *result)
{
    return result->reader == READER_POLL || result->requested;
}

/* Waits until there is a row that the reader may take, and leaves it in result->row. */
static enum weir_status next_row(struct weir_result *result, mono_ns deadline,
                                 struct weir_error *error)
{
    struct stream *stream = &result->stream;
    for (bool has_pumped = false;; has_pumped = !has_pumped) {
        enum weir_status status = channel_check(&stream->channel, NEVER, error);
        if (status != WEIR_OK)
            return status;
        result->has_row = result->has_row || stream_take(stream, &result->row);
        if (result->has_row && may_take(result)) {
            result->has_row = false;
            return WEIR_OK;
        }
        /* A failure does not wait for rows that nobody has asked for, but completion does. */
        if (ends_in_failure(result) || (!result->has_row && stream->ending.status == WEIR_END))
            return end(result, error);
        if (!has_pumped)
            pump(result);
        else if ((status = channel_check(&stream->channel, deadline, error)) == WEIR_OK)
            channel_wait(&stream->channel, deadline);
        else
            return status;
    }
}

/* Takes the lock if it returns WEIR_OK. */
static enum weir_status admit(struct weir_result *result, enum reader reader,
                              struct weir_error *error)
{
    enum reader first = READER_NONE;
    if (!atomic_compare_exchange_strong(&result->reader, &first, reader) &&
        (first == READER_SUBSCRIBER || reader == READER_SUBSCRIBER))
        return error_set(error, WEIR_MISUSE, "the result %s",
                         first == READER_POLL ? "is being polled" : "has a subscriber");
    pthread_mutex_lock(&result->lock);
    result->is_complete = result->stream.ending.status == WEIR_END;
    if (!result->is_failed)
        return WEIR_OK;
    pthread_mutex_unlock(&result->lock);
    return error_set(error, WEIR_MISUSE, "the result has failed: %.900s",
                     result->stream.ending.message);
}

enum weir_status weir_result_poll(struct weir_result *result, int64_t timeout_ms,
                                  struct weir_row *row, struct weir_error *error)
{
    enum weir_status status = admit(result, READER_POLL, error);
    if (status != WEIR_OK)
        return status;
    status = next_row(result, channel_deadline(timeout_ms), error);
    if (status == WEIR_OK)
        *row = result->row;
    pthread_mutex_unlock(&result->lock);
    return status;
}

enum weir_status weir_result_subscribe(struct weir_result *result,
                                       const struct weir_subscriber *subscriber,
                                       struct weir_error *error)
{
    if (!subscriber || !subscriber->on_row)
        return error_set(error, WEIR_MISUSE, "the subscriber has no on_row");
    enum weir_status status = admit(result, READER_SUBSCRIBER, error);
    if (status != WEIR_OK)
        return status;
    if (subscriber->on_subscribe)
        subscriber->on_subscribe(subscriber->context, result);
    while ((status = next_row(result, NEVER, error)) == WEIR_OK) {
        if (result->requested != WEIR_UNLIMITED)
            result->requested--;
        subscriber->on_row(subscriber->context, result, &result->row);
    }
    if (status == WEIR_END && subscriber->on_complete)
        subscriber->on_complete(subscriber->context);
    if (result->is_failed && subscriber->on_error)
        subscriber->on_error(subscriber->context, &result->stream.ending);
    pthread_mutex_unlock(&result->lock);
    return status;
}

void weir_result_request(struct weir_result *result, uint64_t count)
{
    uint64_t before = result->requested;
    while (!atomic_compare_exchange_weak(&result->requested, &before,
                                         before + min_u64(count, WEIR_UNLIMITED - before)))
        continue;
    if (!before)
        channel_wake(&result->stream.channel);
}

void weir_result_cancel(struct weir_result *result)
{
    channel_cancel(&result->stream.channel);
}

/* Brings the flags up to date, unless a reader is at work and doing so. */
static void refresh(struct weir_result *result, bool may_fail)
{
    if (pthread_mutex_trylock(&result->lock))
        return;
    pump(result);
    if (may_fail && ends_in_failure(result))
        end(result, NULL);
    pthread_mutex_unlock(&result->lock);
}

bool weir_result_is_complete(struct weir_result *result)
{
    refresh(result, false);
    return result->is_complete;
}

bool weir_result_is_failed(struct weir_result *result, struct weir_error *error)
{
    refresh(result, true);
    return result->is_failed && error_copy(error, &result->stream.ending) != WEIR_OK;
}
