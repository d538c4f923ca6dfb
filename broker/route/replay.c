#include "broker/route/replay.h"

#include "broker/route/slots.h"
#include "mqtt/topic.h"

#include <utlist.h>

/* Nodes visited in one read, before other clients get their turn. */
enum { MOST_STEPS = 4096 };

/* It visits nodes depth first, each before its children, and siblings oldest first. */
struct replay {
    struct feed feed;
    struct replay *prev, *next; /* on `top` */
    struct replay **handle;
    struct retained *retained;
    struct flow *flow;
    uint64_t serial;
    struct tree_node
        *top;             /* held: where the filter's first wildcard starts, or all of the filter */
    struct tree_node *at; /* held: the next node to visit; NULL at the end */
    size_t depth;         /* of `at`, below `top` */
    struct bytes filter;
    bool ends_in_hash;
    size_t level_count; /* the filter's levels below `top`, without a last "#" */
    struct bytes levels[];
};

static bool is_wild_at(const struct replay *replay, size_t depth)
{
    return depth < replay->level_count ? topic_level_is(replay->levels[depth], '+')
                                       : replay->ends_in_hash;
}

/* The first of `node` and its younger siblings that a wildcard reaches. */
static struct tree_node *first_reachable(struct tree_node *node)
{
    while (node && !node->parent->parent && topic_is_reserved(tree_level(node)))
        node = node->hh.next;
    return node;
}

static void advance(struct replay *replay)
{
    struct tree_node *node = replay->at, *next = NULL;
    size_t depth = replay->depth;
    if (is_wild_at(replay, depth))
        next = first_reachable(node->children);
    else if (depth < replay->level_count)
        next = tree_child(node, replay->levels[depth]);
    for (; !next && depth; node = node->parent)
        next = is_wild_at(replay, --depth) ? first_reachable(node->hh.next) : NULL;
    if (next)
        next->holds++;
    tree_release(&replay->retained->tree, replay->at);
    replay->at = next;
    replay->depth = depth + 1;
}

static bool read_next(struct feed *feed, struct msg **msg, mono_ns now)
{
    struct replay *replay = CONTAINER_OF(feed, struct replay, feed);
    *msg = NULL;
    for (int step = 0; replay->at && !*msg && step < MOST_STEPS; step++) {
        const struct retained_node *node = retained_node_of(replay->at);
        if (node->msg && replay->depth >= replay->level_count && node->published < replay->serial &&
            !msg_has_expired(node->msg, now))
            *msg = msg_ref(node->msg);
        advance(replay);
    }
    if (*msg || replay->at)
        return true;
    *replay->handle = NULL;
    if (replay->flow->ops->has_retained)
        replay->flow->ops->has_retained(replay->flow, replay->filter);
    return false;
}

static void replay_free(struct feed *feed)
{
    struct replay *replay = CONTAINER_OF(feed, struct replay, feed);
    struct retained *retained = replay->retained;
    DL_DELETE(retained_node_of(replay->top)->replays, replay);
    if (replay->at)
        tree_release(&retained->tree, replay->at);
    tree_release(&retained->tree, replay->top);
    retained->replay_count--;
    *replay->handle = NULL;
    free(replay);
}

/* Follows the filter down to its first wildcard, and leaves the rest in *levels. */
static struct tree_node *find_top(const struct tree *tree, struct topic_levels *levels)
{
    struct tree_node *top = tree->root;
    struct topic_levels ahead = *levels;
    struct bytes level;
    while (top && topic_next_level(&ahead, &level) && !topic_level_is(level, '+') &&
           !topic_level_is(level, '#')) {
        top = tree_child(top, level);
        *levels = ahead;
    }
    return top;
}

bool replay_start(struct retained *retained, struct flow *flow, struct bytes filter,
                  struct grant grant, struct replay **handle)
{
    struct topic_levels levels = {.rest = filter};
    struct tree_node *top = retained->count ? find_top(&retained->tree, &levels) : NULL;
    if (!top)
        return true;
    size_t levels_size = topic_depth(levels.rest) * sizeof(struct bytes);
    struct replay *replay = malloc(sizeof *replay + levels_size + filter.len);
    if (!replay)
        return false;
    uint8_t *text = (uint8_t *)replay->levels + levels_size;
    grant.keeps_retain = true;
    *replay = (struct replay){
        .feed = {.read = read_next, .free = replay_free, .grant = grant},
        .handle = handle,
        .retained = retained,
        .flow = flow,
        .serial = ++retained->last_replay,
        .top = top,
        .at = top,
        .filter = bytes_of(text, filter.len),
    };
    bytes_copy(text, filter);
    levels.rest = bytes_skip(replay->filter, filter.len - levels.rest.len);
    for (struct bytes level; topic_next_level(&levels, &level);) {
        replay->ends_in_hash = topic_level_is(level, '#');
        if (!replay->ends_in_hash)
            replay->levels[replay->level_count++] = level;
    }
    top->holds += 2;
    DL_APPEND(retained_node_of(top)->replays, replay);
    retained->replay_count++;
    *handle = replay;
    flow_add_feed(flow, &replay->feed, filter);
    return true;
}

void replay_stop(struct replay *replay)
{
    if (replay)
        flow_remove_feed(replay->flow, &replay->feed);
}

/* Whether the replay has visited `node`, which is `depth` levels below its top. */
static bool has_passed(const struct replay *replay, struct tree_node *node, size_t depth)
{
    struct tree_node *at = replay->at;
    if (!at)
        return true;
    for (size_t i = depth; i < replay->depth; i++)
        at = at->parent;
    for (size_t i = replay->depth; i < depth; i++)
        node = node->parent;
    if (node == at)
        return depth < replay->depth;
    while (node->parent != at->parent) {
        node = node->parent;
        at = at->parent;
    }
    return retained_node_of(node)->born < retained_node_of(at)->born;
}

void replay_send_early(struct flow *flow, struct grant grant, struct msg *msg,
                       const struct msg *live, const struct flow *origin)
{
    convoy_dispatch(&router_of(subscriber_of(flow))->convoy);
    struct treatment treatment = rules_treat(flow->rules, msg_topic(msg));
    bool is_kept = flow_is_online(flow) || flow_stores(flow, msg, grant);
    if (treatment.is_denied || !is_kept)
        return;
    /* No Local may hold back a client's own message, so that one supersedes nothing. */
    if (treatment.is_conflated && flow != origin && msg->may_conflate && live->may_conflate &&
        (live->qos >= msg->qos || !grant.qos)) {
        flow->counters.matched++;
        flow->counters.conflated++;
        return;
    }
    slots_pin(subscriber_of(flow), msg_topic(msg));
    flow_push_fed(flow, msg, grant, treatment.is_priority);
}

void replay_make_way(struct retained *retained, const struct msg *live, const struct flow *origin)
{
    struct retained_node *node = retained_node_of(tree_find(&retained->tree, msg_topic(live)));
    if (!node || !node->msg)
        return;
    size_t depth = 0;
    for (struct tree_node *top = &node->node; top; top = top->parent, depth++) {
        struct replay *oldest = retained_node_of(top)->replays;
        /* Only those begun since the topic's last publish: the rest were served then. */
        for (struct replay *replay = oldest ? oldest->prev : NULL;
             replay && replay->serial > node->published;
             replay = replay == oldest ? NULL : replay->prev)
            if (topic_covers(replay->filter, msg_topic(live)) &&
                !has_passed(replay, &node->node, depth))
                replay_send_early(replay->flow, replay->feed.grant, node->msg, live, origin);
    }
    node->published = retained->last_replay;
}
