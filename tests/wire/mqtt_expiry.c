/* Message expiry. */
#include "tests/support/scenario.h"

#define LASTING(seconds) .props = PROPS(NUMBER(MESSAGE_EXPIRY, seconds))

static void expect_aged(struct message message)
{
    uint32_t left = mqtt_props_number(message.props, MQTT_PROP_MESSAGE_EXPIRY, 0);
    cr_assert(left > 900 && left < 1000, "%u seconds are left", left); /* MQTT-3.3.2-6 */
}

Scenario5(expiry, applies_to_queued_offline_and_retained_messages) /* MQTT-3.3.2-5 */
{
    struct client *feed = client_connect(broker, "feed");
    struct client *slow = client_connect(broker, "slow", ONE_AT_A_TIME);
    struct client *away = client_connect(broker, "away", .persistent = true);
    subscribe(slow, "t/#", .qos = 1);
    subscribe(away, "t/#", .qos = 1);
    struct message held = plug(slow);
    disconnect(away);
    publish(feed, "t/brief", "x", .qos = 1, .retain = true, LASTING(1));
    publish(feed, "t/lasting", "x", .qos = 1, .retain = true, LASTING(1000));
    let_time_pass(1100 * MILLISECOND);

    acknowledge(slow, held);
    expect_aged(expect_message(slow, "t/lasting", "x", .qos = 1));
    expect_counters(broker, "slow", .sent = 2, .expired = 1);
    away = client_connect(broker, "away", .persistent = true);
    expect_aged(expect_message(away, "t/lasting", "x", .qos = 1));
    expect_counters(broker, "away", .sent = 1, .expired = 1);
    subscribe(feed, "t/#");
    expect_aged(expect_message(feed, "t/lasting", "x", .retain = true));
    expect_drained(feed);
}

Scenario5(expiry, never_stops_a_delivery_that_has_started) /* MQTT-4.3.3-7 */
{
    struct client *feed = client_connect(broker, "feed");
    struct client *reader = client_connect(broker, "reader", .persistent = true);
    subscribe(reader, "t/#", .qos = 2);
    publish_series(feed, 2, "t/", .qos = 2, LASTING(2));
    struct message released = receive(reader), unreceived = receive(reader);
    send_ack(reader, MQTT_PUBREC, released.packet_id);
    hang_up(reader);
    let_time_pass(2100 * MILLISECOND);

    reader = client_connect(broker, "reader", .persistent = true);
    await_ack(reader, MQTT_PUBREL, released.packet_id);
    expect_message(reader, "t/1", "1", .qos = 2, .dup = true, .packet_id = unreceived.packet_id);
}

Scenario5(expiry, the_longest_lifetime_does_not_overflow)
{
    struct client *client = client_connect(broker, "c");
    subscribe(client, "t");
    publish(client, "t", "x", LASTING(UINT32_MAX));
    cr_assert_gt(mqtt_props_number(receive(client).props, MQTT_PROP_MESSAGE_EXPIRY, 0),
                 UINT32_MAX - 100);
}

Test(expiry, an_expired_value_does_not_bring_back_the_one_it_replaced)
{
    struct broker *broker = broker_start(POLICY("conflate: ['t']"));
    struct client *feed = client_connect(broker, "feed");
    struct client *reader = client_connect(broker, "reader", ONE_AT_A_TIME);
    subscribe(reader, "t", .qos = 1);
    subscribe(reader, "$weir/notices");
    expect_notice(reader, "policy");
    struct message held = plug(reader);
    publish(feed, "t", "old", .qos = 1);
    publish(feed, "t", "brief", .qos = 1, LASTING(1));
    let_time_pass(1100 * MILLISECOND);
    acknowledge(reader, held);
    expect_json(expect_notice(reader, "lost"), "", "{'type': 'lost', 'dropped': 0, 'expired': 1}");
    publish(feed, "t", "next", .qos = 1);
    expect_message(reader, "t", "next", .qos = 1);
    expect_balance(broker, "reader");
    broker_stop(broker);
}
