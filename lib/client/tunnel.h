/*
 * A client's side of WebSocket (RFC 6455), as a byte stream. Frames are unwrapped where they were
 * read, in runs of any size; a framing library would copy them through a few KiB at a time.
 */
#pragma once

#include "client/endpoint.h"

enum { TUNNEL_MAX_HEADER = 10 };

struct tunnel {
    bool is_open, is_closed;
    const char *error;
    char accept[32];  /* what the server's answer must carry */
    struct buf held;  /* that answer, or later the payload of a ping, while it is incomplete */
    uint64_t missing; /* of the current frame's payload */
    uint8_t header[TUNNEL_MAX_HEADER], header_len;
};

void tunnel_request(struct tunnel *tunnel, const struct endpoint *endpoint, struct buf *wire);
/* Appends `payload` to `wire` as one binary frame. */
void tunnel_wrap(struct buf *wire, struct bytes payload);
/* Keeps only the payload of what was read, and returns its length. Pongs are added to `wire`. */
size_t tunnel_unwrap(struct tunnel *tunnel, uint8_t *data, size_t len, struct buf *wire);
void tunnel_fini(struct tunnel *tunnel);
