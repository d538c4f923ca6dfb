/* MQTT 5 properties, written in place: PROPS(NUMBER(MESSAGE_EXPIRY, 5), USER("key", "value")). */
#pragma once

#include "mqtt/props.h"

#define NUMBER(name, n)                       \
    {                                         \
        .id = MQTT_PROP_##name, .number = (n) \
    }
#define TEXT(name, text)                                 \
    {                                                    \
        .id = MQTT_PROP_##name, .value = bytes_str(text) \
    }
#define USER(key, text)                                                        \
    {                                                                          \
        .id = MQTT_PROP_USER, .name = bytes_str(key), .value = bytes_str(text) \
    }
#define PROPS(...) props_of((const struct mqtt_prop[]){__VA_ARGS__, {0}})

/* The list ends at an id of 0. */
struct mqtt_props props_of(const struct mqtt_prop *list);
/* Expects each of `wanted` among `props`, in any order. */
void expect_props(struct mqtt_props props, struct mqtt_props wanted);
size_t props_count(struct mqtt_props props, enum mqtt_prop_id id);
