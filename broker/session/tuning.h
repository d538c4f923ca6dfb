/*
 * Which throttle, conflation and limits a session has: its policy, under an operator's override,
 * with the client's own request stacked on top.
 */
#pragma once

#include "broker/session/session.h"

/* The operator's side of it. Each part is the override's if that has one, else the policy's. */
struct terms {
    const struct throttle_spec *throttle;
    const struct conflate_rules *conflate;
    const struct queue_policy *queue;
};

struct override {
    UT_hash_handle hh; /* the key is the client id */
    struct policy_patch *patch;
    char id[];
};

/* What its policy is chosen by. */
struct policy_subject tuning_subject(const struct session *session);
struct terms tuning_terms(const struct session *session);
/* What the client asked for, or NULL. */
const struct policy_patch *tuning_request(const struct session *session);
/* The override for a client id, or NULL. It needs no session, and outlives any. */
const struct policy_patch *tuning_override(const struct hub *hub, struct bytes id);

/* Chooses the policy again and puts all of it in force. The queue is kept. */
void tuning_apply(struct session *session);
/* These take `patch`, where NULL removes, and apply it. They return false if memory runs out. */
bool tuning_set_request(struct session *session, struct policy_patch *patch);
bool tuning_set_override(struct hub *hub, struct bytes id, struct policy_patch *patch);

/* Whether the operator has set an interval on any topic that `filter` matches. */
bool tuning_has_interval_on(const struct session *session, struct bytes filter);
bool tuning_rules_have_interval_on(const struct conflate_rules *rules, struct bytes filter);
/* From now on the session's counters add to this tally; NULL for none. */
void tuning_move_to_tally(struct session *session, struct tally *tally);
void tuning_free_overrides(struct hub *hub);
