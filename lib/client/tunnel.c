#include "client/tunnel.h"

#include "mqtt/wire.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>

enum { OP_BINARY = 2, OP_CLOSE = 8, OP_PING = 9, OP_PONG = 10, OP_BITS = 0x0F };
enum { FINAL = 0x80, MASKED = 0x80, LENGTH_IN_2 = 126, LENGTH_IN_8 = 127 };
enum { MAX_ANSWER = 16 * 1024 };

#define ACCEPT_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

void tunnel_request(struct tunnel *tunnel, const struct endpoint *endpoint, struct buf *wire)
{
    uint8_t nonce[16], digest[SHA_DIGEST_LENGTH], key[32 + sizeof ACCEPT_SUFFIX];
    arc4random_buf(nonce, sizeof nonce);
    int key_len = EVP_EncodeBlock(key, nonce, sizeof nonce);
    buf_printf(wire,
               "GET %s HTTP/1.1\r\nHost: %.*s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
               "Sec-WebSocket-Key: %s\r\nSec-WebSocket-Version: 13\r\n"
               "Sec-WebSocket-Protocol: mqtt\r\n\r\n",
               endpoint->path, BYTES_ARG(endpoint->authority), key);
    SHA1(key, (size_t)(bytes_copy(key + key_len, BYTES(ACCEPT_SUFFIX)) - key), digest);
    EVP_EncodeBlock((uint8_t *)tunnel->accept, digest, sizeof digest);
}

static void append_masked(struct buf *wire, struct bytes payload)
{
    uint32_t mask = arc4random();
    buf_append(wire, bytes_of(&mask, sizeof mask));
    uint8_t *to = buf_reserve(wire, payload.len);
    if (!to || !payload.data)
        return;
    uint64_t word, wide_mask = (uint64_t)mask << 32 | mask;
    size_t at = 0;
    for (; at + sizeof word <= payload.len; at += sizeof word) {
        memcpy(&word, payload.data + at, sizeof word);
        word ^= wide_mask;
        memcpy(to + at, &word, sizeof word);
    }
    for (; at < payload.len; at++)
        to[at] = payload.data[at] ^ ((const uint8_t *)&mask)[at % sizeof mask];
    wire->len += payload.len;
}

static void append_frame(struct buf *wire, uint8_t opcode, struct bytes payload)
{
    buf_append_byte(wire, FINAL | opcode);
    if (payload.len < LENGTH_IN_2) {
        buf_append_byte(wire, (uint8_t)(MASKED | payload.len));
    } else if (payload.len <= UINT16_MAX) {
        buf_append_byte(wire, MASKED | LENGTH_IN_2);
        wire_append_uint(wire, (uint32_t)payload.len, 2);
    } else {
        buf_append_byte(wire, MASKED | LENGTH_IN_8);
        wire_append_uint(wire, (uint32_t)((uint64_t)payload.len >> 32), 4);
        wire_append_uint(wire, (uint32_t)payload.len, 4);
    }
    append_masked(wire, payload);
}

void tunnel_wrap(struct buf *wire, struct bytes payload)
{
    append_frame(wire, OP_BINARY, payload);
}

static void take_answer_byte(struct tunnel *tunnel, uint8_t byte)
{
    struct buf *answer = &tunnel->held;
    buf_append_byte(answer, byte);
    if (answer->failed || answer->len > MAX_ANSWER) {
        tunnel->error = "the answer to the WebSocket request is too long";
    } else if (answer->len >= 4 && !memcmp(answer->data + answer->len - 4, "\r\n\r\n", 4)) {
        tunnel->is_open = bytes_start_with(buf_bytes(answer), BYTES("HTTP/1.1 101")) &&
                          memmem(answer->data, answer->len, tunnel->accept, strlen(tunnel->accept));
        if (!tunnel->is_open)
            tunnel->error = "the server refused the WebSocket request";
        buf_fini(answer);
    }
}

static void finish_frame(struct tunnel *tunnel, struct buf *wire)
{
    int opcode = tunnel->header[0] & OP_BITS;
    if (opcode == OP_PING)
        append_frame(wire, OP_PONG, buf_bytes(&tunnel->held));
    tunnel->is_closed |= opcode == OP_CLOSE;
    tunnel->header_len = 0;
    buf_clear(&tunnel->held);
}

static void take_header_byte(struct tunnel *tunnel, uint8_t byte, struct buf *wire)
{
    uint8_t *header = tunnel->header;
    header[tunnel->header_len++] = byte;
    if (tunnel->header_len < 2)
        return;
    if (header[1] & MASKED || (header[0] & OP_CLOSE && header[1] >= LENGTH_IN_2)) {
        tunnel->error = "the server sent a malformed WebSocket frame";
        return;
    }
    size_t width = header[1] == LENGTH_IN_8 ? 8 : header[1] == LENGTH_IN_2 ? 2 : 0;
    if (tunnel->header_len < 2 + width)
        return;
    tunnel->missing = width ? 0 : header[1];
    for (size_t i = 0; i < width; i++)
        tunnel->missing = tunnel->missing << 8 | header[2 + i];
    if (!tunnel->missing)
        finish_frame(tunnel, wire);
}

size_t tunnel_unwrap(struct tunnel *tunnel, uint8_t *data, size_t len, struct buf *wire)
{
    size_t kept = 0;
    for (size_t at = 0; at < len && !tunnel->error && !tunnel->is_closed;) {
        if (!tunnel->is_open) {
            take_answer_byte(tunnel, data[at++]);
        } else if (!tunnel->missing) {
            take_header_byte(tunnel, data[at++], wire);
        } else {
            size_t run = min_u64(tunnel->missing, len - at);
            if ((tunnel->header[0] & OP_BITS) >= OP_CLOSE) {
                buf_append(&tunnel->held, bytes_of(data + at, run));
            } else {
                memmove(data + kept, data + at, run);
                kept += run;
            }
            at += run;
            tunnel->missing -= run;
            if (!tunnel->missing)
                finish_frame(tunnel, wire);
        }
    }
    return kept;
}

void tunnel_fini(struct tunnel *tunnel)
{
    buf_fini(&tunnel->held);
}
