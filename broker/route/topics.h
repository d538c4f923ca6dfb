/*
 * What each recently used topic matches. Topics may never repeat, so the cache is bounded; only a
 * topic with open cells has to stay in it.
 */
#pragma once

#include "broker/route/group.h"

struct link {
    struct group *group;
    struct waiting *waiting; /* on a conflated link; NULL if no member has a slot */
    bool is_conflated, is_priority;
};

struct topic {
    UT_hash_handle hh;
    struct link *links;
    size_t link_count;
    uint64_t generation;
    struct list cells; /* the open ones */
    struct list age;
    uint8_t name[];
};

/*
 * The topic with its links up to date, or NULL if memory runs out. One that is not worth caching
 * is built in *passing. Either is good until the next call, or longer while it has open cells.
 */
struct topic *topics_get(struct router *router, struct bytes name, struct topic *passing);
/* Only if it is cached; its links may lack the newest groups. */
struct topic *topics_find(const struct router *router, struct bytes name);
/* A filter has a new group, which the topics it matches do not link to yet. */
void topics_outdate(struct router *router, const struct tree_node *filter);
/* Looks at up to `count` of the oldest topics, and evicts them while the cache is over its size. */
void topics_trim(struct router *router, size_t count);
void topics_clear(struct router *router);
