/* Topic names and filters (MQTT section 4.7). Checking their UTF-8 is left to the caller. */
#pragma once

#include "base/bytes.h"

/* Steps through levels: "a//b" has "a", "" and "b". Start with `levels` = {.rest = topic}. */
struct topic_levels {
    struct bytes rest;
    bool ended;
};

static inline bool topic_next_level(struct topic_levels *levels, struct bytes *level)
{
    if (levels->ended)
        return false;
    size_t len = 0;
    while (len < levels->rest.len && levels->rest.data[len] != '/')
        len++;
    *level = bytes_of(levels->rest.data, len);
    levels->ended = len == levels->rest.len;
    levels->rest = bytes_skip(levels->rest, len + !levels->ended);
    return true;
}

static inline bool topic_level_is(struct bytes level, char wildcard)
{
    return level.len == 1 && level.data[0] == (uint8_t)wildcard;
}

/* A filter that starts with a wildcard does not reach these (MQTT-4.7.2-1). */
static inline bool topic_is_reserved(struct bytes topic)
{
    return topic.len && topic.data[0] == '$';
}

size_t topic_depth(struct bytes topic);
/* Something to publish to: 1 to 65,535 bytes with no wildcard. */
bool topic_is_name(struct bytes topic);
/* Something to subscribe to: any wildcard fills a level, and `#` comes last. */
bool topic_is_filter(struct bytes filter);
/* Whether `filter` matches a topic name, or every name that another filter matches. */
bool topic_covers(struct bytes filter, struct bytes name_or_filter);
/* Whether some name matches both filters. */
bool topic_overlaps(struct bytes a, struct bytes b);

enum topic_share { TOPIC_NOT_SHARED, TOPIC_SHARED, TOPIC_BADLY_SHARED };
/* Splits "$share/NAME/FILTER". Any other text is all `filter`, with an empty `name`. */
enum topic_share topic_split_share(struct bytes text, struct bytes *name, struct bytes *filter);
