/* The publishers and subscribers of one shape, and the pace at which messages go between them. */
#pragma once

#include "tools/load/feed.h"
#include "tools/load/histogram.h"
#include "tools/load/order.h"
#include "tools/load/swarm.h"

struct publisher {
    struct client client;
    uint64_t next; /* message number */
    uint64_t unacked, max_unacked;
    uint16_t packet_id;
};

struct subscriber {
    struct client client;
    struct order order;
    uint64_t bytes;
    uint64_t age; /* of its latest message, in ns */
};

/* One spell of publishing: the messages from `first` up to `end`. */
struct spell {
    uint64_t first, end;
    mono_ns started, deadline;
};

struct traffic {
    struct swarm swarm;
    const struct shape *shape;
    struct feed feed;
    struct publisher *publishers;
    struct subscriber *subscribers;
    struct spell spell;
    uint64_t window_end;
    size_t laggard; /* subscribers before this one have freed half of the window */
    uint64_t published, acked, delivered;
    struct histogram latency;
};

/* Each client starts as a copy of `caller`. Returns NULL, and logs why, if memory runs out. */
struct traffic *traffic_new(struct swarm settings, const struct caller *caller);
void traffic_free(struct traffic *traffic);

/* After a fault, which sets swarm.has_failed, all of these do nothing. */

void traffic_join_publishers(struct traffic *traffic);
void traffic_join_subscribers(struct traffic *traffic, dialect_request *then);
/* Waits until the broker has dealt with all that the publishers sent. */
void traffic_sync_publishers(struct traffic *traffic);

/* Starts a spell that ends after this many messages or this many ns. */
void traffic_start(struct traffic *traffic, uint64_t messages, uint64_t duration);
/* Goes on, at most until the given time. Returns true once the spell is sent and acknowledged. */
bool traffic_publish(struct traffic *traffic, mono_ns until);
/* Handles input once, waiting for it at most until the given time. */
void traffic_wait(struct traffic *traffic, mono_ns until);
/* Waits until a subscriber has come to this message number. */
void traffic_await(struct traffic *traffic, const struct subscriber *subscriber, uint64_t position);
/* Waits until each subscriber has all that it is due; a thinned one, each topic's last value. */
void traffic_drain(struct traffic *traffic);

extern const struct client_ops subscriber_ops;

static inline struct traffic *traffic_of(const struct client *client)
{
    return CONTAINER_OF(client->swarm, struct traffic, swarm);
}
