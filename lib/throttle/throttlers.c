#include "throttle/throttlers.h"

const struct throttlers throttlers_built_in = {
    .count = 5,
    .items = {&throttler_unthrottled, &throttler_messages_per_second, &throttler_bytes_per_second,
              &throttler_message_interval, &throttler_buffer_interval},
};

const struct weir_throttler *throttlers_find(const struct throttlers *set, struct bytes name)
{
    for (size_t i = 0; i < set->count; i++)
        if (bytes_equal(bytes_str(set->items[i]->name), name))
            return set->items[i];
    return NULL;
}
