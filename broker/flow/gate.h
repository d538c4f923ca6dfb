/*
 * A conflation interval that is running for one client and topic. While the gate is shut, entries
 * on its topic are parked at it, out of the way of other topics. When it opens they get a ticket
 * at the back of the queue. A gate goes away once it is open and empty.
 */
#pragma once

#include "base/hash.h"
#include "broker/flow/flow.h"

struct gate {
    UT_hash_handle hh;
    struct timer opening; /* set while the gate is shut */
    struct ring parked;
    struct flow *flow;
    mono_ns last_sent;
    bool has_ticket;
    uint8_t topic[];
};

/* Starts the topic's interval, if it has one, as a value of it is sent. */
void gate_shut(struct flow *flow, struct bytes topic, mono_ns now);
/* Moves the first entry of `ring` to its gate if it must wait there, and says whether it did. */
bool gate_park(struct flow *flow, struct ring *ring);
/* Whether the holder of a ticket may send its first parked entry. If not, the ticket is spent. */
bool gate_redeem(struct gate *gate);
/* After the flow's rules have changed: running intervals get their new length. */
void gate_retime_all(struct flow *flow);
/* The gates must be empty, and their tickets gone. */
void gate_free_all(struct flow *flow);
size_t gate_memory(const struct gate *gate);

static inline struct bytes gate_topic(const struct gate *gate)
{
    return bytes_of(gate->topic, gate->hh.keylen);
}
