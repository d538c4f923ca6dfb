#include "broker/net/transport.h"

#include "broker/net/tls.h"

#include <errno.h>
#include <netdb.h>

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

const char *transport_read(struct conn *conn, struct buf *in)
{
    struct buf *raw = conn->tls ? &conn->loop->ciphertext_in : in;
    if (conn->tls)
        buf_clear(raw);
    uint8_t *room = buf_reserve(raw, CONN_READ_BYTES);
    if (!room)
        return "out of memory";
    ssize_t count = recv(conn->io.fd, room, CONN_READ_BYTES, 0);
    if (count < 0 && would_block())
        return NULL;
    if (count <= 0) {
        conn->has_ended = true;
        conn->is_broken |= count < 0;
        return !count || errno == ECONNRESET ? CONN_PEER_CLOSED : strerrordesc_np(errno);
    }
    raw->len += (size_t)count;
    conn->loop->bytes_in += (size_t)count;
    return conn->tls && conn_is_open(conn) ? tls_decrypt(conn->tls, buf_bytes(raw), in) : NULL;
}

static enum transport_result send_pieces(struct conn *conn, struct iovec *pieces, size_t count,
                                         size_t total, size_t *sent)
{
    const struct msghdr message = {.msg_iov = pieces, .msg_iovlen = count};
    ssize_t result = count == 1 ? send(conn->io.fd, pieces->iov_base, total, MSG_NOSIGNAL)
                                : sendmsg(conn->io.fd, &message, MSG_NOSIGNAL);
    *sent = result > 0 ? (size_t)result : 0;
    conn->loop->bytes_out += *sent;
    if (result < 0 && !would_block())
        return TRANSPORT_BROKEN;
    return *sent == total ? TRANSPORT_DONE : TRANSPORT_BLOCKED;
}

/* Sends `ciphertext` and leaves in it what the socket did not take. */
static enum transport_result send_ciphertext(struct conn *conn, struct buf *ciphertext)
{
    if (ciphertext->failed)
        return TRANSPORT_BROKEN;
    if (!ciphertext->len)
        return TRANSPORT_DONE;
    size_t sent;
    struct iovec piece = {ciphertext->data, ciphertext->len};
    enum transport_result result = send_pieces(conn, &piece, 1, piece.iov_len, &sent);
    buf_consume(ciphertext, sent);
    return result;
}

/* Encrypts a batch's worth at most, so that a huge payload is not held twice for a slow reader. */
static bool encrypt_some(struct conn *conn, struct batch *batch, struct buf *ciphertext)
{
    struct iovec pieces[BATCH_MAX_PIECES];
    size_t count = batch_pieces(batch, pieces), taken = 0;
    const size_t most = (size_t)2 * CONN_BATCH_BYTES;
    for (size_t i = 0; i < count && taken < most; i++) {
        struct bytes piece = bytes_of(pieces[i].iov_base, min_u64(pieces[i].iov_len, most - taken));
        if (!tls_encrypt(conn->tls, piece, ciphertext))
            return false;
        taken += piece.len;
    }
    batch_advance(batch, taken);
    return true;
}

static enum transport_result write_tls(struct conn *conn, struct batch *batch)
{
    struct buf *pending = &conn->tls->pending, *ciphertext = &conn->loop->ciphertext_out;
    enum transport_result result = send_ciphertext(conn, pending);
    if (result == TRANSPORT_DONE)
        buf_fini(pending);
    while (result == TRANSPORT_DONE && batch_size(batch)) {
        buf_clear(ciphertext);
        if (!encrypt_some(conn, batch, ciphertext))
            return TRANSPORT_BROKEN;
        result = send_ciphertext(conn, ciphertext);
        if (result == TRANSPORT_BLOCKED)
            buf_append(pending, buf_bytes(ciphertext));
    }
    return pending->failed ? TRANSPORT_BROKEN : result;
}

enum transport_result transport_write(struct conn *conn, struct batch *batch)
{
    if (conn->tls)
        return write_tls(conn, batch);
    struct iovec pieces[BATCH_MAX_PIECES];
    size_t count = batch_pieces(batch, pieces), sent;
    if (!count)
        return TRANSPORT_DONE;
    enum transport_result result = send_pieces(conn, pieces, count, batch_size(batch), &sent);
    batch_advance(batch, sent);
    return result;
}

enum transport_result transport_end(struct conn *conn)
{
    enum transport_result result = TRANSPORT_DONE;
    if (conn->tls) {
        tls_say_goodbye(conn->tls);
        result = send_ciphertext(conn, &conn->tls->pending);
    }
    if (result == TRANSPORT_DONE && shutdown(conn->io.fd, SHUT_WR))
        return TRANSPORT_BROKEN;
    return result;
}

void transport_name(const struct sockaddr *address, socklen_t len, char text[CONN_ADDRESS_SIZE])
{
    char host[INET6_ADDRSTRLEN], port[8];
    if (getnameinfo(address, len, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV))
        snprintf(text, CONN_ADDRESS_SIZE, "an unknown address");
    else
        snprintf(text, CONN_ADDRESS_SIZE, address->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s",
                 host, port);
}
