#include "broker/flow/resort.h"

#include "broker/flow/gate.h"
#include "broker/flow/ledger.h"

static bool is_readable(struct flow *flow, struct ring_entry *entry, void *context)
{
    (void)context;
    /* A run is judged as it is fetched. */
    if (entry->kind == ENTRY_TICKET || entry->kind == ENTRY_RUN ||
        flow_may_read(flow, ledger_topic(entry)))
        return true;
    ledger_strike(flow, entry, &flow->counters.dropped);
    return false;
}

void resort_drop_unreadable(struct flow *flow)
{
    ledger_sift(flow, is_readable, NULL);
    ledger_review(flow);
}

/* A topic lives in one ring at a time, so moving all of it keeps its order. */
static bool stays_in_ring(struct flow *flow, struct ring_entry *entry, void *other_ring)
{
    struct ring *other = other_ring;
    if (entry_is_hole(entry))
        return false;
    bool is_priority = rules_treat(flow->rules, ledger_topic(entry)).is_priority;
    if (is_priority == (other == &flow->queue))
        return true;
    if (!ring_make_room(other, &flow->flows->memory)) {
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
        return true;
    }
    if (entry->kind == ENTRY_SLOT && spill_keeps_slot(flow, entry)) {
        ledger_settle(flow, entry);
        flow->disk->ops->slot_changed(flow, entry, 0);
    }
    ring_append(other, *entry);
    return false;
}

/* A newly conflated topic, and the cell that its messages are collapsing into. */
struct fold {
    UT_hash_handle hh;
    struct cell *cell;
    struct msg *key; /* holds the topic's name */
    uint8_t qos;     /* granted to its slot */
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

/* For when newer messages may wait out of sight, which the slots must not overtake or repeat. */
static void seal_folds(struct folding *folding)
{
    for (struct fold *fold = folding->folds; fold; fold = fold->hh.next)
        cell_seal(fold->cell);
}

static void end_folds(struct folding *folding)
{
    for (struct fold *fold = folding->folds, *next; fold; fold = next) {
        next = fold->hh.next;
        end_fold(folding, fold);
    }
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
        fold->qos = entry->grant.qos;
        fold->key = msg_ref(entry->msg);
        struct ring_entry slot = ledger_slot(flow, cell, entry->grant, entry->msg->arrived);
        ledger_enter(flow, &slot);
        if (spill_keeps_slot(flow, &slot))
            flow->disk->ops->slot_changed(flow, &slot, entry->msg->serial);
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
    if (entry->kind == ENTRY_RUN) { /* any topic may be in it */
        seal_folds(folding);
        end_folds(folding);
        return true;
    }
    struct bytes topic = ledger_topic(entry);
    if (entry->kind == ENTRY_TICKET || entry_share(entry))
        return true;
    struct fold *fold;
    HASH_FIND(hh, folding->folds, topic.data, topic.len, fold);
    bool is_value = entry->kind != ENTRY_SLOT && !entry_is_fed(entry) && entry->msg->may_conflate;
    /* In a slot that was granted QoS 0, a QoS 1 message would not outlive the connection. */
    if (fold && (!is_value || (entry->grant.qos && !fold->qos))) {
        cell_seal(fold->cell);
        end_fold(folding, fold);
        fold = NULL;
    }
    if (!is_value)
        return true;
    if (fold) {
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
    if (ring != &flow->queue && flow->disk && flow->disk->has_stale_lanes)
        seal_folds(&folding); /* these topics go on in the other lane */
    end_folds(&folding);
}

void resort_fold_fetched(struct flow *flow, struct ring *ring)
{
    fold_ring(flow, ring, NULL);
    flow_settle(flow);
}

static void sort_lanes(struct flow *flow)
{
    ledger_sift_ring(flow, &flow->shaping->urgent, stays_in_ring, &flow->queue);
    ledger_sift_ring(flow, &flow->queue, stays_in_ring, &flow->shaping->urgent);
    for (struct feed *feed = flow->feeds; feed; feed = feed->next) {
        feed->starts_at = flow->queue.head + flow->queue.len;
        feed->has_started = false;
    }
    ledger_set_quick_room(flow);
}

bool resort_renew_lanes(struct flow *flow)
{
    if (!flow->disk || !flow->disk->has_stale_lanes || flow->stored_count ||
        (flow->shaping && flow->shaping->urgent.len))
        return false;
    flow->disk->has_stale_lanes = false;
    if (flow->shaping)
        sort_lanes(flow);
    return true;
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
        resort_drop_unreadable(flow);
    if (rules_digest(rules, RULE_PRIORITY) != rules_digest(old_rules, RULE_PRIORITY)) {
        if (flow->disk && (flow->stored_count || flow->disk->has_stale_lanes))
            flow->disk->has_stale_lanes = true;
        else
            sort_lanes(flow);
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
