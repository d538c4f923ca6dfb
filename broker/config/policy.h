/* What is done to one client's outbound queue. */
#pragma once

#include "throttle/throttle.h"

struct json_object;

struct strings {
    const char *const *items;
    size_t count;
};

struct conflate_rule {
    const char *filter;
    uint64_t interval_ns; /* 0 for none */
};

struct conflate_rules {
    const struct conflate_rule *items;
    size_t count;
};

enum overflow { OVERFLOW_DISCONNECT, OVERFLOW_DROP_OLDEST, OVERFLOW_DROP_NEWEST };

struct queue_policy {
    uint64_t max_bytes;        /* 64MiB */
    uint64_t max_messages;     /* unlimited */
    uint64_t max_stored_bytes; /* 1GiB */
    uint64_t max_in_flight;    /* 0 if not set: then 32 with conflation, else 1024 */
    enum overflow overflow;
    uint64_t high_mark, low_mark; /* percent of the nearest limit; 80 and 50 */
};

/* Globs, each of which must hold; NULL holds for anyone. */
struct policy_match {
    const char *role, *user, *listener, *client_id;
};

struct policy {
    const char *name;
    struct policy_match match;
    struct throttle_spec throttle;
    struct conflate_rules conflate;
    struct strings priority;
    struct queue_policy queue;
};

/* Whom a policy is chosen for. A client without a user or a role has NULL, which no glob fits. */
struct policy_subject {
    const char *role, *user, *listener, *client_id;
};

struct policy_mismatch {
    const char *key, *glob, *value;
};

/* The first key of `match` that does not hold. If the policy matches, `key` is NULL. */
struct policy_mismatch policy_mismatch(const struct policy *policy,
                                       const struct policy_subject *subject);

/* A client may set `throttle` and `conflate`; an operator `queue` as well. */
enum patch_author { PATCH_BY_CLIENT, PATCH_BY_OPERATOR };

/* A client's request or an operator's override. It outlives the config that it was read with. */
struct policy_patch {
    const struct throttle_spec *throttle; /* each is NULL if its key was absent or null */
    const struct conflate_rules *conflate;
    const struct queue_policy *queue;
    struct bytes json; /* what it was read from */
};

void policy_patch_free(struct policy_patch *patch);

/* Each value as the JSON that reads back to it, for the caller to put; NULL if memory runs out. */
struct json_object *policy_to_json(const struct policy *policy);
struct json_object *policy_throttle_to_json(const struct throttle_spec *throttle);
struct json_object *policy_conflate_to_json(const struct conflate_rules *conflate);
struct json_object *policy_queue_to_json(const struct queue_policy *queue);
