/* Backlogs that are on disk: their size, their limits, and changes of policy under them. */
#include "tests/support/disk.h"

enum { KIB = 1024 };

static struct broker *start_with_backlog(const char *yaml, int count, int len)
{
    struct broker *broker = broker_start(yaml);
    leave_session(broker, "slow", "a/#");
    pour(client_connect(broker, "feed"), "a/log", 0, count - 1, len);
    return broker;
}

static void await_backlog_within(struct broker *broker, int64_t bytes)
{
    for (mono_ns start = clock_now(); store_figure(broker, "backlog_bytes") > bytes;)
        cr_assert(keep_waiting(start), "the backlogs never shrank to %ld bytes", bytes);
}

static void expect_only_series(struct client *client, int first, int last)
{
    expect_series(client, first, last);
    expect_drained(client);
    disconnect(client);
}

Test(backlog, a_message_for_many_sessions_is_stored_once_until_the_last_has_it)
{
    struct broker *broker = broker_start("");
    enum { SESSIONS = 20, COUNT = 100, LEN = 10 * KIB };
    for (int i = 0; i < SESSIONS; i++)
        leave_session(broker, textf("reader%d", i), "a");
    pour(client_connect(broker, "feed"), "a", 0, COUNT - 1, LEN);
    cr_assert_lt(store_figure(broker, "file_bytes"), 3 * COUNT * LEN);
    for (int i = 0; i < SESSIONS; i++) {
        cr_assert_gt(store_figure(broker, "backlog_bytes"), COUNT * LEN);
        expect_only_series(resume(broker, textf("reader%d", i)), 0, COUNT - 1);
    }
    await_backlog_within(broker, 0);
    broker_stop(broker);
}

Test(backlog, it_is_not_in_memory_and_its_space_is_used_again)
{
    struct broker *broker = broker_start("");
    enum { COUNT = 2000, LEN = KIB, ROUNDS = 8 };
    for (int round = 0; round < ROUNDS; round++) {
        leave_session(broker, "slow", "a");
        pour(client_connect(broker, "feed"), "a", 0, COUNT - 1, LEN);
        cr_assert_lt(json_int_at(http(broker, "GET", "/v1/stats").json, "/memory/queued_bytes"),
                     COUNT * LEN / 10);
        if (round % 2)
            expect_only_series(resume(broker, "slow"), 0, COUNT - 1);
        else
            disconnect(client_connect(broker, "slow"));
        await_backlog_within(broker, 0);
    }
    cr_assert_lt(store_figure(broker, "file_bytes"), 4 * COUNT * LEN);
    broker_stop(broker);
}

Test(backlog, a_connected_client_that_falls_behind_is_served_from_disk)
{
    struct broker *broker = broker_start(POLICY("queue: {max_bytes: 64KiB}"));
    struct client *reader = client_connect(broker, "slow", PERSISTENT, ONE_AT_A_TIME);
    subscribe(reader, "a", .qos = 1);
    pour(client_connect(broker, "feed"), "a", 0, 999, 12 * KIB);
    cr_assert_lt(json_int_at(http(broker, "GET", "/v1/stats").json, "/memory/queued_bytes"),
                 5 * KIB * KIB);
    expect_only_series(reader, 0, 999);
    broker_stop(broker);
}

Test(backlog, a_crowd_that_returns_at_once_gets_small_pages)
{
    struct broker *broker = broker_start_on_faulty_disk("");
    enum { CROWD = 200 };
    struct client *readers[CROWD];
    for (int i = 0; i < CROWD; i++)
        leave_session(broker, textf("reader%d", i), "a");
    pour(client_connect(broker, "feed"), "a", 0, 999, KIB);
    disk_break(broker, "block-sync");
    for (int i = 0; i < CROWD; i++) {
        readers[i] = client_open(broker, textf("reader%d", i), PERSISTENT, ONE_AT_A_TIME);
        send_bytes(readers[i], connect_bytes(readers[i]));
    }
    await_client(broker, textf("reader%d", CROWD - 1), "/connected", "true");
    disk_mend(broker, "block-sync");
    for (int i = 0; i < CROWD; i++)
        await_packet(readers[i], MQTT_PUBLISH);
    cr_assert_lt(json_int_at(http(broker, "GET", "/v1/stats").json, "/memory/queued_bytes"),
                 CROWD * KIB * KIB / 3);
    broker_stop(broker);
}

Test(backlog, it_is_replayed_whole_when_a_page_is_more_than_memory_allows)
{
    struct broker *broker = start_with_backlog("limits: {max_queued_bytes: 1MiB}", 20000, 100);
    expect_only_series(resume(broker, "slow"), 0, 19999);
    broker_stop(broker);
}

Test(backlog, large_messages_in_flight_do_not_cost_the_connection)
{
    struct broker *broker = start_with_backlog("limits: {max_queued_bytes: 4MiB}", 200, 100 * KIB);
    struct client *reader = resume(broker, "slow");
    struct message got[200];
    for (size_t i = 0; i < COUNT_OF(got); i++)
        got[i] = receive(reader);
    ping(reader);
    for (size_t i = 0; i < COUNT_OF(got) / 2; i++)
        acknowledge(reader, got[i]);
    ping(reader);
    disconnect(reader);
    expect_only_series(resume(broker, "slow", ONE_AT_A_TIME), 100, 199);
    broker_stop(broker);
}

Test(backlog, it_is_replayed_through_the_throttle)
{
    struct broker *broker =
        start_with_backlog(SLOW_POLICY("throttle: {message_interval: 5ms}"), 60, 4 * KIB);
    restart_after_kill(broker);
    mono_ns start = clock_now();
    expect_series(resume(broker, "slow"), 0, 59);
    cr_assert_geq(clock_now() - start, 59 * (5 * MILLISECOND));
    broker_stop(broker);
}

/* Such a message is charged 1,000 bytes, with its topic. */
enum { CHARGED_1000 = 991 };

static void expect_overflow_to_keep(const char *queue, int first, int last)
{
    struct broker *broker =
        start_with_backlog(textf(SLOW_POLICY("queue: {%s}"), queue), 2000, CHARGED_1000);
    await_client(broker, "slow", "/queued", "100");
    expect_counters(broker, "slow", .dropped = 1900, .queued = 100);
    await_backlog_within(broker, 110000);
    restart_after_kill(broker);
    expect_only_series(resume(broker, "slow"), first, last);
    broker_stop(broker);
}

Test(backlog, drop_oldest_keeps_the_newest)
{
    expect_overflow_to_keep("max_stored_bytes: 100000, overflow: drop_oldest", 1900, 1999);
    expect_overflow_to_keep("max_messages: 100, overflow: drop_oldest", 1900, 1999);
}

Test(backlog, drop_newest_keeps_the_oldest)
{
    expect_overflow_to_keep("max_stored_bytes: 100000, overflow: drop_newest", 0, 99);
    expect_overflow_to_keep("max_messages: 100, overflow: drop_newest", 0, 99);
}

Test(backlog, disconnect_ends_the_session_at_its_limit)
{
    struct broker *broker =
        start_with_backlog(SLOW_POLICY("queue: {max_stored_bytes: 100000}"), 100, CHARGED_1000);
    restart_after_kill(broker);
    expect_counters(broker, "slow", .queued = 100);
    pour(client_connect(broker, "feed"), "a/log", 100, 100, CHARGED_1000);
    broker_await_log(broker, "queue.max_stored_bytes");
    await_backlog_within(broker, 0);
    restart_after_kill(broker);
    cr_assert(!client_connect(broker, "slow", PERSISTENT)->connack.session_present);
    broker_stop(broker);
}

Test(backlog, expired_messages_make_room_before_a_session_ends)
{
    struct broker *broker =
        start_with_backlog(SLOW_POLICY("queue: {max_stored_bytes: 10000}"), 0, 0);
    struct client *feed = client_connect(broker, "feed");
    publish_series(feed, 9, "a/log", .qos = 1, .len = CHARGED_1000,
                   .props = PROPS(NUMBER(MESSAGE_EXPIRY, 1)));
    let_time_pass(SECOND);
    pour(feed, "a/log", 10, 18, CHARGED_1000);
    expect_only_series(resume(broker, "slow"), 10, 18);
    expect_counters(broker, "slow", .sent = 10, .expired = 9);
    broker_stop(broker);
}

Test(backlog, at_the_brokers_limit_the_largest_is_trimmed)
{
    struct broker *broker =
        broker_start("limits: {max_stored_bytes: 1MB}\n" POLICY("queue: {overflow: drop_oldest}"));
    leave_session(broker, "small", "small");
    leave_session(broker, "large", "large");
    struct client *feed = client_connect(broker, "feed");
    pour(feed, "small", 0, 99, KIB);
    pour(feed, "large", 0, 2999, KIB);
    await_backlog_within(broker, 1000000);
    expect_only_series(resume(broker, "small"), 0, 99);
    int kept = (int)json_int_at(expect_balance(broker, "large"), "/queued");
    cr_assert_gt(kept, 500);
    expect_only_series(resume(broker, "large"), 3000 - kept, 2999);
    broker_stop(broker);
}

Test(backlog, at_the_brokers_limit_no_more_sessions_end_than_must)
{
    struct broker *broker = broker_start("limits: {max_stored_bytes: 1MB}");
    struct client *feed = client_connect(broker, "feed");
    for (int i = 0; i < 10; i++) {
        leave_session(broker, textf("reader%d", i), textf("a/%d", i));
        pour(feed, textf("a/%d", i), 0, i == 3 ? 99 : 95, CHARGED_1000);
    }
    broker_await_log(broker, "max_stored_bytes");
    await_backlog_within(broker, 1000000);
    for (int i = 0; i < 10; i++)
        http(broker, "GET", textf("/v1/clients/reader%d", i), .status = i == 3 ? 404 : 200);
    broker_stop(broker);
}

Test(backlog, at_the_brokers_limit_a_backlog_that_many_share_goes_too)
{
    struct broker *broker = broker_start("limits: {max_stored_bytes: 1MB}");
    for (int i = 0; i < 20; i++)
        leave_session(broker, textf("reader%d", i), "a");
    pour(client_connect(broker, "feed"), "a", 0, 10, 100 * KIB);
    await_backlog_within(broker, 0);
    broker_stop(broker);
}

Restarts(backlog, a_new_priority_never_reorders_a_topic)
{
    struct broker *broker = start_with_backlog("", 3, 1);
    reconfigure(broker, POLICY("priority: ['a/log']"));
    pour(client_connect(broker, "feed"), "a/log", 3, 5, 1);
    restart(broker);
    pour(client_connect(broker, "feed"), "a/log", 6, 8, 1);
    expect_only_series(resume(broker, "slow"), 0, 8);
    broker_stop(broker);
}

Restarts(backlog, a_priority_that_is_taken_away_never_reorders_a_topic)
{
    struct broker *broker = start_with_backlog(POLICY("priority: ['a/log']"), 3, 1);
    broker_configure(broker, "");
    restart(broker);
    pour(client_connect(broker, "feed"), "a/log", 3, 5, 1);
    restart(broker);
    expect_only_series(resume(broker, "slow"), 0, 5);
    broker_stop(broker);
}

Restarts(backlog, a_slot_that_changes_lane_does_so_on_disk_too)
{
    struct broker *broker = start_with_backlog(POLICY("conflate: ['#']"), 1, 1);
    reconfigure(broker, POLICY("conflate: ['#'], priority: ['a/log']"));
    publish(client_connect(broker, "feed"), "a/log", "1", .qos = 2);
    restart(broker);
    expect_only_series(resume(broker, "slow"), 0, 1);
    broker_stop(broker);
}

Restarts(backlog, conflation_that_comes_later_still_thins_it)
{
    struct broker *broker = start_with_backlog("", 1000, 1);
    reconfigure(broker, POLICY("conflate: ['#']"));
    pour(client_connect(broker, "feed"), "a/log", 1000, 1009, 1);
    restart(broker);
    struct client *reader = resume(broker, "slow");
    int count = 0;
    for (int last = -1; last < 1009; count++) {
        int number = receive_number(reader);
        cr_assert_gt(number, last);
        last = number;
    }
    cr_assert_leq(count, 2);
    expect_drained(reader);
    await_backlog_within(broker, 0);
    broker_stop(broker);
}

Test(backlog, a_topic_that_waits_in_both_lanes_gets_its_last_value_once)
{
    struct broker *broker = start_with_backlog(POLICY("priority: ['a/#']"), 1, 1);
    struct client *feed = client_connect(broker, "feed");
    pour(feed, "a/price", 1, 2, 1);
    reconfigure(broker, POLICY("conflate: ['#']"));
    pour(feed, "a/price", 3, 3, 1);
    struct client *reader = resume(broker, "slow", ONE_AT_A_TIME);
    struct message first = expect_unacked(reader, "a/log", "0", .qos = 1);
    pour(feed, "a/price", 4, 4, 1);
    acknowledge(reader, first);
    expect_message(reader, "a/price", "2", .qos = 1);
    expect_only_series(reader, 4, 4);
    broker_stop(broker);
}

Restarts(backlog, conflation_that_ends_keeps_the_last_value_in_its_place)
{
    struct broker *broker = start_with_backlog(POLICY("conflate: ['#']"), 10, 1);
    reconfigure(broker, "");
    pour(client_connect(broker, "feed"), "a/log", 10, 12, 1);
    restart(broker);
    pour(client_connect(broker, "feed"), "a/log", 13, 15, 1);
    expect_only_series(resume(broker, "slow"), 9, 15);
    broker_stop(broker);
}

Test(backlog, what_is_denied_later_is_never_sent)
{
    struct broker *broker = start_with_backlog("", 100, 1);
    pour(client_connect(broker, "feed"), "a/open", 100, 101, 1);
    reconfigure(
        broker,
        "anonymous: {publish: ['#'], subscribe: ['#'], deny_subscribe: [a/log], admin: true}");
    expect_only_series(resume(broker, "slow"), 100, 101);
    expect_counters(broker, "slow", .sent = 3, .dropped = 100);
    await_backlog_within(broker, 0);
    broker_stop(broker);
}
