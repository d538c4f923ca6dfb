#include "broker/flow/overflow.h"

#include "broker/flow/ledger.h"

/* Which messages would ease the limit that was passed. */
enum victims { VICTIMS_IN_MEMORY = 1, VICTIMS_STORED = 2, VICTIMS_ANY = 3 };

/* This close to an end of the queue, it is cheap to search and to move entries. */
enum { SHALLOW = 16 };

static bool is_victim(const struct flow *flow, const struct ring_entry *entry, enum victims victims)
{
    if (entry->kind == ENTRY_RUN)
        return victims & VICTIMS_STORED;
    return entry->kind == ENTRY_MESSAGE && !entry_is_fed(entry) &&
           victims &
               (flow_stores(flow, entry->msg, entry->grant) ? VICTIMS_STORED : VICTIMS_IN_MEMORY);
}

static bool is_no_hole(struct flow *flow, struct ring_entry *entry, void *context)
{
    (void)flow, (void)context;
    return !entry_is_hole(entry);
}

static void close_gap(struct flow *flow, struct ring *ring, uint32_t index)
{
    uint32_t head = ring->head;
    /* The entries that move are those towards the nearer end. */
    struct barren *barren = ring == &flow->queue && flow->shaping ? &flow->shaping->barren : NULL;
    if (barren &&
        (index <= ring->len / 2 ? index > 0
                                : (int32_t)(barren->first + barren->len - head - index) > 0))
        ledger_forget_places(flow);
    ring_remove(ring, index);
    /* The entries before it may each have moved back a place, past where a feed starts. */
    for (struct feed *feed = flow->feeds; feed && ring == &flow->queue; feed = feed->next)
        feed->starts_at += ring->head != head && feed->starts_at - head <= index;
    while (ring->len && entry_is_hole(ring_at(ring, 0)))
        ring_shift(ring);
}

/* Deep in a queue, a drop leaves a hole: moving all that is around it would hold up publishers. */
static void lose(struct flow *flow, struct ring *ring, uint32_t index, uint64_t *outcome)
{
    ledger_strike(flow, ring_at(ring, index), outcome);
    bool is_deep = ring == &flow->queue && index > SHALLOW && ring->len - index > SHALLOW;
    if (is_deep && flow_need_shaping(flow)) {
        *ring_at(ring, index) = (struct ring_entry){.kind = ENTRY_TICKET};
        if (++flow->shaping->holes > ring->len / 2) {
            ledger_sift_ring(flow, ring, is_no_hole, NULL);
            flow->shaping->holes = 0;
        }
    } else {
        close_gap(flow, ring, index);
    }
    flow->ops->report(flow, outcome == &flow->counters.dropped ? FLOW_DROPPED_FOR_ROOM
                                                               : FLOW_LOST_MESSAGE);
}

/* The index of the victim nearest to one end, or ring->len. A long search is not made twice. */
static uint32_t find_victim(struct flow *flow, struct ring *ring, enum victims victims,
                            bool from_back)
{
    bool is_queue = ring == &flow->queue;
    struct barren known = is_queue && flow->shaping ? flow->shaping->barren : (struct barren){0};
    uint32_t passed = 0, index = 0;
    while (passed < ring->len) {
        index = from_back ? ring->len - 1 - passed : passed;
        uint32_t offset = ring->head + index - known.first;
        if (known.victims == victims && offset < known.len)
            passed += from_back ? offset + 1 : known.len - offset;
        else if (is_victim(flow, ring_at(ring, index), victims))
            break;
        else
            passed++;
    }
    passed = (uint32_t)min_u64(passed, ring->len);
    if (is_queue && passed > SHALLOW && flow_need_shaping(flow))
        flow->shaping->barren =
            (struct barren){ring->head + (from_back ? ring->len - passed : 0), passed, victims};
    return passed < ring->len ? index : ring->len;
}

static bool drop_from(struct flow *flow, struct ring *ring, enum victims victims)
{
    bool from_back = flow->limits->overflow == OVERFLOW_DROP_NEWEST;
    uint32_t index = find_victim(flow, ring, victims, from_back);
    if (index == ring->len)
        return false;
    if (ring_at(ring, index)->kind == ENTRY_RUN)
        flow->disk->ops->trim(flow, ring, ring_at(ring, index)->run, from_back);
    else
        lose(flow, ring, index, &flow->counters.dropped);
    return true;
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
