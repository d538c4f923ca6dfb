/* A scenario file: groups of publishers and subscribers, and what is done to the broker. */
#pragma once

#include "base/clock.h"
#include "settings/settings.h"

enum { SCENARIO_MAX_NAME = 12, SCENARIO_MAX_GROUPS = 64 };
#define SCENARIO_MAX_DURATION (SECOND * 720 * 60 * 60)

enum transport { TRANSPORT_MQTT, TRANSPORT_MQTTS, TRANSPORT_WS, TRANSPORT_WSS, TRANSPORTS };
extern const char *const scenario_transports[]; /* their URL schemes */

struct group {
    const char *name;
    uint64_t count, qos;
    enum { GROUP_MQTT_311, GROUP_MQTT_5 } mqtt;
    enum transport transport;
};

struct publisher_group {
    struct group group;
    uint64_t messages_per_second, skew; /* in billionths */
    uint64_t burst, size, max_size, topics, max_in_flight;
    bool retain, table;
};

/* A 0 is a throttler that is not set. */
struct rates {
    uint64_t messages_per_second, bytes_per_second, message_interval, buffer_interval;
    uint64_t burst, buffer_size;
};

struct terms {
    const struct rates *throttle;
    bool conflate, imposed;
    uint64_t interval;
};

/* Something that a client does again and again. An `every` of 0 is never. */
struct habit {
    uint64_t every, lasts;
    bool together;
};

struct subscriber_group {
    struct group group;
    const char *from;
    uint64_t topics, read_bytes_per_second;
    bool persistent, may_lose, may_be_disconnected;
    struct habit stall, reconnect;
    struct terms policy;
    const struct terms *retune;
    size_t retune_count;

    /* Worked out from the above. */
    size_t source; /* among the publisher groups */
    bool has_wildcard, may_skip;
    uint64_t delivery_qos;
};

struct scenario {
    uint64_t duration, patience, seed, max_memory_growth, reload_every, retune_every;
    const struct publisher_group *publishers;
    size_t publisher_count;
    struct subscriber_group *subscribers;
    size_t subscriber_count;
    struct arena arena;
};

/* On failure appends the cause to `error`. The scenario needs scenario_fini() even then. */
bool scenario_load(struct scenario *scenario, const char *path, struct buf *error);
void scenario_fini(struct scenario *scenario);

/* Whether it reloads, retunes or makes tables, which takes Weir's API. */
bool scenario_needs_api(const struct scenario *scenario);
/* Appends the terms as Weir takes them, and a NUL. They cover the topics under `root`. */
void scenario_write_terms(struct buf *out, const struct terms *terms, const char *root);
