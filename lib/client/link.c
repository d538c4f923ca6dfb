#include "client/link.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

static void fail(struct link *link, const char *error)
{
    if (!link->is_closed)
        link->error = error;
    link->is_closed = true;
}

static bool start_tls(struct link *link, const struct endpoint *endpoint)
{
    link->awaits_banner = endpoint->scheme->protocol == ENDPOINT_NATS;
    link->tls = SSL_new(endpoint->tls);
    if (!link->tls)
        return false;
    SSL_set_connect_state(link->tls);
    bool has_name = X509_VERIFY_PARAM_get0_host(SSL_get0_param(link->tls), 0);
    return SSL_set_fd(link->tls, link->fd) &&
           (!has_name || SSL_set_tlsext_host_name(link->tls, endpoint->host));
}

void link_init(struct link *link, const struct endpoint *endpoint)
{
    const struct addrinfo *to = endpoint->address;
    *link = (struct link){
        .fd = socket(to->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
        .is_websocket = endpoint->scheme->websocket,
    };
    if (link->fd < 0 || setsockopt(link->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) ||
        (connect(link->fd, to->ai_addr, to->ai_addrlen) && errno != EINPROGRESS))
        fail(link, strerror(errno));
    else if (endpoint->tls && !start_tls(link, endpoint))
        fail(link, "out of memory");
    else if (link->is_websocket)
        tunnel_request(&link->tunnel, endpoint, &link->wire);
}

/* These two turn the result of a call into the count of bytes that it moved. */

static size_t socket_result(struct link *link, ssize_t result)
{
    if (!result || (result < 0 && errno != EAGAIN))
        fail(link, result ? strerror(errno) : NULL);
    return result > 0 ? (size_t)result : 0;
}

static size_t tls_result(struct link *link, int result)
{
    if (result > 0)
        return (size_t)result;
    int fault = SSL_get_error(link->tls, result);
    long verdict = SSL_get_verify_result(link->tls);
    if (fault == SSL_ERROR_WANT_WRITE)
        link->wants_write = true;
    else if (fault == SSL_ERROR_ZERO_RETURN)
        fail(link, NULL);
    else if (fault == SSL_ERROR_SYSCALL)
        fail(link, strerror(errno));
    else if (verdict != X509_V_OK)
        fail(link, X509_verify_cert_error_string(verdict));
    else if (fault != SSL_ERROR_WANT_READ)
        fail(link, ERR_reason_error_string(ERR_peek_last_error()));
    if (link->is_closed)
        ERR_clear_error();
    return 0;
}

static int tls_length(size_t len)
{
    return (int)min_u64(len, INT_MAX);
}

static size_t read_tls(struct link *link, uint8_t *to, size_t room)
{
    size_t len = 0, got;
    do
        len += got = tls_result(link, SSL_read(link->tls, to + len, tls_length(room - len)));
    while (got && len < room);
    link->has_more = len == room;
    return len;
}

size_t link_read(struct link *link, uint8_t *to, size_t room)
{
    link->has_more = false;
    if (link->is_closed)
        return 0;
    size_t len = link->tls && !link->awaits_banner
                     ? read_tls(link, to, room)
                     : socket_result(link, recv(link->fd, to, room, 0));
    if (link->awaits_banner) {
        link->awaits_banner = !memchr(to, '\n', len);
        return 0;
    }
    if (link->is_websocket) {
        len = tunnel_unwrap(&link->tunnel, to, len, &link->wire);
        if (link->tunnel.error || link->tunnel.is_closed)
            fail(link, link->tunnel.error);
    }
    return len;
}

static size_t write_some(struct link *link, struct bytes b)
{
    if (link->tls)
        return tls_result(link, SSL_write(link->tls, b.data, tls_length(b.len)));
    size_t sent = socket_result(link, send(link->fd, b.data, b.len, 0));
    link->wants_write = sent < b.len;
    return sent;
}

void link_flush(struct link *link)
{
    if (link->out.failed || link->wire.failed)
        fail(link, "out of memory");
    if (link->is_closed || link->awaits_banner)
        return;
    if (link->tunnel.is_open && link->out.len) {
        tunnel_wrap(&link->wire, buf_bytes(&link->out));
        buf_clear(&link->out);
    }
    struct buf *pending = link->is_websocket ? &link->wire : &link->out;
    size_t sent = 0;
    link->wants_write = false;
    for (size_t step = 1; step && sent < pending->len && !link->wants_write; sent += step)
        step = write_some(link, bytes_skip(buf_bytes(pending), sent));
    buf_consume(pending, sent);
}

void link_fini(struct link *link)
{
    SSL_free(link->tls);
    if (link->fd >= 0)
        close(link->fd);
    tunnel_fini(&link->tunnel);
    buf_fini(&link->out);
    buf_fini(&link->wire);
    *link = (struct link){.fd = -1, .is_closed = true};
}
