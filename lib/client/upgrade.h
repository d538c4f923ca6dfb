/*
 * A client's side of WebSocket (RFC 6455), as a byte stream. Frames are unwrapped where they were
 * read, in runs of any size; a framing library would copy them through a few KiB at a time.
 */
#pragma once

#include "client/endpoint.h"

enum { UPGRADE_MAX_HEADER = 10 };

struct upgrade {
    bool is_open, is_closed;
    const char *error;
    char accept[32];  /* what the server's answer must carry */
    struct buf held;  /* that answer, or later the payload of a ping, while it is incomplete */
    uint64_t missing; /* of the current frame's payload */
    uint8_t header[UPGRADE_MAX_HEADER], header_len;
};

void upgrade_request(struct upgrade *upgrade, const struct endpoint *endpoint, struct buf *wire);
/* Appends `payload` to `wire` as one binary frame. */
void upgrade_wrap(struct buf *wire, struct bytes payload);
/* Keeps only the payload of what was read, and returns its length. Pongs are added to `wire`. */
size_t upgrade_unwrap(struct upgrade *upgrade, uint8_t *data, size_t len, struct buf *wire);
void upgrade_fini(struct upgrade *upgrade);
