#include "weir/channel.h"

#include "base/version.h"
#include "weir/error.h"
#include "weir/json.h"

enum { MAX_RECEIVED_BYTES = 1 << 30, TRANSFER_BUFFER_BYTES = 128 << 10, LONGEST_SLEEP_MS = 60000 };

uint64_t channel_span_ns(int64_t ms)
{
    return ms <= 0 ? 0 : (uint64_t)ms > NEVER / MILLISECOND ? NEVER : (uint64_t)ms * MILLISECOND;
}

mono_ns channel_deadline(int64_t timeout_ms)
{
    return timeout_ms > 0 ? clock_after(clock_now(), channel_span_ns(timeout_ms)) : NEVER;
}

int channel_http_status(const struct channel *channel)
{
    long status = 0;
    curl_easy_getinfo(channel->easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static bool is_full(const struct channel *channel)
{
    const struct buf *received = &channel->received;
    return channel->is_stream && received->len >= CHANNEL_READ_AHEAD_BYTES &&
           channel_http_status(channel) == 200 && memrchr(received->data, '\n', received->len);
}

static size_t receive(char *data, size_t one, size_t count, void *context)
{
    struct channel *channel = context;
    channel->is_paused = is_full(channel);
    if (channel->is_paused)
        return CURL_WRITEFUNC_PAUSE;
    buf_append(&channel->received, bytes_of(data, one * count));
    return channel->received.failed || channel->received.len > MAX_RECEIVED_BYTES ? 0 : count;
}

/* Whether it worked. A setting that is lost could send a request without its protections. */
#define SET(name, value) (curl_easy_setopt(channel->easy, CURLOPT_##name, value) == CURLE_OK)

static bool set_credentials(struct channel *channel)
{
    const struct weir_client_options *options = channel->options;
    if (options->ca && !(SET(CAINFO, options->ca) && SET(CAPATH, NULL)))
        return false;
    if (!SET(SSLCERT, options->cert) || !SET(SSLKEY, options->key))
        return false;
    if (options->token)
        return SET(HTTPAUTH, CURLAUTH_BEARER) && SET(XOAUTH2_BEARER, options->token);
    return !options->user || (SET(USERNAME, options->user) && SET(PASSWORD, options->password));
}

enum weir_status channel_init(struct channel *channel, const struct weir_client_options *options,
                              struct weir_error *error)
{
    channel->options = options;
    channel->multi = curl_multi_init();
    channel->easy = curl_easy_init();
    channel->headers = curl_slist_append(NULL, "Content-Type: application/json");
    /* HTTP/2 would go on buffering a paused stream. */
    bool is_ready = channel->multi && channel->easy && channel->headers &&
                    curl_slist_append(channel->headers, "Expect:") &&
                    SET(HTTPHEADER, channel->headers) && SET(USERAGENT, "libweir/" WEIR_VERSION) &&
                    SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
                    SET(PROTOCOLS_STR, "http,https") && SET(PROXY, "") && SET(PATH_AS_IS, 1L) &&
                    SET(NOSIGNAL, 1L) && SET(BUFFERSIZE, (long)TRANSFER_BUFFER_BYTES) &&
                    SET(UPLOAD_BUFFERSIZE, (long)TRANSFER_BUFFER_BYTES) &&
                    SET(ERRORBUFFER, channel->curl_message) && SET(WRITEFUNCTION, receive) &&
                    SET(WRITEDATA, channel) && set_credentials(channel);
    return is_ready ? WEIR_OK : error_no_memory(error);
}

void channel_stop(struct channel *channel)
{
    if (channel->state == CHANNEL_RUNNING)
        curl_multi_remove_handle(channel->multi, channel->easy);
    channel->state = CHANNEL_IDLE;
}

void channel_fini(struct channel *channel)
{
    channel_stop(channel);
    curl_easy_cleanup(channel->easy);
    curl_multi_cleanup(channel->multi);
    curl_slist_free_all(channel->headers);
    buf_fini(&channel->body);
    buf_fini(&channel->received);
}

static void append_encoded(struct buf *url, const char *text)
{
    /* Dots too: something may be called "..". */
    for (const uint8_t *c = (const uint8_t *)text; c && *c; c++) {
        bool is_plain = (unsigned)((*c | 0x20) - 'a') < 26 || strchr("0123456789-_", *c);
        buf_printf(url, is_plain ? "%c" : "%%%02X", *c);
    }
}

static bool set_url(struct channel *channel, const struct weir_request *request)
{
    struct buf url = {0};
    buf_append(&url, bytes_str(channel->options->url));
    buf_append(&url, bytes_str(request->path));
    append_encoded(&url, request->name);
    buf_append(&url, bytes_str(request->after_name));
    char separator = '?';
    for (const char *const *pair = request->query; pair && pair[0]; pair += 2) {
        if (!pair[1])
            continue;
        buf_printf(&url, "%c%s=", separator, pair[0]);
        append_encoded(&url, pair[1]);
        separator = '&';
    }
    buf_append_byte(&url, '\0');
    bool is_set = !url.failed && SET(URL, url.data);
    buf_fini(&url);
    return is_set;
}

static bool set_body(struct channel *channel)
{
    const struct buf *body = &channel->body;
    return !body->failed && SET(POSTFIELDSIZE_LARGE, (curl_off_t)body->len) &&
           (body->len ? SET(POSTFIELDS, body->data) : SET(HTTPGET, 1L));
}

static enum weir_status status_of(CURLcode code)
{
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
        return WEIR_TLS;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        return WEIR_BAD_ANSWER;
    case CURLE_URL_MALFORMAT:
        return WEIR_MISUSE;
    default:
        return WEIR_UNREACHABLE;
    }
}

static void end(struct channel *channel, CURLcode code)
{
    struct weir_error *failure = &channel->failure;
    const char *url = channel->options->url;
    if (code == CURLE_OUT_OF_MEMORY || channel->received.failed)
        error_no_memory(failure);
    else if (channel->received.len > MAX_RECEIVED_BYTES)
        error_set(failure, WEIR_BAD_ANSWER, "the answer is over 1GiB; ask for smaller pages");
    else if (code == CURLE_OPERATION_TIMEDOUT)
        error_set(failure, WEIR_UNREACHABLE, "%s: timed out", url);
    else if (code != CURLE_OK)
        error_set(failure, status_of(code), "%s: %s", url,
                  *channel->curl_message ? channel->curl_message : curl_easy_strerror(code));
    channel_stop(channel);
    channel->state = CHANNEL_ENDED;
}

void channel_start(struct channel *channel, const struct weir_request *request)
{
    channel_stop(channel);
    buf_clear(&channel->received);
    channel->failure.status = WEIR_OK;
    channel->is_paused = false;
    channel->moved_bytes = -1;
    if (set_url(channel, request) && set_body(channel) && SET(CUSTOMREQUEST, request->method) &&
        curl_multi_add_handle(channel->multi, channel->easy) == CURLM_OK)
        channel->state = CHANNEL_RUNNING;
    else
        end(channel, CURLE_OUT_OF_MEMORY);
    channel_pump(channel);
}

static curl_off_t count_of(const struct channel *channel, CURLINFO what)
{
    curl_off_t count = 0;
    curl_easy_getinfo(channel->easy, what, &count);
    return count;
}

static mono_ns gives_up_at(const struct channel *channel)
{
    mono_ns at = clock_after(channel->moved_at, channel_span_ns(channel->options->timeout_ms));
    bool is_connected = count_of(channel, CURLINFO_SIZE_UPLOAD_T) > 0;
    return clock_after(at, is_connected ? channel->broker_wait_ns : 0);
}

/* Runs after reading, so that time which the caller spent elsewhere is not taken for silence. */
static void watch_for_silence(struct channel *channel, bool was_paused)
{
    curl_off_t moved =
        count_of(channel, CURLINFO_SIZE_UPLOAD_T) + count_of(channel, CURLINFO_SIZE_DOWNLOAD_T);
    if (was_paused || moved != channel->moved_bytes) {
        channel->moved_bytes = moved;
        channel->moved_at = clock_now();
    } else if (clock_now() >= gives_up_at(channel)) {
        end(channel, CURLE_OPERATION_TIMEDOUT);
    }
}

void channel_pump(struct channel *channel)
{
    if (channel->state != CHANNEL_RUNNING || (channel->is_paused && is_full(channel)))
        return;
    bool was_paused = channel->is_paused;
    channel->is_paused = false;
    CURLcode code = was_paused ? curl_easy_pause(channel->easy, CURLPAUSE_CONT) : CURLE_OK;
    int count;
    if (code == CURLE_OK && curl_multi_perform(channel->multi, &count) != CURLM_OK)
        code = CURLE_OUT_OF_MEMORY;
    const CURLMsg *done = curl_multi_info_read(channel->multi, &count);
    if (done || code != CURLE_OK)
        end(channel, done ? done->data.result : code);
    else
        watch_for_silence(channel, was_paused);
}

void channel_wait(struct channel *channel, mono_ns deadline)
{
    if (channel->state == CHANNEL_RUNNING && !channel->is_paused)
        deadline = min_u64(deadline, gives_up_at(channel));
    mono_ns now = clock_now();
    uint64_t ms = deadline > now ? (deadline - now - 1) / MILLISECOND + 1 : 0;
    curl_multi_poll(channel->multi, NULL, 0, (int)min_u64(ms, LONGEST_SLEEP_MS), NULL);
}

void channel_wake(struct channel *channel)
{
    curl_multi_wakeup(channel->multi);
}

void channel_cancel(struct channel *channel)
{
    channel->is_cancelled = true;
    channel_wake(channel);
}

enum weir_status channel_check(struct channel *channel, mono_ns deadline, struct weir_error *error)
{
    if (channel->is_cancelled) {
        channel_stop(channel);
        return error_set(error, WEIR_CANCELLED, "cancelled");
    }
    if (deadline != NEVER && clock_now() >= deadline)
        return error_set(error, WEIR_TIMEOUT, "nothing came in time");
    return WEIR_OK;
}

void channel_flush(struct channel *channel)
{
    while (channel->state == CHANNEL_RUNNING && !channel->is_paused &&
           (size_t)count_of(channel, CURLINFO_SIZE_UPLOAD_T) < channel->body.len) {
        channel_wait(channel, NEVER);
        channel_pump(channel);
    }
}

enum weir_status channel_finish(struct channel *channel, mono_ns deadline, struct weir_error *error)
{
    for (channel_pump(channel); channel->state == CHANNEL_RUNNING; channel_pump(channel)) {
        enum weir_status status = channel_check(channel, deadline, error);
        if (status != WEIR_OK)
            return status;
        channel_wait(channel, deadline);
    }
    channel->state = CHANNEL_IDLE;
    int http_status = channel_http_status(channel);
    if (http_status >= 300) {
        struct weir_value answer = json_value(buf_bytes(&channel->received));
        return error_from_broker(error, http_status, weir_value_member(answer, "error"));
    }
    return channel->failure.status == WEIR_OK ? WEIR_OK : error_copy(error, &channel->failure);
}
