#include "broker/route/router.h"

#include "broker/flow/ledger.h"
#include "broker/route/replay.h"
#include "broker/route/share.h"
#include "broker/route/slots.h"
#include "broker/route/waiting.h"

bool router_init(struct router *router, struct timers *timers, const mono_ns *now)
{
    *router = (struct router){
        .flows = {.timers = timers, .now = now, .slot_left = slots_unmark},
        .generation = 1,
    };
    list_init(&router->flows.all);
    list_init(&router->topic_ages);
    return tree_init(&router->filters, sizeof(struct filter_node)) &&
           retained_init(&router->retained, &router->flows);
}

void router_fini(struct router *router)
{
    topics_clear(router);
    retained_fini(&router->retained);
    tree_fini(&router->filters);
    buf_fini(&router->matched);
    buf_fini(&router->merged);
    buf_fini(&router->path);
    ASSERT(!router->flows.memory);
}

struct routing {
    struct router *router;
    struct topic *topic;
    struct msg *msg;
    struct subscriber *origin;
    struct cell *cell; /* once some subscriber has needed a slot */
};

/* A subscriber that other links may lead to as well. It is served after all of them are seen. */
struct merged {
    struct subscriber *subscriber;
    struct grant grant;
    bool is_conflated, is_priority;
};

static void serve(struct routing *routing, struct merged to)
{
    struct flow *flow = &to.subscriber->flow;
    if (!to.is_conflated) {
        flow_push(flow, routing->msg, to.grant, to.is_priority);
        return;
    }
    if (!routing->cell)
        routing->cell = slots_cell(routing->router, routing->topic, routing->msg);
    if (routing->cell)
        flow_push_slot(flow, routing->cell, to.grant, to.is_priority);
    else
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
}

static void serve_or_merge(struct routing *routing, const struct link *link,
                           const struct member *member)
{
    struct subscriber *subscriber = member->subscriber;
    struct buf *merged = &routing->router->merged;
    struct merged to = {subscriber, member->grant, link->is_conflated && routing->msg->may_conflate,
                        link->is_priority};
    if (routing->topic->link_count == 1 || subscriber->subscription_count == 1) {
        serve(routing, to);
    } else if (subscriber->merge_index) {
        struct merged *earlier = (struct merged *)merged->data + subscriber->merge_index - 1;
        earlier->grant = grant_merge(earlier->grant, member->grant);
    } else if (buf_reserve(merged, sizeof to)) {
        buf_append(merged, bytes_of(&to, sizeof to));
        subscriber->merge_index = (uint32_t)(merged->len / sizeof to);
    } else {
        merged->failed = false; /* the next subscriber may be luckier */
        flow_cut(&subscriber->flow, FLOW_OUT_OF_MEMORY);
    }
}

static void serve_merged(struct routing *routing)
{
    struct buf *merged = &routing->router->merged;
    for (size_t i = 0; i < merged->len / sizeof(struct merged); i++) {
        struct merged to = ((struct merged *)merged->data)[i];
        to.subscriber->merge_index = 0;
        if (to.is_conflated) /* the slot also serves the links that passed it over */
            slots_mark(routing->topic, to.subscriber, &to.grant);
        serve(routing, to);
    }
    buf_clear(merged);
}

static bool is_due(const struct routing *routing, const struct group *group,
                   const struct member *member)
{
    return !(member->no_local && member->subscriber == routing->origin) &&
           (member->grant.qos || !group->is_offline);
}

static void offer_slots(struct routing *routing, struct link *link)
{
    const struct group *group = link->group;
    for (uint32_t i = 0; (i = waiting_next_unmarked(link, i)) < group->count; i++) {
        const struct member *member = &group->members[i];
        if (!is_due(routing, group, member))
            continue;
        if (waiting_mark(link, i))
            serve_or_merge(routing, link, member);
        else
            flow_cut(&member->subscriber->flow, FLOW_OUT_OF_MEMORY);
    }
}

static void fan_out(struct routing *routing, const struct link *link)
{
    const struct group *group = link->group;
    const struct member *member = group->members, *end = member + group->count;
    const bool may_overlap = routing->topic->link_count > 1, is_priority = link->is_priority;
    const bool has_exceptions = group->is_offline;
    struct msg *msg = routing->msg;
    for (; member < end; member++) {
        if (UNLIKELY(member->no_local || has_exceptions) && !is_due(routing, group, member))
            continue;
        if (may_overlap && member->subscriber->subscription_count > 1)
            serve_or_merge(routing, link, member);
        else
            flow_push(&member->subscriber->flow, msg, member->grant, is_priority);
    }
}

/* Whether the link leads to anybody who has yet to be queued something. */
static bool has_work(const struct link *link, const struct msg *msg)
{
    const struct group *group = link->group;
    if (!group->count || (group->is_offline && !msg->qos))
        return false;
    return !(link->waiting && link->waiting->count == group->count);
}

/* Returns false if the link's members are not all due the same, or an ack may depend on one. */
static bool join_convoy(struct routing *routing, struct link *link)
{
    struct router *router = routing->router;
    struct group *group = link->group;
    struct msg *msg = routing->msg;
    bool needs_slots = link->is_conflated && msg->may_conflate;
    if (!router->convoy.is_open || group->count < CONVOY_FEWEST_MEMBERS || group->is_shared ||
        group->is_offline || group->had_no_local || link->is_priority || link->waiting ||
        (group->had_persistent && (msg->qos || needs_slots)))
        return false;
    struct ring_entry entry = {.msg = msg};
    if (needs_slots) {
        routing->cell = slots_cell(router, routing->topic, msg);
        if (!routing->cell || !waiting_mark_all(link))
            return false;
        entry = ledger_slot(&group->members->subscriber->flow, routing->cell,
                            (struct grant){.qos = 1}, *router->flows.now);
    }
    convoy_add(&router->convoy, group, entry);
    return true;
}

static void follow_links(struct routing *routing, struct link *link)
{
    struct topic *topic = routing->topic;
    struct msg *msg = routing->msg;
    convoy_dispatch(&routing->router->convoy);
    for (; link < topic->links + topic->link_count; link++) {
        if (!has_work(link, msg))
            continue;
        if (link->group->is_shared)
            share_deliver(group_share(link->group), msg);
        else if (link->is_conflated && msg->may_conflate)
            offer_slots(routing, link);
        else
            fan_out(routing, link);
    }
    if (topic->link_count > 1)
        serve_merged(routing);
}

bool router_publish(struct router *router, struct msg *msg, struct subscriber *origin)
{
    return router_publish_as(router, msg_topic(msg), msg, origin);
}

bool router_publish_as(struct router *router, struct bytes name, struct msg *msg,
                       struct subscriber *origin)
{
    struct topic passing;
    struct topic *topic = topics_get(router, name, &passing);
    if (UNLIKELY(!topic))
        return false;
    if (UNLIKELY(router->retained.replay_count))
        replay_make_way(&router->retained, msg, origin ? &origin->flow : NULL);
    if (!list_is_empty(&topic->cells))
        slots_update(router, topic, msg, origin);

    struct link *first = NULL;
    size_t busy_links = 0;
    for (size_t i = topic->link_count; i--;)
        if (has_work(&topic->links[i], msg)) {
            first = &topic->links[i];
            busy_links++;
        }
    struct routing routing = {router, topic, msg, origin, NULL};
    if (first && (busy_links > 1 || !join_convoy(&routing, first)))
        follow_links(&routing, first);
    if (routing.cell)
        cell_unref(routing.cell);
    return true;
}

bool router_would_store(struct router *router, struct bytes name)
{
    struct topic passing;
    const struct topic *topic = topics_get(router, name, &passing);
    for (size_t i = 0; topic && i < topic->link_count; i++) {
        const struct group *group = topic->links[i].group;
        for (uint32_t j = 0; j < group->count; j++)
            if (group->members[j].grant.qos && group->members[j].subscriber->flow.disk)
                return true;
    }
    return !topic;
}
