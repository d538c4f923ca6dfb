/*
 * A client's byte stream to a broker, over TCP, TLS or WebSocket. It never blocks: append to `out`
 * at any time, and call link_read() then link_flush() whenever `fd` is ready. The program must
 * ignore SIGPIPE.
 */
#pragma once

#include "client/tunnel.h"

struct link {
    int fd;
    struct buf out;
    bool wants_write; /* wait until `fd` is writable, as well as readable */
    bool has_more;    /* read again without waiting: TLS may hold what the socket no longer shows */
    bool is_closed;   /* by the other end, or by an error */
    const char *error; /* NULL after an orderly close */

    SSL *tls;
    bool awaits_banner; /* a NATS server says one line in the clear before TLS starts */
    bool is_websocket;
    struct tunnel tunnel;
    struct buf wire; /* `out`, once it is in frames */
};

/* Starts to connect. The link needs link_fini() even if this fails. */
void link_init(struct link *link, const struct endpoint *endpoint);
/* Returns how many bytes it put at `to`, which may be none. */
size_t link_read(struct link *link, uint8_t *to, size_t room);
/* Sends as much as the socket takes. */
void link_flush(struct link *link);
void link_fini(struct link *link);

static inline size_t link_unsent(const struct link *link)
{
    return link->out.len + link->wire.len;
}
