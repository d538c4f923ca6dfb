/* From bytes to a head and a body. llhttp is paused at the end of each. */
#include "broker/http/exchange.h"
#include "broker/http/text.h"

#include <inttypes.h>

static int on_head_text(llhttp_t *parser, const char *at, size_t len)
{
    struct exchange *exchange = parser->data;
    if (exchange->stage == STAGE_HEAD) /* and not a trailer */
        buf_append(&exchange->head, bytes_of(at, len));
    return HPE_OK;
}

static int on_head_text_end(llhttp_t *parser)
{
    return on_head_text(parser, "", 1);
}

static int on_value_end(llhttp_t *parser)
{
    struct exchange *exchange = parser->data;
    struct buf *head = &exchange->head;
    while (head->len && !head->failed && memchr(" \t", head->data[head->len - 1], 2))
        head->len--;
    return on_head_text_end(parser);
}

/* One body always fits, and so does a modest one: large uploads cannot shut an operator out. */
static bool has_room(const struct exchange *exchange, size_t more)
{
    size_t all = exchange->peer->server->body_bytes;
    return all == exchange->body.len || exchange->body.len + more <= CONN_MODEST_INPUT ||
           all + more <= peer_limits(exchange->peer)->max_incoming_bytes;
}

static int on_body(llhttp_t *parser, const char *at, size_t len)
{
    struct exchange *exchange = parser->data;
    if (len > exchange->max_body_size - exchange->body.len)
        return HPE_USER;
    if (!has_room(exchange, len)) {
        exchange->is_crowded_out = true;
        return HPE_USER;
    }
    buf_append(&exchange->body, bytes_of(at, len));
    exchange->peer->server->body_bytes += exchange->body.failed ? 0 : len;
    return HPE_OK;
}

static int on_part_end(llhttp_t *parser)
{
    (void)parser;
    return HPE_PAUSED;
}

void parse_settings_init(llhttp_settings_t *settings)
{
    *settings = (llhttp_settings_t){
        .on_url = on_head_text,
        .on_url_complete = on_head_text_end,
        .on_header_field = on_head_text,
        .on_header_field_complete = on_head_text_end,
        .on_header_value = on_head_text,
        .on_header_value_complete = on_value_end,
        .on_headers_complete = on_part_end,
        .on_body = on_body,
        .on_message_complete = on_part_end,
    };
}

void parse_refuse_large_body(struct exchange *exchange)
{
    http_respond_error(&exchange->request, 413, "body_too_large",
                       "the body is larger than %" PRIu64 " bytes", exchange->max_body_size);
}

bool parse_some(struct exchange *exchange, struct bytes in, size_t *used)
{
    llhttp_t *parser = &exchange->parser;
    uint64_t max_head_size = peer_limits(exchange->peer)->max_http_header_size;
    bool is_head = exchange->stage == STAGE_HEAD;
    if (is_head)
        in.len = min_u64(in.len, max_head_size - min_u64(exchange->head_size, max_head_size));

    const char *start = (const char *)in.data;
    llhttp_errno_t result = llhttp_execute(parser, start, in.len);
    size_t len = result == HPE_PAUSED ? (size_t)(llhttp_get_error_pos(parser) - start) : in.len;
    *used += len;
    exchange->head_size += is_head ? len : 0;

    if (exchange->head.failed || exchange->body.failed) {
        response_no_memory(exchange);
    } else if (result == HPE_PAUSED) {
        llhttp_resume(parser);
        return true;
    } else if (exchange->is_crowded_out) {
        http_add_header(&exchange->request, "Retry-After", "1");
        http_respond_error(&exchange->request, 503, "busy",
                           "other requests hold limits.max_incoming_bytes; try again");
    } else if (result == HPE_USER) {
        parse_refuse_large_body(exchange);
    } else if (result != HPE_OK) {
        http_respond_error(&exchange->request, 400, "bad_request", "this is not HTTP/1.1: %s",
                           llhttp_get_error_reason(parser));
    } else if (is_head && exchange->head_size >= max_head_size) {
        http_respond_error(&exchange->request, 431, "headers_too_large",
                           "the URL and headers are larger than max_http_header_size, %" PRIu64
                           " bytes",
                           max_head_size);
    }
    return false;
}

const char *parse_next_header(const struct exchange *exchange, const char *name, const char *after)
{
    struct bytes rest = buf_bytes(&exchange->head);
    if (after)
        rest = bytes_skip(rest, (size_t)((const uint8_t *)after - rest.data));
    text_cut(&rest, '\0');
    while (rest.len) {
        struct bytes field = text_cut(&rest, '\0'), value = text_cut(&rest, '\0');
        if (text_is(field, bytes_str(name)))
            return (const char *)value.data;
    }
    return NULL;
}

const char *http_header(const struct http_request *request, const char *name)
{
    const struct exchange *exchange = exchange_of(request);
    return request->method[0] ? parse_next_header(exchange, name, NULL) : NULL;
}
