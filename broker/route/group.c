#include "broker/route/group.h"

#include "broker/route/topics.h"
#include "broker/route/waiting.h"

#include <utlist.h>

struct group *group_find(struct filter_node *filter, const struct subscriber *subscriber,
                         struct bytes share_name)
{
    const struct flow *flow = &subscriber->flow;
    struct group *group = filter->groups;
    while (group && !(bytes_equal(group_share_name(group), share_name) &&
                      (group->is_shared ||
                       (group->rules == flow->rules && group->is_offline != flow_is_online(flow)))))
        group = group->next;
    return group;
}

/* Stored backlogs name a share by its id, so that comes from its name and filter. */
static struct group *share_new(struct router *router, const struct tree_node *filter,
                               struct bytes name)
{
    struct share *share = calloc(1, sizeof *share + name.len), *taken;
    if (!share)
        return NULL;
    uint64_t hash = XXH3_64bits(name.data, name.len);
    for (; filter->parent; filter = filter->parent)
        hash = XXH3_64bits_withSeed(tree_level(filter).data, tree_level(filter).len, hash);
    do {
        share->id = (uint32_t)(hash++ % (ENTRY_TAG_FED - 1) + 1);
        HASH_FIND(hh, router->shares, &share->id, sizeof share->id, taken);
    } while (taken);
    HASH_ADD(hh, router->shares, id, sizeof share->id, share);
    if (!HASH_ADDED(share)) {
        free(share);
        return NULL;
    }
    share->name_len = name.len;
    bytes_copy(share->name, name);
    share->group.is_shared = true;
    return &share->group;
}

static struct group *group_new(struct filter_node *filter, struct subscriber *subscriber,
                               struct bytes share_name)
{
    struct router *router = router_of(subscriber);
    struct group *group =
        share_name.len ? share_new(router, &filter->node, share_name) : calloc(1, sizeof *group);
    if (!group)
        return NULL;
    if (!group->is_shared) {
        group->rules = rules_ref(subscriber->flow.rules);
        group->is_offline = !flow_is_online(&subscriber->flow);
    }
    group->members = &group->only;
    group->capacity = group->refs = 1;
    group->filter = filter;
    filter->node.holds++;
    LL_APPEND(filter->groups, group);
    topics_outdate(router, &filter->node);
    return group;
}

static bool resize(struct group *group, uint32_t capacity)
{
    struct member *old = group->members == &group->only ? NULL : group->members;
    struct member *members = reallocarray(old, capacity, sizeof *members);
    if (!members)
        return false;
    if (!old)
        members[0] = group->only;
    group->members = members;
    group->capacity = capacity;
    return true;
}

static void swap_members(struct group *group, uint32_t a, uint32_t b)
{
    if (a == b)
        return;
    struct member member = group->members[a];
    group->members[a] = group->members[b];
    group->members[b] = member;
    subscription_find(group->members[a].subscriber, group_key(group))->index = a;
    subscription_find(group->members[b].subscriber, group_key(group))->index = b;
}

void group_reseat(struct share *share, uint32_t index)
{
    bool is_online = flow_is_online(&share->group.members[index].subscriber->flow);
    if (is_online && index >= share->online_count)
        swap_members(&share->group, index, share->online_count++);
    else if (!is_online && index < share->online_count)
        swap_members(&share->group, index, --share->online_count);
}

void group_set_member(struct group *group, uint32_t index, struct member member)
{
    group->members[index] = member;
    group->had_no_local |= member.no_local;
    group->had_persistent |= member.subscriber->flow.is_persistent && member.grant.qos;
}

bool group_join(struct filter_node *filter, struct bytes share_name, struct member member,
                struct subscription *subscription)
{
    struct group *group = group_find(filter, member.subscriber, share_name);
    if (!group && !(group = group_new(filter, member.subscriber, share_name)))
        return false;
    if (group->count == group->capacity && !resize(group, 2 * group->capacity))
        return false;
    subscription->group = group;
    subscription->index = group->count;
    group_set_member(group, group->count++, member);
    return true;
}

static void retire(struct router *router, struct group *group)
{
    if (group->is_shared)
        HASH_DEL(router->shares, group_share(group));
    if (group->members != &group->only)
        free(group->members);
    LL_DELETE(group->filter->groups, group);
    tree_release(&router->filters, &group->filter->node);
    rules_unref(group->rules);
    group->members = NULL;
    group->filter = NULL;
    group->rules = NULL;
    group_unref(group);
}

static void move_member(struct group *group, uint32_t from, uint32_t to)
{
    if (from == to)
        return;
    group->members[to] = group->members[from];
    subscription_find(group->members[to].subscriber, group_key(group))->index = to;
}

void group_leave(struct router *router, struct group *group, uint32_t index)
{
    if (group->is_shared && index < group_share(group)->online_count) {
        uint32_t last_online = --group_share(group)->online_count;
        move_member(group, last_online, index);
        index = last_online;
    }
    uint32_t last = --group->count;
    waiting_move_member(group, last, index);
    move_member(group, last, index);
    if (!group->count)
        retire(router, group);
    else if (group->count < group->capacity / 4)
        resize(group, group->capacity / 2);
}

void group_unref(struct group *group)
{
    if (!--group->refs)
        free(group);
}
