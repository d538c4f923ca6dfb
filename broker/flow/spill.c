#include "broker/flow/spill.h"

#include "broker/flow/ledger.h"

#include <stdlib.h>

/* What a connected client may have of its stored backlog in memory too. */
enum { RESIDENT_BYTES = 4 * 1024 * 1024 };

static struct run *run_new(struct flow *flow, struct spilled first)
{
    struct run *run = malloc(sizeof *run);
    if (!run)
        return NULL;
    *run = (struct run){.first = first.serial, .arrived = first.arrived};
    flow->flows->memory += sizeof *run;
    return run;
}

void spill_free_run(struct flow *flow, struct run *run)
{
    flow->disk->spilled_bytes -= run->bytes;
    flow->flows->memory -= sizeof *run;
    free(run);
}

static void extend(struct flow *flow, struct run *run, struct spilled message)
{
    run->last = message.serial;
    run->count++;
    run->bytes += message.size;
    run->may_expire |= message.may_expire;
    flow->disk->spilled_bytes += message.size;
}

/* Returns whether the entry still needs its place, rather than joining `previous`. */
static bool spill(struct flow *flow, struct ring_entry *entry, const struct ring_entry *previous)
{
    struct msg *msg = entry->msg;
    struct spilled message = {msg->serial, msg->size, msg->expires != NEVER, msg->arrived};
    bool joins = previous && previous->kind == ENTRY_RUN;
    struct run *run = joins ? previous->run : run_new(flow, message);
    if (!run)
        return true;
    extend(flow, run, message);
    msg_unref(msg);
    *entry = (struct ring_entry){.run = run, .kind = ENTRY_RUN};
    return !joins;
}

void spill_last(struct flow *flow, struct ring *ring)
{
    struct ring_entry *last = ring->len ? ring_at(ring, ring->len - 1) : NULL;
    if (!last || !spill_keeps_message(flow, last))
        return;
    const struct ring_entry *previous = ring->len > 1 ? ring_at(ring, ring->len - 2) : NULL;
    bool is_far = !flow_is_online(flow) || (previous && previous->kind == ENTRY_RUN) ||
                  (previous && flow->stored_bytes - flow->disk->spilled_bytes > RESIDENT_BYTES);
    if (is_far && !spill(flow, last, previous))
        ring->len--;
}

static bool needs_place(struct flow *flow, struct ring_entry *entry, void *last_kept)
{
    struct ring_entry *previous = last_kept;
    if (spill_keeps_message(flow, entry) && !spill(flow, entry, previous))
        return false;
    *previous = *entry;
    return true;
}

void spill_all(struct flow *flow)
{
    flow->disk->epoch++;
    ledger_sift_ring(flow, &flow->queue, needs_place, &(struct ring_entry){0});
    if (flow->shaping)
        ledger_sift_ring(flow, &flow->shaping->urgent, needs_place, &(struct ring_entry){0});
    flow_shrink(flow);
}

static void charge(struct flow *flow, int64_t count, int64_t bytes)
{
    flow->queued += (uint32_t)count;
    flow->stored_count += (uint32_t)count;
    flow->stored_bytes += (uint64_t)bytes;
}

bool spill_restore(struct flow *flow, struct ring *ring, struct spilled message)
{
    if (!ring->len || ring_at(ring, ring->len - 1)->kind != ENTRY_RUN) {
        struct run *run =
            ring_make_room(ring, &flow->flows->memory) ? run_new(flow, message) : NULL;
        if (!run)
            return false;
        ring_append(ring, (struct ring_entry){.run = run, .kind = ENTRY_RUN});
    }
    extend(flow, ring_at(ring, ring->len - 1)->run, message);
    charge(flow, 1, message.size);
    flow->counters.matched++;
    return true;
}

void spill_fetch(struct flow *flow)
{
    struct ring *ring =
        flow->shaping && flow->shaping->urgent.len ? &flow->shaping->urgent : &flow->queue;
    if (!flow->disk->is_busy && ring->len && ring_at(ring, 0)->kind == ENTRY_RUN)
        flow->disk->ops->fetch(flow, ring);
}

static void shorten(struct flow *flow, struct run *run, uint32_t count, uint64_t bytes)
{
    run->count -= count;
    run->bytes -= bytes;
    flow->disk->spilled_bytes -= bytes;
    charge(flow, -(int64_t)count, -(int64_t)bytes);
}

struct splicing {
    const struct ring_entry *next, *end;
    uint64_t reached;
    struct ring_entry *front; /* what the front of the ring becomes */
    size_t front_len;
};

static void unfold(struct flow *flow, struct splicing *splicing, struct ring_entry *entry)
{
    struct run *run = entry->run;
    for (; splicing->next < splicing->end && splicing->next->msg->serial <= run->last;
         splicing->next++) {
        struct ring_entry message = *splicing->next;
        if (message.msg->serial < run->first || !run->count)
            continue; /* it is in memory already */
        shorten(flow, run, 1, message.msg->size);
        run->arrived = message.msg->arrived;
        ledger_enter(flow, &message);
        if (flow_may_read(flow, msg_topic(message.msg)))
            splicing->front[splicing->front_len++] = message;
        else
            ledger_strike(flow, &message, &flow->counters.dropped);
    }
    run->first = splicing->reached + 1;
    if (run->count && run->first <= run->last)
        splicing->front[splicing->front_len++] = *entry;
    else
        ledger_strike(flow, entry, &flow->counters.dropped);
}

void spill_splice(struct flow *flow, struct ring *ring, const struct ring_entry *fetched,
                  size_t count, uint64_t reached)
{
    uint32_t replaced = 0;
    for (uint32_t i = 0; i < ring->len; i++) {
        const struct ring_entry *entry = ring_at(ring, i);
        if (entry->kind == ENTRY_RUN && entry->run->first <= reached)
            replaced = i + 1;
        if (entry->kind == ENTRY_RUN && entry->run->last >= reached)
            break;
    }
    struct splicing splicing = {fetched, fetched + count, reached,
                                calloc(replaced + count + 1, sizeof *fetched), 0};
    if (splicing.front && ring_reserve(ring, count, &flow->flows->memory)) {
        for (; replaced; replaced--, ring_shift(ring))
            if (ring_at(ring, 0)->kind == ENTRY_RUN)
                unfold(flow, &splicing, ring_at(ring, 0));
            else
                splicing.front[splicing.front_len++] = *ring_at(ring, 0);
        while (splicing.front_len)
            ring_prepend(ring, splicing.front[--splicing.front_len]);
    }
    free(splicing.front);
    ledger_forget_places(flow);
    ledger_set_quick_room(flow);
}

void spill_trimmed(struct flow *flow, struct ring *ring, uint64_t serial, bool from_back,
                   uint32_t count, uint64_t bytes)
{
    for (uint32_t i = 0; i < ring->len; i++) {
        uint32_t index = from_back ? ring->len - 1 - i : i;
        struct ring_entry *entry = ring_at(ring, index);
        if (entry->kind != ENTRY_RUN || serial < entry->run->first || serial > entry->run->last)
            continue;
        shorten(flow, entry->run, count, bytes);
        entry->run->may_expire &= count > 0;
        if (!entry->run->count) {
            ledger_strike(flow, entry, NULL);
            ring_remove(ring, index);
            ledger_forget_places(flow);
        }
        return;
    }
}
