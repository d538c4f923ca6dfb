/*
 * The changes that a push query has queued, oldest first. They give a row's waiting slot, so that
 * a newer value can replace it, and the oldest change that has yet to be sent or superseded.
 *
 * Each holds a reference to its message or cell. When that is the only one, the queue is done
 * with it, by whichever of its many ways.
 */
#pragma once

#include "broker/flow/flow.h"

struct dues {
    struct list all;
    size_t count;
    struct due *by_topic; /* the newest slot of each conflated row */
    bool keeps_only_slots;
};

void dues_init(struct dues *dues);
void dues_fini(struct dues *dues);

/* Queues the line for change `number`, as the flow's rules have it. False if memory runs out. */
bool dues_push(struct dues *dues, struct flow *flow, struct msg *line, uint64_t number);
/* Once one has been dropped, which is oldest no longer matters, and their memory must come back. */
void dues_keep_only_slots(struct dues *dues);
/* The number of the oldest change that still waits, or else `otherwise`. */
uint64_t dues_oldest(struct dues *dues, uint64_t otherwise);
