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

void flow_push_fed(struct flow *flow, struct msg *msg, struct grant grant, bool is_urgent)
{
    append(flow, &(struct ring_entry){.msg = msg, .grant = grant, .tag = ENTRY_TAG_FED},
           spill_lane(flow, is_urgent));
}
