/* Entering a queue, and what happens at its limits. */
#include "broker/flow/ledger.h"
#include "broker/flow/overflow.h"

static bool append(struct flow *flow, struct ring_entry *entry, bool is_urgent)
{
    struct ring *ring = is_urgent ? &flow->shaping->urgent : &flow->queue;
    ledger_enter(flow, entry);
    flow->counters.matched++;
    if (!ring_make_room(ring, &flow->flows->memory)) {
        ledger_strike(flow, entry, &flow->counters.dropped);
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
        return false;
    }
    ring_append(ring, *entry);
    if (flow->state == FLOW_IDLE || is_urgent)
        flow_wake(flow);
    return true;
}

void flow_push_checked(struct flow *flow, struct ring_entry entry, bool is_urgent)
{
    bool is_message = entry.kind == ENTRY_MESSAGE;
    if (is_message && !flow_stores(flow, entry.msg, entry.grant) &&
        (!flow_is_online(flow) || flow->is_cut)) {
        flow->counters.matched++;
        flow->counters.dropped++;
        return;
    }
    if (!append(flow, &entry, is_urgent) || flow->is_cut)
        return;
    if (!ledger_is_above(flow, flow->limits->high_mark)) {
        ledger_set_quick_room(flow);
    } else if (flow->state == FLOW_READY && flow->ops->wake(flow)) {
        /* A burst is not a slow client: it is judged by what remains after the flush. */
        flow->flows->wants_flush = true;
        if (flow->is_high)
            overflow_enforce(flow);
        flow->quick_len = 0;
    } else {
        ledger_review(flow);
        overflow_enforce(flow);
        ledger_set_quick_room(flow);
    }
}

void flow_push_slot(struct flow *flow, struct cell *cell, struct grant grant, bool is_urgent)
{
    struct ring_entry slot = ledger_slot(cell, grant, *flow->flows->now);
    if (is_urgent || !flow_has_quick_room(flow, FLOW_SLOT_BYTES)) {
        flow_push_checked(flow, slot, is_urgent);
        return;
    }
    ledger_enter(flow, &slot);
    flow->counters.matched++;
    ring_append(&flow->queue, slot);
}

void flow_push_fed(struct flow *flow, struct msg *msg, struct grant grant, bool is_urgent)
{
    append(flow, &(struct ring_entry){.msg = msg, .grant = grant, .tag = ENTRY_TAG_FED}, is_urgent);
}
