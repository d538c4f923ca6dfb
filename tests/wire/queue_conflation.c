/* Conflation on the wire. */
#include "tests/support/scenario.h"

/* A broker that conflates p/#, and a subscriber to everything whose queue is plugged. */
struct stage {
    struct broker *broker;
    struct client *feed, *slow;
    struct message held;
};

static struct stage set_stage_with(const char *yaml)
{
    struct stage stage = {.broker = broker_start(yaml)};
    stage.feed = client_connect(stage.broker, "feed");
    stage.slow = client_connect(stage.broker, "slow", .persistent = true, ONE_AT_A_TIME);
    subscribe(stage.slow, "p/#", .qos = 2, .no_local = true);
    subscribe(stage.slow, "plain", .qos = 2);
    stage.held = plug(stage.slow);
    publish(stage.feed, "plain", "gate", .qos = 1); /* QoS 0 waits only behind something */
    return stage;
}

static struct stage set_stage(void)
{
    return set_stage_with(SLOW_POLICY("conflate: ['p/#']"));
}

static void let_go(struct stage *stage)
{
    acknowledge(stage->slow, stage->held);
    expect_message(stage->slow, "plain", "gate", .qos = 1);
}

/* `sent` leaves out the plug and the gate. */
static void finish(struct stage *stage, int sent, int conflated)
{
    expect_nothing(stage->slow);
    expect_counters(stage->broker, "slow", .sent = sent + 2, .conflated = conflated);
    broker_stop(stage->broker);
}

Test(conflating, a_newer_value_takes_the_place_of_the_waiting_one)
{
    struct stage stage = set_stage();
    struct client *fast = client_connect(stage.broker, "fast");
    subscribe(fast, "p/busy");
    publish(stage.feed, "p/busy", "0");
    publish(stage.feed, "p/quiet", "once");
    publish_series(stage.feed, 2, "plain");
    publish_series(stage.feed, 1000, "p/busy");
    expect_counters(stage.broker, "slow", .sent = 1, .queued = 5, .conflated = 1000,
                    .waiting_on = "acks");
    let_go(&stage);
    expect_message(stage.slow, "p/busy", "999");
    expect_message(stage.slow, "p/quiet", "once");
    expect_series(stage.slow, 0, 1);
    expect_series(fast, 0, 0);
    expect_series(fast, 0, 999);
    finish(&stage, 4, 1000);
}

Test(conflating, a_retained_delete_is_a_last_value)
{
    struct stage stage = set_stage();
    publish(stage.feed, "p/a", "x", .retain = true);
    publish(stage.feed, "p/a", "", .retain = true);
    let_go(&stage);
    expect_message(stage.slow, "p/a", "");
    finish(&stage, 1, 1);
}

Test(conflating, the_newest_value_brings_its_own_properties)
{
    struct stage stage = set_stage();
    publish(stage.feed, "p/a", "old", .props = PROPS(USER("from", "old")));
    struct mqtt_props props = PROPS(TEXT(CONTENT_TYPE, "new"));
    publish(stage.feed, "p/a", "new", .props = props);
    let_go(&stage);
    cr_assert(bytes_equal(expect_message(stage.slow, "p/a", "new").props.raw, props.raw));
    finish(&stage, 1, 1);
}

Test(conflating, qos_2_requests_and_responses_are_never_replaced_or_overtaken)
{
    const struct message kept[] = {
        {"p/a", "kept", .qos = 2},
        {"p/a", "kept", .props = PROPS(TEXT(RESPONSE_TOPIC, "r"))},
        {"p/a", "kept", .props = PROPS(TEXT(CORRELATION_DATA, "7"))},
    };
    struct stage stage = set_stage();
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        publish_series(stage.feed, 3, "p/a");
        publish_with(stage.feed, kept[i]);
        publish_with(stage.feed, kept[i]);
    }
    let_go(&stage);
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        expect_message(stage.slow, "p/a", "2");
        expect_message_with(stage.slow, kept[i]);
        expect_message_with(stage.slow, kept[i]);
    }
    finish(&stage, 9, 6);
}

Test(conflating, a_value_of_lower_qos_does_not_replace_one_of_higher)
{
    struct stage stage = set_stage();
    publish_series(stage.feed, 2, "p/a", .qos = 1);
    publish_series(stage.feed, 5, "p/a");
    let_go(&stage);
    expect_message(stage.slow, "p/a", "1", .qos = 1);
    expect_message(stage.slow, "p/a", "4");
    finish(&stage, 2, 5);
}

Test(conflating, a_value_supersedes_every_one_of_equal_or_lower_qos)
{
    struct stage stage = set_stage();
    for (int i = 0; i < 6; i++)
        publish(stage.feed, "p/a", textf("%d", i), .qos = i % 2);
    let_go(&stage);
    expect_message(stage.slow, "p/a", "5", .qos = 1);
    finish(&stage, 1, 5);
}

Test(conflating, a_no_local_subscriber_keeps_the_last_value_of_others)
{
    struct stage stage = set_stage();
    publish(stage.feed, "p/a", "theirs");
    publish(stage.slow, "p/a", "mine");
    let_go(&stage);
    expect_message(stage.slow, "p/a", "theirs");
    finish(&stage, 1, 0);
}

Test(conflating, nothing_published_after_unsubscribing_arrives)
{
    struct stage stage = set_stage();
    publish(stage.feed, "p/a", "before");
    unsubscribe(stage.slow, "p/#");
    publish(stage.feed, "p/a", "after");
    let_go(&stage);
    expect_message(stage.slow, "p/a", "before");
    finish(&stage, 1, 0);
}

Test(conflating, goes_on_while_subscriptions_change)
{
    struct stage stage = set_stage();
    for (int i = 0; i < 5; i++) {
        publish(stage.feed, "p/a", textf("%d", i));
        struct client *passer = client_connect(stage.broker, "slow-passer");
        subscribe(passer, "p/+");
        disconnect(passer);
        subscribe(stage.slow, textf("other/%d", i));
    }
    let_go(&stage);
    expect_message(stage.slow, "p/a", "4");
    finish(&stage, 1, 4);
}

Test(conflating, holds_among_priority_topics)
{
    struct stage stage = set_stage_with(SLOW_POLICY("conflate: ['p/#'], priority: ['p/#']"));
    publish_series(stage.feed, 3, "p/a", .qos = 1);
    acknowledge(stage.slow, stage.held);
    expect_message(stage.slow, "p/a", "2", .qos = 1);
    expect_message(stage.slow, "plain", "gate", .qos = 1);
    finish(&stage, 1, 2);
}

Test(conflating, an_offline_session_keeps_the_newest_but_resends_what_was_sent)
{
    struct stage stage = set_stage();
    let_go(&stage);
    publish(stage.feed, "p/a", "sent", .qos = 1);
    receive(stage.slow);
    hang_up(stage.slow);
    publish_series(stage.feed, 10, "p/a", .qos = 1);
    stage.slow = client_connect(stage.broker, "slow", .persistent = true);
    expect_message(stage.slow, "p/a", "sent", .qos = 1, .dup = true);
    expect_message(stage.slow, "p/a", "9", .qos = 1);
    finish(&stage, 2, 9);
}

Test(conflating, an_interval_sends_the_first_at_once_and_holds_up_no_other_topic)
{
    struct stage stage = set_stage_with(SLOW_POLICY("conflate: [{filter: 'p/#', interval: 1h}]"));
    let_go(&stage);
    for (const char *const *topic = WORDS("p/a", "p/b"); *topic; topic++) {
        publish(stage.feed, *topic, "first");
        expect_message(stage.slow, *topic, "first");
        publish_series(stage.feed, 5, *topic);
    }
    expect_counters(stage.broker, "slow", .sent = 4, .conflated = 8, .queued = 2,
                    .waiting_on = "interval");
    unsubscribe(stage.slow, "p/#"); /* which must not restart the interval */
    subscribe(stage.slow, "p/#");
    publish(stage.feed, "p/a", "again");
    expect_drained(stage.slow);
    subscribe(stage.slow, "$share/g/p/a", .refused = MQTT_NOT_AUTHORIZED);
    broker_stop(stage.broker);
}

Test(conflating, an_interval_ends_with_the_last_value)
{
    struct stage stage =
        set_stage_with(SLOW_POLICY("conflate: [{filter: 'p/#', interval: 200ms}]"));
    let_go(&stage);
    mono_ns start = clock_now();
    publish(stage.feed, "p/a", "first");
    expect_message(stage.slow, "p/a", "first");
    publish_series(stage.feed, 100, "p/a");
    int later = 1;
    while (receive_number(stage.slow) != 99)
        later++;
    cr_assert_geq(clock_now() - start, later * (200 * MILLISECOND));
    finish(&stage, 1 + later, 100 - later);
}

Test(conflating, under_load_values_never_go_back_and_the_last_arrives)
{
    enum { TOPICS = 10, ROUNDS = 2000, READERS = 3 };
    struct broker *broker = broker_start(
        SLOW_POLICY("conflate: ['#'], throttle: {messages_per_second: 500}"), .tls = true);
    struct client *feed = client_connect(broker, "feed"), *readers[READERS];
    for (int i = 0; i < READERS; i++) {
        readers[i] = client_connect(broker, textf("slow%d", i), .tls = i % 2);
        subscribe(readers[i], "+");
    }
    for (int i = 0; i < TOPICS * ROUNDS; i++)
        send_publish(feed, textf("%d", i % TOPICS), textf("%d", i + TOPICS));
    for (int i = 0; i < READERS; i++) {
        int newest[TOPICS] = {0}, sent = 0;
        for (int finished = 0; finished < TOPICS; sent++) {
            int value = receive_number(readers[i]);
            cr_assert_gt(value, newest[value % TOPICS]);
            newest[value % TOPICS] = value;
            finished += value >= TOPICS * ROUNDS;
        }
        expect_counters(broker, textf("slow%d", i), .sent = sent,
                        .conflated = TOPICS * ROUNDS - sent);
    }
    broker_stop(broker);
}
