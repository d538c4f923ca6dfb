/* A blocking connection to one of a broker's listeners, over TCP or TLS. */
#pragma once

#include "tests/support/broker.h"

#include <openssl/ssl.h>

struct stream_options {
    int listener;
    bool tls;                /* trusts the `ca` in the broker's folder */
    const char *certificate; /* the name of one in that folder, to present */
    bool small_buffer;       /* so that the kernel hides little of a stall */
};

struct stream {
    int fd;
    SSL *tls;
    struct broker *broker;
};

struct stream stream_open(struct broker *broker, struct stream_options options);
/* False if the broker has closed the connection. */
bool stream_write(struct stream *stream, struct bytes bytes);
/* Waits for more and appends it to `in`. False at the end of the stream. */
bool stream_read(struct stream *stream, struct buf *in);
/* Everything until the broker closes the connection. */
const char *stream_read_all(struct stream *stream);
void stream_close(struct stream *stream);
/* Closes with a TCP reset. */
void stream_reset(struct stream *stream);
