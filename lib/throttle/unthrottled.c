/* The default. It is written as a bare word, and a stack leaves it out, so it costs nothing. */
#include "throttle/throttlers.h"

static uint64_t ready_at(const uint64_t *state, const struct weir_limit *limit, size_t bytes,
                         uint64_t now)
{
    (void)state, (void)limit, (void)bytes;
    return now;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the table sets the signature
static void charge(uint64_t *state, const struct weir_limit *limit, size_t bytes, uint64_t now)
{
    (void)state, (void)limit, (void)bytes, (void)now;
}

const struct weir_throttler throttler_unthrottled = {
    .name = "unthrottled",
    .doc = "Sends as fast as the socket takes.",
    .forgives_lateness = true,
    .ready_at = ready_at,
    .charge = charge,
};
