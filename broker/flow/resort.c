#include "broker/flow/resort.h"

#include "broker/flow/gate.h"
#include "broker/flow/ledger.h"

struct reader {
    bool (*may_read)(struct flow *flow, struct bytes topic);
};

static bool is_readable(struct flow *flow, struct ring_entry *entry, void *context)
{
    const struct reader *reader = context;
    if (entry->kind == ENTRY_TICKET || reader->may_read(flow, ledger_topic(entry)))
        return true;
    ledger_strike(flow, entry, &flow->counters.dropped);
    return false;
}

void resort_drop_unreadable(struct flow *flow, bool (*may_read)(struct flow *, struct bytes topic))
{
    ledger_sift(flow, is_readable, &(struct reader){may_read});
    ledger_review(flow);
}

static bool is_not_denied(struct flow *flow, struct bytes topic)
{
    return !rules_treat(flow->rules, topic).is_denied;
}

/* A topic lives in one ring at a time, so moving all of it keeps its order. */
static bool stays_in_ring(struct flow *flow, struct ring_entry *entry, void *other_ring)
{
    struct ring *other = other_ring;
    bool is_priority = rules_treat(flow->rules, ledger_topic(entry)).is_priority;
    if (is_priority == (other == &flow->queue))
        return true;
    if (!ring_make_room(other, &flow->flows->memory)) {
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
        return true;
    }
    ring_append(other, *entry);
    return false;
}

/* A newly conflated topic, and the cell that its messages are collapsing into. */
struct fold {
    UT_hash_handle hh;
    struct cell *cell;
    struct msg *key; /* holds the topic's name */
};

struct folding {
    struct fold *folds;
    const struct rules *old_rules;
};

static void end_fold(struct folding *folding, struct fold *fold)
{
    HASH_DEL(folding->folds, fold);
    msg_unref(fold->key);
    free(fold);
}

/* Turns the entry into a slot. If memory runs out it stays a message, which is only slower. */
static void start_fold(struct flow *flow, struct folding *folding, struct ring_entry *entry)
{
    struct fold *fold = calloc(1, sizeof *fold);
    struct cell *cell = fold ? cell_new(&flow->flows->memory, entry->msg) : NULL;
    if (cell)
        HASH_ADD_KEYPTR(hh, folding->folds, entry->msg->data, entry->msg->topic_len, fold);
    if (cell && HASH_ADDED(fold)) {
        fold->cell = cell;
        fold->key = msg_ref(entry->msg);
        struct ring_entry slot = ledger_slot(cell, entry->grant, entry->msg->arrived);
        ledger_enter(flow, &slot);
        ledger_strike(flow, entry, NULL);
        *entry = slot;
    } else {
        free(fold);
    }
    cell_unref(cell);
}

static bool survives_folding(struct flow *flow, struct ring_entry *entry, void *context)
{
    struct folding *folding = context;
    struct bytes topic = ledger_topic(entry);
    if (entry->kind == ENTRY_TICKET || entry_share(entry))
        return true;
    struct fold *fold;
    HASH_FIND(hh, folding->folds, topic.data, topic.len, fold);
    if (entry->kind == ENTRY_SLOT || !entry->msg->may_conflate) {
        if (fold) {
            cell_seal(fold->cell);
            end_fold(folding, fold);
        }
    } else if (fold) {
        cell_put(fold->cell, entry->msg);
        ledger_strike(flow, entry, NULL);
        flow->counters.matched--; /* settling the slot counts it again */
        return false;
    } else if (rules_treat(flow->rules, topic).is_conflated &&
               !rules_treat(folding->old_rules, topic).is_conflated) {
        start_fold(flow, folding, entry);
    }
    return true;
}

static void fold_ring(struct flow *flow, struct ring *ring, const struct rules *old_rules)
{
    struct folding folding = {.old_rules = old_rules};
    ledger_sift_ring(flow, ring, survives_folding, &folding);
    for (struct fold *fold = folding.folds, *next; fold; fold = next) {
        next = fold->hh.next;
        end_fold(&folding, fold);
    }
}

bool resort_flow(struct flow *flow, struct rules *rules)
{
    if ((rules_have(rules, RULE_PRIORITY) || rules_have_intervals(rules)) &&
        !flow_need_shaping(flow))
        return false;
    struct rules *old_rules = flow->rules;
    flow->rules = rules_ref(rules);
    struct ring *urgent = flow->shaping ? &flow->shaping->urgent : NULL;

    if (rules_have(rules, RULE_DENY))
        resort_drop_unreadable(flow, is_not_denied);
    if (rules_have(rules, RULE_PRIORITY) || rules_have(old_rules, RULE_PRIORITY)) {
        ledger_sift_ring(flow, urgent, stays_in_ring, &flow->queue);
        ledger_sift_ring(flow, &flow->queue, stays_in_ring, urgent);
        for (struct feed *feed = flow->feeds; feed; feed = feed->next)
            feed->starts_at = flow->queue.head + flow->queue.len;
    }
    if (rules_have(rules, RULE_CONFLATE)) {
        fold_ring(flow, &flow->queue, old_rules);
        if (urgent)
            fold_ring(flow, urgent, old_rules);
    }
    if (flow->shaping)
        gate_retime_all(flow);
    rules_unref(old_rules);
    flow_settle(flow);
    flow_wake(flow);
    ledger_review(flow);
    return true;
}
