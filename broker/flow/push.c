/* Entering a queue, and what happens at its limits. */
#include "broker/flow/ledger.h"
#include "broker/flow/overflow.h"

static bool append(struct flow *flow, struct ring_entry *entry, struct ring *ring)
{
    ledger_enter(flow, entry);
    flow->counters.matched++;
    if (!ring_make_room(ring, &flow->flows->memory)) {
        ledger_strike(flow, entry, &flow->counters.dropped);
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
        return false;
    }
    ring_append(ring, *entry);
    if (flow->state == FLOW_IDLE || ring != &flow->queue)
        flow_wake(flow);
    return true;
}

static void check_limits(struct flow *flow)
{
    if (!ledger_is_above(flow, flow->limits->high_mark)) {
        ledger_set_quick_room(flow);
    } else if (flow->state == FLOW_READY && flow->ops->wake(flow)) {
        /* A burst is not a slow client: it is judged by what remains after the flush. */
        flow->flows->wants_flush = flow->is_unjudged = true;
        if (flow->is_high)
            overflow_enforce(flow);
        flow->quick_len = 0;
    } else {
        ledger_review(flow);
        overflow_enforce(flow);
        ledger_set_quick_room(flow);
    }
}

static void push_to_disk(struct flow *flow, struct ring_entry entry, struct ring *ring)
{
    entry.msg = flow->disk->ops->keep(flow, &entry, ring != &flow->queue);
    if (!entry.msg) {
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
        return;
    }
    if (append(flow, &entry, ring) && !flow->is_cut)
        check_limits(flow);
    msg_unref(entry.msg);
    spill_last(flow, ring);
}

void flow_push_checked(struct flow *flow, struct ring_entry entry, bool is_urgent)
{
    struct ring *ring = spill_lane(flow, is_urgent);
    if (spill_keeps_message(flow, &entry)) {
        push_to_disk(flow, entry, ring);
    } else if (entry.kind == ENTRY_MESSAGE && !flow_stores(flow, entry.msg, entry.grant) &&
               (!flow_is_online(flow) || flow->is_cut)) {
        flow->counters.matched++;
        flow->counters.dropped++;
    } else if (append(flow, &entry, ring) && !flow->is_cut) {
        check_limits(flow);
    }
}

void flow_push_slot(struct flow *flow, struct cell *cell, struct grant grant, bool is_urgent)
{
    struct ring_entry slot = ledger_slot(flow, cell, grant, *flow->flows->now);
    if (is_urgent || !flow_has_quick_room(flow, FLOW_SLOT_BYTES)) {
        flow_push_checked(flow, slot, is_urgent);
        return;
    }
    ledger_enter(flow, &slot);
    flow->counters.matched++;
    ring_append(&flow->queue, slot);
}

static struct ring_entry on_terms(struct ring_entry entry, struct grant grant)
{
    if (entry.kind != ENTRY_SLOT)
        return (struct ring_entry){.msg = entry.msg, .grant = grant};
    entry.grant = ledger_slot_grant(grant, entry.grant.id);
    entry.owes_reliable &= grant.qos > 0;
    entry.owes_casual = !entry.owes_reliable;
    return entry;
}

/* Charges the whole load, unless some part of it needs a decision of its own. */
static bool charge_load(struct flow *flow, struct flow_load load, struct grant grant)
{
    if (flow->is_cut || (flow->is_persistent && grant.qos && (load.has_qos || load.slot_count)))
        return false;
    flow->queued += load.count;
    flow->bytes += load.bytes;
    if (!ledger_is_above(flow, flow->is_high ? 100 : flow->limits->high_mark) &&
        ring_reserve(&flow->queue, load.count, &flow->flows->memory))
        return true;
    flow->queued -= load.count;
    flow->bytes -= load.bytes;
    return false;
}

bool flow_push_load(struct flow *flow, const struct ring_entry *entries, struct flow_load load,
                    struct grant grant)
{
    if (!charge_load(flow, load, grant)) {
        for (size_t i = 0; i < load.count; i++)
            flow_push_checked(flow, on_terms(entries[i], grant), false);
        return false;
    }
    struct ring queue = flow->queue;
    const struct ring_entry message = {.grant = grant};
    for (size_t i = 0; i < load.count && load.slot_count; i++)
        ring_append(&queue, on_terms(entries[i], grant));
    for (size_t i = 0; i < load.count && !load.slot_count; i++) {
        struct ring_entry *entry = ring_at(&queue, queue.len++);
        *entry = message;
        entry->msg = entries[i].msg;
    }
    flow->queue.len = queue.len;
    flow->slot_count += load.slot_count;
    flow->counters.matched += load.count;
    if (flow->state == FLOW_IDLE)
        flow_wake(flow);
    ledger_set_quick_room(flow);
    return true;
}

void flow_push_fed(struct flow *flow, struct msg *msg, struct grant grant, bool is_urgent)
{
    append(flow, &(struct ring_entry){.msg = msg, .grant = grant, .tag = ENTRY_TAG_FED},
           spill_lane(flow, is_urgent));
}
