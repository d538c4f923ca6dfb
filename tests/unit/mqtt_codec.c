/* The codec against bytes worked out from the standards. Each input comes a byte at a time. */
#include "mqtt/decode.h"
#include "mqtt/encode.h"
#include "tests/support/props.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

/* Offers ever more of `in`, in memory of just that size, until the decoder has an answer. */
static enum decode trickle(struct mqtt_decoder *decoder, struct bytes in,
                           struct mqtt_packet *packet)
{
    enum decode result = DECODE_NEED_MORE;
    size_t size = 0;
    for (size_t len = 1; len <= in.len && result == DECODE_NEED_MORE; len++) {
        uint8_t *part = scratch_alloc(len);
        bytes_copy(part, bytes_of(in.data, len));
        result = mqtt_decode(decoder, bytes_of(part, len), packet, &size);
    }
    cr_assert(result != DECODE_OK || size == in.len);

    struct mqtt_decoder again = {.version = decoder->version, .max_bytes = decoder->max_bytes};
    cr_assert_eq(mqtt_decode(&again, in, &(struct mqtt_packet){0}, &size), result);
    cr_assert_eq(again.reason, decoder->reason);
    return result;
}

static struct bytes encoded(enum mqtt_version version, const struct mqtt_packet *packet)
{
    struct buf out = {0};
    mqtt_encode(&out, version, packet);
    return scratch_take(&out);
}

/* The packet encodes to these bytes, and they decode to one that does too. */
#define expect_spelling(version, digits, ...) \
    check_spelling(version, digits, (struct mqtt_packet){.type = __VA_ARGS__})

static struct mqtt_packet check_spelling(enum mqtt_version version, const char *digits,
                                         struct mqtt_packet packet)
{
    cr_assert(bytes_equal(encoded(version, &packet), hex(digits)), "encoding %s", digits);
    struct mqtt_decoder decoder = {.version = version, .max_bytes = MQTT_MAX_PACKET};
    struct mqtt_packet decoded;
    cr_assert_eq(trickle(&decoder, hex(digits), &decoded), DECODE_OK, "%s: %s", digits,
                 decoder.why);
    cr_assert(bytes_equal(encoded(version, &decoded), hex(digits)), "decoding %s", digits);
    return decoded;
}

Test(codec, connect)
{
    struct mqtt_connect connect = {
        .version = MQTT_V311,
        .clean_start = true,
        .has_will = true,
        .has_user = true,
        .has_password = true,
        .keepalive_seconds = 10,
        .client_id = BYTES("c"),
        .user = BYTES("u"),
        .password = BYTES("\xFF"),
        .props = PROPS(NUMBER(SESSION_EXPIRY, 10)),
        .will = {BYTES("w"), BYTES("x"), PROPS(NUMBER(WILL_DELAY, 1)), .qos = 1, .retain = true},
    };
    expect_spelling(MQTT_V311, "10 19 0004'MQTT' 04 ee 000a 0001'c' 0001'w' 0001'x' 0001'u' 0001ff",
                    MQTT_CONNECT, .connect = connect);
    connect.version = MQTT_V5;
    connect.has_user = false;
    expect_spelling(
        MQTT_V5,
        "10 22 0004'MQTT' 05 6e 000a 05 110000000a 0001'c' 05 1800000001 0001'w' 0001'x' 0001ff",
        MQTT_CONNECT, .connect = connect);
}

Test(codec, connack_is_translated_for_v311)
{
    expect_spelling(MQTT_V311, "20 02 01 00", MQTT_CONNACK, .connack = {.session_present = true});
    expect_spelling(MQTT_V311, "20 02 00 05", MQTT_CONNACK,
                    .connack = {.reason = MQTT_NOT_AUTHORIZED});
    expect_spelling(MQTT_V311, "20 02 00 03", MQTT_CONNACK,
                    .connack = {.reason = MQTT_QUOTA_EXCEEDED});
    expect_spelling(MQTT_V5, "20 03 00 87 00", MQTT_CONNACK,
                    .connack = {.reason = MQTT_NOT_AUTHORIZED});
}

Test(codec, publish)
{
    struct mqtt_publish publish = {BYTES("a/b"), BYTES("hi"), PROPS(NUMBER(TOPIC_ALIAS, 2)), 10, 2,
                                   true,         true};
    expect_spelling(MQTT_V311, "3d 09 0003'a/b' 000a 'hi'", MQTT_PUBLISH, .publish = publish);
    expect_spelling(MQTT_V5, "3d 0d 0003'a/b' 000a 03 230002 'hi'", MQTT_PUBLISH,
                    .publish = publish);
    expect_spelling(MQTT_V5, "30 06 0000 03 230002", MQTT_PUBLISH,
                    .publish = {.props = publish.props});
    const char *payload = text_repeat("x", 125);
    expect_spelling(MQTT_V311, textf("30 8001 0001't' '%s'", payload), MQTT_PUBLISH,
                    .publish = {.topic = BYTES("t"), .payload = bytes_str(payload)});
}

Test(codec, acks_are_as_short_as_they_can_be)
{
    for (enum mqtt_version version = MQTT_V311; version <= MQTT_V5; version++) {
        expect_spelling(version, "40 02 0102", MQTT_PUBACK, .ack = {.packet_id = 0x102});
        expect_spelling(version, "50 02 0102", MQTT_PUBREC, .ack = {.packet_id = 0x102});
        expect_spelling(version, "62 02 0102", MQTT_PUBREL, .ack = {.packet_id = 0x102});
        expect_spelling(version, "70 02 0102", MQTT_PUBCOMP, .ack = {.packet_id = 0x102});
        expect_spelling(version, "c0 00", MQTT_PINGREQ);
        expect_spelling(version, "d0 00", MQTT_PINGRESP);
        expect_spelling(version, "e0 00", MQTT_DISCONNECT);
    }
    expect_spelling(MQTT_V5, "40 03 0001 10", MQTT_PUBACK, .ack = {1, .reason = 0x10});
    expect_spelling(MQTT_V5, "e0 06 00 04 1f0001'y'", MQTT_DISCONNECT,
                    .ack = {.props = PROPS(TEXT(REASON_STRING, "y"))});
    expect_spelling(MQTT_V5, "f0 06 18 04 150001'm'", MQTT_AUTH,
                    .ack = {0, 0x18, PROPS(TEXT(AUTH_METHOD, "m"))});
    struct buf bare = {0};
    mqtt_encode_bare_ack(&bare, MQTT_PUBREL, 0x102);
    cr_assert(bytes_equal(scratch_take(&bare), hex("62 02 0102")));
}

Test(codec, subscriptions)
{
    struct buf items = {0};
    mqtt_encode_filter(&items, MQTT_SUBSCRIBE,
                       &(struct mqtt_filter){BYTES("a/+"), 1, true, false, MQTT_RETAINED_NEVER});
    struct bytes rest =
        expect_spelling(MQTT_V5, "82 0c 0007 03 0b8001 0003'a/+' 25", MQTT_SUBSCRIBE,
                        .list = {7, PROPS(NUMBER(SUBSCRIPTION_ID, 128)), scratch_take(&items)})
            .list.items;
    struct mqtt_filter filter;
    cr_assert(mqtt_next_filter(&rest, MQTT_SUBSCRIBE, &filter));
    cr_assert(bytes_equal(filter.text, BYTES("a/+")) && filter.qos == 1 && filter.no_local &&
              !filter.retain_as_published && filter.retain_handling == MQTT_RETAINED_NEVER);
    cr_assert_not(mqtt_next_filter(&rest, MQTT_SUBSCRIBE, &filter));

    expect_spelling(MQTT_V311, "a2 05 0007 0001'#'", MQTT_UNSUBSCRIBE,
                    .list = {7, .items = hex("0001'#'")});
    struct mqtt_list answers = {7, .items = hex("00 87")};
    expect_spelling(MQTT_V5, "90 05 0007 00 00 87", MQTT_SUBACK, .list = answers);
    expect_spelling(MQTT_V311, "90 04 0007 00 80", MQTT_SUBACK, .list = answers);
    expect_spelling(MQTT_V5, "b0 05 0007 00 00 87", MQTT_UNSUBACK, .list = answers);
    expect_spelling(MQTT_V311, "b0 02 0007", MQTT_UNSUBACK, .list = answers);
}

Test(codec, lengths_at_each_change_of_width) /* table 1-1 */
{
    const struct {
        size_t value;
        const char *digits;
    } cases[] = {
        {0, "00"},         {127, "7f"},         {128, "8001"},         {16383, "ff7f"},
        {16384, "808001"}, {2097151, "ffff7f"}, {2097152, "80808001"}, {268435455, "ffffff7f"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf out = {0};
        wire_append_varint(&out, cases[i].value);
        struct wire_reader in = {.rest = scratch_take(&out)};
        cr_assert(bytes_equal(in.rest, hex(cases[i].digits)));
        cr_assert_eq(wire_varint_len(cases[i].value), in.rest.len);
        cr_assert_eq(wire_take_varint(&in), cases[i].value);
    }
}

static uint8_t verdict(enum mqtt_version version, size_t max_bytes, const char *digits)
{
    struct mqtt_decoder decoder = {.version = version, .max_bytes = max_bytes};
    cr_assert_neq(trickle(&decoder, hex(digits), &(struct mqtt_packet){0}), DECODE_NEED_MORE, "%s",
                  digits);
    return decoder.reason;
}

Test(codec, a_packet_is_too_large_as_soon_as_its_header_says_so)
{
    cr_assert_eq(verdict(MQTT_V311, 6, "30 04 0001't' 'x'"), MQTT_SUCCESS);
    cr_assert_eq(verdict(MQTT_V311, 5, "30 04"), MQTT_PACKET_TOO_LARGE);
}

Test(codec, faults_get_their_reason)
{
    const struct {
        enum mqtt_version version;
        uint8_t reason;
        const char *digits;
    } cases[] = {
        {0, MQTT_UNSUPPORTED_VERSION, "10 07 0004'MQTT' 03"},
        {0, MQTT_MALFORMED_PACKET, "10 0d 0004'MQTT' 04 1e 0000 0001'x'"},
        {0, MQTT_MALFORMED_PACKET, "10 0d 0004'MQTT' 04 22 0000 0001'x'"},
        {0, MQTT_PROTOCOL_ERROR, "10 10 0004'MQTT' 05 02 0000 03 160000 0000"},
        {MQTT_V311, MQTT_MALFORMED_PACKET, "30 80808080"},
        {MQTT_V311, MQTT_MALFORMED_PACKET, "38 03 0001't'"},
        {MQTT_V311, MQTT_MALFORMED_PACKET, "20 02 02 00"},
        {MQTT_V311, MQTT_MALFORMED_PACKET, "40 03 0001 00"},
        {MQTT_V311, MQTT_MALFORMED_PACKET, "82 06 0001 0001't' 04"},
        {MQTT_V311, MQTT_MALFORMED_PACKET, "82 05 0001 0001't'"},
        {MQTT_V311, MQTT_MALFORMED_PACKET, "f0 00"},
        {MQTT_V5, MQTT_MALFORMED_PACKET, "30 03 0001't'"},
        {MQTT_V5, MQTT_MALFORMED_PACKET, "30 0a 0001't' 06 26 0001ff 0000"},
        {MQTT_V5, MQTT_MALFORMED_PACKET, "30 09 0001't' 02 02 00000001"},
        {MQTT_V5, MQTT_PROTOCOL_ERROR, "82 0b 0001 04 0b01 0b02 0001't' 00"},
        {MQTT_V5, MQTT_SUCCESS, "30 08 0001't' 04 0b01 0b02"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_eq(verdict(cases[i].version, 100, cases[i].digits), cases[i].reason, "%s",
                     cases[i].digits);
}

Test(codec, each_property_is_taken_only_where_it_belongs) /* table 2-4 */
{
    /* The packet types are hexadecimal digits, and 0 is a will. */
    const char *const table[][2] = {
        {"01 01", "30"},
        {"02 00000001", "30"},
        {"03 0001'x'", "30"},
        {"08 0001'x'", "30"},
        {"09 0001ff", "30"},
        {"0b 8001", "38"},
        {"11 00000001", "12e"},
        {"12 0001'x'", "2"},
        {"13 0001", "2"},
        {"15 0001'x'", "12f"},
        {"16 0001ff", "12f"},
        {"17 01", "1"},
        {"18 00000001", "0"},
        {"19 01", "1"},
        {"1a 0001'x'", "2"},
        {"1c 0001'x'", "2e"},
        {"1f 0001'x'", "245679bef"},
        {"21 0001", "12"},
        {"22 0001", "12"},
        {"23 0001", "3"},
        {"24 01", "2"},
        {"25 01", "2"},
        {"26 0001'k' 0000", "0123456789abef"},
        {"27 00000001", "12"},
        {"28 01", "2"},
        {"29 01", "2"},
        {"2a 01", "2"},
    };
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        const char *block = textf("%02zx %s", hex(table[i][0]).len, table[i][0]);
        for (unsigned type = 0; type <= MQTT_AUTH; type++) {
            if (type == MQTT_PINGREQ || type == MQTT_PINGRESP)
                continue;
            struct wire_reader in = {.rest = hex(block)};
            mqtt_props_take(&in, type);
            bool belongs = strstr(table[i][1], textf("%x", type));
            cr_assert_eq(in.reason, belongs ? 0 : MQTT_MALFORMED_PACKET, "%s in type %u", block,
                         type);
        }
    }
}

Test(codec, properties_are_found_by_id_and_name)
{
    struct mqtt_props props =
        PROPS(USER("a", "1"), NUMBER(MESSAGE_EXPIRY, 0), USER("b", "2"), TEXT(CONTENT_TYPE, "c"));
    struct bytes value;
    cr_assert_eq(mqtt_props_number(props, MQTT_PROP_MESSAGE_EXPIRY, 9), 0);
    cr_assert_eq(mqtt_props_number(props, MQTT_PROP_TOPIC_ALIAS, 9), 9);
    cr_assert(bytes_equal(mqtt_props_bytes(props, MQTT_PROP_CONTENT_TYPE), BYTES("c")));
    cr_assert(mqtt_props_find_user(props, BYTES("b"), &value) && bytes_equal(value, BYTES("2")));
    cr_assert_not(mqtt_props_find_user(props, BYTES("c"), &value));
}
