#include "base/clock.h"
#include "throttle/throttlers.h"

/* USED_BYTES is 0 until the first interval opens. */
enum { OPENED_AT, USED_BYTES, WORDS };

static uint64_t closes_at(const uint64_t *state, const struct weir_limit *limit)
{
    return state[USED_BYTES] ? clock_after(state[OPENED_AT], limit->value) : 0;
}

static uint64_t ready_at(const uint64_t *state, const struct weir_limit *limit, size_t bytes,
                         uint64_t now)
{
    bool fits = bytes <= limit->buffer_bytes && state[USED_BYTES] <= limit->buffer_bytes - bytes;
    return fits ? now : closes_at(state, limit);
}

static void charge(uint64_t *state, const struct weir_limit *limit, size_t bytes, uint64_t now)
{
    if (now >= closes_at(state, limit)) {
        state[OPENED_AT] = now;
        state[USED_BYTES] = 0;
    }
    state[USED_BYTES] += min_u64(bytes, UINT64_MAX - state[USED_BYTES]);
}

const struct weir_throttler throttler_buffer_interval = {
    .name = "buffer_interval",
    .doc = "Each interval of this length holds at most buffer_size of whole messages.",
    .unit = WEIR_UNIT_DURATION,
    .state_words = WORDS,
    .ready_at = ready_at,
    .charge = charge,
};
