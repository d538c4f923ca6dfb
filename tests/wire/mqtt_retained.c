/* Retained messages. */
#include "tests/support/scenario.h"

Scenario(retained, the_newest_is_kept_and_flagged_only_for_a_new_subscription)
{
    struct client *feed = client_connect(broker, "feed"),
                  *reader = client_connect(broker, "reader");
    publish(feed, "t", "old", .retain = true, .qos = 1);
    publish(feed, "t", "kept", .retain = true);
    publish(feed, "t", "passing");
    subscribe(reader, "t", .qos = 1);
    expect_message(reader, "t", "kept", .retain = true);
    publish(feed, "t", "live", .retain = true, .qos = 2);
    expect_message(reader, "t", "live", .qos = 1);
    subscribe(reader, "t", .qos = 1); /* MQTT-3.8.4-4 */
    expect_message(reader, "t", "live", .retain = true, .qos = 1);
}

Scenario(retained, an_empty_payload_is_delivered_and_deletes) /* MQTT-3.3.1-6, -7 */
{
    struct client *client = client_connect(broker, "c");
    publish(client, "a", "parent", .retain = true);
    publish(client, "a/b", "child", .retain = true);
    subscribe(client, "a");
    receive(client);
    publish(client, "a", "", .retain = true);
    expect_message(client, "a", "");
    subscribe(client, "a/#");
    expect_message(client, "a/b", "child", .retain = true);
    expect_drained(client);
}

Scenario5(retained, handling_decides_when_they_are_sent) /* MQTT-3.3.1-9 to -11 */
{
    struct client *client = client_connect(broker, "c");
    publish(client, "t", "x", .retain = true);
    subscribe(client, "+", .retain_handling = MQTT_RETAINED_NEVER);
    expect_drained(client);
    subscribe(client, "t", .retain_handling = MQTT_RETAINED_IF_NEW);
    expect_message(client, "t", "x", .retain = true);
    subscribe(client, "t", .retain_handling = MQTT_RETAINED_IF_NEW);
    expect_drained(client);
}

Scenario5(retained, as_published_keeps_the_flag_of_a_live_message) /* MQTT-3.3.1-13 */
{
    struct client *client = client_connect(broker, "c");
    subscribe(client, "t", .retain_as_published = true);
    for (int retain = 0; retain <= 1; retain++) {
        publish(client, "t", "x", .retain = retain);
        expect_message(client, "t", "x", .retain = retain);
    }
}

Scenario5(retained, carry_their_properties_and_the_subscription_identifier)
{
    struct client *client = client_connect(broker, "c");
    publish(client, "t", "x", .retain = true,
            .props = PROPS(USER("k", "v"), NUMBER(TOPIC_ALIAS, 1)));
    subscribe(client, "t", .id = 7);
    struct mqtt_props props = PROPS(USER("k", "v"), NUMBER(SUBSCRIPTION_ID, 7));
    struct message message = expect_message(client, "t", "x", .retain = true, .props = props);
    cr_assert_eq(message.props.raw.len, props.raw.len);
}

static void expect_each_once(struct client *reader, int count)
{
    bool *seen = scratch_alloc((size_t)count);
    for (int i = 0; i < count; i++) {
        int number = receive_number(reader);
        cr_assert(number < count && !seen[number], "%d came twice", number);
        seen[number] = true;
    }
    expect_drained(reader);
}

Test(retained, a_large_set_arrives_whole_through_a_small_queue)
{
    struct broker *broker = broker_start(POLICY("queue: {max_messages: 10, max_bytes: 16KiB}"));
    publish_series(client_connect(broker, "feed"), 20000, "t/", .retain = true, .len = 300);
    struct client *reader = client_connect(broker, "reader");
    subscribe(reader, "t/+");
    expect_each_once(reader, 20000);
    expect_counters(broker, "reader", .sent = 20001);
    broker_stop(broker);
}

Scenario5(retained, a_set_arrives_whole_one_ack_at_a_time)
{
    publish_series(client_connect(broker, "feed"), 100, "t/", .retain = true, .qos = 1);
    struct client *reader = client_connect(broker, "reader", ONE_AT_A_TIME);
    subscribe(reader, "t/#", .qos = 1);
    expect_each_once(reader, 100);
}

Scenario5(retained, none_follows_a_newer_live_value)
{
    enum { TOPICS = 20 };
    struct client *feed = client_connect(broker, "feed");
    publish_series(feed, TOPICS, "t/", .retain = true, .qos = 1);
    struct client *reader = client_connect(broker, "reader", ONE_AT_A_TIME);
    struct message held = plug(reader);
    subscribe(reader, "t/#", .qos = 1);
    for (int i = 0; i < TOPICS; i++)
        publish(feed, textf("t/%d", i), "live", .qos = 1, .retain = i % 2);
    acknowledge(reader, held);

    bool is_live[TOPICS] = {0};
    for (int live = 0; live < TOPICS;) {
        struct message message = receive(reader);
        acknowledge(reader, message);
        long topic = strtol(message.topic + 2, NULL, 10);
        cr_assert(!is_live[topic] || !strcmp(message.payload, "live"), "%s went back",
                  message.topic);
        is_live[topic] |= !message.retain;
        live += !message.retain;
    }
    expect_drained(reader);
}

Scenario5(retained, take_turns_with_live_messages)
{
    struct client *feed = client_connect(broker, "feed");
    publish_series(feed, 200, "t/", .retain = true, .qos = 1);
    struct client *reader = client_connect(broker, "reader", ONE_AT_A_TIME);
    subscribe(reader, "t/#", .qos = 1);
    publish(feed, "t/live", "1000", .qos = 1);
    for (int ahead = 0; receive_number(reader) != 1000; ahead++)
        cr_assert_lt(ahead, 100);
}

Scenario5(retained, may_be_deleted_while_a_set_is_being_sent)
{
    struct client *feed = client_connect(broker, "feed");
    publish_series(feed, 20, "t/", .retain = true, .qos = 1);
    struct client *reader = client_connect(broker, "reader", ONE_AT_A_TIME);
    subscribe(reader, "t/#", .qos = 1);
    struct message first = receive(reader);
    for (int i = 0; i < 20; i++)
        publish(feed, textf("t/%d", i), "", .qos = 1, .retain = true);
    acknowledge(reader, first);
    for (int deleted = 0; deleted < 20;) {
        struct message message = receive(reader);
        acknowledge(reader, message);
        deleted += !message.len;
    }
    expect_drained(reader);
}

Scenario5(retained, the_rest_of_a_set_waits_for_a_session_to_resume)
{
    publish_series(client_connect(broker, "feed"), 10, "t/", .retain = true, .qos = 1);
    struct client *reader = client_connect(broker, "reader", .persistent = true, ONE_AT_A_TIME);
    subscribe(reader, "t/#", .qos = 1);
    hang_up(reader);
    expect_each_once(client_connect(broker, "reader", .persistent = true), 10);
}
