#include "broker/flow/shed.h"

#include "broker/flow/gate.h"
#include "broker/flow/ledger.h"
#include "broker/flow/overflow.h"

/* What a waiting message takes beyond its size. */
enum { MESSAGE_OVERHEAD = sizeof(struct ring_entry) + sizeof(struct msg) + MSG_PADDING };

struct holder {
    struct flow *flow; /* NULL once evicted */
    uint64_t bytes;
};

static uint64_t weigh(struct flow *flow)
{
    uint64_t bytes, oldest_ns;
    flow_measure(flow, &bytes, &oldest_ns);
    bytes -= flow->disk ? flow->disk->spilled_bytes : 0;
    for (struct ring *ring = NULL; (ring = ledger_next_ring(flow, ring));)
        bytes += (uint64_t)ring->len * MESSAGE_OVERHEAD;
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

static void cut_down(struct holder *holder, uint64_t level)
{
    struct flow *flow = holder->flow;
    while (holder->bytes > level) {
        uint64_t before = flow->bytes + flow->stored_bytes;
        if (!overflow_free_memory(flow)) {
            flow->ops->evict(flow);
            holder->flow = NULL;
            return;
        }
        uint64_t freed = before - flow->bytes - flow->stored_bytes + MESSAGE_OVERHEAD;
        holder->bytes -= min_u64(holder->bytes, freed);
    }
    flow_shrink(flow);
}

/*
 * Queues share their messages, so cutting one may free nothing until the next is cut too. They are
 * therefore levelled together, from the top, until enough memory has really come back.
 */
static void level_down(struct flows *flows, struct holder *holders, size_t count, uint64_t goal)
{
    for (uint64_t level = holders[0].bytes; level && flows->memory > goal;) {
        level -= (level + 15) / 16;
        for (size_t i = 0; i < count && flows->memory > goal; i++)
            if (holders[i].flow && holders[i].bytes > level)
                cut_down(&holders[i], level);
    }
}

void shed_memory(struct flows *flows, uint64_t max_bytes)
{
    struct buf list = {0};
    LIST_EACH (flow, &flows->all, struct flow, link) {
        if (flow->disk) { /* this loses nothing */
            spill_all(flow);
            flow->disk->ops->let_go_of_sent(flow);
        }
        flow_shrink(flow);
        struct holder holder = {flow, weigh(flow)};
        if (holder.bytes)
            buf_append(&list, bytes_of(&holder, sizeof holder));
    }
    size_t count = list.len / sizeof(struct holder);
    uint64_t goal = max_bytes - max_bytes / 8;
    if (count && flows->memory > goal) {
        qsort(list.data, count, sizeof(struct holder), largest_first);
        level_down(flows, (struct holder *)list.data, count, goal);
    }
    buf_fini(&list);
}

bool shed_is_under_way(const struct flows *flows)
{
    LIST_EACH (flow, &flows->all, struct flow, link)
        if (flow->disk && (flow->disk->ceiling != UNLIMITED || flow->is_cut))
            return true;
    return false;
}

void shed_backlogs(struct flows *flows, uint64_t bytes)
{
    struct buf list = {0};
    LIST_EACH (flow, &flows->all, struct flow, link)
        if (flow->disk && flow->stored_bytes)
            buf_append(&list,
                       bytes_of(&(struct holder){flow, flow->stored_bytes}, sizeof(struct holder)));
    struct holder *holders = (struct holder *)list.data;
    size_t count = list.len / sizeof *holders;
    if (count)
        qsort(holders, count, sizeof *holders, largest_first);
    uint64_t level = count ? holders[0].bytes - (holders[0].bytes + 7) / 8 : 0;
    for (size_t i = 0; i < count && bytes && holders[i].bytes > level; i++) {
        struct flow *flow = holders[i].flow;
        bool loses_all = flow->limits->overflow == OVERFLOW_DISCONNECT;
        bytes -= min_u64(bytes, holders[i].bytes - (loses_all ? 0 : level));
        flow->disk->ceiling = level;
        overflow_enforce(flow);
    }
    buf_fini(&list);
}
