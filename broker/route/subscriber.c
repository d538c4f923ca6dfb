#include "broker/route/subscriber.h"

#include "broker/flow/resort.h"
#include "broker/flow/spill.h"
#include "broker/route/replay.h"
#include "broker/route/share.h"
#include "broker/route/slots.h"
#include "mqtt/topic.h"

static struct member *member_of(const struct subscription *subscription)
{
    return &subscription->group->members[subscription->index];
}

static struct subscription *find(const struct subscriber *subscriber, struct bytes text)
{
    struct bytes share_name, filter;
    topic_split_share(text, &share_name, &filter);
    struct filter_node *node = (void *)tree_find(&router_of(subscriber)->filters, filter);
    const void *key =
        node && share_name.len ? group_find(node, subscriber, share_name) : (void *)node;
    return key ? subscription_find(subscriber, key) : NULL;
}

bool subscriber_has(const struct subscriber *subscriber, struct bytes filter)
{
    return find(subscriber, filter) != NULL;
}

static bool create(struct member member, struct bytes text)
{
    struct subscriber *subscriber = member.subscriber;
    struct router *router = router_of(subscriber);
    struct bytes share_name, filter;
    topic_split_share(text, &share_name, &filter);
    struct subscription *subscription = calloc(1, sizeof *subscription);
    struct tree_node *node = subscription ? tree_hold(&router->filters, filter) : NULL;
    bool has_joined = node && group_join((void *)node, share_name, member, subscription);
    if (node)
        tree_release(&router->filters, node);
    if (!has_joined || !subscription_insert(subscriber, subscription)) {
        if (has_joined)
            group_leave(router, subscription->group, subscription->index);
        free(subscription);
        return false;
    }
    if (share_name.len)
        group_reseat(group_share(subscription->group), subscription->index);
    return true;
}

enum subscribed subscriber_add(struct subscriber *subscriber, struct bytes filter,
                               struct subscription_options options)
{
    struct member member = {subscriber, options.grant, options.no_local};
    bool concerns_slots = slots_depend_on(subscriber, filter);
    struct subscription *existing = find(subscriber, filter);
    if (existing)
        group_set_member(existing->group, existing->index, member);
    else if (!create(member, filter))
        return SUBSCRIBE_FAILED;
    if (concerns_slots)
        slots_review(subscriber, filter);
    return existing ? SUBSCRIBED_AGAIN : SUBSCRIBED_NEW;
}

static void stop_replays(struct subscriber *subscriber, struct subscription *subscription)
{
    replay_stop(subscription->replay);
    if (subscription->annex_replay)
        flow_remove_feed(&subscriber->flow, subscription->annex_replay);
}

static void destroy(struct subscriber *subscriber, struct subscription *subscription)
{
    stop_replays(subscriber, subscription);
    subscription_erase(subscriber, subscription);
    group_leave(router_of(subscriber), subscription->group, subscription->index);
    free(subscription);
}

bool subscriber_remove(struct subscriber *subscriber, struct bytes filter)
{
    struct subscription *subscription = find(subscriber, filter);
    if (!subscription)
        return false;
    bool concerns_slots = slots_depend_on(subscriber, filter);
    destroy(subscriber, subscription);
    if (concerns_slots)
        slots_review(subscriber, filter);
    return true;
}

void subscriber_send_retained(struct subscriber *subscriber, struct bytes filter)
{
    struct subscription *subscription = find(subscriber, filter);
    stop_replays(subscriber, subscription);
    struct router *router = router_of(subscriber);
    struct grant grant = member_of(subscription)->grant;
    if (!replay_start(&router->retained, &subscriber->flow, filter, grant, &subscription->replay) ||
        (router->annex && !router->annex->replay(router->annex, &subscriber->flow, filter, grant,
                                                 &subscription->annex_replay)))
        flow_cut(&subscriber->flow, FLOW_OUT_OF_MEMORY);
}

size_t subscriber_filter_memory(const struct router *router, struct bytes filter)
{
    return sizeof(struct subscription) + sizeof(struct group) +
           tree_path_memory(&router->filters, filter);
}

void subscriber_init(struct subscriber *subscriber, struct router *router,
                     const struct flow_ops *ops, const struct queue_policy *limits)
{
    *subscriber = (struct subscriber){0};
    flow_init(&subscriber->flow, &router->flows, ops, limits);
}

static void hand_on(struct flow *flow, const struct ring_entry *entry)
{
    if (entry_share(entry) && !spill_keeps_message(flow, entry)) /* those go from the disk */
        share_hand_on(router_of(subscriber_of(flow)), entry_share(entry), entry->msg);
}

void subscriber_unsubscribe_all(struct subscriber *subscriber)
{
    while (subscriber->subscriptions)
        destroy(subscriber, subscription_any(subscriber));
}

void subscriber_fini(struct subscriber *subscriber)
{
    subscriber_unsubscribe_all(subscriber);
    flow_clear(&subscriber->flow, hand_on);
    flow_fini(&subscriber->flow);
}

static void regroup_one(struct subscription *subscription, void *context)
{
    struct subscriber *subscriber = context;
    struct group *old = subscription->group;
    uint32_t old_index = subscription->index;
    if (old->is_shared)
        group_reseat(group_share(old), old_index);
    else if (group_find(old->filter, subscriber, BYTES("")) == old)
        return;
    else if (group_join(old->filter, BYTES(""), *member_of(subscription), subscription))
        group_leave(router_of(subscriber), old, old_index);
    else
        flow_cut(&subscriber->flow, FLOW_OUT_OF_MEMORY);
}

static void regroup(struct subscriber *subscriber)
{
    subscription_each(subscriber, regroup_one, subscriber);
    slots_review(subscriber, BYTES(""));
}

void subscriber_set_online(struct subscriber *subscriber, bool is_online)
{
    flow_set_online(&subscriber->flow, is_online);
    regroup(subscriber);
}

void subscriber_set_rules(struct subscriber *subscriber, struct rules *rules)
{
    if (rules == subscriber->flow.rules)
        return;
    if (resort_flow(&subscriber->flow, rules))
        regroup(subscriber);
    else
        flow_cut(&subscriber->flow, FLOW_OUT_OF_MEMORY);
}

struct listing {
    subscription_visitor *visit;
    void *context;
    struct buf text;
};

static struct subscription_options options_of(const struct member *member)
{
    return (struct subscription_options){.grant = member->grant, .no_local = member->no_local};
}

bool subscriber_find(const struct subscriber *subscriber, struct bytes filter,
                     struct subscription_options *options)
{
    const struct subscription *subscription = find(subscriber, filter);
    if (!subscription)
        return false;
    *options = options_of(member_of(subscription));
    options->owes_retained = subscription->replay || subscription->annex_replay;
    return true;
}

static void list_one(struct subscription *subscription, void *context)
{
    struct listing *listing = context;
    listing->text.len = 0;
    if (subscription->group->is_shared)
        buf_printf(&listing->text, "$share/%.*s/",
                   BYTES_ARG(group_share_name(subscription->group)));
    tree_append_path(&subscription->group->filter->node, &listing->text);
    if (!listing->text.failed)
        listing->visit(listing->context, buf_bytes(&listing->text),
                       options_of(member_of(subscription)));
}

bool subscriber_each(const struct subscriber *subscriber, subscription_visitor *visit,
                     void *context)
{
    struct listing listing = {.visit = visit, .context = context};
    subscription_each(subscriber, list_one, &listing);
    bool is_whole = !listing.text.failed;
    buf_fini(&listing.text);
    return is_whole;
}

struct matching {
    const struct subscriber *subscriber;
    subscription_visitor *visit;
    void *context;
};

static void visit_match(struct tree_node *filter, void *context)
{
    const struct matching *matching = context;
    const struct subscription *subscription = subscription_find(matching->subscriber, filter);
    if (subscription)
        matching->visit(matching->context, BYTES(""), options_of(member_of(subscription)));
}

void subscriber_each_match(const struct subscriber *subscriber, struct bytes topic,
                           subscription_visitor *visit, void *context)
{
    struct matching matching = {subscriber, visit, context};
    tree_match(&router_of(subscriber)->filters, topic, visit_match, &matching);
}
