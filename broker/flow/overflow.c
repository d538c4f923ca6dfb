#include "broker/flow/overflow.h"

#include "broker/flow/gate.h"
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
    ring_remove(ring, index);
    flow->ops->report(flow, outcome == &flow->counters.dropped ? FLOW_DROPPED_FOR_ROOM
                                                               : FLOW_LOST_MESSAGE);
}

static bool drop_from(struct flow *flow, struct ring *ring, enum victims victims)
{
    bool from_back = flow->limits->overflow == OVERFLOW_DROP_NEWEST;
    for (uint32_t i = 0; i < ring->len; i++) {
        uint32_t index = from_back ? ring->len - 1 - i : i;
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

void overflow_enforce(struct flow *flow)
{
    const struct queue_policy *limits = flow->limits;
    /* One message always fits, however large. */
    while (flow->queued - flow->fed_count > 1 && ledger_is_above(flow, 100)) {
        bool is_store_full = flow->stored_bytes > limits->max_stored_bytes;
        enum victims victims = is_store_full ? VICTIMS_STORED
                               : flow->queued - flow->fed_count <= limits->max_messages
                                   ? VICTIMS_IN_MEMORY
                                   : VICTIMS_ANY;
        if (expire_one(flow) || drop_one(flow, victims))
            continue;
        flow_cut(flow,
                 is_store_full || !flow_is_online(flow) ? FLOW_BACKLOG_FULL : FLOW_OVERFLOWED);
        return;
    }
}

struct holder {
    struct flow *flow; /* NULL once evicted */
    uint64_t bytes;
};

static uint64_t weigh(struct flow *flow)
{
    uint64_t bytes, oldest_ns;
    flow_measure(flow, &bytes, &oldest_ns);
    bytes +=
        (uint64_t)flow->queued * (sizeof(struct ring_entry) + sizeof(struct msg) + MSG_PADDING);
    for (struct gate *gate = flow->shaping ? flow->shaping->gates : NULL; gate;
         gate = gate->hh.next)
        bytes += gate_memory(gate);
    return bytes + flow->ops->held_bytes(flow);
}

static int largest_first(const void *a, const void *b)
{
    uint64_t left = ((const struct holder *)a)->bytes, right = ((const struct holder *)b)->bytes;
    return (left < right) - (left > right);
}

static void cut_down(struct holder *holder, uint64_t level, enum victims victims)
{
    struct flow *flow = holder->flow;
    while (holder->bytes > level) {
        uint64_t before = flow->bytes + flow->stored_bytes;
        if (!expire_one(flow) && !drop_one(flow, victims)) {
            if (victims == VICTIMS_STORED)
                flow_cut(flow, FLOW_BACKLOG_FULL);
            flow->ops->evict(flow);
            holder->flow = NULL;
            return;
        }
        uint64_t freed = before - flow->bytes - flow->stored_bytes + sizeof(struct ring_entry) +
                         sizeof(struct msg) + MSG_PADDING;
        holder->bytes -= min_u64(holder->bytes, freed);
    }
    flow_shrink(flow);
}

/*
 * Queues share their messages, so cutting one may free nothing until the next is cut too. They are
 * therefore levelled together, from the top, until enough memory has really come back.
 */
static void level_down(const size_t *total, uint64_t goal, struct holder *holders, size_t count,
                       enum victims victims)
{
    for (uint64_t level = holders[0].bytes; level && *total > goal;) {
        level -= (level + 15) / 16;
        for (size_t i = 0; i<count && * total> goal; i++)
            if (holders[i].flow && holders[i].bytes > level)
                cut_down(&holders[i], level, victims);
    }
}

static void shed(struct flows *flows, const size_t *total, uint64_t max_bytes, enum victims victims)
{
    struct buf list = {0};
    LIST_EACH (flow, &flows->all, struct flow, link) {
        flow_shrink(flow);
        struct holder holder = {flow, victims == VICTIMS_STORED ? flow->stored_bytes : weigh(flow)};
        if (holder.bytes)
            buf_append(&list, bytes_of(&holder, sizeof holder));
    }
    size_t count = list.len / sizeof(struct holder);
    uint64_t goal = max_bytes - max_bytes / 8;
    if (count && *total > goal) {
        qsort(list.data, count, sizeof(struct holder), largest_first);
        level_down(total, goal, (struct holder *)list.data, count, victims);
    }
    buf_fini(&list);
}

void overflow_shed(struct flows *flows, uint64_t max_bytes)
{
    shed(flows, &flows->memory, max_bytes, VICTIMS_ANY);
}

void overflow_shed_stored(struct flows *flows, uint64_t max_bytes)
{
    shed(flows, &flows->stored, max_bytes, VICTIMS_STORED);
}
