/* Packets to bytes. Whatever 3.1.1 has no room for, such as properties, is left out of it. */
#pragma once

#include "mqtt/wire.h"

void mqtt_encode(struct buf *out, enum mqtt_version version, const struct mqtt_packet *packet);
/* Appends one of the `items` of a SUBSCRIBE or UNSUBSCRIBE. */
void mqtt_encode_filter(struct buf *items, enum mqtt_type type, const struct mqtt_filter *filter);

/* The pieces below let a sender of many packets write them in place. */

enum { MQTT_BARE_ACK_SIZE = 4 };

/* A PUBACK, PUBREC, PUBREL or PUBCOMP that reports success, which is the same in both versions. */
static inline void mqtt_encode_bare_ack(struct buf *out, enum mqtt_type type, uint16_t packet_id)
{
    uint32_t header = (uint32_t)(type << 4 | mqtt_fixed_flags(type)) << 8 | 2;
    wire_append_uint(out, header << 16 | packet_id, MQTT_BARE_ACK_SIZE);
}

static inline size_t mqtt_publish_body_size(enum mqtt_version version,
                                            const struct mqtt_publish *publish)
{
    size_t props_len = publish->props.raw.len;
    return 2 + publish->topic.len + (publish->qos ? 2 : 0) +
           (version == MQTT_V5 ? wire_varint_len(props_len) + props_len : 0) + publish->payload.len;
}

static inline size_t mqtt_packet_size(size_t body_size)
{
    return 1 + wire_varint_len(body_size) + body_size;
}

/* Writes all of a PUBLISH but its payload, and returns the end. */
__attribute__((always_inline)) static inline uint8_t *
mqtt_put_publish_head(uint8_t *at, enum mqtt_version version, const struct mqtt_publish *publish,
                      size_t body_size, uint8_t *(*copy)(void *to, struct bytes from))
{
    *at++ = (uint8_t)(MQTT_PUBLISH << 4 | publish->dup << 3 | publish->qos << 1 | publish->retain);
    at = wire_put_varint(at, body_size);
    at = copy(wire_put_uint(at, (uint32_t)publish->topic.len, 2), publish->topic);
    if (publish->qos)
        at = wire_put_uint(at, publish->packet_id, 2);
    if (version == MQTT_V5)
        at = copy(wire_put_varint(at, publish->props.raw.len), publish->props.raw);
    return at;
}
