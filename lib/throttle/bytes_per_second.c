#include "base/clock.h"
#include "throttle/bucket.h"
#include "throttle/throttlers.h"

static void charge(uint64_t *state, const struct weir_limit *limit, size_t bytes, uint64_t now)
{
    bucket_pour(state, limit, (bucket_level)bytes * SECOND, now);
}

const struct weir_throttler throttler_bytes_per_second = {
    .name = "bytes_per_second",
    .doc = "Any span of T seconds holds at most B × (T + burst) bytes plus one message.",
    .unit = WEIR_UNIT_SIZE,
    .state_words = BUCKET_WORDS,
    .forgives_lateness = true,
    .ready_at = bucket_ready_at,
    .charge = charge,
    .retune = bucket_retune,
};
