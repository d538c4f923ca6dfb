/* Any bytes decode or are refused, the same in pieces as whole; what decodes survives encoding. */
#include "mqtt/decode.h"
#include "mqtt/encode.h"
#include "mqtt/props.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static struct mqtt_props props_in(const struct mqtt_packet *packet)
{
    switch (packet->type) {
    case MQTT_CONNECT:
        return packet->connect.props;
    case MQTT_CONNACK:
        return packet->connack.props;
    case MQTT_PUBLISH:
        return packet->publish.props;
    case MQTT_SUBSCRIBE:
    case MQTT_SUBACK:
    case MQTT_UNSUBSCRIBE:
    case MQTT_UNSUBACK:
        return packet->list.props;
    case MQTT_PINGREQ:
    case MQTT_PINGRESP:
        return (struct mqtt_props){0};
    default:
        return packet->ack.props;
    }
}

/* What the decoder has checked can be walked to its very end. */
static void check_walks(const struct mqtt_packet *packet)
{
    struct mqtt_props props = props_in(packet);
    uint64_t seen = 0;
    for (struct mqtt_prop prop; props.raw.len; seen |= UINT64_C(1) << prop.id)
        ASSERT(mqtt_props_next(&props.raw, &prop));
    ASSERT(seen == props.present);

    if (packet->type != MQTT_SUBSCRIBE && packet->type != MQTT_UNSUBSCRIBE)
        return;
    struct buf items = {0};
    struct bytes rest = packet->list.items;
    for (struct mqtt_filter filter; mqtt_next_filter(&rest, packet->type, &filter);)
        mqtt_encode_filter(&items, packet->type, &filter);
    ASSERT(bytes_equal(buf_bytes(&items), packet->list.items));
    buf_fini(&items);
}

/* A packet has several spellings, so it is the second encoding that must equal the first. */
static void check_round_trip(struct mqtt_decoder decoder, const struct mqtt_packet *packet,
                             size_t size)
{
    struct buf first = {0}, second = {0};
    struct mqtt_packet again;
    mqtt_encode(&first, decoder.version, packet);
    ASSERT(first.len <= size);
    ASSERT(mqtt_decode(&decoder, buf_bytes(&first), &again, &size) == DECODE_OK);
    ASSERT(size == first.len && again.type == packet->type);
    ASSERT(bytes_equal(props_in(&again).raw, props_in(packet).raw));
    if (packet->type == MQTT_PUBLISH)
        ASSERT(bytes_equal(again.publish.topic, packet->publish.topic) &&
               bytes_equal(again.publish.payload, packet->publish.payload));
    mqtt_encode(&second, decoder.version, &again);
    ASSERT(bytes_equal(buf_bytes(&first), buf_bytes(&second)));
    buf_fini(&first);
    buf_fini(&second);
}

static void check_prefixes(struct mqtt_decoder decoder, struct bytes whole)
{
    for (size_t len = 0; len < whole.len; len += 1 + len / 8) {
        struct mqtt_packet packet;
        size_t size;
        ASSERT(mqtt_decode(&decoder, bytes_of(whole.data, len), &packet, &size) ==
               DECODE_NEED_MORE);
        ASSERT(!size || size == whole.len);
    }
}

static void decode_all(enum mqtt_version version, struct bytes in)
{
    struct mqtt_decoder decoder = {.version = version, .max_bytes = 1 << 20};
    struct mqtt_packet packet;
    size_t size;
    enum decode result;
    while ((result = mqtt_decode(&decoder, in, &packet, &size)) == DECODE_OK) {
        check_walks(&packet);
        check_prefixes(decoder, bytes_of(in.data, size));
        check_round_trip(decoder, &packet, size);
        in = bytes_skip(in, size);
    }
    ASSERT(result == DECODE_NEED_MORE || (mqtt_reason_is_failure(decoder.reason) && decoder.why));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    decode_all(0, bytes_of(data, len));
    decode_all(MQTT_V311, bytes_of(data, len));
    decode_all(MQTT_V5, bytes_of(data, len));
    return 0;
}
