/* Each of `limits`: up to it all is well, and past it comes a clear refusal. */
#include "tests/support/scenario.h"

Test(limits, max_packet_size_counts_the_whole_packet)
{
    struct broker *broker = broker_start("limits: {max_packet_size: 2KiB}");
    struct client *client = client_connect(broker, "c");
    cr_assert_eq(message_bytes(client, &MESSAGE("t", text_repeat("x", 2041))).len, 2048);
    publish(client, "t", text_repeat("x", 2041));
    send_publish(client, "t", text_repeat("x", 2042));
    expect_disconnect(client, MQTT_PACKET_TOO_LARGE);
    broker_stop(broker);
}

Test(limits, max_packet_size_is_explained_to_a_client_that_is_still_sending)
{
    struct broker *broker = broker_start("limits: {max_packet_size: 2KiB}");
    struct client *client = client_connect(broker, "c");
    stream_write(&client->stream, message_bytes(client, &MESSAGE("t", text_repeat("x", 1 << 20))));
    expect_disconnect(client, MQTT_PACKET_TOO_LARGE);
    client_connect(broker, text_repeat("i", 3000), .refused = MQTT_PACKET_TOO_LARGE);
    broker_stop(broker);
}

Test(limits, max_keepalive_is_imposed_in_v5) /* MQTT-3.2.2-21 */
{
    struct broker *broker = broker_start("limits: {max_keepalive: 1s}");
    struct client *clients[] = {client_connect(broker, "long", .keepalive_seconds = 600),
                                client_connect(broker, "never")};
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        expect_props(clients[i]->connack.props, PROPS(NUMBER(SERVER_KEEPALIVE, 1)));
        expect_disconnect(clients[i], MQTT_KEEPALIVE_TIMEOUT);
    }
    broker_stop(broker);
}

Test(limits, receive_maximum_counts_unreleased_qos_2) /* MQTT-3.3.4-7 */
{
    struct broker *broker = broker_start("limits: {receive_maximum: 2}");
    struct client *client = client_connect(broker, "c");
    publish_series(client, 5, "t", .qos = 2);
    for (int i = 0; i < 2; i++)
        await_ack(client, MQTT_PUBREC, send_publish(client, "t", "x", .qos = 2));
    publish(client, "t", "QoS 0 is not counted");
    send_publish(client, "t", "x", .qos = 2);
    expect_disconnect(client, MQTT_RECEIVE_MAXIMUM_EXCEEDED);
    broker_stop(broker);
}

Test(limits, receive_maximum_does_not_bind_v311_which_cannot_be_told)
{
    struct broker *broker = broker_start("limits: {receive_maximum: 2}", .version = MQTT_V311);
    struct client *client = client_connect(broker, "c");
    for (int i = 0; i < 10; i++)
        await_ack(client, MQTT_PUBREC, send_publish(client, "t", "x", .qos = 2));
    broker_stop(broker);
}

Test(limits, max_connections)
{
    struct broker *broker = broker_start("limits: {max_connections: 2}");
    struct client *first = client_connect(broker, "first"),
                  *second = client_connect(broker, "second");
    client_connect(broker, "third", .refused = MQTT_QUOTA_EXCEEDED);
    broker_await_log(broker, "max_connections");
    disconnect(first);
    expect_nothing(second);
    expect_nothing(client_connect(broker, "fourth"));
    broker_stop(broker);
}

Test(limits, handshake_timeout_ends_only_unfinished_handshakes)
{
    struct broker *broker = broker_start("limits: {handshake_timeout: 1s}", .tls = true);
    struct client *finished = client_connect(broker, "finished");
    mono_ns start = clock_now();
    struct client *unfinished[] = {
        client_open(broker, "half a CONNECT"),
        client_open(broker, "silent"),
        client_open(broker, "no TLS hello", .listener = LISTENER_MQTT_TLS),
        client_open(broker, "no CONNECT after TLS", .tls = true),
    };
    send_bytes(unfinished[0], hex("10 0e 0004"));
    for (size_t i = 0; i < COUNT_OF(unfinished); i++)
        expect_closed(unfinished[i]);
    cr_assert_geq(clock_now() - start, SECOND);
    expect_nothing(finished);
    broker_stop(broker);
}

Test(limits, max_subscriptions)
{
    struct broker *broker = broker_start("limits: {max_subscriptions: 2}");
    struct client *client = client_connect(broker, "c");
    subscribe(client, "a");
    subscribe(client, "$share/g/b");
    subscribe(client, "c", .refused = MQTT_QUOTA_EXCEEDED);
    broker_await_log(broker, "max_subscriptions");
    subscribe(client, "a", .qos = 1);
    unsubscribe(client, "a");
    subscribe(client, "c");
    broker_stop(broker);
}

Test(limits, max_subscription_bytes)
{
    struct broker *broker = broker_start("limits: {max_subscription_bytes: 64KiB}");
    struct client *client = client_connect(broker, "c");
    const char *first = text_repeat("a", 25000), *second = text_repeat("b", 45000);
    subscribe(client, first);
    subscribe(client, second, .refused = MQTT_QUOTA_EXCEEDED);
    broker_await_log(broker, "max_subscription_bytes");
    unsubscribe(client, first);
    subscribe(client, text_repeat("c", 25000));
    broker_stop(broker);
}

Test(limits, max_topic_depth)
{
    struct broker *broker = broker_start("limits: {max_topic_depth: 3}");
    struct client *client = client_connect(broker, "c");
    subscribe(client, "a/b/#");
    subscribe(client, "$share/g/x/y/z");
    subscribe(client, "a/b/c/d", .refused = MQTT_FILTER_INVALID);
    cr_assert_eq(try_publish(client, "a/b/c/d", "x", .qos = 1), MQTT_TOPIC_INVALID);
    broker_await_log(broker, "max_topic_depth");
    publish(client, "a/b/c", "x");
    expect_message(client, "a/b/c", "x");
    client_connect(broker, "will", .will = {"a/b/c/d", "x"}, .refused = MQTT_TOPIC_INVALID);
    broker_stop(broker);
}

Test(limits, the_greatest_topic_depth_is_safe)
{
    struct broker *broker = broker_start("limits: {max_topic_depth: 1024}");
    struct client *client = client_connect(broker, "c");
    const char *topic = text_repeat("/", 1023);
    publish(client, topic, "x", .retain = true);
    subscribe(client, textf("%s#", text_repeat("+/", 1023)));
    expect_message(client, topic, "x", .retain = true);
    publish(client, topic, "y");
    expect_message(client, topic, "y");
    broker_stop(broker);
}

Test(limits, max_topic_aliases_holds_both_ways)
{
    struct broker *broker = broker_start("limits: {max_topic_aliases: 2}");
    struct client *client =
        client_connect(broker, "c", .props = PROPS(NUMBER(TOPIC_ALIAS_MAXIMUM, 100)));
    subscribe(client, "prices/#");
    for (int i = 0; i < 20; i++) {
        publish(client, textf("prices/%d", i / 2), "x", .props = PROPS(NUMBER(TOPIC_ALIAS, 2)));
        cr_assert_leq(mqtt_props_number(receive(client).props, MQTT_PROP_TOPIC_ALIAS, 0), 2);
    }
    send_publish(client, "t", "x", .props = PROPS(NUMBER(TOPIC_ALIAS, 3)));
    expect_disconnect(client, MQTT_TOPIC_ALIAS_INVALID);
    broker_stop(broker);
}

Test(limits, max_retained_bytes)
{
    struct broker *broker = broker_start("limits: {max_retained_bytes: 100KB}");
    struct client *client = client_connect(broker, "c");
    const char *large = text_repeat("x", 60000);
    publish(client, "a", large, .retain = true, .qos = 1);
    publish(client, "a", large, .retain = true, .qos = 1); /* a replacement takes no more room */
    cr_assert_eq(try_publish(client, "b", large, .retain = true, .qos = 1), MQTT_QUOTA_EXCEEDED);
    broker_await_log(broker, "max_retained_bytes");

    /* 3.1.1 has no way to refuse, and an ack would be a lie. */
    struct client *old = client_connect(broker, "old", .version = MQTT_V311);
    send_publish(old, "b", large, .retain = true, .qos = 1);
    expect_closed(old);

    publish(client, "a", "", .retain = true);
    publish(client, "c", large, .retain = true, .qos = 1);
    subscribe(client, "+");
    expect_message(client, "c", large, .retain = true);
    expect_drained(client);
    broker_stop(broker);
}

Test(limits, max_offline_sessions)
{
    struct broker *broker = broker_start("limits: {max_offline_sessions: 2}");
    disconnect(client_connect(broker, "first", .persistent = true));
    disconnect(client_connect(broker, "second", .persistent = true));
    client_connect(broker, "third", .persistent = true, .refused = MQTT_QUOTA_EXCEEDED);
    broker_await_log(broker, "max_offline_sessions");
    expect_nothing(client_connect(broker, "passing"));
    cr_assert(client_connect(broker, "first", .persistent = true)->connack.session_present);
    broker_stop(broker);
}

Test(limits, max_session_expiry)
{
    struct broker *broker = broker_start("limits: {max_session_expiry: 1s}");
    struct client *client = client_connect(broker, "new", .persistent = true);
    expect_props(client->connack.props, PROPS(NUMBER(SESSION_EXPIRY, 1)));
    send_packet(client, MQTT_DISCONNECT, .ack = {.props = PROPS(NUMBER(SESSION_EXPIRY, 1000))});
    expect_closed(client);
    disconnect(client_connect(broker, "old", .persistent = true, .version = MQTT_V311));
    let_time_pass(1200 * MILLISECOND);
    cr_assert_not(client_connect(broker, "new", .resume = true)->connack.session_present);
    cr_assert_not(client_connect(broker, "old", .resume = true)->connack.session_present);
    broker_stop(broker);
}
