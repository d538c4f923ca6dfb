/*
 * Conflation on disk. A cell's newest QoS 1 value is stored once, and each persistent session that
 * waits for it has a small record that names the cell.
 */
#pragma once

#include "broker/keep/journal.h"

struct stored_slot {
    uint64_t serial;    /* it stands before this message of the backlog */
    uint64_t owes_from; /* the cell's value is owed if its `reliable_at` has reached this */
    uint64_t flags;     /* as those of a backlog entry */
};

/* The message follows it. */
struct stored_cell {
    uint64_t reliable_at;
    uint64_t is_open;
};

/* The flow's `slot_entered`, `slot_changed` and `slot_left`. */
void kept_slots_enter(struct flow *flow, const struct ring_entry *slot);
void kept_slots_write(struct flow *flow, const struct ring_entry *slot, uint64_t serial);
void kept_slots_leave(struct flow *flow, const struct ring_entry *slot);
