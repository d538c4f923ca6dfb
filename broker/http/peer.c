/* The life of a connection: one exchange after another, each under a deadline. */
#include "broker/http/exchange.h"
#include "broker/http/websocket.h"

#include <stdlib.h>

/* A body earns more time with each so many bytes: a slow link gets through, and a drip does not. */
enum { BODY_STEP = 16384 };

/* A peer that has shut its sending side may be waiting for its answer, or may be long gone. */
#define HALF_CLOSED_TIME (10 * SECOND)

static void exchange_free(struct peer *peer)
{
    struct exchange *exchange = peer->exchange;
    if (!exchange)
        return;
    if (exchange->job)
        access_cancel(exchange->job);
    if (exchange->stage == STAGE_DEFERRED)
        exchange->cancel(exchange->owner);
    if (exchange->source)
        exchange->source->closed(exchange->owner);
    identity_fini(&exchange->request.identity);
    if (exchange->head.len)
        explicit_bzero(exchange->head.data, exchange->head.len); /* it may hold a password */
    buf_fini(&exchange->head);
    buf_fini(&exchange->decoded);
    peer->server->body_bytes -= exchange->body.len;
    buf_fini(&exchange->body);
    buf_fini(&exchange->headers);
    buf_fini(&exchange->out);
    free(exchange->content_memory);
    free(exchange);
    peer->exchange = NULL;
}

static void peer_free(struct peer *peer)
{
    exchange_free(peer);
    timer_cancel(&peer->deadline);
    list_remove(&peer->link);
    free(peer);
}

void peer_allow_time(struct peer *peer, uint64_t span)
{
    struct loop *loop = peer->conn->loop;
    mono_ns deadline =
        clock_after(loop->now, peer->is_half_closed ? min_u64(span, HALF_CLOSED_TIME) : span);
    const struct exchange *exchange = peer->exchange;
    if (exchange && exchange->request.identity.role && exchange->stage != STAGE_ANSWERED)
        deadline = min_u64(deadline, exchange->request.identity.expires_at);
    timer_set(&loop->timers, &peer->deadline, deadline);
}

static bool exchange_open(struct peer *peer)
{
    struct exchange *exchange = peer->exchange = calloc(1, sizeof *exchange);
    if (!exchange)
        return false;
    exchange->peer = peer;
    exchange->request.conn = peer->conn;
    exchange->request.context = peer->server->service.context;
    exchange->request.method = "";
    llhttp_init(&exchange->parser, HTTP_REQUEST, &peer->server->parser_settings);
    exchange->parser.data = exchange;
    peer->progress = 0;
    peer_allow_time(peer, peer_limits(peer)->handshake_timeout);
    if (peer->is_one_too_many) {
        log_warning(peer->conn->loop->log, "connection_refused",
                    "refused an HTTP connection: there are too many connections");
        http_add_header(&exchange->request, "Retry-After", "1");
        http_respond_error(&exchange->request, 503, "too_many_connections",
                           "the broker has as many connections as it may have");
    }
    return true;
}

static void read_body(struct exchange *exchange, struct bytes in, size_t *used)
{
    struct peer *peer = exchange->peer;
    if (parse_some(exchange, in, used)) {
        admit_body(exchange);
    } else if (exchange->stage == STAGE_BODY && exchange->body.len >= peer->progress + BODY_STEP) {
        peer->progress = exchange->body.len;
        peer_allow_time(peer, peer_limits(peer)->handshake_timeout);
    }
}

static size_t on_input(struct conn *conn, struct bytes in)
{
    struct peer *peer = conn->owner;
    if (!in.len || peer->is_done)
        return in.len;
    if (!peer->exchange && !exchange_open(peer)) {
        conn_abort(conn, "out of memory");
        return in.len;
    }
    struct exchange *exchange = peer->exchange;
    size_t used = 0;
    if (exchange->stage == STAGE_HEAD && parse_some(exchange, in, &used))
        admit_head(exchange);
    if (exchange->stage == STAGE_BODY && used < in.len)
        read_body(exchange, bytes_skip(in, used), &used);
    /* With nothing more to hold, go on reading: that is how a peer is seen to leave. */
    if (used < in.len || exchange->stage == STAGE_UPGRADING)
        conn_pause(conn);
    return used;
}

static void on_fill(struct conn *conn, struct batch *batch, size_t budget)
{
    struct peer *peer = conn->owner;
    struct exchange *exchange = peer->exchange;
    if (peer->is_done) /* being asked again means that the socket has taken it all */
        conn_close(conn);
    if (!exchange || !response_fill(exchange, batch, budget))
        return;
    if (exchange->stage == STAGE_UPGRADING) {
        if (conn_is_open(conn) && upgrade_hand_over(exchange))
            peer_free(peer);
        else
            conn_abort(conn, "the WebSocket could not be taken on");
        return;
    }
    peer->is_done = !exchange->keeps_alive;
    exchange_free(peer);
    peer->progress = UINT64_MAX;
    peer_allow_time(peer, peer_limits(peer)->http_idle_timeout);
    conn_resume(conn);
    if (peer->is_done)
        conn_mark(conn);
}

static void on_closed(struct conn *conn, const char *why)
{
    (void)why;
    struct peer *peer = conn->owner;
    /* With no chunks, only a reset tells a cut body from a whole one. */
    if (peer->exchange && peer->exchange->source && exchange_is_http_1_0(peer->exchange))
        setsockopt(conn->io.fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
    peer_free(peer);
}

/* A stream is not waited for: this is also how its reader is seen to leave. */
static bool is_owed_an_answer(const struct peer *peer)
{
    if (!peer->exchange)
        return conn_is_blocked(peer->conn);
    enum stage stage = peer->exchange->stage;
    return stage == STAGE_CHECKING || stage == STAGE_DEFERRED || stage == STAGE_ANSWERED;
}

static void on_half_closed(struct conn *conn)
{
    struct peer *peer = conn->owner;
    if (!is_owed_an_answer(peer))
        return;
    conn_pause(conn);
    peer->is_half_closed = true;
    peer->is_done |= !peer->exchange;
    peer_allow_time(peer, UNLIMITED);
}

/* Nothing is asked of the peer but to read what it was sent, and then to ask for more. */
static void end_if_idle(struct peer *peer)
{
    struct conn *conn = peer->conn;
    if (!conn_is_blocked(conn)) {
        conn_close(conn);
    } else if (batch_size(conn->unsent) != peer->progress) {
        peer->progress = batch_size(conn->unsent);
        peer_allow_time(peer, peer_limits(peer)->http_idle_timeout);
    } else {
        conn_abort(conn, "the peer stopped reading");
    }
}

/* The caller's token has expired, or a reload has taken its rights. */
static void turn_out(struct exchange *exchange)
{
    if (exchange->stage == STAGE_BODY)
        http_respond_error(&exchange->request, 401, "unauthorized",
                           "the credentials ceased to hold during the request");
    else if (exchange->stage == STAGE_DEFERRED || exchange->stage == STAGE_STREAMING)
        conn_abort(exchange->peer->conn, "the credentials no longer hold");
}

static void on_deadline(struct timer *timer, mono_ns now)
{
    struct peer *peer = CONTAINER_OF(timer, struct peer, deadline);
    struct exchange *exchange = peer->exchange;
    if (!exchange || exchange->stage == STAGE_ANSWERED || exchange->stage == STAGE_UPGRADING) {
        end_if_idle(peer);
    } else if (exchange->job) {
        access_cancel(exchange->job);
        exchange->job = NULL;
        http_respond_error(&exchange->request, 503, "busy",
                           "the credentials could not be checked within handshake_timeout");
    } else if (exchange->request.identity.role && now >= exchange->request.identity.expires_at) {
        turn_out(exchange);
    } else if (peer->is_half_closed) {
        conn_abort(peer->conn, CONN_PEER_CLOSED);
    } else {
        http_respond_error(&exchange->request, 408, "request_timeout",
                           "the request did not arrive within handshake_timeout");
    }
}

static const struct conn_handler handler = {on_input, on_fill, on_closed, on_half_closed};

bool http_server_welcome(void *context, struct conn *conn)
{
    struct http_server *server = context;
    struct peer *peer = malloc(sizeof *peer);
    if (!peer)
        return false;
    *peer = (struct peer){.server = server,
                          .conn = conn,
                          .deadline.fire = on_deadline,
                          .is_one_too_many = listener_is_over_limit(conn->listener)};
    list_append(&server->peers, &peer->link);
    conn->handler = &handler;
    conn->owner = peer;
    peer_allow_time(peer, peer_limits(peer)->handshake_timeout);
    return true;
}

void http_server_review(struct http_server *server)
{
    LIST_EACH (peer, &server->peers, struct peer, link)
        if (peer->exchange && !admit_again(peer->exchange))
            turn_out(peer->exchange);
    websocket_review(&server->websockets);
}

struct http_server *http_server_new(struct access *access, const struct http_service *service)
{
    struct http_server *server = malloc(sizeof *server);
    if (!server)
        return NULL;
    *server = (struct http_server){.access = access, .service = *service};
    parse_settings_init(&server->parser_settings);
    list_init(&server->peers);
    list_init(&server->websockets);
    return server;
}

void http_server_free(struct http_server *server)
{
    ASSERT(!server || list_is_empty(&server->peers));
    free(server);
}
