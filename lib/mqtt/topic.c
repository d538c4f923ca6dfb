#include "mqtt/topic.h"

#include "mqtt/packet.h"

/* Topics are short and checked by the million, so eight bytes at a time beats calling memchr(). */
static bool has_wildcard(struct bytes text)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t found = 0;
    for (uint64_t word; text.len >= sizeof word; text = bytes_skip(text, sizeof word)) {
        memcpy(&word, text.data, sizeof word);
        uint64_t others = (word | ones * ('+' ^ '#')) ^ ones * '+'; /* the two differ in one bit */
        found |= (others - ones) & ~others & ones << 7;
    }
    for (size_t i = 0; i < text.len; i++)
        found |= text.data[i] == '+' || text.data[i] == '#';
    return found;
}

static bool starts_with_wildcard(struct bytes filter)
{
    return filter.len && (filter.data[0] == '+' || filter.data[0] == '#');
}

size_t topic_depth(struct bytes topic)
{
    size_t depth = 1;
    for (size_t i = 0; i < topic.len; i++)
        depth += topic.data[i] == '/';
    return depth;
}

bool topic_is_name(struct bytes topic)
{
    return topic.len && topic.len <= MQTT_MAX_STRING && !has_wildcard(topic);
}

bool topic_is_filter(struct bytes filter)
{
    struct topic_levels levels = {.rest = filter};
    struct bytes level;
    while (topic_next_level(&levels, &level)) {
        bool is_wildcard =
            topic_level_is(level, '+') || (topic_level_is(level, '#') && levels.ended);
        if (!is_wildcard && has_wildcard(level))
            return false;
    }
    return filter.len && filter.len <= MQTT_MAX_STRING;
}

bool topic_covers(struct bytes filter, struct bytes name_or_filter)
{
    if (topic_is_reserved(name_or_filter) && starts_with_wildcard(filter))
        return false;
    struct topic_levels outer = {.rest = filter}, inner = {.rest = name_or_filter};
    struct bytes wide, narrow;
    while (topic_next_level(&outer, &wide)) {
        if (topic_level_is(wide, '#'))
            return true;
        if (!topic_next_level(&inner, &narrow))
            return false;
        if (topic_level_is(narrow, '#')) /* "#" and "/#" have no parent, so "+/#" will do */
            return name_or_filter.len <= 2 && topic_level_is(wide, '+') &&
                   topic_level_is(outer.rest, '#');
        if (!topic_level_is(wide, '+') && !bytes_equal(wide, narrow))
            return false;
    }
    return inner.ended;
}

bool topic_overlaps(struct bytes a, struct bytes b)
{
    if (topic_is_reserved(a) != topic_is_reserved(b))
        return false;
    struct topic_levels a_levels = {.rest = a}, b_levels = {.rest = b};
    for (;;) {
        struct bytes a_level = {0}, b_level = {0};
        bool a_goes_on = topic_next_level(&a_levels, &a_level);
        bool b_goes_on = topic_next_level(&b_levels, &b_level);
        if (topic_level_is(a_level, '#') || topic_level_is(b_level, '#')) /* "/#" has no parent */
            return (a_goes_on && b_goes_on) || !bytes_equal(a_goes_on ? a : b, BYTES("/#"));
        if (!a_goes_on || !b_goes_on)
            return a_goes_on == b_goes_on;
        if (!topic_level_is(a_level, '+') && !topic_level_is(b_level, '+') &&
            !bytes_equal(a_level, b_level))
            return false;
    }
}

enum topic_share topic_split_share(struct bytes text, struct bytes *name, struct bytes *filter)
{
    const struct bytes prefix = BYTES("$share/");
    *name = BYTES("");
    *filter = text;
    if (!bytes_start_with(text, prefix))
        return TOPIC_NOT_SHARED;
    struct topic_levels levels = {.rest = bytes_skip(text, prefix.len)};
    topic_next_level(&levels, name);
    *filter = levels.rest;
    return topic_is_name(*name) && filter->len ? TOPIC_SHARED : TOPIC_BADLY_SHARED;
}
