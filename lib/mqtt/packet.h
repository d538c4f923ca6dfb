/* MQTT 3.1.1 and 5.0 packets as plain values. Their bytes are borrowed, never owned. */
#pragma once

#include "base/bytes.h"

enum mqtt_version { MQTT_V311 = 4, MQTT_V5 = 5 };

enum {
    MQTT_MAX_VARINT = 268435455,
    MQTT_MAX_FIXED_HEADER = 5,
    MQTT_MAX_PACKET = MQTT_MAX_VARINT + MQTT_MAX_FIXED_HEADER,
    MQTT_MAX_STRING = 65535,
    MQTT_MAX_PACKET_ID = 65535,
};

enum mqtt_type {
    MQTT_CONNECT = 1,
    MQTT_CONNACK,
    MQTT_PUBLISH,
    MQTT_PUBACK,
    MQTT_PUBREC,
    MQTT_PUBREL,
    MQTT_PUBCOMP,
    MQTT_SUBSCRIBE,
    MQTT_SUBACK,
    MQTT_UNSUBSCRIBE,
    MQTT_UNSUBACK,
    MQTT_PINGREQ,
    MQTT_PINGRESP,
    MQTT_DISCONNECT,
    MQTT_AUTH,
};

enum mqtt_reason {
    MQTT_SUCCESS = 0x00,
    MQTT_GRANTED_QOS_1 = 0x01,
    MQTT_GRANTED_QOS_2 = 0x02,
    MQTT_DISCONNECT_WITH_WILL = 0x04,
    MQTT_NO_MATCHING_SUBSCRIBERS = 0x10,
    MQTT_NO_SUBSCRIPTION_EXISTED = 0x11,
    MQTT_UNSPECIFIED_ERROR = 0x80, /* this and all that follow are failures */
    MQTT_MALFORMED_PACKET = 0x81,
    MQTT_PROTOCOL_ERROR = 0x82,
    MQTT_IMPLEMENTATION_ERROR = 0x83,
    MQTT_UNSUPPORTED_VERSION = 0x84,
    MQTT_CLIENT_ID_NOT_VALID = 0x85,
    MQTT_BAD_CREDENTIALS = 0x86,
    MQTT_NOT_AUTHORIZED = 0x87,
    MQTT_SERVER_UNAVAILABLE = 0x88,
    MQTT_SERVER_BUSY = 0x89,
    MQTT_SERVER_SHUTTING_DOWN = 0x8B,
    MQTT_BAD_AUTH_METHOD = 0x8C,
    MQTT_KEEPALIVE_TIMEOUT = 0x8D,
    MQTT_SESSION_TAKEN_OVER = 0x8E,
    MQTT_FILTER_INVALID = 0x8F,
    MQTT_TOPIC_INVALID = 0x90,
    MQTT_PACKET_ID_IN_USE = 0x91,
    MQTT_PACKET_ID_NOT_FOUND = 0x92,
    MQTT_RECEIVE_MAXIMUM_EXCEEDED = 0x93,
    MQTT_TOPIC_ALIAS_INVALID = 0x94,
    MQTT_PACKET_TOO_LARGE = 0x95,
    MQTT_RATE_TOO_HIGH = 0x96,
    MQTT_QUOTA_EXCEEDED = 0x97,
    MQTT_ADMINISTRATIVE_ACTION = 0x98,
    MQTT_PAYLOAD_FORMAT_INVALID = 0x99,
    MQTT_MAXIMUM_CONNECT_TIME = 0xA0,
};

/* A block of MQTT 5 properties, without its length. See props.h. */
struct mqtt_props {
    struct bytes raw;
    uint64_t present; /* bit N: property N occurs. Set by the decoder; encoders ignore it */
};

struct mqtt_publish {
    struct bytes topic; /* empty only with a topic alias */
    struct bytes payload;
    struct mqtt_props props;
    uint16_t packet_id;
    uint8_t qos;
    bool retain, dup;
};

struct mqtt_connect {
    enum mqtt_version version;
    bool clean_start, has_will, has_user, has_password;
    uint16_t keepalive_seconds;
    struct bytes client_id, user, password;
    struct mqtt_props props;
    struct mqtt_publish will;
};

struct mqtt_connack {
    bool session_present;
    uint8_t reason; /* always the MQTT 5 code: the codec translates for 3.1.1 */
    struct mqtt_props props;
};

/* PUBACK, PUBREC, PUBREL and PUBCOMP; also DISCONNECT and AUTH, which have no packet id. */
struct mqtt_ack {
    uint16_t packet_id;
    uint8_t reason;
    struct mqtt_props props;
};

/* SUBSCRIBE and UNSUBSCRIBE, whose items are filters; their acks, whose items are reasons. */
struct mqtt_list {
    uint16_t packet_id;
    struct mqtt_props props;
    struct bytes items;
};

enum mqtt_retain_handling { MQTT_RETAINED_ALWAYS, MQTT_RETAINED_IF_NEW, MQTT_RETAINED_NEVER };

struct mqtt_filter {
    struct bytes text;
    uint8_t qos;
    bool no_local, retain_as_published;
    enum mqtt_retain_handling retain_handling;
};

struct mqtt_packet {
    enum mqtt_type type;
    union {
        struct mqtt_connect connect;
        struct mqtt_connack connack;
        struct mqtt_publish publish;
        struct mqtt_ack ack;
        struct mqtt_list list;
    };
};

const char *mqtt_type_name(enum mqtt_type type);
/* In words, such as "not authorized". */
const char *mqtt_reason_name(uint8_t reason);
/* Whether MQTT 5 lets a packet of this type carry this reason. */
bool mqtt_reason_fits(uint8_t reason, enum mqtt_type type);
/* Between a CONNACK reason and the return code of 3.1.1. */
uint8_t mqtt_reason_to_v311(uint8_t reason);
uint8_t mqtt_reason_from_v311(uint8_t code);

static inline bool mqtt_reason_is_failure(uint8_t reason)
{
    return reason >= MQTT_UNSPECIFIED_ERROR;
}

/* The low four bits of the first byte, for any packet but PUBLISH (MQTT-2.1.3-1). */
static inline uint8_t mqtt_fixed_flags(enum mqtt_type type)
{
    return type == MQTT_PUBREL || type == MQTT_SUBSCRIBE || type == MQTT_UNSUBSCRIBE ? 2 : 0;
}
