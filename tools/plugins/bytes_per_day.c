/*
 * An example plug-in: a daily budget for a metered link.
 *
 *     plugins: [bytes_per_day.so]
 *     policies: [{throttle: {bytes_per_day: 5MB}}]
 *
 * It needs only one header, so this builds it:
 *
 *     cc -shared -fPIC -I lib tools/plugins/bytes_per_day.c -o bytes_per_day.so
 */
#include "throttle/weir_throttler.h"

#define DAY_NS (UINT64_C(86400) * 1000000000)

/* The day of the last message, counted from 1970, and the bytes sent on it. */
enum { DAY, SPENT_BYTES, WORDS };

static uint64_t spent_today(const uint64_t *state, uint64_t now)
{
    return state[DAY] == now / DAY_NS ? state[SPENT_BYTES] : 0;
}

static uint64_t ready_at(const uint64_t *state, const struct weir_limit *limit, size_t bytes,
                         uint64_t now)
{
    uint64_t spent = spent_today(state, now);
    bool fits = bytes <= limit->value && spent <= limit->value - bytes;
    /* A message larger than the whole budget has a day to itself, or it would never go. */
    return fits || !spent ? now : (now / DAY_NS + 1) * DAY_NS;
}

static void charge(uint64_t *state, const struct weir_limit *limit, size_t bytes, uint64_t now)
{
    (void)limit;
    state[SPENT_BYTES] = spent_today(state, now) + bytes;
    state[DAY] = now / DAY_NS;
}

static const struct weir_throttler bytes_per_day = {
    .name = "bytes_per_day",
    .doc = "Each UTC day holds at most this many bytes of whole messages.",
    .unit = WEIR_UNIT_SIZE,
    .state_words = WORDS,
    .forgives_lateness = true,
    .ready_at = ready_at,
    .charge = charge,
};

const struct weir_plugin weir_plugin = {WEIR_THROTTLER_VERSION, 1, &bytes_per_day};
