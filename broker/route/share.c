#include "broker/route/share.h"

/* How many busy members are compared before the least busy of them is chosen. */
enum { MOST_COMPARED = 32 };

/* Takes turns among `count` members from `first`, preferring one that can send at once. */
static const struct member *choose(struct share *share, const struct msg *msg, uint32_t first,
                                   uint32_t count)
{
    const struct member *best = NULL;
    for (uint32_t seen = 0, compared = 0; seen < count && compared < MOST_COMPARED; seen++) {
        const struct member *member = &share->group.members[first + share->turn++ % count];
        struct flow *flow = &member->subscriber->flow;
        bool keeps_it =
            flow_stores(flow, msg, member->grant) || (flow_is_online(flow) && !flow->is_cut);
        if (!keeps_it || (rules_have(flow->rules, RULE_DENY) &&
                          rules_treat(flow->rules, msg_topic(msg)).is_denied))
            continue;
        if (flow_has_capacity(flow, msg->qos && member->grant.qos))
            return member;
        if (!best || flow->queued < best->subscriber->flow.queued)
            best = member;
        compared++;
    }
    return best;
}

void share_deliver(struct share *share, struct msg *msg)
{
    const struct member *member = choose(share, msg, 0, share->online_count);
    if (!member && msg->qos)
        member = choose(share, msg, share->online_count, share->group.count - share->online_count);
    if (!member)
        return;
    struct flow *flow = &member->subscriber->flow;
    bool is_urgent = rules_have(flow->rules, RULE_PRIORITY) &&
                     rules_treat(flow->rules, msg_topic(msg)).is_priority;
    struct ring_entry entry = {
        .msg = msg, .grant = member->grant, .tag = share->id & ENTRY_TAG_MASK};
    flow_push_checked(flow, entry, is_urgent);
}

void share_hand_on(struct router *router, uint32_t share_id, struct msg *msg)
{
    struct share *share;
    HASH_FIND(hh, router->shares, &share_id, sizeof share_id, share);
    if (share)
        share_deliver(share, msg);
}
