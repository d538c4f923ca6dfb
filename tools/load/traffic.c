#include "tools/load/traffic.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { WRITE_BYTES = 256 * 1024 };

/* Paced messages fall due in ticks, so that a high rate is still written in batches. */
#define TICK (500 * MICROSECOND)
/* Waking takes a while, which would count as the broker's latency. */
#define WAKE_EARLY (150 * MICROSECOND)

static void publisher_handle(struct client *client, const struct event *event)
{
    struct publisher *publisher = CONTAINER_OF(client, struct publisher, client);
    if (event->type == EVENT_ACK && publisher->unacked) {
        publisher->unacked--;
        traffic_of(client)->acked++;
    } else if (event->type != EVENT_REPLY) {
        swarm_fail(client->swarm, client, "got a message or an ack that it was not due");
    } else if (event->receive_maximum) {
        publisher->max_unacked = min_u64(publisher->max_unacked, event->receive_maximum);
    }
}

static const struct client_ops publisher_ops = {.handle = publisher_handle};

static struct client new_client(const struct caller *caller, const struct client_ops *ops,
                                const char *role, unsigned index)
{
    struct client client = {.ops = ops, .caller = *caller};
    snprintf(client.caller.id, sizeof client.caller.id, "load-%d-%s%u", getpid(), role, index);
    return client;
}

static bool add_clients(struct traffic *traffic, const struct caller *caller)
{
    const struct shape *shape = traffic->shape;
    traffic->publishers = calloc(shape->publishers, sizeof *traffic->publishers);
    traffic->subscribers = calloc(shape->subscribers, sizeof *traffic->subscribers);
    if (!traffic->publishers || !traffic->subscribers)
        return false;
    for (unsigned i = 0; i < shape->publishers; i++) {
        traffic->publishers[i] = (struct publisher){
            new_client(caller, &publisher_ops, "pub", i),
            .next = i,
            .max_unacked = shape->in_flight,
        };
        traffic->publishers[i].client.caller.policy = NULL;
    }
    for (unsigned i = 0; i < shape->subscribers; i++) {
        struct subscriber *subscriber = &traffic->subscribers[i];
        subscriber->client = new_client(caller, &subscriber_ops, "sub", i);
        subscriber->client.caller.is_subscriber = true;
        subscriber->client.caller.is_persistent =
            shape->is_persistent || shape->mode == MODE_DURABLE;
        if (shape->is_unicast)
            subscriber->client.caller.topic = feed_topic(&traffic->feed, i);
        if (!order_init(&subscriber->order, shape, i))
            return false;
    }
    return true;
}

struct traffic *traffic_new(struct swarm settings, const struct caller *caller)
{
    struct traffic *traffic = calloc(1, sizeof *traffic);
    if (traffic) {
        traffic->swarm = settings;
        traffic->shape = caller->shape;
        swarm_init(&traffic->swarm);
        if (feed_init(&traffic->feed, caller->shape, settings.dialect) &&
            add_clients(traffic, caller))
            return traffic;
        traffic_free(traffic);
    }
    swarm_fail(&settings, NULL, "out of memory");
    return NULL;
}

void traffic_free(struct traffic *traffic)
{
    for (size_t i = 0; traffic->publishers && i < traffic->shape->publishers; i++)
        client_fini(&traffic->publishers[i].client);
    for (size_t i = 0; traffic->subscribers && i < traffic->shape->subscribers; i++) {
        client_fini(&traffic->subscribers[i].client);
        order_fini(&traffic->subscribers[i].order);
    }
    free(traffic->publishers);
    free(traffic->subscribers);
    feed_fini(&traffic->feed);
    swarm_fini(&traffic->swarm);
    free(traffic);
}

void traffic_join_publishers(struct traffic *traffic)
{
    for (size_t i = 0; i < traffic->shape->publishers; i++)
        client_join(&traffic->publishers[i].client, &traffic->swarm, NULL);
    swarm_settle(&traffic->swarm);
}

void traffic_join_subscribers(struct traffic *traffic, dialect_request *then)
{
    for (size_t i = 0; i < traffic->shape->subscribers; i++)
        client_join(&traffic->subscribers[i].client, &traffic->swarm, then);
    swarm_settle(&traffic->swarm);
}

void traffic_sync_publishers(struct traffic *traffic)
{
    for (size_t i = 0; i < traffic->shape->publishers; i++)
        client_ask(&traffic->publishers[i].client, traffic->swarm.dialect->ping);
    swarm_settle(&traffic->swarm);
}

static void open_window(struct traffic *traffic)
{
    const struct shape *shape = traffic->shape;
    uint64_t slowest = traffic->feed.count;
    for (size_t i = 0; i < shape->subscribers; i++)
        slowest = min_u64(slowest, order_position(&traffic->subscribers[i].order));
    traffic->window_end = shape->mode == MODE_STREAM ? slowest + shape->window : UNLIMITED;
    traffic->laggard = 0;
}

/* The window is refilled once half of it is free, which keeps writes large. */
static void move_window(struct traffic *traffic)
{
    if (traffic->window_end == UNLIMITED)
        return;
    uint64_t half_way = traffic->window_end - traffic->shape->window / 2;
    while (order_position(&traffic->subscribers[traffic->laggard].order) >= half_way)
        if (++traffic->laggard == traffic->shape->subscribers) {
            open_window(traffic);
            return;
        }
}

void traffic_start(struct traffic *traffic, uint64_t messages, uint64_t duration)
{
    mono_ns now = traffic->swarm.now = traffic->swarm.progressed = clock_now();
    uint64_t first = traffic->feed.count;
    traffic->spell = (struct spell){
        .first = first,
        .end = first + min_u64(messages, UNLIMITED - first),
        .started = now,
        .deadline = clock_after(now, duration),
    };
    open_window(traffic);
}

static mono_ns due_at(const struct traffic *traffic, uint64_t number)
{
    uint64_t rate = traffic->shape->rate;
    if (rate == UNLIMITED)
        return traffic->swarm.now;
    uint64_t tick = (number - traffic->spell.first) * (SECOND / TICK) / rate;
    return traffic->spell.started + tick * TICK;
}

/* Returns false if the publisher has no more to send for now. */
static bool fill(struct traffic *traffic, struct publisher *publisher)
{
    const struct shape *shape = traffic->shape;
    struct buf *out = &publisher->client.link.out;
    uint64_t end = min_u64(traffic->spell.end, traffic->window_end);
    while (out->len < WRITE_BYTES && !out->failed) {
        struct stamp stamp = {publisher->next, due_at(traffic, publisher->next)};
        if (stamp.number >= end || stamp.due > traffic->swarm.now ||
            publisher->unacked == publisher->max_unacked)
            return false;
        publisher->packet_id = publisher->packet_id == UINT16_MAX ? 1 : publisher->packet_id + 1;
        feed_publish(&traffic->feed, out, stamp, publisher->packet_id);
        publisher->next += shape->publishers;
        publisher->unacked += shape->qos;
        traffic->published++;
    }
    return true;
}

static void send_what_is_due(struct traffic *traffic, struct publisher *publisher)
{
    struct link *link = &publisher->client.link;
    for (bool has_more = true; has_more && !link_unsent(link) && !traffic->swarm.has_failed;) {
        has_more = fill(traffic, publisher);
        if (link->out.len)
            traffic->swarm.progressed = traffic->swarm.now;
        client_flush(&publisher->client);
    }
}

static void fail_if_stalled(struct traffic *traffic)
{
    if (!swarm_is_stalled(&traffic->swarm))
        return;
    for (size_t i = 0; i < traffic->shape->subscribers; i++) {
        const struct subscriber *subscriber = &traffic->subscribers[i];
        const struct order *order = &subscriber->order;
        if (subscriber->client.swarm && order_position(order) < traffic->feed.count)
            swarm_fail(&traffic->swarm, &subscriber->client,
                       "got %" PRIu64 " of its %" PRIu64 " messages, and then no more",
                       order->received, order_due(order, traffic->feed.count));
    }
    swarm_fail(&traffic->swarm, NULL, "the broker stopped taking or acknowledging messages");
}

void traffic_wait(struct traffic *traffic, mono_ns until)
{
    swarm_poll(&traffic->swarm, until);
    fail_if_stalled(traffic);
}

static mono_ns next_wake(const struct traffic *traffic)
{
    const struct spell *spell = &traffic->spell;
    if (traffic->feed.count == spell->end)
        return NEVER;
    mono_ns due = due_at(traffic, traffic->feed.count);
    return due > traffic->swarm.now ? min_u64(due - WAKE_EARLY, spell->deadline) : spell->deadline;
}

bool traffic_publish(struct traffic *traffic, mono_ns until)
{
    struct swarm *swarm = &traffic->swarm;
    struct spell *spell = &traffic->spell;
    while (!swarm->has_failed) {
        if (swarm->now >= spell->deadline)
            spell->end = traffic->feed.count; /* publishers that are behind still catch up */
        move_window(traffic);
        for (size_t i = 0; i < traffic->shape->publishers; i++)
            send_what_is_due(traffic, &traffic->publishers[i]);
        if ((traffic->shape->qos ? traffic->acked : traffic->published) == spell->end)
            break;
        if (swarm->now >= until)
            return false;
        traffic_wait(traffic, min_u64(until, next_wake(traffic)));
    }
    return true;
}

void traffic_await(struct traffic *traffic, const struct subscriber *subscriber, uint64_t position)
{
    while (order_position(&subscriber->order) < position && !traffic->swarm.has_failed)
        traffic_wait(traffic, NEVER);
}

void traffic_drain(struct traffic *traffic)
{
    for (size_t i = 0; i < traffic->shape->subscribers; i++)
        traffic_await(traffic, &traffic->subscribers[i], traffic->feed.count);
}
