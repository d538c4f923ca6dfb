/* Publishers. Topic T of a group belongs to its publisher T % count, and to no other. */
#pragma once

#include "tools/load/soak/member.h"

struct sender {
    struct member member;
    struct source *source;
    size_t index;
    struct timer pump;
    uint64_t dice, phase, sent, unacked, max_unacked;
    uint16_t packet_id;
};

/* A group of publishers. */
struct source {
    const struct publisher_group *plan;
    char root[32]; /* its topics are ROOT/0 and so on */
    struct sender *senders;
    uint64_t *published; /* for each topic */
    double *weights;     /* of a publisher's first topic, its first two, and so on */
    uint64_t sent;
    uint64_t behind; /* messages that fell due, but were not sent by the end */
};

/* Returns false if memory runs out. */
bool source_init(struct source *source, struct soak *soak, const struct publisher_group *plan);
/* Lasts until `scratch` is next used. */
struct bytes source_topic(const struct source *source, uint64_t topic, struct buf *scratch);

void sender_start(struct sender *sender);
void sender_stop(struct sender *sender);
/* Whether the broker has dealt with all that it sent before it stopped. */
bool sender_is_settled(const struct sender *sender);
void sender_clear_retained(struct sender *sender);
