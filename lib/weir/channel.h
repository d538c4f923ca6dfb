/*
 * One HTTP connection, with one exchange at a time. Bytes move only inside channel_pump(), so an
 * answer that nobody pumps stays in the socket.
 */
#pragma once

#include "base/buf.h"
#include "base/clock.h"
#include "weir/weir.h"

#include <curl/curl.h>
#include <stdatomic.h>

/* A stream is read no further while this much waits in `received`, once that holds a whole line. */
enum { CHANNEL_READ_AHEAD_BYTES = 256 << 10 };

enum channel_state { CHANNEL_IDLE, CHANNEL_RUNNING, CHANNEL_ENDED };

struct channel {
    const struct weir_client_options *options;
    CURLM *multi;
    CURL *easy;
    struct curl_slist *headers;
    atomic_bool is_cancelled;

    struct buf body; /* the caller writes it before channel_start() */
    struct buf received;
    bool is_stream;
    uint64_t broker_wait_ns; /* how long the broker may rightly take, on top of the timeout */

    enum channel_state state;
    struct weir_error failure; /* of the transfer, once it has ended; WEIR_OK if none */
    bool is_paused;
    curl_off_t moved_bytes;
    mono_ns moved_at;
    char curl_message[CURL_ERROR_SIZE];
};

/* `channel` is all zeros at first, and needs channel_fini() even if this fails. */
enum weir_status channel_init(struct channel *channel, const struct weir_client_options *options,
                              struct weir_error *error);
void channel_fini(struct channel *channel);

/* Sends `channel->body` in place of the request's. A failure shows as an exchange that ended. */
void channel_start(struct channel *channel, const struct weir_request *request);
/* Abandons the exchange, and keeps what was received. */
void channel_stop(struct channel *channel);
/* Moves what can be moved without waiting. */
void channel_pump(struct channel *channel);
/* Sleeps until there is something to pump, a wake or the deadline. */
void channel_wait(struct channel *channel, mono_ns deadline);
/* Any thread, or a signal handler. */
void channel_wake(struct channel *channel);
void channel_cancel(struct channel *channel);
/* WEIR_CANCELLED, WEIR_TIMEOUT, or WEIR_OK if there is no reason to stop waiting. */
enum weir_status channel_check(struct channel *channel, mono_ns deadline, struct weir_error *error);

/* Pumps until the body has been handed to the transport, or the exchange has ended. */
void channel_flush(struct channel *channel);
/*
 * Pumps until the exchange ends; WEIR_OK means that `received` is a whole, successful answer.
 * After WEIR_TIMEOUT the exchange is still running.
 */
enum weir_status channel_finish(struct channel *channel, mono_ns deadline,
                                struct weir_error *error);
/* 0 until the answer has begun. */
int channel_http_status(const struct channel *channel);

/* Zero or less gives NEVER. */
mono_ns channel_deadline(int64_t timeout_ms);
/* Less than zero gives 0, and what is too long gives NEVER. */
uint64_t channel_span_ns(int64_t ms);
