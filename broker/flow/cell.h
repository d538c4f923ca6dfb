/*
 * The newest value of a conflated topic. Every subscriber that waits for that topic has a slot in
 * its queue that points here, so a publish updates all of them with one store.
 *
 * A cell is open while it follows its topic. Sealing it pins its slots to the values it has.
 */
#pragma once

#include "base/list.h"
#include "broker/flow/msg.h"

struct flow;
struct topic;

/* Told of each new QoS 1 value, and of sealing, while the cell is kept on disk. */
struct cell_keeper {
    void (*changed)(struct cell_keeper *keeper);
};

struct cell {
    struct msg *newest;
    struct msg *reliable; /* the newest at QoS 1, which a QoS 0 value does not supersede; or NULL */
    uint64_t count;       /* of the values put in */
    uint64_t reliable_at; /* `count` just after `reliable` was put in */
    uint32_t reliable_count; /* of the values at QoS 1: an offline session sees no others */
    uint32_t refs;
    bool is_open;
    size_t *account;
    struct cell_keeper *keeper;

    /* The router's, while the cell is open. */
    struct list link;
    struct topic *topic;
    const struct flow *ignores; /* a No Local subscriber, whose own values pass this cell by */
};

/* An open cell with its first value. The caller holds the one reference. */
struct cell *cell_new(size_t *account, struct msg *value);
/* An open cell with the same values, on no topic yet. */
struct cell *cell_copy(const struct cell *cell);
void cell_seal(struct cell *cell);
void cell_unref(struct cell *cell);

static inline void cell_put(struct cell *cell, struct msg *value)
{
    msg_unref(cell->newest);
    cell->newest = msg_ref(value);
    cell->count++;
    if (value->qos) {
        msg_unref(cell->reliable);
        cell->reliable = msg_ref(value);
        cell->reliable_at = cell->count;
        cell->reliable_count++;
        if (cell->keeper)
            cell->keeper->changed(cell->keeper);
    }
}
