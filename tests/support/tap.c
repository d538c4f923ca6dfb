#include "tests/support/tap.h"

#include <criterion/criterion.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

struct joint {
    struct tap *tap;
    int client;
};

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){AF_INET, htons((uint16_t)port),
                                .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static bool pass(int to, const char *data, size_t len)
{
    return send(to, data, len, MSG_NOSIGNAL) == (ssize_t)len;
}

static bool pass_request(struct tap *tap, int client, int server)
{
    char data[1 << 16];
    ssize_t len = read(client, data, sizeof data);
    if (len <= 0)
        return false;
    pthread_mutex_lock(&tap->lock);
    strncat(tap->heard, data, min_u64((size_t)len, sizeof tap->heard - 1 - strlen(tap->heard)));
    pthread_mutex_unlock(&tap->lock);
    const char *script = tap->script;
    if (!script)
        return pass(server, data, (size_t)len);
    /* It goes on reading, as a close with input unread would be a reset. */
    pass(client, script, strlen(script));
    shutdown(client, SHUT_WR);
    return true;
}

static bool pass_answer(struct tap *tap, int server, int client)
{
    char data[1 << 16];
    ssize_t len = read(server, data, sizeof data);
    if (len <= 0 || tap->is_mute)
        return len > 0;
    size_t budget = tap->budget;
    while (!atomic_compare_exchange_weak(&tap->budget, &budget,
                                         (size_t)len > budget ? SIZE_MAX : budget - (size_t)len))
        continue;
    tap->cuts += (size_t)len > budget;
    return pass(client, data, min_u64((size_t)len, budget)) && (size_t)len <= budget;
}

static void *relay(void *argument)
{
    struct joint joint = *(struct joint *)argument;
    free(argument);
    struct sockaddr_in address = loopback(joint.tap->port);
    int server = joint.tap->port ? socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    bool is_open = server < 0 || !connect(server, &address, sizeof address);
    setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct pollfd ends[] = {{joint.client, .events = POLLIN}, {server, .events = POLLIN}};
    while (is_open && poll(ends, 2, -1) > 0)
        is_open = ends[0].revents ? pass_request(joint.tap, joint.client, server)
                                  : pass_answer(joint.tap, server, joint.client);
    close(joint.client);
    close(server);
    return NULL;
}

static void spawn(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    ASSERT(!pthread_create(&thread, NULL, run, argument));
    pthread_detach(thread);
}

static void *accept_all(void *tap)
{
    for (int client;
         (client = accept4(((struct tap *)tap)->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        struct joint *joint = malloc(sizeof *joint);
        ASSERT(joint);
        *joint = (struct joint){tap, client};
        spawn(relay, joint);
    }
    return NULL;
}

struct tap *tap_start(int port)
{
    /* Never freed, as its threads outlive the test. */
    struct tap *tap = calloc(1, sizeof *tap);
    cr_assert(tap);
    tap->port = port;
    tap->budget = SIZE_MAX;
    tap->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    pthread_mutex_init(&tap->lock, NULL);
    setsockopt(tap->listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct sockaddr_in address = loopback(0);
    cr_assert(!bind(tap->listener, &address, sizeof address) && !listen(tap->listener, 16) &&
              !getsockname(tap->listener, &address, &(socklen_t){sizeof address}));
    tap->url = textf("http://127.0.0.1:%d", ntohs(address.sin_port));
    spawn(accept_all, tap);
    return tap;
}

const char *tap_heard(struct tap *tap)
{
    pthread_mutex_lock(&tap->lock);
    const char *heard = textf("%s", tap->heard);
    *tap->heard = '\0';
    pthread_mutex_unlock(&tap->lock);
    return heard;
}
