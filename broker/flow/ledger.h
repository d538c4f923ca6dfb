/* The bookkeeping behind a flow: what each entry is charged, and where entries can be. */
#pragma once

#include "broker/flow/spill.h"

/* The unit in which a slot keeps its time: 28 bits of it span a month. */
#define SLOT_TICK (10 * MILLISECOND)

/* Adds an entry to the flow's totals, or with a `sign` of -1 takes it off them. */
void ledger_charge_entry(struct flow *flow, const struct ring_entry *entry, int sign);
/* Counts an entry as waiting, and takes a reference to what it points at. */
void ledger_enter(struct flow *flow, const struct ring_entry *entry);
/* Undoes ledger_enter(), and adds what the entry still owed to *outcome, unless that is NULL. */
void ledger_strike(struct flow *flow, struct ring_entry *entry, uint64_t *outcome);
/* Changes a settled slot that is last on its topic. The references to the cells are the caller's.
 */
void ledger_replace_slot(struct flow *flow, struct ring_entry *slot, struct cell *cell,
                         struct grant grant);
/* Counts the values that have reached a slot's cell since it was last settled. */
void ledger_settle(struct flow *flow, struct ring_entry *slot);
/* Keeps a slot to the values it has now. Whatever is put behind an open slot on its topic needs
 * this. */
void ledger_pin(struct flow *flow, struct ring_entry *slot);

/* Works out `quick_len` and `quick_bytes` again. */
void ledger_set_quick_room(struct flow *flow);
/* The same, after reporting a mark that was passed. */
void ledger_review(struct flow *flow);
/* What counts against max_messages, and the limit on the stored backlog at this moment. */
uint64_t ledger_messages(const struct flow *flow);
uint64_t ledger_max_stored_bytes(const struct flow *flow);
/* Whether the queue is above `percent` of any of its limits. */
bool ledger_is_above(const struct flow *flow, uint64_t percent);

/* Steps through the rings: the queue, the gates, and last the urgent one. Start with NULL. */
struct ring *ledger_next_ring(struct flow *flow, struct ring *ring);
/* Visits a ring's entries in order, and removes those for which `keeps` returns false. */
typedef bool ledger_sieve(struct flow *flow, struct ring_entry *entry, void *context);
void ledger_sift_ring(struct flow *flow, struct ring *ring, ledger_sieve *keeps, void *context);
/* The same for every ring. */
void ledger_sift(struct flow *flow, ledger_sieve *keeps, void *context);

/* Entries have moved within the queue. */
static inline void ledger_forget_places(struct flow *flow)
{
    if (flow->shaping)
        flow->shaping->barren.len = 0;
}

/* Not for a run. */
struct bytes ledger_topic(const struct ring_entry *entry);

/* A slot has no room for a subscription identifier, so it notes only that there is one. */
static inline struct grant ledger_slot_grant(struct grant grant, uint32_t queued_tick)
{
    grant.has_many_ids |= grant.id != 0;
    grant.id = queued_tick & ENTRY_TAG_MASK;
    return grant;
}

/* The low bits of how many of the cell's values were for this flow. */
static inline uint32_t ledger_tag(const struct flow *flow, const struct cell *cell)
{
    return (flow_is_online(flow) ? cell->count : cell->reliable_count) & ENTRY_TAG_MASK;
}

/* A slot that owes the cell's newest value. */
static inline struct ring_entry ledger_slot(const struct flow *flow, struct cell *cell,
                                            struct grant grant, mono_ns queued_at)
{
    bool is_reliable = grant.qos && cell->newest->qos;
    return (struct ring_entry){
        .cell = cell,
        .grant = ledger_slot_grant(grant, (uint32_t)(queued_at / SLOT_TICK)),
        .tag = ledger_tag(flow, cell) & ENTRY_TAG_MASK,
        .kind = ENTRY_SLOT,
        .owes_reliable = is_reliable,
        .owes_casual = !is_reliable,
    };
}

static inline unsigned ledger_owed(const struct ring_entry *entry)
{
    if (entry->kind == ENTRY_RUN)
        return entry->run->count;
    return entry->kind == ENTRY_SLOT ? entry->owes_reliable + entry->owes_casual
                                     : entry->kind == ENTRY_MESSAGE;
}

/* ledger_charge_entry() for an ordinary message. */
static inline void ledger_charge(struct flow *flow, const struct msg *msg, struct grant grant,
                                 int sign)
{
    uint64_t bytes = (uint64_t)(sign * (int64_t)msg->size);
    flow->queued += (uint32_t)sign;
    if (UNLIKELY(flow_stores(flow, msg, grant))) {
        flow->stored_bytes += bytes;
        flow->stored_count += (uint32_t)sign;
    } else {
        flow->bytes += bytes;
    }
}
