/* A queue at its limit: nothing is lost in silence, and nobody else is held up. */
#include "tests/support/scenario.h"

#define start_slow(broker, ...) subscribed(client_connect(broker, __VA_ARGS__, ONE_AT_A_TIME))

static struct client *subscribed(struct client *client)
{
    subscribe(client, "t/#", .qos = 1);
    return client;
}

Test(overflow, disconnects_by_default)
{
    struct broker *broker = broker_start(SLOW_POLICY("queue: {max_messages: 3}"));
    struct client *slow = start_slow(broker, "slow"), *fast = start_slow(broker, "fast");
    struct client *feed = client_connect(broker, "feed");
    plug(slow);
    publish_series(feed, 3, "t", .qos = 1);
    expect_nothing(slow);
    publish(feed, "t", "3", .qos = 1);
    expect_disconnect(slow, MQTT_QUOTA_EXCEEDED);
    broker_await_log(broker, "overflowed");
    expect_series(fast, 0, 3);
    broker_stop(broker);
}

static void expect_survivors(const char *yaml, int first, int last)
{
    struct broker *broker = broker_start(yaml);
    struct client *slow = start_slow(broker, "slow");
    struct message held = plug(slow);
    publish_series(client_connect(broker, "feed"), 10, "t", .qos = 1, .len = 10000);
    expect_counters(broker, "slow", .sent = 1, .queued = 3, .dropped = 7);
    acknowledge(slow, held);
    expect_series(slow, first, last);
    expect_counters(broker, "slow", .sent = 4, .dropped = 7);
    broker_stop(broker);
}

Test(overflow, drop_oldest_keeps_the_newest)
{
    expect_survivors(SLOW_POLICY("queue: {max_messages: 3, overflow: drop_oldest}"), 7, 9);
    expect_survivors(SLOW_POLICY("queue: {max_bytes: 35KB, overflow: drop_oldest}"), 7, 9);
}

Test(overflow, drop_newest_keeps_the_oldest)
{
    expect_survivors(SLOW_POLICY("queue: {max_messages: 3, overflow: drop_newest}"), 0, 2);
    expect_survivors(SLOW_POLICY("queue: {max_bytes: 35KB, overflow: drop_newest}"), 0, 2);
}

Test(overflow, a_client_that_asks_is_told_its_running_total_of_losses)
{
    struct broker *broker =
        broker_start(SLOW_POLICY("queue: {max_messages: 2, overflow: drop_newest}"));
    struct client *slow = start_slow(broker, "slow"), *feed = client_connect(broker, "feed");
    subscribe(slow, "$weir/notices");
    expect_notice(slow, "policy");
    for (int round = 1; round <= 2; round++) {
        struct message held = plug(slow);
        publish_series(feed, 5, "t", .qos = 1);
        acknowledge(slow, held);
        for (int64_t told = 0, kept = 0; told < 3 * round || kept < 2;) {
            struct message message = receive(slow);
            acknowledge(slow, message);
            if (message.topic[0] == '$')
                told = json_int_at(json_of(message.payload), "/dropped");
            else
                kept++;
            cr_assert_leq(told, 3 * round);
        }
    }
    expect_balance(broker, "slow");
    broker_stop(broker);
}

Test(overflow, dropping_spares_conflated_values_until_they_alone_are_too_many)
{
    struct broker *broker = broker_start(
        SLOW_POLICY("conflate: ['t/p/#'], queue: {max_messages: 3, overflow: drop_oldest}"));
    struct client *slow = start_slow(broker, "slow"), *feed = client_connect(broker, "feed");
    struct message held = plug(slow);
    publish_series(feed, 2, "t/p/", .qos = 1);
    publish_series(feed, 3, "t/plain", .qos = 1);
    acknowledge(slow, held);
    expect_series(slow, 0, 2);
    expect_counters(broker, "slow", .sent = 4, .dropped = 2);

    plug(slow);
    publish_series(feed, 4, "t/p/", .qos = 1);
    expect_disconnect(slow, MQTT_QUOTA_EXCEEDED);
    broker_stop(broker);
}

Test(overflow, disconnecting_leaves_a_persistent_backlog_whole)
{
    struct broker *broker = broker_start(SLOW_POLICY("queue: {max_bytes: 35KB}"));
    struct client *slow = start_slow(broker, "slow", .persistent = true),
                  *feed = client_connect(broker, "feed");
    struct message held = plug(slow);
    publish_series(feed, 10, "t", .qos = 1, .len = 10000); /* max_bytes does not bound these */
    publish_series(feed, 10, "t", .len = 10000);
    expect_disconnect(slow, MQTT_QUOTA_EXCEEDED);

    slow = client_connect(broker, "slow", .persistent = true);
    expect_message(slow, held.topic, "", .qos = 1, .dup = true);
    expect_series(slow, 0, 9);
    expect_nothing(slow);
    expect_balance(broker, "slow");
    broker_stop(broker);
}

/* Two offline sessions, of which the one with the larger backlog goes past a limit of 100 KB. */
static void expect_the_larger_session_to_end(const char *yaml, const char *setting)
{
    struct broker *broker = broker_start(yaml);
    struct client *small = client_connect(broker, "small", .persistent = true);
    struct client *feed = client_connect(broker, "feed");
    subscribe(small, "few", .qos = 1);
    disconnect(small);
    disconnect(start_slow(broker, "large", .persistent = true));
    publish_series(feed, 2, "few", .qos = 1, .len = 10000);
    publish_series(feed, 12, "t", .qos = 1, .len = 10000);
    broker_await_log(broker, setting);
    cr_assert_not(client_connect(broker, "large", .persistent = true)->connack.session_present);
    expect_series(client_connect(broker, "small", .persistent = true), 0, 1);
    broker_stop(broker);
}

Test(overflow, a_backlog_past_its_stored_limit_ends_the_session)
{
    expect_the_larger_session_to_end(POLICY("queue: {max_stored_bytes: 100KB}"),
                                     "queue.max_stored_bytes");
}

Test(overflow, the_brokers_stored_limit_ends_the_largest_session)
{
    expect_the_larger_session_to_end("limits: {max_stored_bytes: 100KB}",
                                     "limits.max_stored_bytes");
}

Test(overflow, the_brokers_stored_limit_counts_a_message_once_and_follows_the_policy)
{
    struct broker *broker = broker_start(
        "limits: {max_stored_bytes: 100KB}\n" POLICY("queue: {overflow: drop_newest}"));
    for (const char *const *id = WORDS("a", "b", "c"); *id; id++)
        disconnect(start_slow(broker, *id, .persistent = true));
    publish_series(client_connect(broker, "feed"), 20, "t", .qos = 1, .len = 10000);
    /* Room comes back a commit at a time. */
    for (const char *const *id = WORDS("a", "b", "c"); *id; id++)
        for (mono_ns start = clock_now(); json_int_at(expect_balance(broker, *id), "/queued") > 9;)
            cr_assert(keep_waiting(start), "%s keeps more than the limit", *id);
    for (const char *const *id = WORDS("a", "b", "c"); *id; id++)
        expect_series(client_connect(broker, *id, .persistent = true), 0, 6);
    broker_stop(broker);
}

Test(overflow, the_brokers_limit_counts_a_message_once_and_takes_the_largest_queue)
{
    struct broker *broker = broker_start("limits: {max_queued_bytes: 1MB}");
    struct client *feed = client_connect(broker, "feed"), *modest[5];
    struct message held[COUNT_OF(modest)];
    for (size_t i = 0; i < COUNT_OF(modest); i++) {
        modest[i] = start_slow(broker, textf("modest%zu", i));
        held[i] = plug(modest[i]);
    }
    struct client *greedy = start_slow(broker, "greedy");
    subscribe(greedy, "more", .qos = 1);
    plug(greedy);
    publish_series(feed, 30, "t", .qos = 1, .len = 10000);
    expect_nothing(greedy);
    publish_series(feed, 80, "more", .qos = 1, .len = 10000);
    expect_disconnect(greedy, MQTT_QUOTA_EXCEEDED);
    broker_await_log(broker, "max_queued_bytes");
    for (size_t i = 0; i < COUNT_OF(modest); i++) {
        acknowledge(modest[i], held[i]);
        expect_series(modest[i], 0, 29);
    }
    broker_stop(broker);
}

Test(overflow, the_brokers_limit_follows_the_clients_policy)
{
    struct broker *broker = broker_start(
        "limits: {max_queued_bytes: 1MB}\n" SLOW_POLICY("queue: {overflow: drop_oldest}"));
    struct client *slow = start_slow(broker, "slow");
    struct message held = plug(slow);
    publish_series(client_connect(broker, "feed"), 150, "t", .qos = 1, .len = 10000);
    int dropped = (int)json_int_at(expect_balance(broker, "slow"), "/dropped");
    cr_assert(dropped >= 50 && dropped < 150, "%d were dropped", dropped);
    acknowledge(slow, held);
    expect_series(slow, dropped, 149);
    broker_stop(broker);
}

Test(overflow, a_reader_that_stalls_is_cut_off_at_a_packet_boundary)
{
    struct broker *broker = broker_start(SLOW_POLICY("queue: {max_bytes: 1MB}"));
    struct client *slow = start_slow(broker, "slow", .small_buffer = true),
                  *feed = client_connect(broker, "feed");
    for (int round = 0; !strstr(broker_log(broker), "overflowed"); round++) {
        cr_assert_lt(round, 100);
        publish_series(feed, 10, "t", .len = 30000);
    }
    const struct received *received = next_packet(slow);
    while (received && received->packet.type == MQTT_PUBLISH)
        received = next_packet(slow);
    cr_assert_str_eq(packet_describe(received), "DISCONNECT (quota exceeded)");
    broker_stop(broker);
}
