#include "base/clock.h"
#include "throttle/throttlers.h"

/* It keeps when the last message went, not when the next may, so a new interval holds at once. */
enum { HAS_SENT, SENT_AT, WORDS };

static uint64_t ready_at(const uint64_t *state, const struct weir_limit *limit, size_t bytes,
                         uint64_t now)
{
    (void)bytes;
    return state[HAS_SENT] ? clock_after(state[SENT_AT], limit->value) : now;
}

static void charge(uint64_t *state, const struct weir_limit *limit, size_t bytes, uint64_t now)
{
    (void)limit, (void)bytes;
    state[HAS_SENT] = true;
    state[SENT_AT] = now;
}

const struct weir_throttler throttler_message_interval = {
    .name = "message_interval",
    .doc = "At least this long passes between two messages.",
    .unit = WEIR_UNIT_DURATION,
    .state_words = WORDS,
    .ready_at = ready_at,
    .charge = charge,
};
