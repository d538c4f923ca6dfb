#include "mqtt/encode.h"

static void append_props(struct buf *out, enum mqtt_version version, struct mqtt_props props)
{
    if (version != MQTT_V5)
        return;
    wire_append_varint(out, props.raw.len);
    buf_append(out, props.raw);
}

static void append_connect(struct buf *out, const struct mqtt_connect *connect)
{
    const struct mqtt_publish *will = &connect->will;
    int will_flags = connect->has_will ? 4 | will->qos << 3 | will->retain << 5 : 0;
    wire_append_binary(out, BYTES("MQTT"));
    buf_append_byte(out, connect->version);
    buf_append_byte(out, (uint8_t)(connect->clean_start << 1 | will_flags |
                                   connect->has_password << 6 | connect->has_user << 7));
    wire_append_uint(out, connect->keepalive_seconds, 2);
    append_props(out, connect->version, connect->props);
    wire_append_binary(out, connect->client_id);
    if (connect->has_will) {
        append_props(out, connect->version, will->props);
        wire_append_binary(out, will->topic);
        wire_append_binary(out, will->payload);
    }
    if (connect->has_user)
        wire_append_binary(out, connect->user);
    if (connect->has_password)
        wire_append_binary(out, connect->password);
}

static void append_connack(struct buf *out, enum mqtt_version version,
                           const struct mqtt_connack *connack)
{
    uint8_t reason = connack->reason;
    buf_append_byte(out, connack->session_present);
    buf_append_byte(out, version == MQTT_V5 ? reason : mqtt_reason_to_v311(reason));
    append_props(out, version, connack->props);
}

static void append_reason(struct buf *out, enum mqtt_version version, const struct mqtt_ack *ack)
{
    if (version == MQTT_V5 && (ack->reason || ack->props.raw.len))
        buf_append_byte(out, ack->reason);
    if (ack->props.raw.len)
        append_props(out, version, ack->props);
}

static void append_list(struct buf *out, enum mqtt_version version, enum mqtt_type type,
                        const struct mqtt_list *list)
{
    wire_append_uint(out, list->packet_id, 2);
    append_props(out, version, list->props);
    if (version == MQTT_V5 || type == MQTT_SUBSCRIBE || type == MQTT_UNSUBSCRIBE)
        buf_append(out, list->items);
    else if (type == MQTT_SUBACK) /* 3.1.1 knows one failure code, and UNSUBACK has none */
        for (size_t i = 0; i < list->items.len; i++)
            buf_append_byte(out, (uint8_t)min_u64(list->items.data[i], MQTT_UNSPECIFIED_ERROR));
}

static void append_body(struct buf *out, enum mqtt_version version,
                        const struct mqtt_packet *packet)
{
    switch (packet->type) {
    case MQTT_CONNECT:
        append_connect(out, &packet->connect);
        break;
    case MQTT_CONNACK:
        append_connack(out, version, &packet->connack);
        break;
    case MQTT_PUBACK:
    case MQTT_PUBREC:
    case MQTT_PUBREL:
    case MQTT_PUBCOMP:
        wire_append_uint(out, packet->ack.packet_id, 2);
        append_reason(out, version, &packet->ack);
        break;
    case MQTT_DISCONNECT:
    case MQTT_AUTH:
        append_reason(out, version, &packet->ack);
        break;
    case MQTT_SUBSCRIBE:
    case MQTT_SUBACK:
    case MQTT_UNSUBSCRIBE:
    case MQTT_UNSUBACK:
        append_list(out, version, packet->type, &packet->list);
        break;
    default:
        break;
    }
}

static void append_publish(struct buf *out, enum mqtt_version version,
                           const struct mqtt_publish *publish)
{
    size_t body_size = mqtt_publish_body_size(version, publish);
    size_t size = mqtt_packet_size(body_size);
    ASSERT(body_size <= MQTT_MAX_VARINT && publish->topic.len <= MQTT_MAX_STRING);
    uint8_t *at = buf_reserve(out, size);
    if (!at)
        return;
    at = mqtt_put_publish_head(at, version, publish, body_size, bytes_copy);
    bytes_copy(at, publish->payload);
    out->len += size;
}

void mqtt_encode(struct buf *out, enum mqtt_version version, const struct mqtt_packet *packet)
{
    if (packet->type == MQTT_PUBLISH) {
        append_publish(out, version, &packet->publish);
        return;
    }
    /* The length is known only afterwards: leave room for the longest, then close the gap. */
    size_t start = out->len;
    buf_append(out, bytes_of((uint8_t[MQTT_MAX_FIXED_HEADER]){0}, MQTT_MAX_FIXED_HEADER));
    append_body(out, version, packet);
    if (out->failed) {
        out->len = start;
        return;
    }
    size_t body_size = out->len - start - MQTT_MAX_FIXED_HEADER;
    uint8_t *header = out->data + start;
    header[0] = (uint8_t)(packet->type << 4 | mqtt_fixed_flags(packet->type));
    memmove(wire_put_varint(header + 1, body_size), header + MQTT_MAX_FIXED_HEADER, body_size);
    out->len = start + mqtt_packet_size(body_size);
}

void mqtt_encode_filter(struct buf *items, enum mqtt_type type, const struct mqtt_filter *filter)
{
    wire_append_binary(items, filter->text);
    if (type == MQTT_SUBSCRIBE)
        buf_append_byte(items,
                        (uint8_t)(filter->qos | filter->no_local << 2 |
                                  filter->retain_as_published << 3 | filter->retain_handling << 4));
}
