/*
 * The traffic of a run. Messages are numbered from 0: message N goes from publisher
 * N % publishers to topic N % topics.
 */
#pragma once

#include "base/check.h"
#include "base/clock.h"

enum mode {
    MODE_STREAM,  /* every subscriber gets every message that it is due */
    MODE_THINNED, /* the broker conflates, so values may be skipped but never go backwards */
    MODE_IDLE,    /* subscribers connect and wait */
    MODE_DURABLE, /* subscribers are away until publishing has ended */
    MODE_SLOW,    /* subscribers read slowly, and may be thinned */
};

struct shape {
    uint64_t mode;
    uint64_t publishers, subscribers, topics, payload_bytes, qos;
    uint64_t is_mqtt5;
    uint64_t is_persistent; /* subscribers keep sessions; in a durable run they always do */
    uint64_t is_unicast;    /* subscriber N takes topic N % topics, rather than a wildcard */
    uint64_t window;        /* how far publishing may run ahead of a subscriber */
    uint64_t in_flight;     /* unacknowledged messages of one publisher */
    uint64_t rate;          /* messages a second, or UNLIMITED */
    uint64_t client_rate;   /* what a thinned subscriber is meant to get, or a slow one reads */
    uint64_t messages;      /* a run ends at this count, */
    uint64_t duration;      /* or after this many ns */
    const char *prefix;     /* the first level of each topic */
};

struct workload {
    const char *name, *summary;
    bool needs_tls, needs_websocket;
    struct shape changes; /* a zero leaves the usual value */
};

extern const struct workload workloads[];
extern const size_t workload_count;

/* NULL if there is none. */
const struct workload *workload_find(const char *name);
