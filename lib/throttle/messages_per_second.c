#include "base/clock.h"
#include "base/units.h"
#include "throttle/bucket.h"
#include "throttle/throttlers.h"

static void charge(uint64_t *state, const struct weir_limit *limit, size_t bytes, uint64_t now)
{
    (void)bytes;
    bucket_pour(state, limit, (bucket_level)RATE_ONE * SECOND, now);
}

const struct weir_throttler throttler_messages_per_second = {
    .name = "messages_per_second",
    .doc = "Any span of T seconds holds at most N × (T + burst) + 1 messages.",
    .unit = WEIR_UNIT_RATE,
    .state_words = BUCKET_WORDS,
    .forgives_lateness = true,
    .ready_at = bucket_ready_at,
    .charge = charge,
    .retune = bucket_retune,
};
