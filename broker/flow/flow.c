#include "broker/flow/flow.h"

#include "broker/flow/gate.h"
#include "broker/flow/ledger.h"
#include "broker/flow/spill.h"
#include "mqtt/topic.h"

#include <utlist.h>

void flow_init(struct flow *flow, struct flows *flows, const struct flow_ops *ops,
               const struct queue_policy *limits)
{
    *flow = (struct flow){.state = FLOW_OFFLINE, .limits = limits, .ops = ops, .flows = flows};
    list_append(&flows->all, &flow->link);
}

void flow_fini(struct flow *flow)
{
    flow_clear(flow, NULL);
    struct shaping *shaping = flow->shaping;
    if (shaping) {
        timer_cancel(&shaping->timer);
        for (size_t i = 0; i < FLOW_THROTTLES; i++)
            throttle_free(shaping->throttles[i]);
        free(shaping);
    }
    rules_unref(flow->rules);
    list_remove(&flow->link);
}

void flow_wake(struct flow *flow)
{
    if (!flow_is_online(flow))
        return;
    flow->state = FLOW_READY;
    flow->ops->wake(flow);
}

bool flow_is_throttled(const struct flow *flow)
{
    for (size_t i = 0; flow->shaping && i < FLOW_THROTTLES; i++)
        if (throttle_is_active(flow->shaping->throttles[i]))
            return true;
    return false;
}

bool flow_has_capacity(struct flow *flow, uint8_t qos)
{
    if (flow->state > FLOW_READY || flow->is_cut ||
        (qos && flow->in_flight + flow->queued >= flow->max_in_flight))
        return false;
    mono_ns now = *flow->flows->now;
    for (size_t i = 0; flow->shaping && i < FLOW_THROTTLES; i++) {
        const struct throttle *throttle = flow->shaping->throttles[i];
        if (throttle_is_active(throttle) &&
            (flow->queued || throttle_ready_at(throttle, 1, now) > now))
            return false;
    }
    return flow->ops->wake(flow);
}

bool flow_may_read(const struct flow *flow, struct bytes topic)
{
    return !(rules_have(flow->rules, RULE_DENY) && rules_treat(flow->rules, topic).is_denied) &&
           (!flow->ops->may_read || flow->ops->may_read(flow, topic));
}

void flow_cut(struct flow *flow, enum flow_event why)
{
    flow->is_cut = true;
    flow->quick_len = 0;
    flow->ops->report(flow, why);
}

static void throttle_has_passed(struct timer *timer, mono_ns now)
{
    (void)now;
    flow_wake(CONTAINER_OF(timer, struct shaping, timer)->flow);
}

bool flow_need_shaping(struct flow *flow)
{
    if (!flow->shaping && (flow->shaping = malloc(sizeof *flow->shaping)))
        *flow->shaping = (struct shaping){.timer.fire = throttle_has_passed, .flow = flow};
    return flow->shaping != NULL;
}

bool flow_set_throttle(struct flow *flow, enum flow_throttle which,
                       const struct throttle_spec *spec)
{
    if (!flow->shaping && !spec->count)
        return true;
    if (!flow_need_shaping(flow) ||
        !throttle_tune(&flow->shaping->throttles[which], spec, *flow->flows->now))
        return false;
    if (flow->state == FLOW_THROTTLED)
        flow_wake(flow);
    return true;
}

void flow_set_limits(struct flow *flow, const struct queue_policy *limits)
{
    flow->limits = limits;
    ledger_review(flow);
}

static bool outlives_connection(struct flow *flow, struct ring_entry *entry, void *context)
{
    (void)context;
    if (entry->kind == ENTRY_SLOT && entry->owes_reliable && entry->grant.qos) {
        flow->counters.dropped += entry->owes_casual;
        flow->queued -= entry->owes_casual;
        entry->owes_casual = false;
        return true;
    }
    if (entry->kind == ENTRY_TICKET || entry->kind == ENTRY_RUN ||
        (entry->kind == ENTRY_MESSAGE && flow_stores(flow, entry->msg, entry->grant)))
        return true;
    ledger_strike(flow, entry, &flow->counters.dropped);
    return false;
}

static bool retag(struct flow *flow, struct ring_entry *entry, void *context)
{
    (void)context;
    if (entry->kind == ENTRY_SLOT)
        entry->tag = ledger_tag(flow, entry->cell) & ENTRY_TAG_MASK;
    return true;
}

void flow_set_online(struct flow *flow, bool is_online)
{
    flow_settle(flow);
    if (!is_online)
        ledger_sift(flow, outlives_connection, NULL);
    flow->state = is_online ? FLOW_IDLE : FLOW_OFFLINE;
    if (flow->slot_count)
        ledger_sift(flow, retag, NULL);
    flow->is_cut = false;
    if (!is_online && flow->disk)
        spill_all(flow);
    if (is_online)
        flow_wake(flow);
    else
        flow_shrink(flow);
    ledger_review(flow);
}

static bool charge_entry(struct flow *flow, struct ring_entry *entry, void *sign)
{
    ledger_charge_entry(flow, entry, *(int *)sign);
    return true;
}

void flow_set_persistent(struct flow *flow, bool is_persistent)
{
    if (flow->is_persistent == is_persistent)
        return;
    ledger_sift(flow, charge_entry, &(int){-1});
    flow->is_persistent = is_persistent;
    ledger_sift(flow, charge_entry, &(int){1});
}

struct salvager {
    void (*salvage)(struct flow *flow, const struct ring_entry *entry);
};

static bool drop_entry(struct flow *flow, struct ring_entry *entry, void *context)
{
    const struct salvager *salvager = context;
    if (entry->kind == ENTRY_MESSAGE && salvager->salvage)
        salvager->salvage(flow, entry);
    if (entry->kind != ENTRY_TICKET)
        ledger_strike(flow, entry, &flow->counters.dropped);
    return false;
}

void flow_clear(struct flow *flow,
                void (*salvage)(struct flow *flow, const struct ring_entry *entry))
{
    ledger_sift(flow, drop_entry, &(struct salvager){salvage});
    while (flow->feeds)
        flow_remove_feed(flow, flow->feeds);
    if (flow->shaping)
        gate_free_all(flow);
    flow_shrink(flow);
}

void flow_shrink(struct flow *flow)
{
    ring_shrink(&flow->queue, &flow->flows->memory);
    if (flow->shaping)
        ring_shrink(&flow->shaping->urgent, &flow->flows->memory);
    ledger_set_quick_room(flow);
}

void flow_add_feed(struct flow *flow, struct feed *feed, struct bytes filter)
{
    /* The search is bounded: behind a long queue, the feed simply waits for the rest. */
    enum { MOST_SEARCHED = 4096 };
    uint32_t ahead = flow->queue.len;
    while (ahead && flow->queue.len - ahead < MOST_SEARCHED &&
           ring_at(&flow->queue, ahead - 1)->kind != ENTRY_RUN &&
           !topic_covers(filter, ledger_topic(ring_at(&flow->queue, ahead - 1))))
        ahead--;
    feed->starts_at = flow->queue.head + ahead;
    feed->has_started = !ahead;
    DL_APPEND(flow->feeds, feed);
    if (flow->state == FLOW_IDLE)
        flow_wake(flow);
}

void flow_remove_feed(struct flow *flow, struct feed *feed)
{
    DL_DELETE(flow->feeds, feed);
    feed->free(feed);
}
