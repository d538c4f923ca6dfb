#include "tools/load/swarm.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    READ_BYTES = 256 * 1024, /* large, yet still in the cache when it is checked */
    MAX_EVENTS = 256,
    MAX_HANDSHAKES = 64, /* fits every broker's listen backlog */
};

const struct dialect *swarm_dialect(const struct endpoint *endpoint)
{
    static const struct dialect *const dialects[] = {
        [ENDPOINT_MQTT] = &dialect_mqtt,
        [ENDPOINT_NATS] = &dialect_nats,
        [ENDPOINT_REDIS] = &dialect_redis,
    };
    return dialects[endpoint->scheme->protocol];
}

void swarm_init(struct swarm *swarm)
{
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    swarm->now = swarm->progressed = clock_now();
    swarm->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (swarm->epoll_fd < 0)
        swarm_fail(swarm, NULL, "cannot watch sockets: %s", strerror(errno));
}

void swarm_fini(struct swarm *swarm)
{
    close(swarm->epoll_fd);
    buf_fini(&swarm->input);
}

void swarm_fail(struct swarm *swarm, const struct client *client, const char *format, ...)
{
    if (swarm->has_failed)
        return;
    swarm->has_failed = true;
    va_list values;
    va_start(values, format);
    vsnprintf(swarm->failure, sizeof swarm->failure, format, values);
    va_end(values);
    struct bytes id = bytes_str(client ? client->caller.id : NULL);
    log_write(swarm->log, LOG_LEVEL_ERROR, "run_failed", id, "%s", swarm->failure);
}

static void set_waiting(struct client *client, bool is_waiting)
{
    client->swarm->waiting += (size_t)is_waiting - client->is_waiting;
    client->is_waiting = is_waiting;
}

static void watch(struct client *client, int operation)
{
    client->watches_write = client->link.wants_write;
    /* A hang-up cannot be masked, so a paused client hears of it only once. */
    uint32_t input = client->is_paused ? EPOLLET : EPOLLIN;
    struct epoll_event event = {input | (client->watches_write ? EPOLLOUT : 0), {.ptr = client}};
    if (epoll_ctl(client->swarm->epoll_fd, operation, client->link.fd, &event))
        swarm_fail(client->swarm, client, "cannot watch its socket: %s", strerror(errno));
}

void client_cut(struct client *client)
{
    set_waiting(client, false);
    link_fini(&client->link);
    buf_fini(&client->partial);
    client->swarm = NULL;
}

void client_flush(struct client *client)
{
    struct link *link = &client->link;
    link_flush(link);
    const char *why = link->error ? link->error : "closed by the broker";
    if (!link->is_closed) {
        if (link->wants_write != client->watches_write)
            watch(client, EPOLL_CTL_MOD);
    } else if (client->is_leaving) {
        client_cut(client);
    } else if (client->ops->lose) {
        client_cut(client);
        client->ops->lose(client, why);
    } else {
        swarm_fail(client->swarm, client, "connection to %.*s: %s",
                   BYTES_ARG(client->swarm->endpoint->authority), why);
    }
}

static void take_reply(struct client *client)
{
    if (client->then)
        client->then(&client->link.out, &client->caller);
    else
        set_waiting(client, false);
    client->then = NULL;
}

/* Returns what is left: the start of a frame. */
static struct bytes take_events(struct client *client, struct bytes in)
{
    struct swarm *swarm = client->swarm;
    if (client->ops->skim)
        in = bytes_skip(in, client->ops->skim(client, in));
    while (in.len && !swarm->has_failed) {
        struct event event = swarm->dialect->parse(in, client->caller.shape, &client->link.out);
        if (event.type == EVENT_INCOMPLETE)
            break;
        if (event.type == EVENT_ERROR)
            swarm_fail(swarm, client, "%.*s", BYTES_ARG(event.error));
        else if (event.type != EVENT_NOTHING)
            client->ops->handle(client, &event);
        if (event.type == EVENT_REPLY)
            take_reply(client);
        in = bytes_skip(in, event.size);
    }
    return in;
}

static size_t receive(struct client *client, size_t max_bytes)
{
    struct swarm *swarm = client->swarm;
    struct buf *partial = &client->partial;
    uint8_t *start = buf_reserve(&swarm->input, partial->len + READ_BYTES);
    if (!start || partial->failed || partial->len > MAX_FRAME_BYTES) {
        swarm_fail(swarm, client, "no room for what the broker sent");
        return 0;
    }
    size_t got = link_read(&client->link, bytes_copy(start, buf_bytes(partial)), max_bytes);
    if (!got || client->is_leaving)
        return got;
    swarm->now = swarm->progressed = clock_now();
    struct bytes rest = take_events(client, bytes_of(start, partial->len + got));
    buf_clear(partial);
    buf_append(partial, rest);
    return got;
}

static void serve(struct client *client)
{
    for (bool has_more = !client->is_paused; has_more && !client->swarm->has_failed;
         has_more = client->link.has_more)
        receive(client, READ_BYTES);
    client_flush(client);
}

void client_pause(struct client *client, bool is_paused)
{
    if (!client->swarm || client->is_paused == is_paused)
        return;
    client->is_paused = is_paused;
    watch(client, EPOLL_CTL_MOD);
    serve(client); /* TLS may hold what the socket no longer shows */
}

void client_sip(struct client *client, size_t max_bytes)
{
    if (!client->swarm)
        return;
    for (size_t got = 1; got && max_bytes; max_bytes -= got)
        got = receive(client, min_u64(max_bytes, READ_BYTES));
    client_flush(client);
}

void swarm_poll(struct swarm *swarm, mono_ns until)
{
    mono_ns now = clock_now();
    until = min_u64(until, swarm->progressed + swarm->timeout);
    uint64_t span = until > now ? until - now : 0;
    struct timespec wait = {(time_t)(span / SECOND), (long)(span % SECOND)};
    struct epoll_event events[MAX_EVENTS];
    int count = epoll_pwait2(swarm->epoll_fd, events, MAX_EVENTS, &wait, NULL);
    if (count < 0 && errno != EINTR)
        swarm_fail(swarm, NULL, "cannot wait for sockets: %s", strerror(errno));
    for (int i = 0; i < count && !swarm->has_failed; i++)
        serve(events[i].data.ptr);
    swarm->now = clock_now();
}

bool swarm_is_stalled(const struct swarm *swarm)
{
    return swarm->now >= swarm->progressed + swarm->timeout;
}

static void wait_until_at_most(struct swarm *swarm, size_t waiting)
{
    swarm->progressed = clock_now();
    while (swarm->waiting > waiting && !swarm->has_failed) {
        swarm_poll(swarm, NEVER);
        if (swarm_is_stalled(swarm))
            swarm_fail(swarm, NULL, "no answer from %.*s", BYTES_ARG(swarm->endpoint->authority));
    }
}

void swarm_settle(struct swarm *swarm)
{
    wait_until_at_most(swarm, 0);
}

void client_dial(struct client *client, struct swarm *swarm, const struct endpoint *endpoint)
{
    client->swarm = swarm;
    client->is_leaving = client->is_paused = false;
    link_init(&client->link, endpoint);
    if (!client->link.is_closed)
        watch(client, EPOLL_CTL_ADD);
    client_tell(client, swarm->dialect->greet);
}

void client_join(struct client *client, struct swarm *swarm, dialect_request *then)
{
    wait_until_at_most(swarm, MAX_HANDSHAKES - 1);
    if (swarm->has_failed)
        return;
    client->then = then;
    client_dial(client, swarm, swarm->endpoint);
    set_waiting(client, true);
}

void client_tell(struct client *client, dialect_request *request)
{
    if (!client->swarm)
        return;
    if (request)
        request(&client->link.out, &client->caller);
    client_flush(client);
}

void client_ask(struct client *client, dialect_request *request)
{
    if (client->swarm)
        set_waiting(client, true);
    client_tell(client, request);
}

void client_leave(struct client *client)
{
    if (!client->swarm || client->is_leaving)
        return;
    client->is_leaving = true;
    client_ask(client, client->swarm->dialect->leave);
}

void client_fini(struct client *client)
{
    client_leave(client);
    if (client->swarm)
        client_cut(client);
}
