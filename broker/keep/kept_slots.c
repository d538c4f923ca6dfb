#include "broker/keep/kept_slots.h"

#include "broker/keep/stored_msg.h"
#include "broker/store/pack.h"

struct kept_cell {
    struct cell_keeper base;
    struct store_writer writer;
    struct keeper *keeper;
    struct cell *cell;
    uint64_t id;
    size_t slot_count;
    bool is_written;
};

static struct kept_cell *kept_of(const struct cell *cell)
{
    return cell->keeper ? CONTAINER_OF(cell->keeper, struct kept_cell, base) : NULL;
}

static struct store_key cell_key(const struct kept_cell *kept)
{
    return (struct store_key){.space = SPACE_CELLS, .a = kept->id};
}

static struct store_key slot_key(const struct flow *flow, const struct kept_cell *kept)
{
    return (struct store_key){.space = SPACE_SLOTS, .a = journal_of(flow)->id, .b = kept->id};
}

static void write_cell(struct store_writer *writer)
{
    struct kept_cell *kept = CONTAINER_OF(writer, struct kept_cell, writer);
    struct keeper *keeper = kept->keeper;
    struct stored_cell stored = {kept->cell->reliable_at, kept->cell->is_open};
    PACK(&keeper->scratch, stored);
    stored_msg_pack(&keeper->scratch, kept->cell->reliable, keeper->loop->wall_offset);
    store_put_built(keeper->store, cell_key(kept), &keeper->scratch);
    kept->is_written = true;
}

static void note_change(struct cell_keeper *base)
{
    struct kept_cell *kept = CONTAINER_OF(base, struct kept_cell, base);
    if (!kept->keeper->store || !kept->cell->reliable)
        return;
    store_touch(kept->keeper->store, &kept->writer);
    kept->keeper->owes_sync = true;
}

void kept_slots_write(struct flow *flow, const struct ring_entry *slot, uint64_t serial)
{
    struct keeper *keeper = journal_of(flow)->keeper;
    const struct kept_cell *kept = kept_of(slot->cell);
    if (!keeper->store || !kept)
        return;
    bool is_priority = rules_have(flow->rules, RULE_PRIORITY) &&
                       rules_treat(flow->rules, ledger_topic(slot)).is_priority;
    struct stored_slot stored = {
        .serial = serial ? serial : keeper_next_serial(keeper),
        .owes_from = slot->owes_reliable ? 0 : slot->cell->count + 1,
        .flags = journal_flags_of(slot->grant) |
                 (spill_lane(flow, is_priority) != &flow->queue ? BACKLOG_IS_URGENT : 0),
    };
    store_put(keeper->store, slot_key(flow, kept), bytes_of(&stored, sizeof stored));
    keeper->owes_sync |= slot->owes_reliable;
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
        note_change(&kept->base);
    }
    kept->slot_count++;
    kept_slots_write(flow, slot, 0);
}

void kept_slots_leave(struct flow *flow, const struct ring_entry *slot)
{
    struct kept_cell *kept = kept_of(slot->cell);
    if (!kept)
        return;
    struct store *store = kept->keeper->store;
    if (store)
        store_delete(store, slot_key(flow, kept));
    if (--kept->slot_count)
        return;
    if (store && kept->is_written)
        store_delete(store, cell_key(kept));
    list_remove(&kept->writer.link);
    slot->cell->keeper = NULL;
    free(kept);
}
