/* What a client says it can take: Receive Maximum, Maximum Packet Size and topic aliases. */
#include "tests/support/scenario.h"

Scenario5(flow, receive_maximum_bounds_what_is_unacknowledged) /* MQTT-3.3.4-9 */
{
    struct client *reader =
        client_connect(broker, "reader", .props = PROPS(NUMBER(RECEIVE_MAXIMUM, 2)));
    subscribe(reader, "t/#", .qos = 1);
    publish_series(client_connect(broker, "feed"), 4, "t/", .qos = 1);
    struct message first = receive(reader), second = receive(reader);
    expect_counters(broker, "reader", .sent = 2, .queued = 2, .waiting_on = "acks");
    expect_nothing(reader);
    acknowledge(reader, second);
    expect_unacked(reader, "t/2", "2", .qos = 1);
    expect_nothing(reader);
    acknowledge(reader, first);
    expect_message(reader, "t/3", "3", .qos = 1);
}

Scenario5(flow, qos_2_holds_its_place_until_completed_or_refused) /* section 4.9 */
{
    struct client *reader = client_connect(broker, "reader", ONE_AT_A_TIME);
    subscribe(reader, "t/#", .qos = 2);
    publish_series(client_connect(broker, "feed"), 3, "t/", .qos = 2);
    uint16_t id = receive(reader).packet_id;
    send_ack(reader, MQTT_PUBREC, id);
    await_ack(reader, MQTT_PUBREL, id);
    expect_nothing(reader);
    send_ack(reader, MQTT_PUBCOMP, id);

    id = expect_unacked(reader, "t/1", "1", .qos = 2).packet_id;
    send_packet(reader, MQTT_PUBREC, .ack = {.packet_id = id, .reason = MQTT_QUOTA_EXCEEDED});
    expect_message(reader, "t/2", "2", .qos = 2);
    expect_nothing(reader);
}

Scenario5(flow, a_repeated_ack_earns_no_room)
{
    struct client *reader = client_connect(broker, "reader", ONE_AT_A_TIME);
    struct message held = plug(reader);
    acknowledge(reader, held);
    acknowledge(reader, held);
    subscribe(reader, "t/#", .qos = 1);
    publish_series(client_connect(broker, "feed"), 2, "t/", .qos = 1);
    receive(reader);
    expect_counters(broker, "reader", .sent = 2, .queued = 1, .waiting_on = "acks");
}

Test(flow, max_in_flight_is_32_with_conflation_unless_it_is_set)
{
    struct broker *broker = broker_start("policies:\n"
                                         "- {name: a, match: {client_id: c32}, conflate: [x]}\n"
                                         "- {name: b, queue: {max_in_flight: 3}}",
                                         .version = MQTT_V311);
    subscribe(client_connect(broker, "c32"), "t", .qos = 1);
    subscribe(client_connect(broker, "c3"), "t", .qos = 1);
    publish_series(client_connect(broker, "feed"), 40, "t", .qos = 1);
    expect_counters(broker, "c32", .sent = 32, .queued = 8, .waiting_on = "acks");
    expect_counters(broker, "c3", .sent = 3, .queued = 37, .waiting_on = "acks");
    broker_stop(broker);
}

Scenario5(flow, a_message_over_the_clients_packet_size_is_skipped) /* MQTT-3.1.2-24, -25 */
{
    struct client *feed = client_connect(broker, "feed");
    struct client *reader = client_connect(
        broker, "reader",
        .props = PROPS(NUMBER(MAXIMUM_PACKET_SIZE, 100), NUMBER(RECEIVE_MAXIMUM, 1)));
    subscribe(reader, "+", .qos = 1, .id = 1);
    /* The headers, the packet id and the subscription identifier make up the other 10 bytes. */
    publish(feed, "a", text_repeat("x", 91), .qos = 1);
    publish(feed, "b", text_repeat("x", 90), .qos = 1);
    cr_assert_eq(expect_message(reader, "b", text_repeat("x", 90), .qos = 1).size, 100);
    expect_counters(broker, "reader", .sent = 1, .dropped = 1);
}

Test(flow, control_packets_keep_to_the_clients_packet_size) /* MQTT-3.4.2-2, MQTT-3.14.2-3 */
{
    struct broker *broker = broker_start("");
    struct client *client =
        client_open(broker, "c", .props = PROPS(NUMBER(MAXIMUM_PACKET_SIZE, 24)));
    send_bytes(client, connect_bytes(client));
    cr_assert_leq(expect_packet(client, MQTT_CONNACK)->size, 24);
    send_publish(client, "$SYS/x", "x", .qos = 1);
    cr_assert_leq(expect_packet(client, MQTT_PUBACK)->size, 24);
    send_bytes(client, hex("c1 00"));
    cr_assert_leq(expect_packet(client, MQTT_DISCONNECT)->size, 24);
    broker_stop(broker);
}

#define ALIAS(n) .props = PROPS(NUMBER(TOPIC_ALIAS, n))

Scenario5(flow, a_publishers_alias_stands_for_the_last_topic_it_named)
{
    struct client *feed = client_connect(broker, "feed"),
                  *reader = client_connect(broker, "reader");
    subscribe(reader, "+");
    for (const char *const *topic = WORDS("first", "second"); *topic; topic++) {
        publish(feed, *topic, "named", ALIAS(2));
        cr_assert_eq(expect_message(reader, *topic, "named").props.raw.len, 0);
        publish(feed, "", "aliased", ALIAS(2));
        cr_assert_eq(expect_message(reader, *topic, "aliased").props.raw.len, 0);
    }
}

Scenario5(flow, a_publishers_aliases_end_with_its_connection) /* MQTT-3.3.2-7 */
{
    publish(client_connect(broker, "feed", .persistent = true), "t", "x", ALIAS(1));
    struct client *feed = client_connect(broker, "feed", .persistent = true);
    send_publish(feed, "", "x", ALIAS(1));
    expect_disconnect(feed, MQTT_PROTOCOL_ERROR);
}

enum { ALIASES = 2 };

/* Receives a message on `topic`, whether it comes by name or by one of `aliases`. */
static struct message expect_topic(struct client *client, const char **aliases, const char *topic)
{
    struct message message = receive(client);
    uint32_t alias = mqtt_props_number(message.props, MQTT_PROP_TOPIC_ALIAS, 0);
    cr_assert_leq(alias, ALIASES); /* MQTT-3.1.2-26 */
    if (*message.topic)
        aliases[alias] = message.topic;
    cr_assert_not_null(aliases[alias], "alias %u was never named", alias);
    cr_assert_str_eq(aliases[alias], topic);
    return message;
}

static struct client *connect_with_aliases(struct broker *broker)
{
    return client_connect(
        broker, "reader", .persistent = true,
        .props = PROPS(NUMBER(TOPIC_ALIAS_MAXIMUM, ALIASES), NUMBER(MAXIMUM_PACKET_SIZE, 100)));
}

Scenario5(flow, a_subscriber_is_sent_aliases_within_its_maximum)
{
    struct client *feed = client_connect(broker, "feed"), *reader = connect_with_aliases(broker);
    subscribe(reader, "prices/+");
    const char *aliases[ALIASES + 1] = {0};
    int shortened = 0;
    for (const char *letter = "aaabbbcccabcdaa"; *letter; letter++) {
        const char *topic = textf("prices/%c", *letter);
        publish(feed, topic, "x");
        shortened += !*expect_topic(reader, aliases, topic).topic;
    }
    cr_assert_gt(shortened, 0);
}

Scenario5(flow, a_skipped_message_names_no_alias)
{
    struct client *feed = client_connect(broker, "feed"), *reader = connect_with_aliases(broker);
    subscribe(reader, "prices/+");
    publish(feed, "prices/tea", text_repeat("x", 200));
    publish(feed, "prices/tea", "fits");
    expect_message(reader, "prices/tea", "fits");
}

Scenario5(flow, a_resent_message_uses_no_alias_of_the_old_connection)
{
    struct client *feed = client_connect(broker, "feed"), *reader = connect_with_aliases(broker);
    subscribe(reader, "prices/+", .qos = 1);
    for (int i = 0; i < 2; i++) {
        publish(feed, "prices/tea", "x", .qos = 1);
        acknowledge(reader, receive(reader));
    }
    publish(feed, "prices/tea", "unacknowledged", .qos = 1);
    receive(reader);
    hang_up(reader);
    expect_message(connect_with_aliases(broker), "prices/tea", "unacknowledged", .qos = 1,
                   .dup = true);
}
