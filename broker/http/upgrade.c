/* The opening handshake of a WebSocket (RFC 6455, 4.2). */
#include "broker/http/exchange.h"
#include "broker/http/text.h"
#include "broker/http/websocket.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#define KEY_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

enum { KEY_LEN = 24 }; /* 16 bytes in base64 */

/* The first item in the comma-separated headers of this name that is one of `words`, or NULL. */
static const char *first_known(const struct exchange *exchange, const char *name,
                               const char *const *words,
                               bool (*is_equal)(struct bytes, struct bytes))
{
    for (const char *line = NULL; (line = parse_next_header(exchange, name, line));) {
        for (struct bytes rest = bytes_str(line); rest.len;) {
            struct bytes item = text_trim(text_cut(&rest, ','));
            for (const char *const *word = words; *word; word++)
                if (is_equal(item, bytes_str(*word)))
                    return *word;
        }
    }
    return NULL;
}

static bool asks_for_websocket(const struct exchange *exchange)
{
    const char *version = http_header(&exchange->request, "Sec-WebSocket-Version");
    return exchange->parser.method == HTTP_GET && exchange->parser.upgrade &&
           !exchange_is_http_1_0(exchange) && !exchange->has_unread_body &&
           first_known(exchange, "Upgrade", (const char *[]){"websocket", NULL}, text_is) &&
           version && !strcmp(version, "13");
}

static void agree(struct exchange *exchange, const char *key, const char *subprotocol)
{
    char text[KEY_LEN + sizeof KEY_SUFFIX];
    uint8_t digest[SHA_DIGEST_LENGTH], proof[2 * SHA_DIGEST_LENGTH];
    snprintf(text, sizeof text, "%.*s" KEY_SUFFIX, KEY_LEN, key);
    if (!SHA1((const uint8_t *)text, sizeof text - 1, digest)) {
        response_no_memory(exchange);
        return;
    }
    EVP_EncodeBlock(proof, digest, sizeof digest);
    buf_printf(&exchange->out,
               "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
               "Sec-WebSocket-Accept: %s\r\n",
               proof);
    if (subprotocol)
        buf_printf(&exchange->out, "Sec-WebSocket-Protocol: %s\r\n", subprotocol);
    buf_append(&exchange->out, BYTES("\r\n"));
    exchange->stage = STAGE_UPGRADING;
    conn_mark(exchange->peer->conn);
}

void upgrade_offer(struct exchange *exchange)
{
    struct http_request *request = &exchange->request;
    const struct http_websocket *websocket = &exchange->peer->server->service.websocket;
    const char *key = http_header(request, "Sec-WebSocket-Key");
    const char *subprotocol =
        first_known(exchange, "Sec-WebSocket-Protocol", websocket->subprotocols, bytes_equal);
    if (!asks_for_websocket(exchange)) {
        http_add_header(request, "Upgrade", "websocket");
        http_add_header(request, "Sec-WebSocket-Version", "13");
        http_respond_error(request, 426, "upgrade_required",
                           "%s takes only a WebSocket handshake, version 13", websocket->path);
    } else if (!key || strlen(key) != KEY_LEN) {
        http_respond_error(request, 400, "bad_request",
                           "Sec-WebSocket-Key is not 16 bytes in base64");
    } else if (!subprotocol && http_header(request, "Sec-WebSocket-Protocol")) {
        http_respond_error(request, 400, "bad_request",
                           "no subprotocol that was offered is spoken here; offer \"%s\"",
                           websocket->subprotocols[0]);
    } else {
        agree(exchange, key, subprotocol);
    }
}

bool upgrade_hand_over(struct exchange *exchange)
{
    const struct http_websocket *websocket = &exchange->peer->server->service.websocket;
    struct conn *conn = exchange->peer->conn;
    struct conn_framing *framing = websocket_new(conn);
    if (!framing)
        return false;
    if (websocket_enlist(framing, &exchange->peer->server->websockets, presented_visit(exchange)) &&
        websocket->accept(websocket->context, conn, framing, presented_token(exchange),
                          presented_as_forwarded(&exchange->request)))
        return true;
    framing->free(framing);
    return false;
}
