/*
 * The leaky bucket behind both per-second rates. A message pours its cost in, and `limit->value`
 * leaks out each nanosecond. The next message may go when the level is down to the brim, which is
 * one burst's worth; so the level is never more than one message above it, and that is the debt.
 * The arithmetic is exact, and divides only when a message must wait.
 */
#pragma once

#include "throttle/weir_throttler.h"

typedef unsigned __int128 bucket_level;

enum { BUCKET_LEVEL_LOW, BUCKET_LEVEL_HIGH, BUCKET_MEASURED_AT, BUCKET_WORDS };

uint64_t bucket_ready_at(const uint64_t *state, const struct weir_limit *limit, size_t bytes,
                         uint64_t now);
void bucket_pour(uint64_t *state, const struct weir_limit *limit, bucket_level cost, uint64_t now);
void bucket_retune(uint64_t *state, const struct weir_limit *before, const struct weir_limit *after,
                   uint64_t now);
