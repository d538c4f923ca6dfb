/* The API's values, as people read them. */
#pragma once

#include "base/buf.h"

#include <json-c/json.h>

/* These give 0, false or "-" for what is absent or null. */
uint64_t member_number(struct json_object *object, const char *key);
bool member_flag(struct json_object *object, const char *key);
const char *member_text(struct json_object *object, const char *key);
/* The length of an array, or 0 for anything else. */
size_t array_count(struct json_object *array);

/* Cut short if it does not fit. */
struct words {
    char text[512];
};

/* Rounded: 85ms, 4.2s, 3m05s; 1.5MiB; 12.3k. */
struct words words_age(uint64_t milliseconds);
struct words words_size(uint64_t bytes);
struct words words_count(double count);

/* A throttle or a queue, as key=value. */
struct words words_settings(struct json_object *settings);
/* A throttle for a column, such as "10/s 20KiB/s". */
struct words words_brief_throttle(struct json_object *throttle);
/* `conflate` or `priority`. */
struct words words_filters(struct json_object *filters);
/* An override or a client's request. */
struct words words_patch(struct json_object *patch);
/* What a client waits on, or that it is offline. */
const char *words_state(struct json_object *client);
