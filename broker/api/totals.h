/* The sums over all sessions, at one moment, that /v1/stats and /metrics report. */
#pragma once

#include "broker/session/pressure.h"

struct sums {
    struct flow_counters counters; /* with those of sessions that have ended */
    uint64_t connected, offline, above_high_mark, queued;
    uint64_t waiting[WAIT_KINDS];
    uint64_t oldest_ns; /* of connected clients */
};

struct totals {
    uint64_t resident_bytes;
    struct sums all;
    struct sums by_policy[]; /* in the order of hub.tallies */
};

/* It visits no slot, so settle first. The caller frees it; NULL if memory runs out. */
struct totals *totals_new(const struct hub *hub);
