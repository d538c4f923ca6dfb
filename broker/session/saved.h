/*
 * Persistent sessions and overrides on disk, apart from their queues (see broker/keep/). For a
 * session that is not stored, and with no store, each of these does nothing.
 */
#pragma once

#include "broker/session/session.h"

/* The fixed part of a session's record. The fields of enum saved_field follow, by pack_bytes(). */
struct saved_session {
    uint64_t ends_at, will_due_at; /* wall times; they count only if it was offline */
    uint64_t priorities;           /* a digest of those that its backlog was queued under */
    uint32_t expiry_seconds, will_delay_seconds;
    uint8_t is_online, has_stale_lanes;
    uint8_t has_user, proof, is_local;
    uint8_t will_qos, will_retain;
    uint8_t unused;
};

enum saved_field {
    SAVED_CLIENT_ID,
    SAVED_USER,
    SAVED_ROLE,
    SAVED_EVIDENCE,
    SAVED_LISTENER,
    SAVED_REQUEST,
    SAVED_WILL_TOPIC, /* empty if it has no will */
    SAVED_WILL_PROPS,
    SAVED_WILL_PAYLOAD,
    SAVED_FIELDS,
};

/* The filter follows it. */
struct saved_subscription {
    uint32_t id;
    uint8_t qos, keeps_retain, no_local;
    uint8_t owes_retained; /* its retained messages had not all been sent */
};

/* Starts storing a session. An `id` of 0 takes a new one. Returns false if memory runs out. */
bool saved_begin(struct session *session, uint64_t id);
/* Before the session is freed: it is to leave the disk too. */
void saved_end(struct session *session);

/* Something in the session's own record has changed. */
void saved_touch(struct session *session);
/* Writes the subscription as it now is, or removes it. */
void saved_subscription(struct session *session, struct bytes filter);
bool saved_subscriptions_are_durable(struct session *session);
void saved_receipt(struct session *session, uint16_t packet_id, bool is_held);
/* Its throttlers have been charged. Their state is written a little later. */
void saved_touch_throttles(struct session *session);
/* Writes the state of up to `most` sessions' throttlers now. */
void saved_write_throttles(struct hub *hub, size_t most);
/* The hub's `throttle_saver`. */
void saved_on_throttle_timer(struct timer *timer, mono_ns now);
/* A NULL patch removes it. */
void saved_override(struct hub *hub, struct bytes id, const struct policy_patch *patch);
