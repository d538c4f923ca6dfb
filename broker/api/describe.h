/* Parts that several answers share. Each appends members to an object that is open. */
#pragma once

#include "broker/session/session.h"

/* What describe_client() found by measuring the queue. */
struct measured {
    uint64_t queued_bytes, oldest_ns;
};

/* A client as the list shows it. This visits each of its slots. */
struct measured describe_client(struct buf *out, struct session *session);
void describe_counters(struct buf *out, const struct flow_counters *counters);
/* An override or a client's request; null if there is none. */
void describe_patch(struct buf *out, const char *key, const struct policy_patch *patch);
void describe_page(struct buf *out, uint64_t total, uint64_t offset, uint64_t limit);
