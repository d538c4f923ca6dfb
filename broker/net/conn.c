#include "broker/net/conn.h"

#include "base/hash.h"
#include "broker/net/listener.h"
#include "broker/net/tls.h"
#include "broker/net/transport.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LITTLE_BYTES = 16 * 1024,
    SMALL_PARTIAL_BYTES = 64 * 1024, /* cheaper to copy than to read behind */
    MAX_LINGER_BYTES = 4 * CONN_BATCH_BYTES,
};

/* Closing a socket that has unread input resets it, and the peer would lose our last words. */
#define LINGER_TIME (30 * SECOND)

struct conn_linger {
    struct timer timer;
    struct conn *conn;
};

static size_t own_bytes(const struct conn *conn)
{
    return conn->partial.capacity + (conn->unsent ? conn->unsent->bytes.capacity : 0) +
           (conn->tls ? conn->tls->pending.capacity : 0);
}

static void set_charge(struct conn *conn, size_t bytes)
{
    if (bytes != conn->charged_bytes)
        *(conn->is_charged ? conn->loop->account : &conn->loop->uncharged_input) +=
            bytes - conn->charged_bytes;
    conn->charged_bytes = (uint32_t)bytes;
}

static void update_account(struct conn *conn)
{
    set_charge(conn, conn->is_charged ? own_bytes(conn) : conn->partial.len);
}

void conn_charge(struct conn *conn, bool is_charged)
{
    set_charge(conn, 0);
    conn->is_charged = is_charged;
    update_account(conn);
}

static bool holds_too_much(const struct conn *conn)
{
    return !conn->is_charged && conn->partial.len > CONN_MODEST_INPUT &&
           conn->loop->uncharged_input - conn->charged_bytes + conn->partial.len >
               conn->listener->limits->max_incoming_bytes;
}

size_t conn_held_bytes(const struct conn *conn)
{
    return own_bytes(conn) + (conn->unsent ? conn->unsent->lent_bytes : 0);
}

static void watch(struct conn *conn)
{
    bool reads = !conn->is_paused && !conn->has_ended && !conn->awaits_turn;
    int events = (reads ? EV_READ : 0) | (conn->unsent ? EV_WRITE : 0);
    if (conn->state == CONN_CLOSED)
        events = 0;
    if (events == (ev_is_active(&conn->io) ? conn->io.events & (EV_READ | EV_WRITE) : 0))
        return;
    ev_io_stop(conn->loop->ev, &conn->io);
    ev_io_modify(&conn->io, events);
    if (events)
        ev_io_start(conn->loop->ev, &conn->io);
}

static void enlist(struct conn *conn, struct list *list)
{
    if (!list_is_linked(&conn->marked))
        list_append(list, &conn->marked);
}

void conn_mark(struct conn *conn)
{
    if (conn_is_open(conn) && !conn->unsent)
        enlist(conn, conn->keeps_little ? &conn->loop->marked_little : &conn->loop->marked);
}

void conn_close(struct conn *conn)
{
    if (!conn_is_open(conn))
        return;
    conn->state = CONN_CLOSING;
    conn->is_paused = false;
    list_remove(&conn->marked);
    enlist(conn, &conn->loop->marked);
}

void conn_close_because(struct conn *conn, const char *why)
{
    if (conn_is_open(conn))
        conn->why_closed = why;
    conn_close(conn);
}

void conn_abort(struct conn *conn, const char *why)
{
    conn_close_because(conn, why);
    conn->state = CONN_CLOSED;
    list_remove(&conn->marked);
    enlist(conn, &conn->loop->closed);
    batch_free(conn->unsent);
    conn->unsent = NULL;
    watch(conn);
}

/* Offers `in` to the handler, and keeps what it leaves. */
static void deliver(struct conn *conn, struct buf *in)
{
    size_t used = in->len ? conn->handler->input(conn, buf_bytes(in)) : 0;
    if (in != &conn->partial) {
        buf_append(&conn->partial, bytes_skip(buf_bytes(in), used));
    } else if (in->len - used > SMALL_PARTIAL_BYTES) {
        buf_consume(in, used);
    } else {
        struct buf large = *in;
        *in = (struct buf){0};
        buf_append(in, bytes_skip(buf_bytes(&large), used));
        buf_fini(&large);
    }
    if (conn->partial.failed)
        conn_abort(conn, "out of memory");
    else if (holds_too_much(conn))
        conn_close_because(conn, "the broker is at limits.max_incoming_bytes");
    if (!conn->partial.len || !conn_is_open(conn))
        buf_fini(&conn->partial);
}

/* An end of input that comes while the handler is paused waits for the bytes before it. */
static void end_input_if_due(struct conn *conn)
{
    if (!conn_is_open(conn) || !conn->why_closed || conn->is_paused || conn->has_held_input)
        return;
    if (conn->handler->half_closed && !conn->is_broken &&
        !strcmp(conn->why_closed, CONN_PEER_CLOSED))
        conn->handler->half_closed(conn);
    if (!conn->is_paused)
        conn_close(conn);
}

static void read_input(struct conn *conn)
{
    struct buf *in = &conn->partial;
    if (in->len <= SMALL_PARTIAL_BYTES) {
        in = &conn->loop->input;
        buf_clear(in);
        buf_append(in, buf_bytes(&conn->partial));
        buf_clear(&conn->partial);
    }
    size_t old_len = in->len;
    const char *end = transport_read(conn, in);
    if (in->failed) {
        conn_abort(conn, "out of memory");
        return;
    }
    if (conn->framing && in->len > old_len) {
        const char *frame_end = NULL;
        in->len = old_len + conn->framing->unwrap(conn->framing, in->data + old_len,
                                                  in->len - old_len, &frame_end);
        end = frame_end ? frame_end : end;
    }
    deliver(conn, in);
    if (end && conn_is_open(conn))
        conn->why_closed = end;
    end_input_if_due(conn);
    if (conn->tls && conn->tls->pending.len)
        conn_mark(conn);
}

static void discard_input(struct conn *conn)
{
    buf_clear(&conn->loop->input);
    if (transport_read(conn, &conn->loop->input))
        conn->has_ended = true;
}

void conn_offer_held_input(struct conn *conn)
{
    conn->has_held_input = false;
    if (conn_is_open(conn) && !conn->is_paused)
        deliver(conn, &conn->partial);
    end_input_if_due(conn);
    update_account(conn);
}

void conn_pause(struct conn *conn)
{
    conn->is_paused = conn_is_open(conn);
    watch(conn);
}

void conn_resume(struct conn *conn)
{
    if (!conn->is_paused)
        return;
    conn->is_paused = false;
    conn->has_held_input = true;
    list_remove(&conn->link);
    list_append(&conn->loop->resumed, &conn->link);
    watch(conn);
}

void conn_upgrade(struct conn *conn, const struct conn_handler *handler, void *owner,
                  struct conn_framing *framing)
{
    conn->handler = handler;
    conn->owner = owner;
    conn->framing = framing;
    struct buf *early = &conn->partial;
    if (early->len)
        early->len = framing->unwrap(framing, early->data, early->len, &conn->why_closed);
    conn_resume(conn);
}

/* Writes a batch, which is the loop's or `unsent`, and keeps what the socket does not take. */
static void write_batch(struct conn *conn, struct batch *batch)
{
    enum transport_result result = TRANSPORT_BROKEN;
    if (!conn->is_broken)
        result = transport_write(conn, batch);
    if (result == TRANSPORT_DONE && conn->state == CONN_DRAINING)
        result = transport_end(conn);

    if (result != TRANSPORT_BLOCKED) {
        batch_free(conn->unsent);
        conn->unsent = NULL;
    } else if (!conn->unsent && !(conn->unsent = batch_detach(batch))) {
        conn_abort(conn, "out of memory");
    }
    if (result == TRANSPORT_BROKEN && !conn->is_broken) {
        conn->is_broken = true;
        shutdown(conn->io.fd, SHUT_RDWR); /* reading now ends after what has arrived */
    }
}

static void queue_behind_unsent(struct conn *conn, const struct batch *batch)
{
    struct iovec pieces[BATCH_MAX_PIECES];
    size_t count = batch_pieces(batch, pieces);
    for (size_t i = 0; i < count; i++)
        buf_append(&conn->unsent->bytes, bytes_of(pieces[i].iov_base, pieces[i].iov_len));
    if (conn->unsent->bytes.failed || batch_size(conn->unsent) > MAX_LINGER_BYTES)
        conn_abort(conn, NULL);
}

static void fill_batch(struct conn *conn, struct batch *batch, bool is_last)
{
    struct conn_framing *framing = conn->framing; /* `fill` may upgrade the connection */
    if (!buf_reserve(&batch->bytes, CONN_HEADROOM))
        return;
    batch->start = batch->bytes.len = CONN_HEADROOM;
    conn->handler->fill(conn, batch, conn->keeps_little ? LITTLE_BYTES : CONN_BATCH_BYTES);
    if (framing)
        framing->wrap(framing, batch, is_last);
}

void conn_flush(struct conn *conn)
{
    struct batch *batch = &conn->loop->batch;
    bool is_last = conn->state == CONN_CLOSING;
    if (conn->unsent && !is_last)
        return;
    fill_batch(conn, batch, is_last);
    if (batch->bytes.failed)
        conn_abort(conn, "out of memory");
    if (conn->state != CONN_CLOSED) {
        if (is_last) {
            conn->state = CONN_DRAINING;
            enlist(conn, &conn->loop->closed);
            conn_keep_little(conn, false);
        }
        if (conn->unsent)
            queue_behind_unsent(conn, batch);
        else
            write_batch(conn, batch);
    }
    batch_clear(batch);
    update_account(conn);
    watch(conn);
}

static bool has_drained(const struct conn *conn)
{
    return conn->state == CONN_DRAINING && !conn->unsent && (conn->has_ended || conn->is_broken);
}

static void after_io(struct conn *conn)
{
    if (has_drained(conn))
        conn_abort(conn, NULL);
    update_account(conn);
    watch(conn);
}

void conn_read(struct conn *conn)
{
    conn->awaits_turn = false;
    if (!conn_is_open(conn))
        discard_input(conn);
    else if (!conn->why_closed && !conn->has_held_input && !conn->is_paused)
        read_input(conn); /* held input goes first, or pausing often would let it pile up */
    after_io(conn);
}

static void await_turn(struct conn *conn)
{
    conn->awaits_turn = true;
    list_remove(&conn->link);
    list_append(&conn->loop->shaking_hands, &conn->link);
    watch(conn);
}

static void on_ready(struct ev_loop *ev, ev_io *io, int events)
{
    (void)ev;
    struct conn *conn = CONTAINER_OF(io, struct conn, io);
    if (events & EV_WRITE && conn->unsent) {
        write_batch(conn, conn->unsent);
        conn_mark(conn);
        after_io(conn);
    }
    if (!(events & EV_READ))
        return;
    if (conn->tls && conn_is_open(conn) && tls_is_shaking_hands(conn->tls))
        await_turn(conn);
    else
        buf_append(&conn->loop->readable, bytes_of(&conn, sizeof(struct conn *)));
}

static void stop_lingering(struct timer *timer, mono_ns now)
{
    (void)now;
    conn_abort(CONTAINER_OF(timer, struct conn_linger, timer)->conn, NULL);
}

static bool start_lingering(struct conn *conn)
{
    conn->linger = malloc(sizeof *conn->linger);
    if (!conn->linger)
        return false;
    *conn->linger = (struct conn_linger){.timer.fire = stop_lingering, .conn = conn};
    timer_set(&conn->loop->timers, &conn->linger->timer, conn->loop->now + LINGER_TIME);
    return true;
}

void conn_reap(struct conn *conn)
{
    if (!conn->is_lingering)
        conn->loop->conn_count--;
    if (conn->handler)
        conn->handler->closed(conn, conn->why_closed);
    conn->handler = NULL;
    buf_fini(&conn->partial);
    conn_charge(conn, false);
    bool has_spare_descriptor =
        conn->loop->conn_count + conn->loop->lingering < conn->loop->max_conns;
    if (conn->state == CONN_DRAINING && !has_drained(conn) && has_spare_descriptor &&
        start_lingering(conn)) {
        conn->is_lingering = true;
        conn->loop->lingering++;
        return;
    }
    if (conn->is_lingering) {
        timer_cancel(&conn->linger->timer);
        free(conn->linger);
        conn->loop->lingering--;
    }
    ev_io_stop(conn->loop->ev, &conn->io);
    close(conn->io.fd);
    list_remove(&conn->marked);
    list_remove(&conn->link);
    batch_free(conn->unsent);
    tls_free(conn->tls);
    if (conn->framing)
        conn->framing->free(conn->framing);
    free(conn);
}

struct conn *conn_new(struct loop *loop, struct listener *listener, int fd)
{
    struct conn *conn = calloc(1, sizeof *conn);
    if (!conn || (listener->tls && !(conn->tls = tls_new(listener->tls, loop->tls_plumbing)))) {
        free(conn);
        close(fd);
        return NULL;
    }
    conn->loop = loop;
    conn->listener = listener;
    list_append(&loop->conns, &conn->link);
    loop->conn_count++;
    ev_io_init(&conn->io, on_ready, fd, EV_READ);
    watch(conn);
    return conn;
}

void conn_keep_little(struct conn *conn, bool little)
{
    if (conn->keeps_little == little)
        return;
    conn->keeps_little = little;
    int bytes = little ? LITTLE_BYTES : 0; /* 0 is the system's default */
    setsockopt(conn->io.fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &bytes, sizeof bytes);
}

const char *conn_peer(const struct conn *conn, char text[CONN_ADDRESS_SIZE])
{
    struct sockaddr_storage address = {0};
    socklen_t len = sizeof address;
    getpeername(conn->io.fd, (struct sockaddr *)&address, &len);
    transport_name((struct sockaddr *)&address, len, text);
    return text;
}

uint32_t conn_source(const struct conn *conn)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } peer = {.v6 = {0}};
    getpeername(conn->io.fd, &peer.any, &(socklen_t){sizeof peer});
    const struct in6_addr *v6 = &peer.v6.sin6_addr;
    if (peer.any.sa_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(v6))
        return IN6_IS_ADDR_LOOPBACK(v6) ? 0 : hash_bytes(v6, sizeof *v6 / 2);
    uint32_t v4 = ntohl(peer.any.sa_family == AF_INET ? peer.v4.sin_addr.s_addr : v6->s6_addr32[3]);
    return v4 >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET ? 0 : v4;
}

char *conn_certificate_name(const struct conn *conn)
{
    return conn->tls ? tls_certificate_name(conn->tls, conn->listener->tls) : NULL;
}
