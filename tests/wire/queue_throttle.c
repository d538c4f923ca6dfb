/*
 * Throttlers on the wire. A busy machine only makes messages later, so each bound is checked from a
 * moment before the first was published. The unit tests prove the rates on a virtual clock.
 */
#include "tests/support/scenario.h"

static struct client *start_slow(struct broker *broker)
{
    struct client *slow = client_connect(broker, "slow", .persistent = true);
    subscribe(slow, "t/#", .qos = 1);
    return slow;
}

struct pace {
    const char *yaml;
    int count;
    size_t packet_size;
    int at_once, per_step; /* how many may go at the start, and with each step after it */
    uint64_t step_ns;
};

static void expect_pace(struct pace pace)
{
    struct broker *broker = broker_start(pace.yaml);
    struct client *slow = start_slow(broker), *feed = client_connect(broker, "feed");
    mono_ns start = clock_now();
    publish_series(feed, pace.count, "t", .len = pace.packet_size - 6);
    for (int i = 0; i < pace.count; i++) {
        struct message message =
            expect_message(slow, "t", textf("%-*d", (int)pace.packet_size - 6, i));
        cr_assert_eq(message.size, pace.packet_size);
        int steps = i < pace.at_once ? 0 : (i - pace.at_once) / pace.per_step + 1;
        cr_assert_geq(message.arrived - start, steps * pace.step_ns, "message %d is early", i);
    }
    expect_counters(broker, "slow", .sent = pace.count);
    broker_stop(broker);
}

Test(throttling, messages_per_second)
{
    expect_pace((struct pace){SLOW_POLICY("throttle: {messages_per_second: 100}"), 40, 20, 3, 1,
                              10 * MILLISECOND});
}

Test(throttling, bytes_per_second)
{
    expect_pace((struct pace){SLOW_POLICY("throttle: {bytes_per_second: 10000}"), 40, 100, 3, 1,
                              10 * MILLISECOND});
}

Test(throttling, message_interval)
{
    expect_pace((struct pace){SLOW_POLICY("throttle: {message_interval: 20ms}"), 15, 20, 1, 1,
                              20 * MILLISECOND});
}

Test(throttling, buffer_interval)
{
    expect_pace((struct pace){SLOW_POLICY("throttle: {buffer_interval: 100ms, buffer_size: 1099}"),
                              40, 100, 10, 10, 100 * MILLISECOND});
}

Test(throttling, the_strictest_of_a_stack_decides)
{
    expect_pace((struct pace){SLOW_POLICY("throttle: {messages_per_second: 1000, bytes_per_second: "
                                          "10000, message_interval: 1ms}"),
                              40, 100, 3, 1, 10 * MILLISECOND});
}

Test(throttling, unthrottled)
{
    expect_pace((struct pace){SLOW_POLICY("throttle: unthrottled"), 5000, 100, 5000, 1, 0});
}

#define HOURLY SLOW_POLICY("throttle: {message_interval: 1h}")

Test(throttling, the_first_goes_at_once_and_the_wait_holds_up_nothing_else)
{
    struct broker *broker = broker_start(HOURLY);
    struct client *slow = start_slow(broker), *fast = client_connect(broker, "fast");
    subscribe(fast, "t");
    publish_series(slow, 5, "t", .qos = 2);
    expect_series(fast, 0, 4);
    expect_series(slow, 0, 0);
    subscribe(slow, "acks/pass/the/queue");
    expect_nothing(slow);
    expect_counters(broker, "slow", .sent = 1, .queued = 4, .waiting_on = "throttle");
    broker_stop(broker);
    expect_disconnect(slow, MQTT_SERVER_SHUTTING_DOWN);
}

Test(throttling, a_buffer_sends_at_once_while_messages_fit_and_lets_none_overtake)
{
    struct broker *broker =
        broker_start(SLOW_POLICY("throttle: {buffer_interval: 1h, buffer_size: 1KiB}"));
    struct client *slow = start_slow(broker);
    for (int i = 0; i < 3; i++) {
        publish(slow, "t", "fits");
        expect_message(slow, "t", "fits");
    }
    publish(slow, "t", text_repeat("x", 1000));
    publish(slow, "t", "would fit");
    expect_nothing(slow);
    expect_counters(broker, "slow", .sent = 3, .queued = 2, .waiting_on = "throttle");
    broker_stop(broker);
}

Test(throttling, a_large_message_is_neither_stuck_nor_overtaken_and_leaves_a_debt)
{
    struct broker *broker = broker_start(SLOW_POLICY("throttle: {bytes_per_second: 100KB}"));
    struct client *slow = start_slow(broker), *feed = client_connect(broker, "feed");
    const char *large = text_repeat("x", 32000);
    mono_ns start = clock_now();
    for (const char *const *payload = WORDS("before", large, "after"); *payload; payload++)
        publish(feed, "t", *payload);
    expect_message(slow, "t", "before");
    expect_message(slow, "t", large);
    cr_assert_geq(expect_message(slow, "t", "after").arrived - start, 300 * MILLISECOND);
    broker_stop(broker);
}

Test(throttling, resuming_grants_no_fresh_burst_even_for_a_resend)
{
    struct broker *broker = broker_start(HOURLY);
    struct client *slow = start_slow(broker);
    publish_series(slow, 2, "t", .qos = 1);
    receive(slow);
    hang_up(slow);
    expect_nothing(start_slow(broker));
    expect_counters(broker, "slow", .sent = 1, .queued = 1, .waiting_on = "throttle");
    broker_stop(broker);
}

Test(throttling, retained_messages_are_throttled_too)
{
    struct broker *broker = broker_start(HOURLY);
    publish_series(client_connect(broker, "feed"), 5, "t/", .retain = true);
    struct client *slow = start_slow(broker);
    receive(slow);
    expect_nothing(slow);
    await_client(broker, "slow", "/waiting_on", "throttle");
    broker_stop(broker);
}

Test(throttling, priority_topics_go_first_within_the_same_throttle)
{
    struct broker *broker =
        broker_start(SLOW_POLICY("throttle: {message_interval: 50ms}, priority: ['t/urgent/#']"));
    struct client *slow = client_connect(broker, "slow", ONE_AT_A_TIME),
                  *feed = client_connect(broker, "feed");
    subscribe(slow, "t/#", .qos = 1);
    struct message held = plug(slow);
    publish(feed, "t/plain", "3", .qos = 1);
    publish_series(feed, 3, "t/urgent/", .qos = 1);
    publish(feed, "t/plain", "4", .qos = 1);
    mono_ns start = clock_now();
    acknowledge(slow, held);
    expect_series(slow, 0, 2);
    cr_assert_geq(clock_now() - start, 100 * MILLISECOND);
    expect_series(slow, 3, 4);
    expect_counters(broker, "slow", .sent = 6);
    broker_stop(broker);
}
