/* The throttlers that can be named in a `throttle:` setting. */
#pragma once

#include "base/bytes.h"
#include "throttle/weir_throttler.h"

extern const struct weir_throttler throttler_unthrottled, throttler_messages_per_second,
    throttler_bytes_per_second, throttler_message_interval, throttler_buffer_interval;

enum { THROTTLERS_MAX = 32 };

struct throttlers {
    size_t count;
    const struct weir_throttler *items[THROTTLERS_MAX];
};

extern const struct throttlers throttlers_built_in;

/* NULL if there is none. */
const struct weir_throttler *throttlers_find(const struct throttlers *set, struct bytes name);
