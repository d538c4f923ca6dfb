/* Sessions: what they keep, when they end, and takeover. */
#include "tests/support/scenario.h"

#define EXPIRES(seconds) .resume = true, .props = PROPS(NUMBER(SESSION_EXPIRY, seconds))

/* A persistent session named "reader" that subscribes to t/# at QoS 2. */
static struct client *start_reader(struct broker *broker)
{
    struct client *reader = client_connect(broker, "reader", .persistent = true);
    subscribe(reader, "t/#", .qos = 2);
    return reader;
}

#define resume_reader(broker, ...) \
    resumed(client_connect(broker, "reader", .persistent = true, __VA_ARGS__))

static struct client *resumed(struct client *client)
{
    cr_assert(client->connack.session_present);
    return client;
}

Scenario(session, keeps_subscriptions_and_qos_1_and_2_while_offline)
{
    disconnect(start_reader(broker));
    struct client *feed = client_connect(broker, "feed");
    for (uint8_t qos = 0; qos <= 2; qos++)
        publish(feed, textf("t/%u", qos), "x", .qos = qos);
    struct client *reader = resume_reader(broker);
    expect_message(reader, "t/1", "x", .qos = 1);
    expect_message(reader, "t/2", "x", .qos = 2);
    publish(feed, "t/live", "x");
    expect_message(reader, "t/live", "x");
    expect_balance(broker, "reader");
}

Scenario(session, a_clean_start_discards_it_and_leaves_nothing)
{
    disconnect(start_reader(broker));
    struct client *feed = client_connect(broker, "feed");
    publish(feed, "t/waiting", "x", .qos = 1);
    struct client *reader = client_connect(broker, "reader");
    cr_assert_not(reader->connack.session_present);
    publish(feed, "t/live", "x", .qos = 1);
    expect_drained(reader);
    disconnect(reader);
    cr_assert_not(client_connect(broker, "reader", .persistent = true)->connack.session_present);
}

Scenario(session, unacknowledged_messages_are_resent_first_with_their_ids) /* MQTT-4.4.0-1 */
{
    struct client *reader = start_reader(broker), *feed = client_connect(broker, "feed");
    struct message sent[4];
    for (int i = 0; i < 4; i++) {
        publish(feed, textf("t/%d", i), "x", .qos = 1 + i % 2);
        sent[i] = receive(reader);
    }
    acknowledge(reader, sent[2]);
    expect_nothing(reader); /* never on the same connection */
    hang_up(reader);
    publish(feed, "t/new", "x", .qos = 1);

    reader = resume_reader(broker);
    for (int i = 0; i < 4; i++) {
        sent[i].dup = true;
        if (i != 2)
            expect_message_with(reader, sent[i]);
    }
    expect_message(reader, "t/new", "x", .qos = 1);
    disconnect(reader);
    expect_drained(resume_reader(broker));
}

Scenario(session, releases_are_resent_in_the_order_of_their_receipts) /* MQTT-4.6.0-4 */
{
    struct client *reader = start_reader(broker);
    publish_series(client_connect(broker, "feed"), 2, "t/", .qos = 2);
    uint16_t ids[] = {receive(reader).packet_id, receive(reader).packet_id};
    for (int i = 0; i < 2; i++)
        send_ack(reader, MQTT_PUBREC, ids[i]);
    hang_up(reader);
    reader = resume_reader(broker);
    for (int i = 0; i < 2; i++) {
        await_ack(reader, MQTT_PUBREL, ids[i]);
        send_ack(reader, MQTT_PUBCOMP, ids[i]);
    }
    expect_drained(reader);
}

Scenario(session, remembers_a_publishers_unreleased_qos_2)
{
    struct client *reader = start_reader(broker), *feed = NULL;
    for (int attempt = 0; attempt < 2; attempt++) {
        feed = client_connect(broker, "feed", .persistent = true);
        send_publish(feed, "t/once", "x", .qos = 2, .packet_id = 4, .dup = attempt);
        await_ack(feed, MQTT_PUBREC, 4);
    }
    send_ack(feed, MQTT_PUBREL, 4);
    cr_assert_eq(await_ack(feed, MQTT_PUBCOMP, 4), MQTT_SUCCESS);
    expect_message(reader, "t/once", "x", .qos = 2);
    expect_drained(reader);
}

Scenario5(session, resent_messages_keep_to_the_new_connections_limits)
{
    struct client *reader = start_reader(broker), *feed = client_connect(broker, "feed");
    publish(feed, "t/large", text_repeat("x", 200), .qos = 1);
    publish_series(feed, 2, "t/", .qos = 1);
    for (int i = 0; i < 3; i++)
        receive(reader);
    hang_up(reader);
    reader = resume_reader(
        broker, .props = PROPS(NUMBER(RECEIVE_MAXIMUM, 1), NUMBER(MAXIMUM_PACKET_SIZE, 100)));
    struct message first = expect_unacked(reader, "t/0", "0", .qos = 1, .dup = true);
    expect_nothing(reader);
    acknowledge(reader, first);
    expect_message(reader, "t/1", "1", .qos = 1, .dup = true);
    expect_balance(broker, "reader");
}

Scenario5(session, may_be_resumed_in_the_other_version)
{
    struct client *reader = client_connect(broker, "reader", .persistent = true);
    subscribe(reader, "t", .qos = 1, .id = 5);
    publish(reader, "t", "x", .qos = 1, .props = PROPS(USER("k", "v")));
    receive(reader);
    expect_unacked(resume_reader(broker, .version = MQTT_V311), "t", "x", .qos = 1, .dup = true);
    expect_message(resume_reader(broker), "t", "x", .qos = 1, .dup = true,
                   .props = PROPS(USER("k", "v"), NUMBER(SUBSCRIPTION_ID, 5)));
}

Scenario(session, a_second_connection_takes_it_over) /* MQTT-3.1.4-3 */
{
    struct client *first = start_reader(broker), *second = resume_reader(broker);
    expect_disconnect(first, MQTT_SESSION_TAKEN_OVER);
    publish(second, "t/a", "x");
    expect_message(second, "t/a", "x");
}

Scenario(session,
         one_that_ends_with_its_connection_cannot_be_taken_over) /* MQTT-3.1.2-6 of 3.1.1 */
{
    struct client *first = client_connect(broker, "reader");
    subscribe(first, "t");
    struct client *second = client_connect(broker, "reader", .persistent = true);
    expect_disconnect(first, MQTT_SESSION_TAKEN_OVER);
    cr_assert_not(second->connack.session_present);
    publish(second, "t", "x");
    expect_drained(second);
}

Test(session, expiry_runs_only_while_offline) /* MQTT-4.1.0-1, -2 */
{
    struct broker *broker = broker_start("");
    disconnect(client_connect(broker, "returns", EXPIRES(2)));
    struct client *returns = resumed(client_connect(broker, "returns", EXPIRES(2)));
    disconnect(client_connect(broker, "short", EXPIRES(1)));
    disconnect(client_connect(broker, "long", EXPIRES(1000)));
    let_time_pass(2100 * MILLISECOND);
    disconnect(returns);
    resumed(client_connect(broker, "returns", .resume = true));
    resumed(client_connect(broker, "long", .resume = true));
    cr_assert_not(client_connect(broker, "short", .resume = true)->connack.session_present);
    broker_stop(broker);
}

Scenario5(session, the_latest_expiry_counts)
{
    disconnect(start_reader(broker));
    disconnect(resumed(client_connect(broker, "reader", EXPIRES(0))));
    struct client *reader = client_connect(broker, "reader", EXPIRES(1000));
    cr_assert_not(reader->connack.session_present);
    send_packet(reader, MQTT_DISCONNECT, .ack = {.props = PROPS(NUMBER(SESSION_EXPIRY, 0))});
    expect_closed(reader);
    cr_assert_not(client_connect(broker, "reader", .resume = true)->connack.session_present);
}
