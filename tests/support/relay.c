#include "tests/support/relay.h"

#include "mqtt/decode.h"

#include <criterion/criterion.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

enum { MAX_ENDS = 64, READ_BYTES = 65536, POLL_MS = 20 };

/* Ends come in pairs: the client's is even, and the broker's odd. The listener comes last. */
struct relay {
    relay_tamper *tamper;
    void *context;
    bool is_mqtt;
    int port, broker_port;
    struct pollfd ends[MAX_ENDS + 1];
    struct buf in[MAX_ENDS];
};

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){AF_INET, htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

struct relay *relay_open(struct broker *broker, int listener, relay_tamper *tamper, void *context)
{
    struct sockaddr_in address = loopback(0);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(!bind(fd, (struct sockaddr *)&address, sizeof address) && !listen(fd, MAX_ENDS));
    cr_assert(!getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
    struct relay *relay = scratch_alloc(sizeof *relay);
    *relay = (struct relay){tamper, context, listener == LISTENER_MQTT, ntohs(address.sin_port),
                            .broker_port = broker->ports[listener]};
    for (int i = 0; i <= MAX_ENDS; i++)
        relay->ends[i] = (struct pollfd){i == MAX_ENDS ? fd : -1, .events = POLLIN};
    return relay;
}

int relay_port(const struct relay *relay)
{
    return relay->port;
}

static void add_pair(struct relay *relay)
{
    int end = 0;
    while (relay->ends[end].fd >= 0)
        cr_assert_lt(end += 2, MAX_ENDS);
    struct sockaddr_in address = loopback(relay->broker_port);
    relay->ends[end].fd = accept4(relay->ends[MAX_ENDS].fd, NULL, NULL, SOCK_CLOEXEC);
    relay->ends[end + 1].fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(!connect(relay->ends[end + 1].fd, (struct sockaddr *)&address, sizeof address));
}

static void close_end(struct relay *relay, int end)
{
    if (relay->ends[end].fd >= 0)
        close(relay->ends[end].fd);
    relay->ends[end] = (struct pollfd){-1, .events = POLLIN};
    buf_fini(&relay->in[end]);
}

/* Returns false once the connection is over. */
static bool pass_on(struct relay *relay, int end)
{
    struct buf *in = &relay->in[end], out = {0};
    ssize_t got = read(relay->ends[end].fd, buf_reserve(in, READ_BYTES), READ_BYTES);
    bool is_open = got > 0;
    in->len += is_open ? (size_t)got : 0;
    struct mqtt_decoder decoder = {.version = MQTT_V311, .max_bytes = MQTT_MAX_PACKET};
    struct mqtt_packet packet;
    for (size_t size = in->len; is_open && in->len; buf_consume(in, size)) {
        if (relay->is_mqtt && mqtt_decode(&decoder, buf_bytes(in), &packet, &size) != DECODE_OK)
            break;
        is_open = relay->tamper(relay->context, end % 2, relay->is_mqtt ? &packet : NULL,
                                bytes_of(in->data, size), &out);
    }
    if (out.len)
        send(relay->ends[end ^ 1].fd, out.data, out.len, MSG_NOSIGNAL);
    buf_fini(&out);
    return is_open;
}

struct process *relay_serve(struct relay *relay, struct process *process)
{
    for (mono_ns start = clock_now(); process_is_running(process);) {
        cr_assert_lt(clock_now() - start, 2 * PATIENCE, "%s does not end", process->name);
        poll(relay->ends, COUNT_OF(relay->ends), POLL_MS);
        for (int end = 0; end < MAX_ENDS; end++) {
            if (relay->ends[end].revents && !pass_on(relay, end)) {
                close_end(relay, end);
                close_end(relay, end ^ 1);
            }
        }
        if (relay->ends[MAX_ENDS].revents)
            add_pair(relay);
    }
    for (int end = 0; end < MAX_ENDS; end++)
        close_end(relay, end);
    return process_wait(process);
}
