#include "broker/keep/kept_slots.h"

#include "broker/keep/stored_msg.h"
#include "broker/store/pack.h"

/* A slot that is not on disk. Most never get there: they leave soon, or owe nothing of QoS 1. */
struct unwritten_slot {
    UT_hash_handle hh;
    uint64_t session;
    struct stored_slot stored;
};

struct kept_cell {
    struct cell_keeper base;
    struct store_writer writer;
    struct keeper *keeper;
    struct cell *cell;
    struct unwritten_slot *unwritten; /* by session */
    uint64_t id;
    size_t slot_count;
    bool is_changed, is_written;
};

static struct kept_cell *kept_of(const struct cell *cell)
{
    return cell->keeper ? CONTAINER_OF(cell->keeper, struct kept_cell, base) : NULL;
}

static struct store_key cell_key(const struct kept_cell *kept)
{
    return (struct store_key){.space = SPACE_CELLS, .a = kept->id};
}

static struct store_key slot_key(const struct kept_cell *kept, uint64_t session)
{
    return (struct store_key){.space = SPACE_SLOTS, .a = session, .b = kept->id};
}

static void discard(struct kept_cell *kept, struct unwritten_slot *slot)
{
    HASH_DEL(kept->unwritten, slot);
    free(slot);
}

static void write_cell(struct store_writer *writer)
{
    struct kept_cell *kept = CONTAINER_OF(writer, struct kept_cell, writer);
    struct keeper *keeper = kept->keeper;
    for (struct unwritten_slot *slot = kept->unwritten, *next; slot; slot = next) {
        next = slot->hh.next;
        if (kept->cell->reliable_at < slot->stored.owes_from)
            continue;
        store_put(keeper->store, slot_key(kept, slot->session),
                  bytes_of(&slot->stored, sizeof slot->stored));
        discard(kept, slot);
    }
    if (kept->is_written && !kept->is_changed)
        return;
    struct stored_cell stored = {kept->cell->reliable_at, kept->cell->is_open};
    PACK(&keeper->scratch, stored);
    stored_msg_pack(&keeper->scratch, kept->cell->reliable, keeper->loop->wall_offset);
    store_put_built(keeper->store, cell_key(kept), &keeper->scratch);
    kept->is_written = true;
    kept->is_changed = false;
}

static void touch(struct kept_cell *kept)
{
    if (!kept->keeper->store || !kept->cell->reliable)
        return;
    store_touch(kept->keeper->store, &kept->writer);
    kept->keeper->owes_sync = true;
}

static void note_change(struct cell_keeper *base)
{
    struct kept_cell *kept = CONTAINER_OF(base, struct kept_cell, base);
    kept->is_changed = true;
    touch(kept);
}

static void add(struct kept_cell *kept, struct flow *flow, const struct ring_entry *slot,
                uint64_t serial)
{
    struct keeper *keeper = kept->keeper;
    if (!keeper->store)
        return;
    bool is_priority = rules_have(flow->rules, RULE_PRIORITY) &&
                       rules_treat(flow->rules, ledger_topic(slot)).is_priority;
    struct unwritten_slot *added = malloc(sizeof *added);
    if (added) {
        added->session = journal_of(flow)->id;
        added->stored = (struct stored_slot){
            .serial = serial ? serial : keeper_next_serial(keeper),
            .owes_from = slot->owes_reliable ? 0 : slot->cell->count + 1,
            .flags = journal_flags_of(slot->grant) |
                     (spill_lane(flow, is_priority) != &flow->queue ? BACKLOG_IS_URGENT : 0),
        };
        HASH_ADD(hh, kept->unwritten, session, sizeof added->session, added);
    }
    if (!added || !HASH_ADDED(added)) {
        free(added);
        store_lose_write(keeper->store);
    } else if (slot->owes_reliable) {
        touch(kept);
    }
}

static void take_away(struct kept_cell *kept, const struct flow *flow)
{
    uint64_t session = journal_of(flow)->id;
    struct unwritten_slot *slot;
    HASH_FIND(hh, kept->unwritten, &session, sizeof session, slot);
    if (slot)
        discard(kept, slot);
    else if (kept->keeper->store)
        store_delete(kept->keeper->store, slot_key(kept, session));
}

void kept_slots_write(struct flow *flow, const struct ring_entry *slot, uint64_t serial)
{
    struct kept_cell *kept = kept_of(slot->cell);
    if (!kept)
        return;
    take_away(kept, flow);
    add(kept, flow, slot, serial);
}

void kept_slots_enter(struct flow *flow, const struct ring_entry *slot)
{
    struct keeper *keeper = journal_of(flow)->keeper;
    struct kept_cell *kept = kept_of(slot->cell);
    if (!kept) {
        if (!(kept = malloc(sizeof *kept))) {
            if (keeper->store)
                store_lose_write(keeper->store);
            return;
        }
        *kept = (struct kept_cell){
            .base.changed = note_change,
            .writer.write = write_cell,
            .keeper = keeper,
            .cell = slot->cell,
            .id = ++keeper->last_cell_id,
        };
        slot->cell->keeper = &kept->base;
    }
    kept->slot_count++;
    add(kept, flow, slot, 0);
}

void kept_slots_leave(struct flow *flow, const struct ring_entry *slot)
{
    struct kept_cell *kept = kept_of(slot->cell);
    if (!kept)
        return;
    take_away(kept, flow);
    if (--kept->slot_count)
        return;
    if (kept->keeper->store && kept->is_written)
        store_delete(kept->keeper->store, cell_key(kept));
    list_remove(&kept->writer.link);
    slot->cell->keeper = NULL;
    free(kept);
}
