#include "mqtt/props.h"

#include "mqtt/topic.h"

/* The first three are their width in bytes. */
enum form { FLAG = 1, U16 = 2, U32 = 4, VARINT, TEXT, BINARY, PAIR };

enum {
    WILL = 1 << MQTT_PROPS_OF_WILL,
    CONNECT = 1 << MQTT_CONNECT,
    CONNACK = 1 << MQTT_CONNACK,
    PUBLISH = 1 << MQTT_PUBLISH,
    SUBSCRIBE = 1 << MQTT_SUBSCRIBE,
    DISCONNECT = 1 << MQTT_DISCONNECT,
    AUTH = 1 << MQTT_AUTH,
    ACKS = 1 << MQTT_PUBACK | 1 << MQTT_PUBREC | 1 << MQTT_PUBREL | 1 << MQTT_PUBCOMP |
           1 << MQTT_SUBACK | 1 << MQTT_UNSUBACK,
    ANY = 0xFFFF,
};

static const struct kind {
    enum form form;
    uint16_t packets;
    bool never_zero;
} kinds[] = {
    [MQTT_PROP_PAYLOAD_FORMAT] = {FLAG, PUBLISH | WILL, false},
    [MQTT_PROP_MESSAGE_EXPIRY] = {U32, PUBLISH | WILL, false},
    [MQTT_PROP_CONTENT_TYPE] = {TEXT, PUBLISH | WILL, false},
    [MQTT_PROP_RESPONSE_TOPIC] = {TEXT, PUBLISH | WILL, false},
    [MQTT_PROP_CORRELATION_DATA] = {BINARY, PUBLISH | WILL, false},
    [MQTT_PROP_SUBSCRIPTION_ID] = {VARINT, PUBLISH | SUBSCRIBE, true},
    [MQTT_PROP_SESSION_EXPIRY] = {U32, CONNECT | CONNACK | DISCONNECT, false},
    [MQTT_PROP_ASSIGNED_CLIENT_ID] = {TEXT, CONNACK, false},
    [MQTT_PROP_SERVER_KEEPALIVE] = {U16, CONNACK, false},
    [MQTT_PROP_AUTH_METHOD] = {TEXT, CONNECT | CONNACK | AUTH, false},
    [MQTT_PROP_AUTH_DATA] = {BINARY, CONNECT | CONNACK | AUTH, false},
    [MQTT_PROP_REQUEST_PROBLEM_INFO] = {FLAG, CONNECT, false},
    [MQTT_PROP_WILL_DELAY] = {U32, WILL, false},
    [MQTT_PROP_REQUEST_RESPONSE_INFO] = {FLAG, CONNECT, false},
    [MQTT_PROP_RESPONSE_INFO] = {TEXT, CONNACK, false},
    [MQTT_PROP_SERVER_REFERENCE] = {TEXT, CONNACK | DISCONNECT, false},
    [MQTT_PROP_REASON_STRING] = {TEXT, CONNACK | ACKS | DISCONNECT | AUTH, false},
    [MQTT_PROP_RECEIVE_MAXIMUM] = {U16, CONNECT | CONNACK, true},
    [MQTT_PROP_TOPIC_ALIAS_MAXIMUM] = {U16, CONNECT | CONNACK, false},
    [MQTT_PROP_TOPIC_ALIAS] = {U16, PUBLISH, false},
    [MQTT_PROP_MAXIMUM_QOS] = {FLAG, CONNACK, false},
    [MQTT_PROP_RETAIN_AVAILABLE] = {FLAG, CONNACK, false},
    [MQTT_PROP_USER] = {PAIR, ANY, false},
    [MQTT_PROP_MAXIMUM_PACKET_SIZE] = {U32, CONNECT | CONNACK, true},
    [MQTT_PROP_WILDCARDS_AVAILABLE] = {FLAG, CONNACK, false},
    [MQTT_PROP_SUBSCRIPTION_IDS_AVAILABLE] = {FLAG, CONNACK, false},
    [MQTT_PROP_SHARED_AVAILABLE] = {FLAG, CONNACK, false},
};

static struct mqtt_prop take_prop(struct wire_reader *in)
{
    struct mqtt_prop prop = {.raw = in->rest};
    uint8_t id = wire_take_u8(in);
    if (id >= COUNT_OF(kinds) || !kinds[id].form) {
        wire_fail(in, MQTT_MALFORMED_PACKET, "a property is unknown");
        return prop;
    }
    prop.id = id;
    enum form form = kinds[id].form;
    if (form == PAIR)
        prop.name = wire_take_binary(in);
    if (form >= TEXT)
        prop.value = wire_take_binary(in);
    else
        prop.number = form == VARINT ? wire_take_varint(in) : wire_take_uint(in, form);
    prop.raw.len -= in->rest.len;
    return prop;
}

static void check_prop(struct wire_reader *in, const struct mqtt_prop *prop, unsigned packet_type,
                       struct mqtt_props earlier)
{
    const struct kind *kind = &kinds[prop->id];
    bool is_text = kind->form == TEXT || kind->form == PAIR;
    bool may_repeat = prop->id == MQTT_PROP_USER ||
                      (prop->id == MQTT_PROP_SUBSCRIPTION_ID && packet_type == MQTT_PUBLISH);

    if (!(kind->packets >> packet_type & 1))
        wire_fail(in, MQTT_MALFORMED_PACKET, "a property does not belong in this packet");
    else if (is_text && !(utf8_is_text(prop->name) && utf8_is_text(prop->value)))
        wire_fail(in, MQTT_MALFORMED_PACKET, "a property is not UTF-8, or contains U+0000");
    else if (!may_repeat && mqtt_props_have(earlier, prop->id))
        wire_fail(in, MQTT_PROTOCOL_ERROR, "a property is repeated");
    else if ((kind->never_zero && !prop->number) || (kind->form == FLAG && prop->number > 1))
        wire_fail(in, MQTT_PROTOCOL_ERROR, "a property is out of range");
    else if (prop->id == MQTT_PROP_TOPIC_ALIAS && !prop->number)
        wire_fail(in, MQTT_TOPIC_ALIAS_INVALID, "the topic alias is 0");
    else if (prop->id == MQTT_PROP_RESPONSE_TOPIC && !topic_is_name(prop->value))
        wire_fail(in, MQTT_PROTOCOL_ERROR, "the response topic is empty or has a wildcard");
}

struct mqtt_props mqtt_props_take(struct wire_reader *in, unsigned packet_type)
{
    struct mqtt_props props = {.raw = wire_take(in, wire_take_varint(in))};
    struct wire_reader block = {.rest = props.raw};
    while (block.rest.len) {
        struct mqtt_prop prop = take_prop(&block);
        check_prop(&block, &prop, packet_type, props);
        props.present |= UINT64_C(1) << prop.id;
    }
    if (block.reason)
        wire_fail(in, block.reason, block.why);
    return props;
}

bool mqtt_props_next(struct bytes *rest, struct mqtt_prop *prop)
{
    if (!rest->len)
        return false;
    struct wire_reader in = {.rest = *rest};
    *prop = take_prop(&in);
    *rest = in.rest;
    return !in.reason;
}

static bool find(struct mqtt_props props, enum mqtt_prop_id id, struct bytes name,
                 struct mqtt_prop *prop)
{
    while (mqtt_props_have(props, id) && mqtt_props_next(&props.raw, prop))
        if (prop->id == id && bytes_equal(prop->name, name))
            return true;
    return false;
}

uint32_t mqtt_props_number(struct mqtt_props props, enum mqtt_prop_id id, uint32_t if_absent)
{
    struct mqtt_prop prop;
    return find(props, id, BYTES(""), &prop) ? prop.number : if_absent;
}

struct bytes mqtt_props_bytes(struct mqtt_props props, enum mqtt_prop_id id)
{
    struct mqtt_prop prop;
    return find(props, id, BYTES(""), &prop) ? prop.value : BYTES("");
}

bool mqtt_props_find_user(struct mqtt_props props, struct bytes name, struct bytes *value)
{
    struct mqtt_prop prop;
    if (!find(props, MQTT_PROP_USER, name, &prop))
        return false;
    *value = prop.value;
    return true;
}

void mqtt_props_add_number(struct buf *block, enum mqtt_prop_id id, uint32_t number)
{
    enum form form = kinds[id].form;
    ASSERT(form <= VARINT);
    buf_append_byte(block, id);
    if (form == VARINT)
        wire_append_varint(block, number);
    else
        wire_append_uint(block, number, form);
}

void mqtt_props_add_bytes(struct buf *block, enum mqtt_prop_id id, struct bytes value)
{
    buf_append_byte(block, id);
    wire_append_binary(block, value);
}

void mqtt_props_add_user(struct buf *block, struct bytes name, struct bytes value)
{
    mqtt_props_add_bytes(block, MQTT_PROP_USER, name);
    wire_append_binary(block, value);
}
