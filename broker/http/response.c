/* From a handler's answer to bytes. */
#include "base/escape.h"
#include "broker/http/exchange.h"

#include <stdarg.h>
#include <stdlib.h>

/* A smaller body is copied into the batch, and a larger one lent to it. */
enum { LEAST_LOAN = 4096 };
/* A chunk's size is known only after its data is in place, so it has a fixed width. */
#define CHUNK_HEAD "00000000\r\n"

static const char *status_text(int status)
{
    static const struct {
        int status;
        const char *text;
    } texts[] = {
        {200, "OK"},
        {201, "Created"},
        {202, "Accepted"},
        {204, "No Content"},
        {304, "Not Modified"},
        {400, "Bad Request"},
        {401, "Unauthorized"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {408, "Request Timeout"},
        {409, "Conflict"},
        {410, "Gone"},
        {413, "Content Too Large"},
        {422, "Unprocessable Content"},
        {426, "Upgrade Required"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {503, "Service Unavailable"},
        {505, "HTTP Version Not Supported"},
        {507, "Insufficient Storage"},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i].status == status)
            return texts[i].text;
    return "";
}

void http_add_header(struct http_request *request, const char *name, const char *value)
{
    struct buf *headers = &exchange_of(request)->headers;
    buf_printf(headers, "\r\n%s: ", name);
    for (; *value; value++) /* no value can start a line of its own */
        buf_append_byte(headers, (uint8_t)*value < ' ' || *value == 0x7f ? ' ' : (uint8_t)*value);
}

static void add_default_header(struct exchange *exchange, const char *name, const char *value)
{
    const struct buf *headers = &exchange->headers;
    size_t len = strlen(name);
    for (size_t at = 0; at + 1 + len < headers->len; at++)
        if (headers->data[at] == '\n' && headers->data[at + 1 + len] == ':' &&
            !strncasecmp((const char *)headers->data + at + 1, name, len))
            return;
    http_add_header(&exchange->request, name, value);
}

static void add_date(struct http_request *request)
{
    char text[64];
    struct tm parts;
    time_t now = (time_t)(clock_wall() / SECOND);
    strftime(text, sizeof text, "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &parts));
    http_add_header(request, "Date", text);
}

/* Puts the status line and the headers in `out`, but for the length and the blank line. */
static void start(struct exchange *exchange, enum stage stage, int status, const char *type)
{
    struct http_request *request = &exchange->request;
    ASSERT(exchange->stage < STAGE_ANSWERED);
    /* Nothing says where the next request would start. */
    if (exchange->has_unread_body)
        exchange->keeps_alive = false;
    if (!exchange->keeps_alive || exchange_is_http_1_0(exchange))
        http_add_header(request, "Connection", exchange->keeps_alive ? "keep-alive" : "close");
    if (type)
        http_add_header(request, "Content-Type", type);
    if (status == 401)
        http_add_header(request, "WWW-Authenticate",
                        http_header(request, "X-Requested-With")
                            ? "Bearer realm=\"weir\""
                            : "Basic realm=\"weir\", charset=\"UTF-8\"");
    add_date(request);
    add_default_header(exchange, "Cache-Control", "no-store");
    add_default_header(exchange, "Content-Security-Policy",
                       "default-src 'none'; frame-ancestors 'none'");
    add_default_header(exchange, "X-Content-Type-Options", "nosniff");
    add_default_header(exchange, "Referrer-Policy", "same-origin");
    http_add_header(request, "Vary", "Origin");

    buf_printf(&exchange->out, "HTTP/1.1 %d %s%.*s\r\n", status, status_text(status),
               BYTES_ARG(buf_bytes(&exchange->headers)));
    exchange->stage = stage;
    conn_mark(request->conn);
}

static bool wants_content(const struct exchange *exchange)
{
    return strcmp(exchange->request.method, "HEAD") != 0;
}

void http_respond_static(struct http_request *request, int status, const char *type,
                         struct bytes body)
{
    struct exchange *exchange = exchange_of(request);
    start(exchange, STAGE_ANSWERED, status, type);
    if (status != 204 && status != 304) {
        buf_printf(&exchange->out, "Content-Length: %zu\r\n", body.len);
        exchange->content = wants_content(exchange) ? body : BYTES("");
    }
    buf_append(&exchange->out, BYTES("\r\n"));
    peer_allow_time(exchange->peer, peer_limits(exchange->peer)->http_idle_timeout);
}

void response_no_memory(struct exchange *exchange)
{
    http_respond_static(&exchange->request, 503, HTTP_JSON,
                        BYTES("{\"error\": {\"code\": \"out_of_memory\", "
                              "\"message\": \"the broker is out of memory\"}}\n"));
}

void http_respond(struct http_request *request, int status, const char *type, struct buf *body)
{
    struct exchange *exchange = exchange_of(request);
    if (body->failed) {
        response_no_memory(exchange);
        buf_fini(body);
        return;
    }
    http_respond_static(request, status, type, buf_bytes(body));
    exchange->content_memory = body->data;
    *body = (struct buf){0};
}

void http_respond_error(struct http_request *request, int status, const char *code,
                        const char *format, ...)
{
    char *message;
    va_list values;
    va_start(values, format);
    int len = vasprintf(&message, format, values);
    va_end(values);
    if (len < 0) {
        response_no_memory(exchange_of(request));
        return;
    }
    struct buf body = {0};
    buf_printf(&body, "{\"error\": {\"code\": \"%s\", \"message\": ", code);
    escape_quoted(&body, bytes_of(message, (size_t)len));
    buf_append(&body, BYTES("}}\n"));
    free(message);
    http_respond(request, status, HTTP_JSON, &body);
}

void http_defer(struct http_request *request, void (*cancel)(void *owner), void *owner)
{
    struct exchange *exchange = exchange_of(request);
    ASSERT(exchange->stage == STAGE_HANDLING || exchange->stage == STAGE_DEFERRED);
    exchange->stage = STAGE_DEFERRED;
    exchange->cancel = cancel;
    exchange->owner = owner;
}

void http_stream(struct http_request *request, int status, const char *type,
                 const struct http_source *source, void *owner)
{
    struct exchange *exchange = exchange_of(request);
    if (exchange_is_http_1_0(exchange)) /* it has no chunks: the body ends with the connection */
        exchange->keeps_alive = false;
    else
        http_add_header(request, "Transfer-Encoding", "chunked");
    http_add_header(request, "X-Accel-Buffering", "no"); /* for nginx */
    start(exchange, STAGE_STREAMING, status, type);
    buf_append(&exchange->out, BYTES("\r\n"));
    exchange->source = source;
    exchange->owner = owner;
}

void http_stream_wake(struct http_request *request)
{
    conn_mark(request->conn);
}

static enum http_flow fill_chunk(struct exchange *exchange, struct batch *batch, size_t budget)
{
    size_t head_at = batch->bytes.len;
    buf_append(&batch->bytes, BYTES(CHUNK_HEAD));
    size_t before = batch_size(batch);
    enum http_flow flow = exchange->source->fill(exchange->owner, batch, budget);
    size_t size = batch_size(batch) - before;
    ASSERT(size <= UINT32_MAX);
    if (batch->bytes.failed)
        return HTTP_FLOW_BROKEN;
    if (size) {
        char head[sizeof CHUNK_HEAD];
        snprintf(head, sizeof head, "%08x\r\n", (unsigned)size);
        memcpy(batch->bytes.data + head_at, head, sizeof head - 1);
        buf_append(&batch->bytes, BYTES("\r\n"));
    } else {
        batch->bytes.len = head_at;
    }
    if (flow == HTTP_FLOW_END)
        buf_append(&batch->bytes, BYTES("0\r\n\r\n"));
    return flow;
}

static bool fill_stream(struct exchange *exchange, struct batch *batch, size_t budget)
{
    struct conn *conn = exchange->peer->conn;
    enum http_flow flow = exchange_is_http_1_0(exchange)
                              ? exchange->source->fill(exchange->owner, batch, budget)
                              : fill_chunk(exchange, batch, budget);
    if (flow == HTTP_FLOW_MORE)
        conn_mark(conn);
    else if (flow == HTTP_FLOW_BROKEN)
        conn_abort(conn, "the response could not be completed");
    return flow == HTTP_FLOW_END;
}

bool response_fill(struct exchange *exchange, struct batch *batch, size_t budget)
{
    if (exchange->out.failed || exchange->headers.failed) {
        conn_abort(exchange->peer->conn, "out of memory");
        return false;
    }
    buf_append(&batch->bytes, buf_bytes(&exchange->out));
    buf_clear(&exchange->out);
    if (exchange->stage == STAGE_STREAMING)
        return !wants_content(exchange) || fill_stream(exchange, batch, budget);
    if (exchange->content.len >= LEAST_LOAN && batch_can_borrow(batch)) {
        batch_borrow(batch, exchange->content, exchange->content_memory, free);
        exchange->content_memory = NULL;
    } else {
        buf_append(&batch->bytes, exchange->content);
    }
    return exchange->stage >= STAGE_ANSWERED;
}
