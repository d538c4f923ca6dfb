/*
 * One connection, whatever it speaks.
 *
 *     in:   socket -> TLS -> framing -> handler.input
 *     out:  handler.fill -> framing -> TLS -> socket
 *
 * Output is pulled. A handler calls conn_mark() and is asked to fill a batch at the end of the
 * pass; it is not asked again until the socket has taken all of that batch.
 */
#pragma once

#include "broker/net/loop.h"

struct conn;
struct listener;
struct ssl_st;

/* The `why` of an ordinary end. */
#define CONN_PEER_CLOSED "the peer closed the connection"

struct conn_handler {
    /* Returns how many bytes it used. The rest is offered again when more has arrived. */
    size_t (*input)(struct conn *conn, struct bytes in);
    /* Appends whole packets, up to about `budget` bytes. Marks the connection if more is ready. */
    void (*fill)(struct conn *conn, struct batch *batch, size_t budget);
    /*
     * The last call, made once, at the end of a pass. `why` is NULL after conn_close(), and
     * otherwise says in words what ended the connection.
     */
    void (*closed)(struct conn *conn, const char *why);
    /*
     * Optional. The peer has shut its sending side, and all its input was offered. The connection
     * closes next, unless this pauses it; then it is called again after conn_resume().
     */
    void (*half_closed)(struct conn *conn);
};

/* Frames around the handler's bytes: WebSocket. The state starts with this struct. */
struct conn_framing {
    /*
     * Reduces `len` bytes, in place, to the payload that they carry, and returns its length. Sets
     * *end to a static text if the connection must close once that payload is handled.
     */
    size_t (*unwrap)(struct conn_framing *self, uint8_t *data, size_t len, const char **end);
    /*
     * Frames a batch, which may be empty, with the CONN_HEADROOM bytes before batch->start. Then
     * appends its own control frames, with a close frame if this batch `is_last`.
     */
    void (*wrap)(struct conn_framing *self, struct batch *batch, bool is_last);
    void (*free)(struct conn_framing *self);
};

enum {
    CONN_HEADROOM = 16,
    CONN_ADDRESS_SIZE = 64,
    CONN_MODEST_INPUT = 32 * 1024, /* never refused for what others hold */
    CONN_READ_BYTES = 256 * 1024,  /* one connection's share of a pass */
    CONN_BATCH_BYTES = 256 * 1024, /* and of a round of flushing */
};

enum conn_state {
    CONN_OPEN,
    CONN_CLOSING,  /* input is discarded, and the handler has one more batch to fill */
    CONN_DRAINING, /* the handler is gone; waiting for the peer to take the last bytes */
    CONN_CLOSED,
};

struct conn {
    struct list marked; /* on loop.marked or loop.closed */
    const struct conn_handler *handler;
    void *owner; /* the handler's own state */
    struct loop *loop;
    struct listener *listener;
    struct batch *unsent; /* what a blocked socket has yet to take */
    struct conn_tls *tls;
    struct conn_framing *framing;
    struct buf partial; /* input that the handler has not used */
    struct list link;   /* on loop.conns, loop.resumed or loop.shaking_hands */
    union {
        const char *why_closed;
        struct conn_linger *linger; /* once the handler has been told why */
    };
    ev_io io;
    uint32_t charged_bytes;
    uint8_t state;
    bool is_paused : 1, has_held_input : 1, keeps_little : 1;
    bool is_charged : 1, is_lingering : 1, awaits_turn : 1;
    bool has_ended : 1; /* the peer will send no more */
    bool is_broken : 1; /* the peer will take no more, but what it sent is still read */
};

/* Takes over a non-blocking socket. The caller sets `handler` and `owner`. NULL closes `fd`. */
struct conn *conn_new(struct loop *loop, struct listener *listener, int fd);

/* Asks for a call of `fill`, at the end of this pass or as soon as the socket has room. */
void conn_mark(struct conn *conn);
/* Stops input. `fill` is called once more, for the last words, and then `closed`. */
void conn_close(struct conn *conn);
/* The same, and `closed` is given `why`, a static text. */
void conn_close_because(struct conn *conn, const char *why);
/* Closes with no last words. `why` is a static text, which `closed` is given. */
void conn_abort(struct conn *conn, const char *why);

/* Stops reading. After conn_resume(), input that was left unused is offered again. */
void conn_pause(struct conn *conn);
void conn_resume(struct conn *conn);

/*
 * Gives the connection to another handler, and puts `framing` around it from the next byte on, in
 * both directions. Call it from `fill`, on a paused connection, after appending the last unframed
 * bytes. The old handler is called no more, not even `closed`; the connection resumes.
 */
void conn_upgrade(struct conn *conn, const struct conn_handler *handler, void *owner,
                  struct conn_framing *framing);

/* Keeps the kernel's unsent data and each batch small: what they hold cannot be conflated. */
void conn_keep_little(struct conn *conn, bool little);

/* The memory held for partial packets, in and out, and for the payloads that they borrow. */
size_t conn_held_bytes(const struct conn *conn);
/*
 * Whether the connection's own buffers count in *loop->account. If not, its unused input counts
 * against limits.max_incoming_bytes.
 */
void conn_charge(struct conn *conn, bool is_charged);

/* "host:port" of the peer. Returns `text`. */
const char *conn_peer(const struct conn *conn, char text[CONN_ADDRESS_SIZE]);
/* A number for the peer's IPv4 address or IPv6 /64 network; 0 for loopback. */
uint32_t conn_source(const struct conn *conn);
/* The common name of a certificate that the listener trusts now, for the caller to free; or NULL.
 */
char *conn_certificate_name(const struct conn *conn);

/* For the loop, on the connections of its lists. */
void conn_read(struct conn *conn);
void conn_offer_held_input(struct conn *conn);
void conn_flush(struct conn *conn);
void conn_reap(struct conn *conn);

static inline bool conn_is_open(const struct conn *conn)
{
    return conn->state == CONN_OPEN;
}

/* Whether the socket is full. */
static inline bool conn_is_blocked(const struct conn *conn)
{
    return conn->unsent != NULL;
}
