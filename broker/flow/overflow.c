#include "broker/flow/overflow.h"

#include "broker/flow/ledger.h"

/* Which messages would ease the limit that was passed. */
enum victims { VICTIMS_IN_MEMORY = 1, VICTIMS_STORED = 2, VICTIMS_ANY = 3 };

static bool is_victim(const struct flow *flow, const struct ring_entry *entry, enum victims victims)
{
    return entry->kind == ENTRY_MESSAGE && !entry_is_fed(entry) &&
           victims &
               (flow_stores(flow, entry->msg, entry->grant) ? VICTIMS_STORED : VICTIMS_IN_MEMORY);
}

static void lose(struct flow *flow, struct ring *ring, uint32_t index, uint64_t *outcome)
{
    ledger_strike(flow, ring_at(ring, index), outcome);
    uint32_t head = ring->head;
    ring_remove(ring, index);
    /* The entries before it may each have moved back a place, past where a feed starts. */
    for (struct feed *feed = flow->feeds; feed && ring == &flow->queue; feed = feed->next)
        feed->starts_at += ring->head != head && feed->starts_at - head <= index;
    flow->ops->report(flow, outcome == &flow->counters.dropped ? FLOW_DROPPED_FOR_ROOM
                                                               : FLOW_LOST_MESSAGE);
}

static bool drop_from(struct flow *flow, struct ring *ring, enum victims victims)
{
    bool from_back = flow->limits->overflow == OVERFLOW_DROP_NEWEST;
    for (uint32_t i = 0; i < ring->len; i++) {
        uint32_t index = from_back ? ring->len - 1 - i : i;
        if (ring_at(ring, index)->kind == ENTRY_RUN && victims & VICTIMS_STORED) {
            flow->disk->ops->trim(flow, ring, ring_at(ring, index)->run, from_back);
            return true;
        }
        if (is_victim(flow, ring_at(ring, index), victims)) {
            lose(flow, ring, index, &flow->counters.dropped);
            return true;
        }
    }
    return false;
}

/* Priority topics lose a message only when no other is left to lose. */
static bool drop_one(struct flow *flow, enum victims victims)
{
    if (flow->limits->overflow == OVERFLOW_DISCONNECT)
        return false;
    for (struct ring *ring = NULL; (ring = ledger_next_ring(flow, ring));)
        if (drop_from(flow, ring, victims))
            return true;
    return false;
}

/* Messages expire when their turn comes, or here, where they would take the room of live ones. */
static bool expire_one(struct flow *flow)
{
    const struct ring_entry *first = flow->queue.len ? ring_at(&flow->queue, 0) : NULL;
    if (!first || first->kind != ENTRY_MESSAGE || !msg_has_expired(first->msg, *flow->flows->now))
        return false;
    lose(flow, &flow->queue, 0, &flow->counters.expired);
    return true;
}

static bool expire_on_disk(struct flow *flow)
{
    const struct ring_entry *first = flow->queue.len ? ring_at(&flow->queue, 0) : NULL;
    if (!first || first->kind != ENTRY_RUN || !first->run->may_expire ||
        flow->limits->overflow != OVERFLOW_DISCONNECT)
        return false;
    flow->disk->ops->trim(flow, &flow->queue, first->run, false);
    return true;
}

void overflow_enforce(struct flow *flow)
{
    /* One message always fits, however large. */
    while (flow->queued - flow->fed_count > 1 && ledger_is_above(flow, 100)) {
        bool is_store_full = flow->stored_bytes > ledger_max_stored_bytes(flow);
        enum victims victims = is_store_full ? VICTIMS_STORED
                               : ledger_messages(flow) <= flow->limits->max_messages ||
                                       flow->limits->overflow == OVERFLOW_DISCONNECT
                                   ? VICTIMS_IN_MEMORY
                                   : VICTIMS_ANY;
        if (victims & VICTIMS_STORED && flow->disk && flow->disk->is_busy)
            return; /* it comes back here when it is done */
        if (expire_one(flow) || (is_store_full && expire_on_disk(flow)) || drop_one(flow, victims))
            continue;
        flow_cut(flow,
                 is_store_full || !flow_is_online(flow) ? FLOW_BACKLOG_FULL : FLOW_OVERFLOWED);
        break;
    }
    if (flow->disk)
        flow->disk->ceiling = UNLIMITED;
}

bool overflow_free_memory(struct flow *flow)
{
    return expire_one(flow) || drop_one(flow, flow->disk ? VICTIMS_IN_MEMORY : VICTIMS_ANY);
}
