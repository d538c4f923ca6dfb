#include "throttle/bucket.h"

#include "base/check.h"
#include "base/clock.h"

static bucket_level minus(bucket_level a, bucket_level b)
{
    return a > b ? a - b : 0;
}

static bucket_level plus(bucket_level a, bucket_level b)
{
    return a + b < a ? ~(bucket_level)0 : a + b;
}

static bucket_level brim(const struct weir_limit *limit)
{
    return (bucket_level)limit->value * limit->burst_ns;
}

static bucket_level level_at(const uint64_t *state, const struct weir_limit *limit, uint64_t now)
{
    bucket_level level = (bucket_level)state[BUCKET_LEVEL_HIGH] << 64 | state[BUCKET_LEVEL_LOW];
    uint64_t elapsed = now - min_u64(now, state[BUCKET_MEASURED_AT]);
    return minus(level, (bucket_level)limit->value * elapsed);
}

static void set_level(uint64_t *state, bucket_level level, uint64_t now)
{
    state[BUCKET_LEVEL_LOW] = (uint64_t)level;
    state[BUCKET_LEVEL_HIGH] = (uint64_t)(level >> 64);
    state[BUCKET_MEASURED_AT] = max_u64(now, state[BUCKET_MEASURED_AT]);
}

uint64_t bucket_ready_at(const uint64_t *state, const struct weir_limit *limit, size_t bytes,
                         uint64_t now)
{
    (void)bytes;
    bucket_level debt = minus(level_at(state, limit, now), brim(limit));
    if (!debt)
        return now;
    bucket_level wait = (debt - 1) / limit->value + 1;
    return wait > NEVER ? NEVER : clock_after(now, (uint64_t)wait);
}

void bucket_pour(uint64_t *state, const struct weir_limit *limit, bucket_level cost, uint64_t now)
{
    set_level(state, plus(level_at(state, limit, now), cost), now);
}

/*
 * Keeps the distance to the brim, in messages or bytes: a debt is paid off at the new rate, and a
 * larger burst has to be earned.
 */
void bucket_retune(uint64_t *state, const struct weir_limit *before, const struct weir_limit *after,
                   uint64_t now)
{
    set_level(state, minus(plus(level_at(state, before, now), brim(after)), brim(before)), now);
}
