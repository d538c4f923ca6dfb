/* PUBLISH and its acks, from a publisher and to a subscriber. */
#include "tests/support/scenario.h"

Scenario(publish, arrives_at_the_lower_of_the_two_qos)
{
    struct client *feed = client_connect(broker, "feed"),
                  *reader = client_connect(broker, "reader");
    for (uint8_t granted = 0; granted <= 2; granted++) {
        subscribe(reader, "t", .qos = granted);
        for (uint8_t sent = 0; sent <= 2; sent++) {
            publish(feed, "t", "x", .qos = sent);
            expect_message(reader, "t", "x", .qos = min_u64(sent, granted));
        }
    }
    expect_drained(reader);
}

Scenario(publish, payloads_of_any_size_and_content_are_kept)
{
    struct client *feed = client_connect(broker, "feed"),
                  *reader = client_connect(broker, "reader");
    subscribe(reader, "t", .qos = 1);
    char *payload = scratch_alloc(2097200);
    for (size_t i = 0; i < 2097200; i++)
        payload[i] = (char)(i % 251);
    /* Either side of each step in the width of the length. */
    const size_t steps[] = {8, 128, 16384, 2097152};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        for (size_t len = steps[i] - 8; len <= steps[i] - 4; len++) {
            publish(feed, "t", payload, .len = len, .qos = 1);
            expect_message(reader, "t", payload, .len = len, .qos = 1);
        }
    }
}

Scenario(publish, topics_are_kept_byte_for_byte)
{
    struct client *client = client_connect(broker, "c");
    subscribe(client, "#");
    const char *const topics[] = {"/",
                                  " ",
                                  "a//b/",
                                  "\xEF\xBB\xBFmark",
                                  "\xF0\x9F\x8C\x8A",
                                  text_repeat("t", MQTT_MAX_STRING)};
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        publish(client, topics[i], "x");
        expect_message(client, topics[i], "x");
    }
}

Scenario(publish, order_is_kept_at_each_qos)
{
    struct client *feed = client_connect(broker, "feed"),
                  *reader = client_connect(broker, "reader");
    subscribe(reader, "t/#", .qos = 2);
    for (uint8_t qos = 0; qos <= 2; qos++) {
        publish_series(feed, 50, "t/", .qos = qos);
        expect_series(reader, 0, 49);
    }
}

Scenario(publish, acks_come_in_the_order_of_their_messages) /* MQTT-4.6.0-2 */
{
    struct client *feed = client_connect(broker, "feed");
    for (uint16_t id = 100; id > 0; id--)
        send_publish(feed, "t", "x", .qos = 1, .packet_id = id, .retain = id % 2);
    for (uint16_t id = 100; id > 0; id--)
        await_ack(feed, MQTT_PUBACK, id);
}

Scenario(publish, qos_2_is_routed_once_until_it_is_released) /* MQTT-4.3.3-10 */
{
    struct client *feed = client_connect(broker, "feed"),
                  *reader = client_connect(broker, "reader");
    subscribe(reader, "t", .qos = 2);
    for (int i = 0; i < 3; i++) {
        send_publish(feed, "t", "first", .qos = 2, .packet_id = 9, .dup = i > 0);
        cr_assert_eq(await_ack(feed, MQTT_PUBREC, 9), MQTT_SUCCESS);
    }
    send_ack(feed, MQTT_PUBREL, 9);
    await_ack(feed, MQTT_PUBCOMP, 9);
    publish(feed, "t", "second", .qos = 2, .packet_id = 9);
    expect_message(reader, "t", "first", .qos = 2);
    expect_message(reader, "t", "second", .qos = 2);
    expect_drained(reader);
}

Scenario(publish, dup_is_not_passed_on) /* MQTT-3.3.1-3 */
{
    struct client *client = client_connect(broker, "c");
    subscribe(client, "t", .qos = 1);
    publish(client, "t", "x", .qos = 1, .dup = true);
    expect_message(client, "t", "x", .qos = 1, .dup = false);
}

Scenario(publish, an_unknown_release_is_still_completed)
{
    struct client *client = client_connect(broker, "c");
    send_ack(client, MQTT_PUBREL, 5);
    cr_assert_eq(await_ack(client, MQTT_PUBCOMP, 5),
                 client->options.version == MQTT_V5 ? MQTT_PACKET_ID_NOT_FOUND : MQTT_SUCCESS);
}

Test(publish, a_refused_qos_2_message_frees_its_packet_id) /* MQTT-4.3.3-9 */
{
    struct broker *broker = broker_start("");
    struct client *client = client_connect(broker, "c");
    subscribe(client, "t");
    cr_assert_eq(try_publish(client, "$SYS/x", "x", .qos = 2, .packet_id = 3), MQTT_NOT_AUTHORIZED);
    publish(client, "t", "x", .qos = 2, .packet_id = 3);
    expect_message(client, "t", "x");
    broker_stop(broker);
}

Test(publish, a_packet_id_is_not_given_out_again_until_it_is_acknowledged) /* MQTT-2.2.1-4 */
{
    enum { BATCH = 434, BATCHES = (MQTT_MAX_PACKET_ID - 1) / BATCH }; /* exactly the other ids */
    struct broker *broker = broker_start("");
    struct client *feed = client_connect(broker, "feed"),
                  *reader = client_connect(broker, "reader");
    struct message held = plug(reader);
    subscribe(reader, "t", .qos = 1);
    for (int batch = 0; batch < BATCHES; batch++) {
        struct buf messages = {0}, acks = {0};
        for (int i = 0; i < BATCH; i++)
            buf_append(&messages, message_bytes(feed, &MESSAGE("t", "", .qos = 1)));
        send_bytes(feed, scratch_take(&messages));
        for (int i = 0; i < BATCH; i++) {
            expect_packet(feed, MQTT_PUBACK);
            uint16_t id = expect_packet(reader, MQTT_PUBLISH)->packet.publish.packet_id;
            cr_assert_neq(id, held.packet_id);
            mqtt_encode_bare_ack(&acks, MQTT_PUBACK, id);
        }
        send_bytes(reader, scratch_take(&acks));
    }
    publish_series(feed, 3, "t", .qos = 1);
    expect_nothing(reader);
    acknowledge(reader, held);
    expect_series(reader, 0, 2);
    broker_stop(broker);
}

Scenario5(publish, properties_reach_the_subscriber_in_order) /* MQTT-3.3.2-4, -15 to -20 */
{
    struct client *feed = client_connect(broker, "feed"),
                  *reader = client_connect(broker, "reader");
    struct client *old = client_connect(broker, "old", .version = MQTT_V311);
    subscribe(reader, "t");
    subscribe(old, "t");
    struct mqtt_props props = PROPS(
        USER("b", "2"), NUMBER(PAYLOAD_FORMAT, 1), TEXT(CONTENT_TYPE, "text/plain"), USER("a", "1"),
        TEXT(RESPONSE_TOPIC, "r"), TEXT(CORRELATION_DATA, "\xFF"), USER("b", "2"));
    publish(feed, "t", "x", .props = props);
    struct message message = expect_message(reader, "t", "x", .props = props);
    const char *order = "";
    for (struct mqtt_prop prop; mqtt_props_next(&message.props.raw, &prop);)
        order = textf("%s%.*s", order, BYTES_ARG(prop.name));
    cr_assert_str_eq(order, "bab");
    expect_message(old, "t", "x");

    publish(old, "t", "from 3.1.1");
    cr_assert_eq(expect_message(reader, "t", "from 3.1.1").props.raw.len, 0);
}

Scenario5(publish, reasons_and_user_properties_are_accepted_on_every_ack)
{
    struct client *client = client_connect(broker, "c", ONE_AT_A_TIME);
    struct mqtt_props props = PROPS(TEXT(REASON_STRING, "why"), USER("k", "v"));
    subscribe(client, "t", .qos = 2);
    publish(client, "t", "one", .qos = 1);
    send_packet(client, MQTT_PUBACK,
                .ack = {receive(client).packet_id, MQTT_UNSPECIFIED_ERROR, props});

    uint16_t mine = send_publish(client, "t", "two", .qos = 2);
    await_ack(client, MQTT_PUBREC, mine);
    send_packet(client, MQTT_PUBREL, .ack = {mine, MQTT_SUCCESS, props});
    await_ack(client, MQTT_PUBCOMP, mine);
    uint16_t theirs = expect_unacked(client, "t", "two", .qos = 2).packet_id;
    send_packet(client, MQTT_PUBREC, .ack = {theirs, MQTT_SUCCESS, props});
    await_ack(client, MQTT_PUBREL, theirs);
    send_packet(client, MQTT_PUBCOMP, .ack = {theirs, MQTT_SUCCESS, props});
    expect_drained(client);
    send_packet(client, MQTT_DISCONNECT, .ack = {0, MQTT_SUCCESS, props});
    expect_closed(client);
}
