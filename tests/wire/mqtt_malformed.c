/* A bad packet closes its own connection, with the MQTT 5 reason and one log line. */
#include "tests/support/scenario.h"

struct bad_packet {
    const char *name, *hex;
    uint8_t reason;
};

enum { MALFORMED = MQTT_MALFORMED_PACKET, PROTOCOL = MQTT_PROTOCOL_ERROR };

static const struct bad_packet after_connect[] = {
    {"type 0", "00 00", MALFORMED},
    {"length of five bytes", "30 ff ff ff ff 01", MALFORMED},
    {"announced as too large", "30 ff ff ff 7f", MQTT_PACKET_TOO_LARGE},
    {"second CONNECT", "10 0e 0004'MQTT' 05 02 0000 00 0001'x'", PROTOCOL},
    {"CONNACK", "20 03 00 00 00", PROTOCOL},
    {"PUBLISH at QoS 3", "36 06 0001't' 0001 00", MALFORMED},
    {"PUBLISH with id 0", "32 06 0001't' 0000 00", PROTOCOL},
    {"PUBLISH cut short", "30 03 0009't'", MALFORMED},
    {"PUBLISH to a wildcard", "30 04 0001'#' 00", MQTT_TOPIC_INVALID},
    {"PUBLISH to nothing", "30 03 0000 00", PROTOCOL},
    {"PUBLISH to a surrogate", "30 06 0003 eda080 00", MALFORMED},
    {"PUBLISH to U+0000", "30 04 0001 00 00", MALFORMED},
    {"PUBACK with flags", "42 02 0001", MALFORMED},
    {"PUBREC cut short", "50 01 00", MALFORMED},
    {"PUBREL without flags", "60 02 0001", MALFORMED},
    {"PUBCOMP with id 0", "70 02 0000", PROTOCOL},
    {"SUBSCRIBE without flags", "80 07 0001 00 0001't' 00", MALFORMED},
    {"SUBSCRIBE to no filter", "82 03 0001 00", PROTOCOL},
    {"SUBSCRIBE to a bad filter", "82 09 0001 00 0003'#/a' 00", MALFORMED},
    {"SUBSCRIBE at QoS 3", "82 07 0001 00 0001't' 03", PROTOCOL},
    {"SUBSCRIBE with reserved bits", "82 07 0001 00 0001't' 40", MALFORMED},
    {"SUBACK", "90 04 0001 00 00", PROTOCOL},
    {"UNSUBSCRIBE without flags", "a0 06 0001 00 0001't'", MALFORMED},
    {"UNSUBSCRIBE from no filter", "a2 03 0001 00", PROTOCOL},
    {"UNSUBACK", "b0 04 0001 00 00", PROTOCOL},
    {"PINGREQ with a body", "c0 01 00", MALFORMED},
    {"PINGRESP", "d0 00", PROTOCOL},
    {"DISCONNECT with flags", "e2 00", MALFORMED},
    {"AUTH with no method agreed", "f0 00", PROTOCOL},
};

static const struct bad_packet only_in_v5[] = {
    {"unknown property", "30 06 0001't' 02 7f 00", MALFORMED},
    {"misplaced property", "30 07 0001't' 03 21 0001", MALFORMED},
    {"repeated property", "30 08 0001't' 04 01 00 01 00", PROTOCOL},
    {"properties past the end", "30 04 0001't' 09", MALFORMED},
    {"payload format 2", "30 06 0001't' 02 01 02", PROTOCOL},
    {"wildcard response topic", "30 08 0001't' 04 08 0001'#'", PROTOCOL},
    {"identifier from a client", "30 06 0001't' 02 0b 01", PROTOCOL},
    {"alias 0", "30 07 0001't' 03 23 0000", MQTT_TOPIC_ALIAS_INVALID},
    {"alias over the maximum", "30 07 0001't' 03 23 ffff", MQTT_TOPIC_ALIAS_INVALID},
    {"alias never named", "30 06 0000 03 23 0001", PROTOCOL},
    {"PUBACK with a foreign reason", "40 03 0001 04", PROTOCOL},
    {"identifier 0", "82 09 0001 02 0b 00 0001't' 00", PROTOCOL},
    {"retain handling 3", "82 07 0001 00 0001't' 30", PROTOCOL},
    {"shared with No Local", "82 10 0001 00 000a'$share/g/t' 04", PROTOCOL},
};

static const struct bad_packet connects[] = {
    {"reserved flag", "10 0e 0004'MQTT' 05 03 0000 00 0001'x'", MALFORMED},
    {"will QoS without a will", "10 0e 0004'MQTT' 05 0a 0000 00 0001'x'", MALFORMED},
    {"will missing", "10 0e 0004'MQTT' 05 06 0000 00 0001'x'", MALFORMED},
    {"wildcard will", "10 14 0004'MQTT' 05 06 0000 00 0001'x' 00 0001'#' 0000", MQTT_TOPIC_INVALID},
    {"user missing", "10 0e 0004'MQTT' 05 82 0000 00 0001'x'", MALFORMED},
    {"id not UTF-8", "10 0e 0004'MQTT' 05 02 0000 00 0001 ff", MALFORMED},
    {"bytes left over", "10 0f 0004'MQTT' 05 02 0000 00 0001'x' 00", MALFORMED},
    {"Receive Maximum 0", "10 11 0004'MQTT' 05 02 0000 03 21 0000 0001'x'", PROTOCOL},
    {"packet size 0", "10 13 0004'MQTT' 05 02 0000 05 27 00000000 0001'x'", PROTOCOL},
};

static void expect_each_refused(enum mqtt_version version, const struct bad_packet *packets,
                                size_t count)
{
    struct broker *broker = broker_start("log: {max_lines_per_second: 1000}", .version = version);
    struct client *bystander = client_connect(broker, "bystander");
    subscribe(bystander, "#");
    for (const struct bad_packet *bad = packets; bad < packets + count; bad++) {
        struct client *client = client_connect(broker, bad->name);
        size_t lines = text_count(broker_log(broker), "\n");
        send_bytes(client, hex(bad->hex));
        expect_disconnect(client, bad->reason);
        expect_nothing(bystander);
        cr_assert_eq(text_count(broker_log(broker), "\n"), lines + 1, "%s", bad->name);
        expect_contains(broker_log(broker), textf("client \"%s\"", bad->name));
    }
    expect_drained(bystander);
    broker_stop(broker);
}

Test(malformed, packets_of_every_type)
{
    expect_each_refused(MQTT_V5, after_connect, COUNT_OF(after_connect));
}

Test(malformed, packets_of_every_type_in_v311)
{
    expect_each_refused(MQTT_V311, after_connect, COUNT_OF(after_connect));
}

Test(malformed, properties_and_options)
{
    expect_each_refused(MQTT_V5, only_in_v5, COUNT_OF(only_in_v5));
}

Test(malformed, a_connect_gets_its_reason_and_takes_nothing_over)
{
    struct broker *broker = broker_start("");
    struct client *owner = client_connect(broker, "x");
    for (const struct bad_packet *bad = connects; bad < connects + COUNT_OF(connects); bad++) {
        struct client *client = client_open(broker, bad->name);
        send_bytes(client, hex(bad->hex));
        cr_assert_eq(expect_packet(client, MQTT_CONNACK)->packet.connack.reason, bad->reason, "%s",
                     bad->name);
        expect_closed(client);
    }
    expect_nothing(owner);
    broker_stop(broker);
}

Test(malformed, a_bad_start_that_is_not_mqtt_5_gets_no_answer) /* MQTT-3.1.0-1, MQTT-3.1.4-1 */
{
    struct broker *broker = broker_start("");
    const char *const *starts =
        WORDS("c0 00", "30 04 0001't' 'x'", "'GET / HTTP/1.1' 0d0a 0d0a",
              "10 0d 0004'MQTX' 04 02 0000 0001'x'", "10 0d 0004'MQTT' 04 03 0000 0001'x'",
              "10 10 0004'MQTT' 04 42 0000 0001'x' 0001'p'");
    for (; *starts; starts++) {
        struct client *client = client_open(broker, *starts);
        send_bytes(client, hex(*starts));
        cr_assert_not(stream_read(&client->stream, &client->in), "%s was answered", *starts);
    }
    broker_stop(broker);
}

Scenario(malformed, what_came_before_a_bad_packet_is_kept)
{
    struct client *reader = client_connect(broker, "reader"),
                  *feed = client_connect(broker, "feed");
    subscribe(reader, "t");
    send_together(feed, message_bytes(feed, &MESSAGE("t", "good")), hex("00 00"));
    expect_disconnect(feed, MQTT_MALFORMED_PACKET);
    expect_message(reader, "t", "good");
}

Test(malformed, a_flood_of_them_cannot_flood_the_log)
{
    struct broker *broker = broker_start("log: {max_lines_per_second: 5}");
    mono_ns start = clock_now();
    for (int i = 0; i < 200; i++) {
        struct client *client = client_connect(broker, "flood");
        send_bytes(client, hex("00 00"));
        expect_disconnect(client, MQTT_MALFORMED_PACKET);
    }
    broker_await_log(broker, "more lines were withheld");
    size_t lines = text_count(broker_log(broker), "client \"flood\"");
    cr_assert_leq(lines, 5 * ((clock_now() - start) / SECOND + 2));
    broker_stop(broker);
}

Test(malformed, a_client_id_cannot_forge_a_log_line)
{
    struct broker *broker = broker_start("");
    send_bytes(client_connect(broker, "x\nforged"), hex("00 00"));
    broker_await_log(broker, "x\\u000aforged");
    broker_stop(broker);
}
