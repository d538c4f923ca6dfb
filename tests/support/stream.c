#include "tests/support/stream.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum { SMALL_BUFFER = 4096, READ_SIZE = 16384 };

static SSL *shake_hands(int fd, const struct broker *broker, const char *certificate)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    cr_assert(SSL_CTX_load_verify_file(context, broker_path(broker, "ca.pem")));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL *tls = SSL_new(context);
    SSL_CTX_free(context);
    if (certificate) {
        const char *path = broker_path(broker, certificate);
        cr_assert(SSL_use_certificate_chain_file(tls, textf("%s.pem", path)));
        cr_assert(SSL_use_PrivateKey_file(tls, textf("%s.key", path), SSL_FILETYPE_PEM));
    }
    SSL_set1_host(tls, "localhost");
    SSL_set_fd(tls, fd);
    cr_assert_eq(SSL_connect(tls), 1, "the TLS handshake failed");
    return tls;
}

struct stream stream_open(struct broker *broker, struct stream_options options)
{
    signal(SIGPIPE, SIG_IGN);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {.tv_sec = PATIENCE / SECOND};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (options.small_buffer)
        setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){SMALL_BUFFER}, sizeof(int));

    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)broker->ports[options.listener]),
        .sin_addr = {htonl(INADDR_LOOPBACK)},
    };
    cr_assert(!connect(fd, (struct sockaddr *)&address, sizeof address), "cannot connect: %s",
              strerror(errno));
    return (struct stream){
        .fd = fd,
        .tls = options.tls ? shake_hands(fd, broker, options.certificate) : NULL,
        .broker = broker,
    };
}

bool stream_write(struct stream *stream, struct bytes bytes)
{
    while (bytes.len) {
        errno = 0;
        ssize_t len = stream->tls ? SSL_write(stream->tls, bytes.data, (int)bytes.len)
                                  : write(stream->fd, bytes.data, bytes.len);
        cr_assert(len > 0 || errno != EAGAIN, "the broker has stopped reading");
        if (len > 0)
            bytes = bytes_skip(bytes, (size_t)len);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool stream_read(struct stream *stream, struct buf *in)
{
    uint8_t *room = buf_reserve(in, READ_SIZE);
    ssize_t len;
    do {
        errno = 0;
        len = stream->tls ? SSL_read(stream->tls, room, READ_SIZE)
                          : read(stream->fd, room, READ_SIZE);
    } while (len <= 0 && errno == EINTR);
    cr_assert(len > 0 || errno != EAGAIN, "the broker sent nothing, and did not close");
    if (len > 0)
        in->len += (size_t)len;
    return len > 0;
}

const char *stream_read_all(struct stream *stream)
{
    struct buf all = {0};
    while (stream_read(stream, &all))
        continue;
    return (const char *)scratch_take(&all).data;
}

void stream_close(struct stream *stream)
{
    SSL_free(stream->tls);
    close(stream->fd);
    stream->tls = NULL;
    stream->fd = -1;
}

void stream_reset(struct stream *stream)
{
    setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    stream_close(stream);
}
