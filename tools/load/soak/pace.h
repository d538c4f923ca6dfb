/*
 * Holds arrivals to a throttle's promise. A subscriber cannot see when a message was sent, and
 * delays bunch messages up. It does know two times between which it was sent. So each limit works
 * out the earliest that a lawful broker could have sent it, and only a message that arrives before
 * then is a fault. No delay, in the broker, the network or this program, can cause one.
 */
#pragma once

#include "tools/load/soak/scenario.h"

struct sending {
    mono_ns after, before;
};

/* When each limit has been paid for. All zeros is a new session. */
struct pace {
    mono_ns messages, bytes, spacing, buffer;
    size_t largest_bytes;
};

/* Returns the name of a limit that the message breaks, or NULL. */
const char *pace_take(struct pace *pace, const struct rates *rates, size_t bytes,
                      struct sending sent);
/* One limit: the message takes up `cost` ns, and may go `slack` ns before its turn. */
bool pace_allows(mono_ns *paid_at, double cost, double slack, struct sending sent);
