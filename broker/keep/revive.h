/* Rebuilding queues and flights from the store at start-up. No backlog's messages are read. */
#pragma once

#include "broker/keep/journal.h"

struct revival {
    struct keeper *keeper;
    struct view *view;
    struct buf cells;
    bool has_failed; /* memory ran out */
};

void revive_begin(struct revival *revival, struct keeper *keeper, struct view *view);
/* The session is offline, and has its rules and subscriptions. */
void revive_queue(struct revival *revival, struct journal *journal);
/* Carries on with the backlogs of sessions that had ended. Returns false if anything failed. */
bool revive_end(struct revival *revival);
