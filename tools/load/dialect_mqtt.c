#include "mqtt/decode.h"
#include "mqtt/encode.h"
#include "mqtt/props.h"
#include "tools/load/dialect.h"

/* No run is as long as this, so a client needs no pings and a forgotten session soon goes. */
enum { KEEPALIVE_SECONDS = 900, SESSION_EXPIRY_SECONDS = 900 };

static enum mqtt_version version_of(const struct shape *shape)
{
    return shape->is_mqtt5 ? MQTT_V5 : MQTT_V311;
}

static const char *objection(const struct shape *shape)
{
    (void)shape;
    return NULL;
}

static void greet(struct buf *out, const struct caller *caller)
{
    struct buf props = {0};
    if (caller->is_persistent)
        mqtt_props_add_number(&props, MQTT_PROP_SESSION_EXPIRY, SESSION_EXPIRY_SECONDS);
    if (caller->policy)
        mqtt_props_add_user(&props, BYTES("weir-policy"), bytes_str(caller->policy));
    struct mqtt_connect connect = {
        .version = version_of(caller->shape),
        .clean_start = !caller->is_persistent,
        .keepalive_seconds = KEEPALIVE_SECONDS,
        .client_id = bytes_str(caller->id),
        .has_user = caller->user,
        .user = bytes_str(caller->user),
        .has_password = caller->user && caller->password,
        .password = bytes_str(caller->password),
        .props.raw = buf_bytes(&props),
    };
    mqtt_encode(out, connect.version, &(struct mqtt_packet){MQTT_CONNECT, .connect = connect});
    out->failed |= props.failed;
    buf_fini(&props);
}

static void subscribe(struct buf *out, const struct caller *caller)
{
    struct buf wildcard = {0}, items = {0};
    buf_printf(&wildcard, "%s/#", caller->shape->prefix);
    struct mqtt_filter filter = {
        .text = caller->topic.len ? caller->topic : buf_bytes(&wildcard),
        .qos = (uint8_t)caller->shape->qos,
    };
    mqtt_encode_filter(&items, MQTT_SUBSCRIBE, &filter);
    struct mqtt_list list = {.packet_id = 1, .items = buf_bytes(&items)};
    mqtt_encode(out, version_of(caller->shape),
                &(struct mqtt_packet){MQTT_SUBSCRIBE, .list = list});
    out->failed |= wildcard.failed || items.failed;
    buf_fini(&wildcard);
    buf_fini(&items);
}

static void ping(struct buf *out, const struct caller *caller)
{
    mqtt_encode(out, version_of(caller->shape), &(struct mqtt_packet){.type = MQTT_PINGREQ});
}

static void leave(struct buf *out, const struct caller *caller)
{
    mqtt_encode(out, version_of(caller->shape), &(struct mqtt_packet){MQTT_DISCONNECT, .ack = {0}});
}

static void publish(struct buf *out, const struct shape *shape, struct bytes topic,
                    struct bytes payload)
{
    struct mqtt_publish message = {.topic = topic, .payload = payload, .qos = (uint8_t)shape->qos};
    mqtt_encode(out, version_of(shape), &(struct mqtt_packet){MQTT_PUBLISH, .publish = message});
}

static struct event unless_refused(uint8_t reason, struct event event)
{
    return mqtt_reason_is_failure(reason) ? event_error(bytes_str(mqtt_reason_name(reason)))
                                          : event;
}

static struct event take_publish(const struct mqtt_publish *message, const struct shape *shape,
                                 struct buf *out)
{
    if (message->qos != shape->qos)
        return event_error(BYTES("a message came at another QoS than it was sent with"));
    if (message->qos)
        mqtt_encode_bare_ack(out, MQTT_PUBACK, message->packet_id);
    return (struct event){EVENT_MESSAGE, .topic = message->topic, .payload = message->payload};
}

static struct event interpret(const struct mqtt_packet *packet, const struct shape *shape,
                              struct buf *out)
{
    struct event reply = {.type = EVENT_REPLY};
    switch (packet->type) {
    case MQTT_PUBLISH:
        return take_publish(&packet->publish, shape, out);
    case MQTT_PUBACK:
        return unless_refused(packet->ack.reason, (struct event){.type = EVENT_ACK});
    case MQTT_CONNACK:
        reply.receive_maximum =
            (uint16_t)mqtt_props_number(packet->connack.props, MQTT_PROP_RECEIVE_MAXIMUM, 0);
        return unless_refused(packet->connack.reason, reply);
    case MQTT_SUBACK:
        return unless_refused(packet->list.items.len ? packet->list.items.data[0] : 0, reply);
    case MQTT_PINGRESP:
        return reply;
    case MQTT_DISCONNECT:
        return event_error(bytes_str(mqtt_reason_name(packet->ack.reason)));
    default:
        return event_error(BYTES("the broker sent a packet that nothing called for"));
    }
}

static struct event parse(struct bytes in, const struct shape *shape, struct buf *out)
{
    struct mqtt_decoder decoder = {.version = version_of(shape), .max_bytes = MAX_FRAME_BYTES};
    struct mqtt_packet packet;
    size_t size;
    enum decode result = mqtt_decode(&decoder, in, &packet, &size);
    if (result == DECODE_NEED_MORE)
        return (struct event){.type = EVENT_INCOMPLETE};
    if (result == DECODE_REFUSED)
        return event_error(bytes_str(decoder.why));
    struct event event = interpret(&packet, shape, out);
    event.size = size;
    return event;
}

const struct dialect dialect_mqtt = {
    .separator = '/',
    .has_packet_ids = true,
    .objection = objection,
    .greet = greet,
    .subscribe = subscribe,
    .ping = ping,
    .leave = leave,
    .publish = publish,
    .deliver = publish,
    .parse = parse,
};
