#include "mqtt/decode.h"

#include "mqtt/props.h"
#include "mqtt/topic.h"

static inline void require(struct wire_reader *in, bool holds, enum mqtt_reason reason,
                           const char *why)
{
    if (UNLIKELY(!holds))
        wire_fail(in, reason, why);
}

static inline struct mqtt_props take_props(struct wire_reader *in, enum mqtt_version version,
                                           unsigned packet_type)
{
    if (version != MQTT_V5)
        return (struct mqtt_props){0};
    if (in->rest.len && !in->rest.data[0]) { /* most packets have none */
        wire_take(in, 1);
        return (struct mqtt_props){0};
    }
    struct wire_reader copy = *in; /* keeps the caller's reader in registers */
    struct mqtt_props props = mqtt_props_take(&copy, packet_type);
    *in = copy;
    return props;
}

static inline uint16_t take_packet_id(struct wire_reader *in)
{
    uint16_t id = wire_take_u16(in);
    require(in, id, MQTT_PROTOCOL_ERROR, "the packet identifier is 0");
    return id;
}

static inline void take_publish(struct wire_reader *in, enum mqtt_version version, uint8_t flags,
                                struct mqtt_publish *publish)
{
    publish->dup = flags & 8;
    publish->qos = flags >> 1 & 3;
    publish->retain = flags & 1;
    require(in, publish->qos < 3, MQTT_MALFORMED_PACKET, "the QoS is 3");
    require(in, publish->qos || !publish->dup, MQTT_MALFORMED_PACKET, "DUP is set at QoS 0");
    publish->topic = wire_take_text(in);
    publish->packet_id = publish->qos ? take_packet_id(in) : 0;
    publish->props = take_props(in, version, MQTT_PUBLISH);
    publish->payload = wire_take(in, in->rest.len);
    if (LIKELY(publish->topic.len))
        require(in, topic_is_name(publish->topic), MQTT_TOPIC_INVALID,
                "the topic name has a wildcard");
    else
        require(in, mqtt_props_have(publish->props, MQTT_PROP_TOPIC_ALIAS), MQTT_PROTOCOL_ERROR,
                "the topic name is empty");
}

static inline void take_reason(struct wire_reader *in, enum mqtt_version version,
                               enum mqtt_type type, struct mqtt_ack *ack)
{
    ack->reason = MQTT_SUCCESS;
    ack->props = (struct mqtt_props){0};
    if (version != MQTT_V5 || !in->rest.len)
        return;
    ack->reason = wire_take_u8(in);
    require(in, mqtt_reason_fits(ack->reason, type), MQTT_PROTOCOL_ERROR,
            "the reason code does not belong in this packet");
    if (in->rest.len)
        ack->props = take_props(in, version, type);
}

static void take_will(struct wire_reader *in, struct mqtt_connect *connect)
{
    connect->will.props = take_props(in, connect->version, MQTT_PROPS_OF_WILL);
    connect->will.topic = wire_take_text(in);
    connect->will.payload = wire_take_binary(in);
    require(in, topic_is_name(connect->will.topic), MQTT_TOPIC_INVALID,
            "the will topic is empty or has a wildcard");
}

static void take_connect(struct wire_reader *in, struct mqtt_decoder *decoder,
                         struct mqtt_connect *connect)
{
    struct bytes protocol = wire_take_binary(in);
    uint8_t version = wire_take_u8(in);
    bool is_mqtt = bytes_equal(protocol, BYTES("MQTT"));
    require(in, is_mqtt || bytes_equal(protocol, BYTES("MQIsdp")), MQTT_MALFORMED_PACKET,
            "the protocol name is not MQTT");
    require(in, is_mqtt && (version == MQTT_V311 || version == MQTT_V5), MQTT_UNSUPPORTED_VERSION,
            "the MQTT version is neither 3.1.1 nor 5");
    if (in->reason)
        return;
    if (!decoder->version)
        decoder->version = version;

    uint8_t flags = wire_take_u8(in);
    *connect = (struct mqtt_connect){
        .version = version,
        .clean_start = flags & 0x02,
        .has_will = flags & 0x04,
        .will = {.qos = flags >> 3 & 3, .retain = flags & 0x20},
        .has_password = flags & 0x40,
        .has_user = flags & 0x80,
        .keepalive_seconds = wire_take_u16(in),
    };
    require(in, !(flags & 1), MQTT_MALFORMED_PACKET, "the reserved connect flag is set");
    require(in, connect->will.qos < 3, MQTT_MALFORMED_PACKET, "the will's QoS is 3");
    require(in, connect->has_will || !(connect->will.qos || connect->will.retain),
            MQTT_MALFORMED_PACKET, "will flags are set without a will");
    require(in, version == MQTT_V5 || connect->has_user || !connect->has_password,
            MQTT_MALFORMED_PACKET, "a password comes without a user name");

    connect->props = take_props(in, version, MQTT_CONNECT);
    require(in,
            mqtt_props_have(connect->props, MQTT_PROP_AUTH_METHOD) ||
                !mqtt_props_have(connect->props, MQTT_PROP_AUTH_DATA),
            MQTT_PROTOCOL_ERROR, "authentication data comes without a method");
    connect->client_id = wire_take_text(in);
    if (connect->has_will)
        take_will(in, connect);
    if (connect->has_user)
        connect->user = wire_take_text(in);
    if (connect->has_password)
        connect->password = wire_take_binary(in);
}

static void take_connack(struct wire_reader *in, enum mqtt_version version,
                         struct mqtt_connack *connack)
{
    uint8_t flags = wire_take_u8(in);
    require(in, flags <= 1, MQTT_MALFORMED_PACKET, "a reserved CONNACK flag is set");
    uint8_t code = wire_take_u8(in);
    connack->session_present = flags;
    connack->reason = version == MQTT_V5 ? code : mqtt_reason_from_v311(code);
    connack->props = take_props(in, version, MQTT_CONNACK);
}

static void take_filter(struct wire_reader *in, enum mqtt_version version, enum mqtt_type type,
                        struct mqtt_filter *filter)
{
    struct bytes text = wire_take_text(in);
    uint8_t options = type == MQTT_SUBSCRIBE ? wire_take_u8(in) : 0;
    *filter = (struct mqtt_filter){
        .text = text,
        .qos = options & 3,
        .no_local = options & 4,
        .retain_as_published = options & 8,
        .retain_handling = options >> 4 & 3,
    };
    require(in, !(options & (version == MQTT_V5 ? 0xC0 : 0xFC)), MQTT_MALFORMED_PACKET,
            "a reserved subscription option is set");
    require(in, filter->qos < 3 && filter->retain_handling <= MQTT_RETAINED_NEVER,
            MQTT_PROTOCOL_ERROR, "a subscription option is out of range");
    require(in, topic_is_filter(text), MQTT_MALFORMED_PACKET,
            "a topic filter is empty or misplaces a wildcard");
}

static void take_list(struct wire_reader *in, enum mqtt_version version, enum mqtt_type type,
                      struct mqtt_list *list)
{
    list->packet_id = take_packet_id(in);
    list->props = take_props(in, version, type);
    list->items = in->rest;
    if (type == MQTT_SUBACK || type == MQTT_UNSUBACK) {
        wire_take(in, in->rest.len);
        return;
    }
    require(in, in->rest.len, MQTT_PROTOCOL_ERROR, "the packet has no topic filter");
    for (struct mqtt_filter filter; in->rest.len;)
        take_filter(in, version, type, &filter);
}

/* Everything but the packets that come by the million. Returns the reader as it leaves it. */
__attribute__((noinline)) static struct wire_reader
take_other(struct wire_reader in, struct mqtt_decoder *decoder, struct mqtt_packet *packet)
{
    switch (packet->type) {
    case MQTT_CONNECT:
        take_connect(&in, decoder, &packet->connect);
        break;
    case MQTT_CONNACK:
        take_connack(&in, decoder->version, &packet->connack);
        break;
    case MQTT_SUBSCRIBE:
    case MQTT_SUBACK:
    case MQTT_UNSUBSCRIBE:
    case MQTT_UNSUBACK:
        take_list(&in, decoder->version, packet->type, &packet->list);
        break;
    case MQTT_AUTH:
    case MQTT_DISCONNECT:
        require(&in, packet->type != MQTT_AUTH || decoder->version == MQTT_V5,
                MQTT_MALFORMED_PACKET, "packet type 15 is reserved");
        packet->ack.packet_id = 0;
        take_reason(&in, decoder->version, packet->type, &packet->ack);
        break;
    case MQTT_PINGREQ:
    case MQTT_PINGRESP:
        break;
    default:
        wire_fail(&in, MQTT_MALFORMED_PACKET, "packet type 0 is reserved");
    }
    return in;
}

static enum decode refuse(struct mqtt_decoder *decoder, uint8_t reason, const char *why)
{
    decoder->reason = reason;
    decoder->why = why;
    return DECODE_REFUSED;
}

enum decode mqtt_decode(struct mqtt_decoder *decoder, struct bytes bytes,
                        struct mqtt_packet *packet, size_t *size)
{
    struct wire_reader in = {.rest = bytes};
    uint8_t first = wire_take_u8(&in);
    size_t body_len = wire_take_varint(&in);
    if (UNLIKELY(in.reason)) {
        *size = 0;
        return bytes.len < MQTT_MAX_FIXED_HEADER ? DECODE_NEED_MORE
                                                 : refuse(decoder, in.reason, in.why);
    }
    *size = bytes.len - in.rest.len + body_len;
    if (UNLIKELY(*size > decoder->max_bytes))
        return refuse(decoder, MQTT_PACKET_TOO_LARGE, "the packet is over the size limit");
    if (UNLIKELY(body_len > in.rest.len))
        return DECODE_NEED_MORE;
    in.rest.len = body_len;

    enum mqtt_type type = packet->type = first >> 4;
    if (type == MQTT_PUBLISH) {
        take_publish(&in, decoder->version, first & 15, &packet->publish);
    } else if ((first & 15) != mqtt_fixed_flags(type)) {
        wire_fail(&in, MQTT_MALFORMED_PACKET, "the fixed header has the wrong flags");
    } else if (type >= MQTT_PUBACK && type <= MQTT_PUBCOMP) {
        packet->ack.packet_id = take_packet_id(&in);
        take_reason(&in, decoder->version, type, &packet->ack);
    } else {
        in = take_other(in, decoder, packet);
    }
    require(&in, !in.rest.len, MQTT_MALFORMED_PACKET, "bytes follow the last field");
    return LIKELY(!in.reason) ? DECODE_OK : refuse(decoder, in.reason, in.why);
}

enum mqtt_version mqtt_peek_version(struct bytes bytes)
{
    struct wire_reader in = {.rest = bytes};
    wire_take_u8(&in);
    wire_take_varint(&in);
    wire_take_binary(&in);
    uint8_t version = wire_take_u8(&in);
    return version == MQTT_V311 || version == MQTT_V5 ? version : 0;
}

bool mqtt_next_filter(struct bytes *items, enum mqtt_type type, struct mqtt_filter *filter)
{
    if (!items->len)
        return false;
    struct wire_reader in = {.rest = *items};
    take_filter(&in, MQTT_V5, type, filter);
    *items = in.rest;
    return !in.reason;
}
