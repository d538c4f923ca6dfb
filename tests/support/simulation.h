/*
 * A whole broker in this process, on a virtual clock, with four clients on sockets so small that
 * writes are often short, blocked or broken. Any bytes are a script of what those clients do.
 *
 * It aborts unless the broker sends only well-formed packets within each client's size limit, keeps
 * every session's counters in balance, and at the end still serves a newcomer.
 */
#pragma once

#include "base/bytes.h"

struct simulation_result {
    size_t deliveries;
    bool has_failed_allocation;
};

/* The broker's `failing`th allocation fails; 0 means none. */
struct simulation_result simulate(struct bytes script, size_t failing);
