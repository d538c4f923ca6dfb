#include "tests/support/script.h"

#include "mqtt/props.h"

#define PICK(script, array) ((array)[script_pick(script, COUNT_OF(array))])

static const char *const ids[] = {"plain", "conflated", "throttled", "tight"};
static const char *const topics[] = {"p/aa",     "p/aa", "p/bb",     "p/slow",
                                     "p/urgent", "q",    "p/a/b/c/d"};
static const char *const filters[] = {"#", "p/#",          "p/+",        "p/aa",          "+/bb",
                                      "q", "$share/g/p/#", "$share/h/q", "$weir/notices", "$SYS/#"};
static const char *const requests[] = {
    "",
    "{\"conflate\": [\"#\"]}",
    "{\"conflate\": [{\"filter\": \"p/aa\", \"interval\": \"2s\"}]}",
    "{\"throttle\": {\"messages_per_second\": 2}}",
    "{\"throttle\": {\"buffer_interval\": \"1s\"}, \"conflate\": [\"p/+\"]}",
    "{\"throttle\": 7}",
};
static const uint32_t seconds[] = {0, 1, 3, UINT32_MAX};
static const uint8_t zeros[20000];

unsigned script_pick(struct bytes *script, size_t bound)
{
    if (!script->len)
        return 0;
    unsigned byte = script->data[0];
    *script = bytes_skip(*script, 1);
    return (unsigned)(byte % bound);
}

static bool one_in(struct bytes *script, size_t chances)
{
    return script_pick(script, chances) == chances - 1;
}

static struct mqtt_publish pick_message(struct bytes *script, struct buf *props)
{
    static const size_t sizes[] = {1, 1, 1, 0, 100, 1500, 5000, sizeof zeros};
    struct mqtt_publish message = {.topic = bytes_str(PICK(script, topics))};
    message.payload = bytes_of(zeros, PICK(script, sizes));
    message.qos = (uint8_t)(script_pick(script, 5) % 3);
    message.retain = one_in(script, 3);
    if (one_in(script, 5))
        mqtt_props_add_number(props, MQTT_PROP_MESSAGE_EXPIRY, PICK(script, seconds));
    if (one_in(script, 9))
        mqtt_props_add_bytes(props, MQTT_PROP_RESPONSE_TOPIC, BYTES("r"));
    return message;
}

void script_connect(struct bytes *script, struct buf *out, enum mqtt_version *version,
                    size_t *max_packet_size)
{
    struct buf props = {0}, will_props = {0};
    struct mqtt_connect connect = {.client_id = bytes_str(PICK(script, ids))};
    *version = connect.version = one_in(script, 4) ? MQTT_V311 : MQTT_V5;
    connect.clean_start = one_in(script, 4);
    connect.keepalive_seconds = one_in(script, 8) ? 2 : 0;
    *max_packet_size = *version == MQTT_V5 && one_in(script, 4) ? 1000 : MQTT_MAX_PACKET;
    mqtt_props_add_number(&props, MQTT_PROP_MAXIMUM_PACKET_SIZE, (uint32_t)*max_packet_size);
    mqtt_props_add_number(&props, MQTT_PROP_SESSION_EXPIRY, PICK(script, seconds));
    mqtt_props_add_number(&props, MQTT_PROP_RECEIVE_MAXIMUM, 1 + script_pick(script, 4));
    mqtt_props_add_number(&props, MQTT_PROP_TOPIC_ALIAS_MAXIMUM, script_pick(script, 3));
    if (one_in(script, 8))
        mqtt_props_add_user(&props, BYTES("weir-policy"), bytes_str(PICK(script, requests)));
    if ((connect.has_will = one_in(script, 3))) {
        connect.will = pick_message(script, &will_props);
        mqtt_props_add_number(&will_props, MQTT_PROP_WILL_DELAY, PICK(script, seconds));
    }
    connect.props.raw = buf_bytes(&props);
    connect.will.props.raw = buf_bytes(&will_props);
    mqtt_encode(out, *version, &(struct mqtt_packet){MQTT_CONNECT, .connect = connect});
    buf_fini(&props);
    buf_fini(&will_props);
}

static struct mqtt_publish pick_publish(struct bytes *script, struct buf *props)
{
    struct mqtt_publish message = pick_message(script, props);
    message.packet_id = (uint16_t)(1 + script_pick(script, 32));
    if (one_in(script, 12)) {
        message.topic = BYTES("$weir/policy");
        message.payload = bytes_str(PICK(script, requests));
    } else if (one_in(script, 8)) {
        mqtt_props_add_number(props, MQTT_PROP_TOPIC_ALIAS, 1 + script_pick(script, 2));
        message.topic.len *= !one_in(script, 8);
    }
    message.props.raw = buf_bytes(props);
    return message;
}

static struct mqtt_list pick_list(struct bytes *script, enum mqtt_version version,
                                  enum mqtt_type type, struct buf *props, struct buf *items)
{
    struct mqtt_filter filter = {.text = bytes_str(PICK(script, filters))};
    filter.qos = (uint8_t)script_pick(script, 3);
    if (version == MQTT_V5) {
        filter.no_local = filter.text.data[0] != '$' && one_in(script, 4);
        filter.retain_as_published = one_in(script, 2);
        filter.retain_handling = script_pick(script, 3);
    }
    if (type == MQTT_SUBSCRIBE && one_in(script, 2))
        mqtt_props_add_number(props, MQTT_PROP_SUBSCRIPTION_ID, 1 + script_pick(script, 200));
    mqtt_encode_filter(items, type, &filter);
    return (struct mqtt_list){1, {.raw = buf_bytes(props)}, buf_bytes(items)};
}

void script_packet(struct bytes *script, struct buf *out, enum mqtt_version version)
{
    struct buf props = {0}, items = {0};
    struct mqtt_packet packet = {.type = MQTT_PUBLISH};
    if (one_in(script, 16))
        packet.type = MQTT_PUBACK + script_pick(script, MQTT_AUTH - MQTT_PUBLISH);
    else if (one_in(script, 3))
        packet.type = one_in(script, 5) ? MQTT_UNSUBSCRIBE : MQTT_SUBSCRIBE;

    if (packet.type == MQTT_PUBLISH) {
        packet.publish = pick_publish(script, &props);
    } else if (packet.type >= MQTT_SUBSCRIBE && packet.type <= MQTT_UNSUBACK) {
        packet.list = pick_list(script, version, packet.type, &props, &items);
    } else {
        if (packet.type == MQTT_DISCONNECT && one_in(script, 2))
            mqtt_props_add_number(&props, MQTT_PROP_SESSION_EXPIRY, PICK(script, seconds));
        packet.ack = (struct mqtt_ack){(uint16_t)(1 + script_pick(script, 8)),
                                       .props.raw = buf_bytes(&props)};
        packet.ack.reason = one_in(script, 3) ? MQTT_UNSPECIFIED_ERROR : MQTT_SUCCESS;
    }
    mqtt_encode(out, version, &packet);
    buf_fini(&props);
    buf_fini(&items);
}
