/* CONNECT, CONNACK, keepalive and DISCONNECT. */
#include "tests/support/scenario.h"

Scenario(connect, a_new_client_has_no_session)
{
    struct client *client = client_connect(broker, "new", .persistent = true);
    cr_assert_not(client->connack.session_present);
    expect_nothing(client);
    disconnect(client);
}

Test(connect, connack_states_the_limits_and_withholds_no_feature)
{
    struct broker *broker =
        broker_start("limits: {max_packet_size: 2KiB, receive_maximum: 7, max_topic_aliases: 3}");
    struct mqtt_props props = client_connect(broker, "c", .keepalive_seconds = 99)->connack.props;
    expect_props(props, PROPS(NUMBER(MAXIMUM_PACKET_SIZE, 2048), NUMBER(RECEIVE_MAXIMUM, 7),
                              NUMBER(TOPIC_ALIAS_MAXIMUM, 3)));
    const enum mqtt_prop_id features[] = {MQTT_PROP_RETAIN_AVAILABLE, MQTT_PROP_WILDCARDS_AVAILABLE,
                                          MQTT_PROP_SUBSCRIPTION_IDS_AVAILABLE,
                                          MQTT_PROP_SHARED_AVAILABLE};
    for (size_t i = 0; i < COUNT_OF(features); i++)
        cr_assert_eq(mqtt_props_number(props, features[i], 1), 1);
    cr_assert_eq(mqtt_props_number(props, MQTT_PROP_SERVER_KEEPALIVE, 99), 99);
    cr_assert_not(mqtt_props_have(props, MQTT_PROP_MAXIMUM_QOS));
    cr_assert_not(mqtt_props_have(props, MQTT_PROP_ASSIGNED_CLIENT_ID));
    cr_assert_not(mqtt_props_have(props, MQTT_PROP_RESPONSE_INFO)); /* MQTT-3.1.2-28 */
    broker_stop(broker);
}

Scenario(connect, clients_without_an_id_do_not_take_each_other_over)
{
    struct client *first = client_connect(broker, ""), *second = client_connect(broker, "");
    expect_nothing(first);
    expect_nothing(second);
}

Scenario5(connect, an_assigned_id_resumes_its_session)
{
    struct client *client = client_connect(broker, "", .persistent = true);
    const char *id =
        scratch_copy(mqtt_props_bytes(client->connack.props, MQTT_PROP_ASSIGNED_CLIENT_ID));
    cr_assert_str_not_empty(id);
    disconnect(client);
    cr_assert(client_connect(broker, id, .persistent = true)->connack.session_present);
}

Test(connect, a_v311_session_needs_an_id) /* MQTT-3.1.3-8 */
{
    struct broker *broker = broker_start("", .version = MQTT_V311);
    client_connect(broker, "", .resume = true, .refused = MQTT_CLIENT_ID_NOT_VALID);
    broker_stop(broker);
}

Scenario(connect, any_text_is_an_id)
{
    const char *const ids[] = {"a/b+#", "\xC3\xA9 \n\"%s", text_repeat("i", MQTT_MAX_STRING)};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        disconnect(client_connect(broker, ids[i], .persistent = true));
        cr_assert(client_connect(broker, ids[i], .persistent = true)->connack.session_present);
    }
}

Scenario(connect, an_open_broker_takes_any_credentials)
{
    expect_nothing(client_connect(broker, "c", .user = "ada", .password = "\xFF not text"));
}

Test(connect, other_versions_are_refused_in_words_they_know) /* MQTT-3.1.2-2 */
{
    struct broker *broker = broker_start("", .version = MQTT_V311);
    const char *const packets[] = {"10 0f 0006 'MQIsdp' 03 02 0000 0001 'c'",
                                   "10 0d 0004 'MQTT' 06 02 0000 0001 'c'"};
    for (size_t i = 0; i < COUNT_OF(packets); i++) {
        struct client *client = client_open(broker, "c");
        send_bytes(client, hex(packets[i]));
        cr_assert_eq(expect_packet(client, MQTT_CONNACK)->packet.connack.reason,
                     MQTT_UNSUPPORTED_VERSION);
        expect_closed(client);
    }
    broker_stop(broker);
}

Test(connect, nothing_after_a_refused_connect_is_acted_on) /* MQTT-3.1.4-6, MQTT-4.12.0-1 */
{
    struct broker *broker = broker_start("");
    struct client *reader = client_connect(broker, "reader");
    subscribe(reader, "#");
    struct client *client = client_open(broker, "reader", .will = {"will", "x"},
                                        .props = PROPS(TEXT(AUTH_METHOD, "SCRAM-SHA-1")));
    send_together(client, connect_bytes(client), message_bytes(client, &MESSAGE("t", "x")));
    cr_assert_eq(expect_packet(client, MQTT_CONNACK)->packet.connack.reason, MQTT_BAD_AUTH_METHOD);
    expect_closed(client);
    expect_nothing(reader);
    broker_stop(broker);
}

Scenario(connect, packets_may_follow_connect_at_once)
{
    struct client *client = client_open(broker, "eager");
    send_together(client, connect_bytes(client),
                  message_bytes(client, &MESSAGE("t", "x", .qos = 1)));
    expect_packet(client, MQTT_CONNACK);
    await_ack(client, MQTT_PUBACK, 1);
}

Scenario(connect, the_broker_closes_after_disconnect_and_reads_no_further)
{
    struct client *reader = client_connect(broker, "reader");
    subscribe(reader, "t");
    struct client *client = client_connect(broker, "leaver");
    send_together(client, hex("e0 00"), message_bytes(client, &MESSAGE("t", "late")));
    expect_closed(client);
    expect_drained(reader);
}

Test(connect, silence_ends_a_connection_after_one_and_a_half_keepalives) /* MQTT-3.1.2-22 */
{
    struct broker *broker = broker_start("");
    struct client *timeless = client_connect(broker, "timeless");
    subscribe(timeless, "will");
    mono_ns start = clock_now();
    struct client *old =
        client_connect(broker, "old", .version = MQTT_V311, .keepalive_seconds = 1);
    struct client *silent =
        client_connect(broker, "silent", .keepalive_seconds = 1, .will = {"will", "gone"});
    expect_disconnect(silent, MQTT_KEEPALIVE_TIMEOUT);
    cr_assert_geq(clock_now() - start, 1500 * MILLISECOND);
    expect_closed(old);
    expect_message(timeless, "will", "gone");
    broker_stop(broker);
}

Test(connect, any_packet_keeps_a_connection_alive_but_deliveries_do_not)
{
    struct broker *broker = broker_start("");
    struct client *talker = client_connect(broker, "talker", .keepalive_seconds = 2);
    struct client *listener = client_connect(broker, "listener", .keepalive_seconds = 2);
    subscribe(listener, "t");
    const struct received *received;
    mono_ns start = clock_now();
    do {
        cr_assert(keep_waiting(start));
        send_publish(talker, "t", "x");
        received = next_packet(listener);
    } while (received && received->packet.type == MQTT_PUBLISH);
    cr_assert_str_eq(packet_describe(received), "DISCONNECT (keepalive timeout)");
    expect_nothing(talker);
    broker_stop(broker);
}

Test(connect, stopping_tells_clients_why)
{
    struct broker *broker = broker_start("");
    struct client *client = client_connect(broker, "c");
    broker_stop(broker);
    expect_disconnect(client, MQTT_SERVER_SHUTTING_DOWN);
}

Test(connect, acks_carry_no_problem_information_when_it_is_declined) /* MQTT-3.1.2-29 */
{
    struct broker *broker = broker_start("");
    struct client *client =
        client_connect(broker, "c", .props = PROPS(NUMBER(REQUEST_PROBLEM_INFO, 0)));
    send_publish(client, "$SYS/x", "x", .qos = 1);
    struct mqtt_ack ack = expect_packet(client, MQTT_PUBACK)->packet.ack;
    cr_assert_eq(ack.reason, MQTT_NOT_AUTHORIZED);
    cr_assert_eq(ack.props.raw.len, 0);
    broker_stop(broker);
}
