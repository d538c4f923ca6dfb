/* MQTT 5 properties (section 2.2.2): checked once by the decoder, then read in place. */
#pragma once

#include "mqtt/wire.h"

enum mqtt_prop_id {
    MQTT_PROP_PAYLOAD_FORMAT = 1,
    MQTT_PROP_MESSAGE_EXPIRY = 2,
    MQTT_PROP_CONTENT_TYPE = 3,
    MQTT_PROP_RESPONSE_TOPIC = 8,
    MQTT_PROP_CORRELATION_DATA = 9,
    MQTT_PROP_SUBSCRIPTION_ID = 11,
    MQTT_PROP_SESSION_EXPIRY = 17,
    MQTT_PROP_ASSIGNED_CLIENT_ID = 18,
    MQTT_PROP_SERVER_KEEPALIVE = 19,
    MQTT_PROP_AUTH_METHOD = 21,
    MQTT_PROP_AUTH_DATA = 22,
    MQTT_PROP_REQUEST_PROBLEM_INFO = 23,
    MQTT_PROP_WILL_DELAY = 24,
    MQTT_PROP_REQUEST_RESPONSE_INFO = 25,
    MQTT_PROP_RESPONSE_INFO = 26,
    MQTT_PROP_SERVER_REFERENCE = 28,
    MQTT_PROP_REASON_STRING = 31,
    MQTT_PROP_RECEIVE_MAXIMUM = 33,
    MQTT_PROP_TOPIC_ALIAS_MAXIMUM = 34,
    MQTT_PROP_TOPIC_ALIAS = 35,
    MQTT_PROP_MAXIMUM_QOS = 36,
    MQTT_PROP_RETAIN_AVAILABLE = 37,
    MQTT_PROP_USER = 38,
    MQTT_PROP_MAXIMUM_PACKET_SIZE = 39,
    MQTT_PROP_WILDCARDS_AVAILABLE = 40,
    MQTT_PROP_SUBSCRIPTION_IDS_AVAILABLE = 41,
    MQTT_PROP_SHARED_AVAILABLE = 42,
};

/* Stands for a will where a packet type is expected. */
enum { MQTT_PROPS_OF_WILL = 0 };

struct mqtt_prop {
    enum mqtt_prop_id id;
    uint32_t number;    /* for an integer */
    struct bytes name;  /* for a user property */
    struct bytes value; /* for text, binary data or a user property */
    struct bytes raw;   /* the whole of its encoding */
};

/* Reads and checks a block with its length, as `packet_type` may carry it. */
struct mqtt_props mqtt_props_take(struct wire_reader *in, unsigned packet_type);
/* Steps through a checked block: start with `rest` = props.raw. */
bool mqtt_props_next(struct bytes *rest, struct mqtt_prop *prop);
uint32_t mqtt_props_number(struct mqtt_props props, enum mqtt_prop_id id, uint32_t if_absent);
/* Empty if absent. */
struct bytes mqtt_props_bytes(struct mqtt_props props, enum mqtt_prop_id id);
bool mqtt_props_find_user(struct mqtt_props props, struct bytes name, struct bytes *value);

void mqtt_props_add_number(struct buf *block, enum mqtt_prop_id id, uint32_t number);
void mqtt_props_add_bytes(struct buf *block, enum mqtt_prop_id id, struct bytes value);
void mqtt_props_add_user(struct buf *block, struct bytes name, struct bytes value);

static inline bool mqtt_props_have(struct mqtt_props props, enum mqtt_prop_id id)
{
    return props.present >> id & 1;
}
