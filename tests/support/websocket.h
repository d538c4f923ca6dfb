/* A client's side of WebSocket, frame by frame. For whole MQTT clients, see `.websocket`. */
#pragma once

#include "tests/support/stream.h"

/* The first byte of a frame. */
enum {
    FRAME_BINARY_START = 0x02,
    FRAME_MIDDLE = 0x00,
    FRAME_END = 0x80,
    FRAME_TEXT = 0x81,
    FRAME_BINARY = 0x82,
    FRAME_CLOSE = 0x88,
    FRAME_PING = 0x89,
    FRAME_PONG = 0x8a,
};

/* The example in RFC 6455, all but its subprotocol and the blank line. */
#define WEBSOCKET_HANDSHAKE                                                                  \
    "GET /mqtt HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n" \
    "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n"

struct frame {
    uint8_t kind; /* 0 at the end of the stream */
    struct bytes payload;
};

/* Shakes hands. `headers` is NULL, or more lines that each end in CRLF. */
void websocket_open(struct stream *stream, const char *headers);
/* A masked frame. */
struct bytes frame_bytes(uint8_t kind, struct bytes payload);
/* `held` keeps what was read beyond the frame. */
struct frame frame_read(struct stream *stream, struct buf *held);
