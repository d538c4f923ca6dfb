/* The subscribers to one filter that are treated alike, in an array for fast fan-out. */
#pragma once

#include "broker/route/subscription.h"

struct filter_node {
    struct tree_node node;
    struct group *groups; /* oldest first */
};

struct member {
    struct subscriber *subscriber;
    struct grant grant;
    bool no_local;
};

struct group {
    struct member *members;
    uint32_t count, capacity;
    uint32_t refs;                     /* one while it has members, and one for each cached link */
    bool is_offline;                   /* QoS 0 passes it by at no cost */
    bool is_shared;                    /* it is the start of a struct share */
    bool had_no_local, had_persistent; /* among its members, at any time */
    struct rules *rules;
    struct filter_node *filter;
    struct group *next;
    struct waiting *waitings; /* of every topic on which some member has a slot */
    struct member only;       /* most groups have one member, and need no array */
};

/* A shared subscription: each message goes to one member, by that member's own rules. */
struct share {
    struct group group; /* online members come first */
    UT_hash_handle hh;
    uint32_t id;
    uint32_t online_count, turn;
    size_t name_len;
    uint8_t name[];
};

static inline const void *group_key(const struct group *group)
{
    return group->is_shared ? (const void *)group : group->filter;
}

static inline struct share *group_share(struct group *group)
{
    return CONTAINER_OF(group, struct share, group);
}

static inline struct bytes group_share_name(struct group *group)
{
    return group->is_shared ? bytes_of(group_share(group)->name, group_share(group)->name_len)
                            : BYTES("");
}

/* The group that a subscriber belongs in now, or NULL. `share_name` is empty if not shared. */
struct group *group_find(struct filter_node *filter, const struct subscriber *subscriber,
                         struct bytes share_name);
/* Joins that group, making it if need be, and sets the subscription's `group` and `index`. */
bool group_join(struct filter_node *filter, struct bytes share_name, struct member member,
                struct subscription *subscription);
/* Sets a member's terms. */
void group_set_member(struct group *group, uint32_t index, struct member member);
void group_leave(struct router *router, struct group *group, uint32_t index);
/* After a member of a share has come online or gone offline. */
void group_reseat(struct share *share, uint32_t index);
void group_unref(struct group *group);
