/* Shared subscriptions (section 4.8.2). */
#include "tests/support/scenario.h"

#define join(broker, qos, ...) joined(client_connect(broker, __VA_ARGS__), qos)

static struct client *joined(struct client *client, uint8_t qos)
{
    subscribe(client, "$share/team/jobs/#", .qos = qos);
    return client;
}

/* Marks in `seen` the numbers that have come, and returns how many there were. */
static int take_jobs(struct client *member, bool *seen)
{
    const char *end = textf("end/%s", member->options.id);
    subscribe(member, end);
    publish(member, end, "-1");
    int count = 0;
    for (int number; (number = receive_number(member)) >= 0; count++) {
        cr_assert_not(seen[number], "job %d came twice", number);
        seen[number] = true;
    }
    return count;
}

Scenario(shared, each_message_goes_to_one_member_of_each_group)
{
    struct client *a = join(broker, 1, "a"), *b = join(broker, 1, "b");
    struct client *other = client_connect(broker, "other");
    subscribe(other, "$share/other/jobs/#");
    publish_series(client_connect(broker, "feed"), 20, "jobs/new", .qos = 1);
    expect_series(other, 0, 19); /* all on one topic, yet never conflated */
    await_client(broker, "a", "/queued", "0");
    await_client(broker, "b", "/queued", "0");
    bool seen[20] = {0};
    int to_a = take_jobs(a, seen), to_b = take_jobs(b, seen);
    cr_assert(to_a > 0 && to_b > 0 && to_a + to_b == 20, "a got %d and b %d", to_a, to_b);
}

Scenario5(shared, is_separate_from_a_plain_subscription_and_gets_no_retained_message)
{
    struct client *client = client_connect(broker, "c");
    publish(client, "t", "retained", .retain = true);
    subscribe(client, "$share/team/t", .id = 1);
    subscribe(client, "t", .id = 2, .retain_handling = MQTT_RETAINED_NEVER);
    publish(client, "t", "x");
    uint32_t ids = 0;
    for (int i = 0; i < 2; i++)
        ids +=
            mqtt_props_number(expect_message(client, "t", "x").props, MQTT_PROP_SUBSCRIPTION_ID, 0);
    cr_assert_eq(ids, 1 + 2);
    cr_assert_eq(unsubscribe(client, "$share/other/t"), MQTT_NO_SUBSCRIPTION_EXISTED);
    cr_assert_eq(unsubscribe(client, "$share/team/t"), MQTT_SUCCESS);
    publish(client, "t", "y");
    expect_message(client, "t", "y", .props = PROPS(NUMBER(SUBSCRIPTION_ID, 2)));
    expect_drained(client);
}

Scenario(shared, a_member_gets_its_own_qos) /* MQTT-4.8.2-3 */
{
    struct client *member = join(broker, 1, "member");
    publish(member, "jobs/a", "x", .qos = 2);
    expect_message(member, "jobs/a", "x", .qos = 1);
}

Scenario(shared, prefers_a_member_that_is_online)
{
    disconnect(join(broker, 1, "away", .persistent = true));
    struct client *present = join(broker, 1, "present");
    publish_series(client_connect(broker, "feed"), 10, "jobs/new", .qos = 1);
    expect_series(present, 0, 9);
}

Scenario(shared, waits_in_an_offline_session_if_nobody_is_online)
{
    disconnect(join(broker, 1, "away", .persistent = true));
    publish_series(client_connect(broker, "feed"), 3, "jobs/new", .qos = 1);
    expect_series(client_connect(broker, "away", .persistent = true), 0, 2);
}

static void expect_every_job(struct broker *broker, struct client *member)
{
    struct client *feed = client_connect(broker, "feed");
    for (int i = 0; i < 6; i++) {
        publish(feed, "jobs/new", "x", .qos = 1);
        expect_message(member, "jobs/new", "x", .qos = 1);
    }
}

Test(shared, prefers_a_member_with_room_in_flight)
{
    struct broker *broker = broker_start("");
    plug(join(broker, 1, "busy", ONE_AT_A_TIME));
    expect_every_job(broker, join(broker, 1, "free"));
    broker_stop(broker);
}

Test(shared, prefers_a_member_whose_throttle_is_open)
{
    struct broker *broker = broker_start(SLOW_POLICY("throttle: {message_interval: 1h}"));
    plug(join(broker, 1, "slow"));
    expect_every_job(broker, join(broker, 1, "free"));
    broker_stop(broker);
}

Scenario5(shared, qos_1_of_a_session_that_ends_goes_to_another_member)
{
    struct client *quitter = join(broker, 1, "quitter", ONE_AT_A_TIME);
    publish_series(client_connect(broker, "feed"), 3, "jobs/new", .qos = 1);
    receive(quitter); /* one in flight, two waiting */
    struct client *heir = join(broker, 1, "heir");
    hang_up(quitter);
    expect_series(heir, 0, 2);
    expect_drained(heir);
}

Scenario5(shared, qos_2_that_has_started_stays_with_its_member) /* MQTT-4.8.2-4, -5 */
{
    struct client *first = join(broker, 2, "first", .persistent = true);
    publish(first, "jobs/a", "x", .qos = 2);
    receive(first);
    struct client *second = join(broker, 2, "second");
    hang_up(first);
    expect_unacked(client_connect(broker, "first", .persistent = true), "jobs/a", "x", .qos = 2,
                   .dup = true);
    client_connect(broker, "first");
    expect_drained(second);
}

Scenario5(shared, a_message_that_a_member_refuses_goes_to_no_other) /* MQTT-4.8.2-6 */
{
    struct client *first = join(broker, 1, "first");
    publish(first, "jobs/a", "x", .qos = 1);
    uint16_t id = receive(first).packet_id;
    struct client *second = join(broker, 1, "second");
    send_packet(first, MQTT_PUBACK, .ack = {.packet_id = id, .reason = MQTT_UNSPECIFIED_ERROR});
    hang_up(first);
    expect_drained(second);
}

Test(shared, a_bad_name_is_refused) /* MQTT-4.8.2-1, -2 */
{
    struct broker *broker = broker_start("");
    struct client *client = client_connect(broker, "c");
    for (const char *const *filter =
             WORDS("$share//t", "$share/+/t", "$share/team", "$share/team/");
         *filter; filter++)
        subscribe(client, *filter, .refused = MQTT_FILTER_INVALID);
    broker_stop(broker);
}
