#include "tools/weirctl/words.h"

#include "base/units.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

uint64_t member_number(struct json_object *object, const char *key)
{
    return json_object_get_uint64(json_object_object_get(object, key));
}

bool member_flag(struct json_object *object, const char *key)
{
    return json_object_get_boolean(json_object_object_get(object, key));
}

const char *member_text(struct json_object *object, const char *key)
{
    const char *text = json_object_get_string(json_object_object_get(object, key));
    return text ? text : "-";
}

size_t array_count(struct json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

/* `separator` goes first, unless there are no words yet. */
static PRINTF_LIKE(3, 4) void add(struct words *words, const char *separator, const char *format,
                                  ...)
{
    size_t len = strlen(words->text), room = sizeof words->text;
    len = min_u64(len + (size_t)snprintf(words->text + len, room - len, "%s", len ? separator : ""),
                  room - 1);
    va_list values;
    va_start(values, format);
    if (len + (size_t)vsnprintf(words->text + len, room - len, format, values) >= room)
        memcpy(words->text + room - sizeof "...", "...", sizeof "...");
    va_end(values);
}

struct words words_age(uint64_t milliseconds)
{
    struct words words = {0};
    uint64_t seconds = milliseconds / 1000, minutes = seconds / 60, hours = minutes / 60;
    if (!seconds)
        add(&words, "", "%" PRIu64 "ms", milliseconds);
    else if (!minutes)
        add(&words, "", "%.1fs", (double)milliseconds / 1000);
    else if (!hours)
        add(&words, "", "%" PRIu64 "m%02" PRIu64 "s", minutes, seconds % 60);
    else if (hours < 48)
        add(&words, "", "%" PRIu64 "h%02" PRIu64 "m", hours, minutes % 60);
    else
        add(&words, "", "%" PRIu64 "d%02" PRIu64 "h", hours / 24, hours % 24);
    return words;
}

static struct words scaled(double value, double step, const char *const units[static 5])
{
    size_t unit = 0;
    for (; value >= 1000 && unit < 4; unit++)
        value /= step;
    struct words words = {0};
    add(&words, "", "%.*f%s", unit > 0, value, units[unit]);
    return words;
}

struct words words_size(uint64_t bytes)
{
    return scaled((double)bytes, 1024, (const char *[]){"B", "KiB", "MiB", "GiB", "TiB"});
}

struct words words_count(double count)
{
    return scaled(count, 1000, (const char *[]){"", "k", "M", "G", "T"});
}

/* The API gives sizes in bytes. */
static struct words setting_value(const char *key, struct json_object *value)
{
    struct words words = {0};
    bool is_size =
        json_object_is_type(value, json_type_int) && (strstr(key, "bytes") || strstr(key, "size"));
    add(&words, "", "%s",
        is_size ? units_format(UNIT_SIZE, json_object_get_uint64(value)).text
                : json_object_get_string(value));
    return words;
}

static struct words settings(struct json_object *object, bool is_brief)
{
    struct words words = {0};
    if (!json_object_is_type(object, json_type_object)) {
        add(&words, "", "%s", object && !is_brief ? json_object_get_string(object) : "-");
        return words;
    }
    json_object_object_foreach (object, key, value) {
        if (is_brief && strstr(key, "_per_second"))
            add(&words, " ", "%s/s", setting_value(key, value).text);
        else
            add(&words, " ", "%s=%s", key, setting_value(key, value).text);
    }
    return words;
}

struct words words_settings(struct json_object *object)
{
    return settings(object, false);
}

struct words words_brief_throttle(struct json_object *throttle)
{
    return settings(throttle, true);
}

struct words words_filters(struct json_object *filters)
{
    struct words words = {0};
    for (size_t i = 0; i < array_count(filters); i++) {
        struct json_object *item = json_object_array_get_idx(filters, i);
        if (json_object_is_type(item, json_type_object))
            add(&words, ", ", "%s every %s", member_text(item, "filter"),
                member_text(item, "interval"));
        else
            add(&words, ", ", "%s", json_object_get_string(item));
    }
    return *words.text ? words : (struct words){"nothing"};
}

struct words words_patch(struct json_object *patch)
{
    struct words words = {0};
    struct json_object *part;
    if (json_object_object_get_ex(patch, "throttle", &part))
        add(&words, "; ", "%s", words_settings(part).text);
    if (json_object_object_get_ex(patch, "conflate", &part))
        add(&words, "; ", "conflate %s", words_filters(part).text);
    if (json_object_object_get_ex(patch, "queue", &part))
        add(&words, "; ", "queue %s", words_settings(part).text);
    return *words.text ? words : (struct words){"none"};
}

const char *words_state(struct json_object *client)
{
    return member_flag(client, "connected") ? member_text(client, "waiting_on") : "offline";
}
