/* A subscriber checks every byte that it gets, and fails the run at the first one out of place. */
#include "tools/load/traffic.h"

#include <inttypes.h>

static void count_deliveries(struct subscriber *subscriber, uint64_t count, size_t bytes,
                             mono_ns due)
{
    struct traffic *traffic = traffic_of(&subscriber->client);
    mono_ns now = traffic->swarm.now;
    subscriber->bytes += bytes;
    subscriber->age = now - min_u64(due, now);
    traffic->delivered += count;
    histogram_record(&traffic->latency, subscriber->age, count);
}

static size_t skim(struct client *client, struct bytes in)
{
    struct subscriber *subscriber = CONTAINER_OF(client, struct subscriber, client);
    struct feed *feed = &traffic_of(client)->feed;
    for (size_t used = 0;;) {
        struct bytes rest = bytes_skip(in, used);
        size_t count = feed_match(feed, rest, subscriber->order.received, &client->link.out);
        if (!count)
            return used;
        struct stamp oldest; /* it stands for the whole run */
        memcpy(&oldest, rest.data + feed->delivered.stamp_at, sizeof oldest);
        order_take_run(&subscriber->order, count);
        count_deliveries(subscriber, count, count * feed->delivered.frame.len, oldest.due);
        used += count * feed->delivered.frame.len;
    }
}

static void handle(struct client *client, const struct event *event)
{
    struct subscriber *subscriber = CONTAINER_OF(client, struct subscriber, client);
    struct stamp stamp;
    if (event->type != EVENT_MESSAGE)
        return;
    if (!feed_recognize(&traffic_of(client)->feed, event, &stamp)) {
        swarm_fail(client->swarm, client, "a message on \"%.*s\" is damaged, or not from this run",
                   BYTES_ARG(event->topic));
        return;
    }
    enum order_verdict verdict = order_take(&subscriber->order, stamp.number);
    if (verdict == ORDER_OK)
        count_deliveries(subscriber, 1, event->size, stamp.due);
    else
        swarm_fail(client->swarm, client, "message %" PRIu64 " %s", stamp.number,
                   order_explain(verdict));
}

const struct client_ops subscriber_ops = {.skim = skim, .handle = handle};
