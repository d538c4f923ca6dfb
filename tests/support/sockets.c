#include "tests/support/sockets.h"

#include "base/check.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/uio.h>

/* The calls have no argument that could carry this. */
static _Thread_local struct socket_trouble *current;

void sockets_trouble(struct socket_trouble *trouble)
{
    current = trouble;
}

/* How many bytes this call may move. With 0 it fails, and errno is set. */
static size_t allowance(int fd)
{
    static const size_t spans[] = {0, 1, 8, 200, 5000, 100000};
    if (current && ++current->calls == current->breaking_call) {
        shutdown(fd, SHUT_RDWR);
        errno = ECONNRESET;
        return 0;
    }
    if (!current || !current->is_erratic)
        return SIZE_MAX;
    size_t span = spans[(size_t)rand_r(&current->seed) % COUNT_OF(spans)];
    errno = rand_r(&current->seed) % 4 ? EAGAIN : EINTR;
    return span ? 1 + (size_t)rand_r(&current->seed) % span : 0;
}

/* The linker's --wrap sends calls here. tests/build.mk lists the same names. */
#define WRAP(name, ...)                 \
    ssize_t __real_##name(__VA_ARGS__); \
    ssize_t __wrap_##name(__VA_ARGS__); \
    ssize_t __wrap_##name(__VA_ARGS__)

WRAP(recv, int fd, void *data, size_t len, int flags)
{
    size_t most = allowance(fd);
    return most ? __real_recv(fd, data, min_u64(len, most), flags) : -1;
}

WRAP(send, int fd, const void *data, size_t len, int flags)
{
    size_t most = allowance(fd);
    return most ? __real_send(fd, data, min_u64(len, most), flags) : -1;
}

WRAP(sendmsg, int fd, const struct msghdr *message, int flags)
{
    size_t most = allowance(fd);
    if (!most)
        return -1;
    struct iovec pieces[UIO_MAXIOV];
    struct msghdr shortened = *message;
    shortened.msg_iov = pieces;
    for (size_t i = 0; i < message->msg_iovlen; i++) {
        pieces[i] = message->msg_iov[i];
        pieces[i].iov_len = min_u64(pieces[i].iov_len, most);
        most -= pieces[i].iov_len;
    }
    return __real_sendmsg(fd, &shortened, flags);
}
