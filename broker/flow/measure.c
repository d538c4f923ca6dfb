/* The figures of a flow that are worked out only when somebody asks. */
#include "broker/flow/gate.h"
#include "broker/flow/ledger.h"

void flow_settle(struct flow *flow)
{
    for (struct ring *ring = NULL; flow->slot_count && (ring = ledger_next_ring(flow, ring));)
        for (uint32_t i = 0; i < ring->len; i++)
            if (ring_at(ring, i)->kind == ENTRY_SLOT)
                ledger_settle(flow, ring_at(ring, i));
}

static uint64_t front_age_ns(const struct ring *ring, mono_ns now)
{
    if (ring->len && entry_is_hole(ring_at(ring, 0)))
        return 0;
    if (ring->len && ring_at(ring, 0)->kind == ENTRY_TICKET)
        ring = &ring_at(ring, 0)->gate->parked;
    if (!ring->len)
        return 0;
    const struct ring_entry *entry = ring_at(ring, 0);
    if (entry->kind == ENTRY_RUN)
        return now - min_u64(now, entry->run->arrived);
    if (entry->kind == ENTRY_SLOT)
        return ((now / SLOT_TICK - entry->grant.id) & ENTRY_TAG_MASK) * SLOT_TICK;
    return entry_is_fed(entry) ? 0 : now - min_u64(now, entry->msg->arrived);
}

uint64_t flow_lag_ns(const struct flow *flow)
{
    mono_ns now = *flow->flows->now;
    return max_u64(front_age_ns(&flow->queue, now),
                   flow->shaping ? front_age_ns(&flow->shaping->urgent, now) : 0);
}

static uint64_t uncharged_bytes(struct flow *flow, const struct ring *ring)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < ring->len; i++) {
        struct ring_entry *entry = ring_at(ring, i);
        bytes += entry_is_fed(entry) ? entry->msg->size : 0;
        if (entry->kind != ENTRY_SLOT)
            continue;
        ledger_settle(flow, entry);
        bytes += entry->owes_reliable ? entry->cell->reliable->size : 0;
        bytes += entry->owes_casual ? entry->cell->newest->size : 0;
    }
    return bytes;
}

void flow_measure(struct flow *flow, uint64_t *bytes, uint64_t *oldest_ns)
{
    *bytes = flow->bytes - (uint64_t)flow->slot_count * FLOW_SLOT_BYTES + flow->stored_bytes;
    *oldest_ns = 0;
    for (struct ring *ring = NULL; (ring = ledger_next_ring(flow, ring));) {
        *oldest_ns = max_u64(*oldest_ns, front_age_ns(ring, *flow->flows->now));
        if (flow->slot_count || flow->fed_count)
            *bytes += uncharged_bytes(flow, ring);
    }
}
