/* Subscribers: how they connect, read, stall and leave. What they get is judged in audit.h. */
#pragma once

#include "tools/load/histogram.h"
#include "tools/load/soak/audit.h"
#include "tools/load/soak/member.h"

struct receiver {
    struct member member;
    struct audience *audience;
    struct audit audit;
    struct timer leave, stall, sip;
    uint8_t *unreleased; /* at QoS 2, a bit for each packet id that awaits its PUBREL */
    uint64_t packets;    /* PUBLISH packets, repeats included */
    bool is_subscribed, is_stalled, is_mute, is_awaited;
};

/* A group of subscribers. */
struct audience {
    const struct subscriber_group *plan;
    const struct source *source;
    struct receiver *receivers;
    struct buf request; /* the policy that they ask for, or nothing */
    uint64_t delivered, bytes, skipped, resent, reconnects, disconnects;
    struct histogram latency, recent_latency;
};

/* Returns false if memory runs out. It needs audience_fini() even then. */
bool audience_init(struct audience *audience, struct soak *soak,
                   const struct subscriber_group *plan);
void audience_fini(struct audience *audience);

/* Takes up its habits. */
void receiver_start(struct receiver *receiver);
/* Drops them: it comes back if it is away, and reads as fast as it can. */
void receiver_stop(struct receiver *receiver);
/* Whether it is connected and has all that it is owed. */
bool receiver_is_settled(const struct receiver *receiver);
/* Leaves, and takes a persistent session off the broker with a clean start. */
void receiver_end_session(struct receiver *receiver);
