/* The sums over all sessions that /v1/stats and /metrics report. */
#pragma once

#include "broker/session/census.h"
#include "broker/session/pressure.h"

struct sums {
    struct flow_counters counters; /* with those of sessions that have ended */
    uint64_t connected, offline, above_high_mark, queued;
    uint64_t waiting[WAIT_KINDS];
    uint64_t oldest_ns; /* of connected clients */
};

struct totals {
    struct census census;
    uint64_t resident_bytes, anonymous_bytes;
    struct sums all;
    struct sums by_policy[]; /* in the order of hub.tallies */
};

/* Begins a census, in which the caller includes every session. NULL if memory runs out. */
struct totals *totals_begin(struct hub *hub);
/* Ends it. Returns false if a reload has made the totals useless. The caller frees them. */
bool totals_end(struct totals *totals, struct hub *hub);
