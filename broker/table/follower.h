/* Reads a table's durable changes in order: from its tail, or else from the disk, off the loop. */
#pragma once

#include "broker/table/table.h"

struct follower {
    struct table_reader reader;
    uint64_t done; /* its owner moves this past each change that it has dealt with */
    struct excerpt *excerpt;
    struct fetch *fetch;
};

/*
 * Gives the excerpt that holds change `done + 1`, and which of its changes up to matches->last
 * match. If it returns NULL, either reader.failure is set or the reader will be woken when there is
 * more.
 */
struct excerpt *follower_next(struct follower *follower, const struct predicate *where,
                              struct matches *matches);
void follower_stop(struct follower *follower);
