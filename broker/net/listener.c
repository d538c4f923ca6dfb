#include "broker/net/listener.h"

#include "broker/net/transport.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

/* Few enough that a storm of connections leaves time for the clients already here. */
enum { ACCEPTS_PER_PASS = 64, BACKLOG = 65535 };

#define RETRY_TIME (100 * MILLISECOND)

static void accept_again(struct timer *timer, mono_ns now)
{
    (void)now;
    struct listener *listener = CONTAINER_OF(timer, struct listener, retry);
    ev_io_start(listener->loop->ev, &listener->io);
}

/* The socket stays readable while we cannot accept, so watching it would spin. */
static void rest(struct listener *listener, int error)
{
    struct loop *loop = listener->loop;
    log_warning(loop->log, "accept_failed", "cannot accept on %s: %s; trying again shortly",
                listener->address, strerrordesc_np(error));
    ev_io_stop(loop->ev, &listener->io);
    timer_set(&loop->timers, &listener->retry, loop->now + RETRY_TIME);
}

static void on_connection(struct ev_loop *ev, ev_io *io, int events)
{
    (void)ev, (void)events;
    struct listener *listener = CONTAINER_OF(io, struct listener, io);
    for (int i = 0; i < ACCEPTS_PER_PASS; i++) {
        int fd = accept4(io->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                rest(listener, errno);
            return;
        }
        struct conn *conn = conn_new(listener->loop, listener, fd);
        if (conn && !listener->welcome(listener->context, conn))
            conn_abort(conn, "out of memory");
    }
}

static bool bind_and_listen(struct listener *listener, int fd)
{
    struct sockaddr_storage address = listener->config->socket_address;
    socklen_t len =
        address.ss_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
    const int on = 1;
    /* Accepted sockets inherit these. TCP's keepalive finds peers that have no MQTT one. */
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) ||
        setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) ||
        bind(fd, (struct sockaddr *)&address, len) || listen(fd, BACKLOG) ||
        getsockname(fd, (struct sockaddr *)&address, &len))
        return false;
    transport_name((struct sockaddr *)&address, len, listener->address);
    return true;
}

bool listener_open(struct listener *listener, struct buf *error)
{
    int family = listener->config->socket_address.ss_family;
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || !bind_and_listen(listener, fd)) {
        buf_printf(
            error, "cannot listen on %s: %s%s", listener->config->address, strerrordesc_np(errno),
            errno == EADDRINUSE ? "; stop what holds it, or change the listener's address" : "");
        if (fd >= 0)
            close(fd);
        return false;
    }
    listener->retry = (struct timer){.fire = accept_again};
    ev_io_init(&listener->io, on_connection, fd, EV_READ);
    ev_io_start(listener->loop->ev, &listener->io);
    return true;
}

void listener_close(struct listener *listener)
{
    if (!ev_is_active(&listener->io) && !timer_is_set(&listener->retry))
        return;
    timer_cancel(&listener->retry);
    ev_io_stop(listener->loop->ev, &listener->io);
    close(listener->io.fd);
}

bool listener_is_over_limit(const struct listener *listener)
{
    const struct loop *loop = listener->loop;
    return loop->conn_count > min_u64(listener->limits->max_connections, loop->max_conns);
}
