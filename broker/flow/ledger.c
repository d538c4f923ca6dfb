#include "broker/flow/ledger.h"

#include "broker/flow/gate.h"

void ledger_charge_entry(struct flow *flow, const struct ring_entry *entry, int sign)
{
    if (entry->kind == ENTRY_SLOT) {
        flow->slot_count += (uint32_t)sign;
        flow->queued += (uint32_t)sign * ledger_owed(entry);
        flow->bytes += (uint64_t)((int64_t)sign * FLOW_SLOT_BYTES);
    } else if (entry->kind == ENTRY_RUN) {
        flow->queued += (uint32_t)sign * entry->run->count;
        flow->stored_count += (uint32_t)sign * entry->run->count;
        flow->stored_bytes += (uint64_t)(int64_t)sign * entry->run->bytes;
    } else if (entry_is_fed(entry)) {
        flow->fed_count += (uint32_t)sign;
        flow->queued += (uint32_t)sign;
    } else if (entry->kind == ENTRY_MESSAGE) {
        ledger_charge(flow, entry->msg, entry->grant, sign);
    }
}

void ledger_enter(struct flow *flow, const struct ring_entry *entry)
{
    ledger_charge_entry(flow, entry, 1);
    if (entry->kind == ENTRY_MESSAGE) {
        msg_ref(entry->msg);
        return;
    }
    entry->cell->refs++;
    if (spill_keeps_slot(flow, entry))
        flow->disk->ops->slot_entered(flow, entry);
}

void ledger_strike(struct flow *flow, struct ring_entry *entry, uint64_t *outcome)
{
    if (entry->kind == ENTRY_SLOT)
        ledger_settle(flow, entry);
    if (outcome)
        *outcome += ledger_owed(entry);
    ledger_charge_entry(flow, entry, -1);
    if (entry->kind == ENTRY_RUN) {
        spill_free_run(flow, entry->run);
        return;
    }
    if (entry->kind == ENTRY_MESSAGE) {
        /* One that is sent stays on disk until it is acknowledged. */
        if (spill_keeps_message(flow, entry) && outcome != &flow->counters.sent)
            flow->disk->ops->forget(flow, entry->msg->serial);
        msg_unref(entry->msg);
        return;
    }
    if (spill_keeps_slot(flow, entry))
        flow->disk->ops->slot_left(flow, entry);
    if (entry->cell->topic)
        flow->flows->slot_left(flow, entry->cell);
    cell_unref(entry->cell);
}

void ledger_replace_slot(struct flow *flow, struct ring_entry *slot, struct cell *cell,
                         struct grant grant)
{
    if (cell == slot->cell && !memcmp(&grant, &slot->grant, sizeof grant))
        return;
    if (spill_keeps_slot(flow, slot))
        flow->disk->ops->slot_left(flow, slot);
    slot->cell = cell;
    slot->grant = grant;
    if (spill_keeps_slot(flow, slot))
        flow->disk->ops->slot_entered(flow, slot);
}

void ledger_settle(struct flow *flow, struct ring_entry *slot)
{
    const struct cell *cell = slot->cell;
    uint32_t fresh = (ledger_tag(flow, cell) - slot->tag) & ENTRY_TAG_MASK;
    if (!fresh)
        return;
    unsigned owed = ledger_owed(slot);
    if (flow_is_online(flow)) {
        bool wants_reliable = slot->grant.qos && cell->reliable;
        slot->owes_reliable =
            wants_reliable && (slot->owes_reliable || cell->count - cell->reliable_at < fresh);
        slot->owes_casual = !(wants_reliable && cell->reliable_at == cell->count);
    }
    slot->tag = ledger_tag(flow, cell) & ENTRY_TAG_MASK;
    flow->counters.matched += fresh;
    flow->counters.conflated += fresh + owed - ledger_owed(slot);
    flow->queued += ledger_owed(slot) - owed;
    if (ledger_owed(slot) > owed)
        flow->quick_len = 0; /* it took room that a push was counting on */
}

void ledger_pin(struct flow *flow, struct ring_entry *slot)
{
    struct cell *cell = slot->cell, *own = cell->refs == 1 ? cell : cell_copy(cell);
    if (!own) {
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
        return;
    }
    if (cell->topic)
        flow->flows->slot_left(flow, cell);
    ledger_settle(flow, slot);
    ledger_replace_slot(flow, slot, own, slot->grant);
    cell_seal(own);
    if (own != cell)
        cell_unref(cell);
}

static uint64_t share_of(uint64_t limit, uint64_t percent)
{
    return limit == UNLIMITED ? limit : limit / 100 * percent + limit % 100 * percent / 100;
}

uint64_t ledger_messages(const struct flow *flow)
{
    /* Disconnecting would shorten neither a stored backlog nor the slots of an offline session. */
    bool disconnects = flow->limits->overflow == OVERFLOW_DISCONNECT;
    uint64_t waiting = flow_is_online(flow) ? flow->queued - flow->fed_count : flow->stored_count;
    return waiting - (disconnects ? flow->stored_count : 0);
}

uint64_t ledger_max_stored_bytes(const struct flow *flow)
{
    return min_u64(flow->limits->max_stored_bytes, flow->disk ? flow->disk->ceiling : UNLIMITED);
}

bool ledger_is_above(const struct flow *flow, uint64_t percent)
{
    const struct queue_policy *limits = flow->limits;
    uint64_t max_bytes = flow_is_online(flow) ? limits->max_bytes : limits->max_stored_bytes;
    return flow->bytes > share_of(max_bytes, percent) ||
           flow->stored_bytes > share_of(ledger_max_stored_bytes(flow), percent) ||
           ledger_messages(flow) > share_of(limits->max_messages, percent);
}

static void review_marks(struct flow *flow)
{
    const struct queue_policy *limits = flow->limits;
    if (flow->is_high) {
        flow->is_high = ledger_is_above(flow, limits->low_mark);
        if (!flow->is_high)
            flow->ops->report(flow, FLOW_PASSED_LOW_MARK);
    } else if (flow->queued && ledger_is_above(flow, limits->high_mark)) {
        flow->is_high = true;
        flow->ops->report(flow, FLOW_PASSED_HIGH_MARK);
    }
}

void ledger_set_quick_room(struct flow *flow)
{
    flow->quick_len = 0;
    if (flow->state == FLOW_IDLE || flow->state == FLOW_OFFLINE || flow->is_cut)
        return;
    const struct queue_policy *limits = flow->limits;
    uint64_t percent = flow->is_high ? 100 : limits->high_mark;
    uint64_t messages = share_of(limits->max_messages, percent);
    uint64_t room = messages - min_u64(messages, flow->queued);
    flow->quick_len =
        flow->queue.len + (uint32_t)min_u64(room, flow->queue.capacity - flow->queue.len);
    flow->quick_bytes = share_of(limits->max_bytes, percent);
}

void ledger_review(struct flow *flow)
{
    review_marks(flow);
    if (!flow->is_high)
        ledger_forget_places(flow);
    ledger_set_quick_room(flow);
}

struct ring *ledger_next_ring(struct flow *flow, struct ring *ring)
{
    if (!ring)
        return &flow->queue;
    if (!flow->shaping || ring == &flow->shaping->urgent)
        return NULL;
    struct gate *gate = ring == &flow->queue ? flow->shaping->gates
                                             : CONTAINER_OF(ring, struct gate, parked)->hh.next;
    return gate ? &gate->parked : &flow->shaping->urgent;
}

void ledger_sift_ring(struct flow *flow, struct ring *ring, ledger_sieve *keeps, void *context)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < ring->len; i++)
        if (keeps(flow, ring_at(ring, i), context))
            *ring_at(ring, kept++) = *ring_at(ring, i);
    ring->len = kept;
    ledger_forget_places(flow);
}

void ledger_sift(struct flow *flow, ledger_sieve *keeps, void *context)
{
    for (struct ring *ring = NULL; (ring = ledger_next_ring(flow, ring));)
        ledger_sift_ring(flow, ring, keeps, context);
}

struct bytes ledger_topic(const struct ring_entry *entry)
{
    if (entry->kind == ENTRY_TICKET)
        return entry->gate ? gate_topic(entry->gate) : BYTES("");
    return msg_topic(entry->kind == ENTRY_SLOT ? entry->cell->newest : entry->msg);
}
