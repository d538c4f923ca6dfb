#include "mqtt/packet.h"

enum {
    CONNACK = 1 << MQTT_CONNACK,
    RECEIPT = 1 << MQTT_PUBACK | 1 << MQTT_PUBREC,
    RELEASE = 1 << MQTT_PUBREL | 1 << MQTT_PUBCOMP,
    SUBACK = 1 << MQTT_SUBACK,
    UNSUBACK = 1 << MQTT_UNSUBACK,
    DISCONNECT = 1 << MQTT_DISCONNECT,
    AUTH = 1 << MQTT_AUTH,
    ANSWERS = CONNACK | RECEIPT | SUBACK | UNSUBACK | DISCONNECT,
};

/* MQTT 5.0, section 2.4. */
static const struct {
    const char *name;
    uint16_t packets;
} reasons[256] = {
    [0x00] = {"success", ANSWERS | RELEASE | AUTH},
    [0x01] = {"granted QoS 1", SUBACK},
    [0x02] = {"granted QoS 2", SUBACK},
    [0x04] = {"disconnect with will", DISCONNECT},
    [0x10] = {"no matching subscribers", RECEIPT},
    [0x11] = {"no subscription existed", UNSUBACK},
    [0x18] = {"continue authentication", AUTH},
    [0x19] = {"re-authenticate", AUTH},
    [0x80] = {"unspecified error", ANSWERS},
    [0x81] = {"malformed packet", CONNACK | DISCONNECT},
    [0x82] = {"protocol error", CONNACK | DISCONNECT},
    [0x83] = {"implementation specific error", ANSWERS},
    [0x84] = {"unsupported protocol version", CONNACK},
    [0x85] = {"client identifier not valid", CONNACK},
    [0x86] = {"bad user name or password", CONNACK},
    [0x87] = {"not authorized", ANSWERS},
    [0x88] = {"server unavailable", CONNACK},
    [0x89] = {"server busy", CONNACK | DISCONNECT},
    [0x8A] = {"banned", CONNACK},
    [0x8B] = {"server shutting down", DISCONNECT},
    [0x8C] = {"bad authentication method", CONNACK | DISCONNECT},
    [0x8D] = {"keepalive timeout", DISCONNECT},
    [0x8E] = {"session taken over", DISCONNECT},
    [0x8F] = {"topic filter invalid", SUBACK | UNSUBACK | DISCONNECT},
    [0x90] = {"topic name invalid", CONNACK | RECEIPT | DISCONNECT},
    [0x91] = {"packet identifier in use", RECEIPT | SUBACK | UNSUBACK},
    [0x92] = {"packet identifier not found", RELEASE},
    [0x93] = {"receive maximum exceeded", DISCONNECT},
    [0x94] = {"topic alias invalid", DISCONNECT},
    [0x95] = {"packet too large", CONNACK | DISCONNECT},
    [0x96] = {"message rate too high", DISCONNECT},
    [0x97] = {"quota exceeded", CONNACK | RECEIPT | SUBACK | DISCONNECT},
    [0x98] = {"administrative action", DISCONNECT},
    [0x99] = {"payload format invalid", CONNACK | RECEIPT | DISCONNECT},
    [0x9A] = {"retain not supported", CONNACK | DISCONNECT},
    [0x9B] = {"QoS not supported", CONNACK | DISCONNECT},
    [0x9C] = {"use another server", CONNACK | DISCONNECT},
    [0x9D] = {"server moved", CONNACK | DISCONNECT},
    [0x9E] = {"shared subscriptions not supported", SUBACK | DISCONNECT},
    [0x9F] = {"connection rate exceeded", CONNACK | DISCONNECT},
    [0xA0] = {"maximum connect time", DISCONNECT},
    [0xA1] = {"subscription identifiers not supported", SUBACK | DISCONNECT},
    [0xA2] = {"wildcard subscriptions not supported", SUBACK | DISCONNECT},
};

/* The index is the return code of 3.1.1. */
static const uint8_t v311_reasons[] = {
    MQTT_SUCCESS,
    MQTT_UNSUPPORTED_VERSION,
    MQTT_CLIENT_ID_NOT_VALID,
    MQTT_SERVER_UNAVAILABLE,
    MQTT_BAD_CREDENTIALS,
    MQTT_NOT_AUTHORIZED,
};

const char *mqtt_type_name(enum mqtt_type type)
{
    static const char *const names[] = {
        "packet type 0", "CONNECT",  "CONNACK",    "PUBLISH", "PUBACK",      "PUBREC",
        "PUBREL",        "PUBCOMP",  "SUBSCRIBE",  "SUBACK",  "UNSUBSCRIBE", "UNSUBACK",
        "PINGREQ",       "PINGRESP", "DISCONNECT", "AUTH",
    };
    return names[type];
}

const char *mqtt_reason_name(uint8_t reason)
{
    return reasons[reason].name ? reasons[reason].name : "unknown reason";
}

bool mqtt_reason_fits(uint8_t reason, enum mqtt_type type)
{
    return reasons[reason].packets >> type & 1;
}

uint8_t mqtt_reason_to_v311(uint8_t reason)
{
    enum { UNAVAILABLE = 3 };
    const uint8_t *found = memchr(v311_reasons, reason, sizeof v311_reasons);
    return found ? (uint8_t)(found - v311_reasons) : UNAVAILABLE;
}

uint8_t mqtt_reason_from_v311(uint8_t code)
{
    return code < sizeof v311_reasons ? v311_reasons[code] : MQTT_UNSPECIFIED_ERROR;
}
