/* One MQTT client of a soak: it connects, tries again if that fails, and pings. */
#pragma once

#include "base/timer.h"
#include "mqtt/packet.h"
#include "tools/load/soak/scenario.h"
#include "tools/load/swarm.h"

struct member;
struct soak;

struct member_ops {
    void (*connected)(struct member *member, const struct mqtt_connack *connack);
    /* Returns false for a packet that nothing called for. */
    bool (*take)(struct member *member, const struct mqtt_packet *packet, size_t size);
    /* The broker has ended a connection, or refused a client that it had accepted before. */
    void (*lost)(struct member *member, const char *why);
};

struct member {
    struct client client;
    struct soak *soak;
    const struct member_ops *ops;
    const struct group *group;
    struct timer dial, ping;
    uint64_t ping_every, unanswered, connections;
    mono_ns trying_since, pinged_at, answered_ping_at;
    mono_ns fence; /* whatever is read from now on was sent after this */
    bool is_connected;
};

void member_init(struct member *member, struct soak *soak, const struct member_ops *ops,
                 const struct group *group, size_t index);
void member_dial_at(struct member *member, mono_ns at);
/* Closes the connection, with or without a DISCONNECT. */
void member_hang_up(struct member *member, bool is_polite);
void member_ping(struct member *member);
/* Adds a packet to what the next flush sends. */
void member_send(struct member *member, const struct mqtt_packet *packet);
void member_publish(struct member *member, struct mqtt_publish message);
