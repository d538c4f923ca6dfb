#include "broker/route/slots.h"

#include "broker/flow/ledger.h"
#include "broker/route/waiting.h"
#include "mqtt/topic.h"

const struct member *slots_member(const struct link *link, const struct subscriber *subscriber)
{
    const struct group *group = link->group;
    if (!group->count || group->is_shared || group->rules != subscriber->flow.rules)
        return NULL;
    const struct subscription *subscription = subscription_find(subscriber, group_key(group));
    return subscription && subscription->group == group ? &group->members[subscription->index]
                                                        : NULL;
}

static uint32_t index_of(const struct link *link, const struct member *member)
{
    return (uint32_t)(member - link->group->members);
}

bool slots_mark(struct topic *topic, struct subscriber *subscriber, struct grant *grant)
{
    bool is_linked = false;
    *grant = (struct grant){0};
    for (size_t i = 0; i < topic->link_count; i++) {
        struct link *link = &topic->links[i];
        const struct member *member = link->is_conflated ? slots_member(link, subscriber) : NULL;
        if (!member)
            continue;
        if (!waiting_mark(link, index_of(link, member)))
            flow_cut(&subscriber->flow, FLOW_OUT_OF_MEMORY);
        *grant = grant_merge(*grant, member->grant);
        is_linked = true;
    }
    return is_linked;
}

void slots_unmark(struct flow *flow, struct cell *cell)
{
    struct topic *topic = cell->topic;
    for (size_t i = 0; i < topic->link_count; i++) {
        struct link *link = &topic->links[i];
        const struct member *member =
            link->waiting ? slots_member(link, subscriber_of(flow)) : NULL;
        if (member)
            waiting_unmark(link, index_of(link, member));
    }
}

struct standing {
    bool has_slot, wants_own;
};

static struct standing standing_on(const struct topic *topic, const struct subscriber *subscriber)
{
    struct standing standing = {0};
    for (size_t i = 0; i < topic->link_count; i++) {
        const struct link *link = &topic->links[i];
        const struct member *member = link->waiting ? slots_member(link, subscriber) : NULL;
        standing.has_slot |= member && waiting_has(link->waiting, index_of(link, member));
        standing.wants_own |= member && !member->no_local;
    }
    return standing;
}

static void attach(struct topic *topic, struct cell *cell)
{
    cell->topic = topic;
    list_append(&topic->cells, &cell->link);
}

/* Gives a slot a cell that no other slot shares. Returns false if memory runs out. */
static bool make_private(struct flow *flow, struct ring_entry *slot)
{
    if (slot->cell->refs == 1)
        return true;
    struct cell *copy = cell_copy(slot->cell);
    if (!copy) {
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
        return false;
    }
    attach(slot->cell->topic, copy);
    struct cell *shared = slot->cell;
    ledger_settle(flow, slot);
    ledger_replace_slot(flow, slot, copy, slot->grant);
    cell_unref(shared);
    return true;
}

static bool ignore_own_values(struct flow *flow, struct ring_entry *entry, void *topic)
{
    if (entry->kind == ENTRY_SLOT && entry->cell->topic == topic && make_private(flow, entry))
        entry->cell->ignores = flow;
    return true;
}

/* Under No Local, what a client publishes must not replace what it is waiting for. */
static void shield_origin(struct topic *topic, struct subscriber *origin)
{
    struct standing standing = standing_on(topic, origin);
    if (!standing.has_slot || standing.wants_own)
        return;
    LIST_EACH (cell, &topic->cells, struct cell, link)
        if (cell->ignores == &origin->flow)
            return;
    ledger_sift(&origin->flow, ignore_own_values, topic);
}

static bool pin_slot(struct flow *flow, struct ring_entry *entry, void *topic)
{
    if (entry->kind == ENTRY_SLOT && entry->cell->topic == topic)
        ledger_pin(flow, entry);
    return true;
}

void slots_pin(struct subscriber *subscriber, struct bytes name)
{
    struct topic *topic = topics_find(router_of(subscriber), name);
    if (topic && standing_on(topic, subscriber).has_slot)
        ledger_sift(&subscriber->flow, pin_slot, topic);
}

static void seal_all(struct topic *topic)
{
    LIST_EACH (cell, &topic->cells, struct cell, link)
        cell_seal(cell);
    for (size_t i = 0; i < topic->link_count; i++)
        waiting_forget(&topic->links[i]);
}

void slots_update(struct router *router, struct topic *topic, struct msg *msg,
                  struct subscriber *origin)
{
    if (!msg->may_conflate) {
        seal_all(topic);
        return;
    }
    if (origin && origin->flow.slot_count)
        shield_origin(topic, origin);
    LIST_EACH (cell, &topic->cells, struct cell, link) {
        if (origin && cell->ignores == &origin->flow)
            continue;
        cell_put(cell, msg);
        /* A slot keeps only the low bits of the count, so none may fall a whole turn behind. */
        if (UNLIKELY(!(cell->count & ENTRY_TAG_MASK >> 1)))
            LIST_EACH (flow, &router->flows.all, struct flow, link)
                flow_settle(flow);
    }
}

struct cell *slots_cell(struct router *router, struct topic *topic, struct msg *msg)
{
    LIST_EACH (cell, &topic->cells, struct cell, link)
        if (!cell->ignores) {
            cell->refs++;
            return cell;
        }
    struct cell *cell = cell_new(&router->flows.memory, msg);
    if (cell)
        attach(topic, cell);
    return cell;
}

struct overlap_search {
    struct bytes filter;
    struct buf *path;
    bool may_overlap;
};

static void seek_overlap(struct subscription *subscription, void *context)
{
    struct overlap_search *search = context;
    if (search->may_overlap || !subscription->group->waitings)
        return;
    buf_clear(search->path);
    tree_append_path(&subscription->group->filter->node, search->path);
    search->may_overlap =
        search->path->failed || topic_overlaps(buf_bytes(search->path), search->filter);
}

bool slots_depend_on(struct subscriber *subscriber, struct bytes filter)
{
    if (!subscriber->flow.slot_count)
        return false;
    if (!topic_is_name(filter)) {
        /* Whichever is less work: looking at every subscription, or reviewing every slot. */
        struct overlap_search search = {filter, &router_of(subscriber)->path,
                                        subscriber->subscription_count >
                                            subscriber->flow.slot_count};
        if (!search.may_overlap)
            subscription_each(subscriber, seek_overlap, &search);
        return search.may_overlap;
    }
    const struct topic *topic = topics_find(router_of(subscriber), filter);
    return topic && standing_on(topic, subscriber).has_slot;
}

static bool review_slot(struct flow *flow, struct ring_entry *slot, void *context)
{
    const struct bytes *filter = context;
    if (slot->kind != ENTRY_SLOT || !slot->cell->is_open ||
        (filter->len && !topic_covers(*filter, ledger_topic(slot))))
        return true;
    ledger_settle(flow, slot);

    struct subscriber *subscriber = subscriber_of(flow);
    struct topic passing;
    struct topic *topic = topics_get(router_of(subscriber), ledger_topic(slot), &passing);
    struct grant grant;
    if (!topic) {
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
    } else if (slots_mark(topic, subscriber, &grant)) {
        slot->cell->ignores = NULL;
        if (!slot->cell->topic)
            attach(topic, slot->cell);
        if (grant.qos || flow_is_online(flow))
            ledger_replace_slot(flow, slot, slot->cell, ledger_slot_grant(grant, slot->grant.id));
        else /* QoS 0 brings an offline session nothing newer */
            ledger_pin(flow, slot);
    } else {
        ledger_pin(flow, slot);
    }
    return true;
}

void slots_review(struct subscriber *subscriber, struct bytes filter)
{
    if (subscriber->flow.slot_count)
        ledger_sift(&subscriber->flow, review_slot, &filter);
}
