/* What a restart keeps of retained messages and of sessions. */
#include "tests/support/credentials.h"
#include "tests/support/disk.h"

#define EXPIRES_IN(seconds) .resume = true, .props = PROPS(NUMBER(SESSION_EXPIRY, seconds))

static struct client *watch(struct broker *broker, const char *filter)
{
    struct client *client = client_connect(broker, "watcher");
    subscribe(client, filter, .qos = 2);
    return client;
}

Restarts(store, retained_messages_and_their_deletes_are_kept)
{
    struct broker *broker = broker_start("");
    struct client *feed = client_connect(broker, "feed");
    struct mqtt_props props = PROPS(USER("unit", "kg"), TEXT(CONTENT_TYPE, "text/plain"));
    const char *large = text_repeat("x", 100000);
    publish(feed, "a", "old", .qos = 1, .retain = true);
    publish(feed, "a", "new", .qos = 2, .retain = true, .props = props);
    publish(feed, "b", "doomed", .qos = 1, .retain = true);
    publish(feed, "b/large", large, .qos = 1, .retain = true);
    publish(feed, "b", "", .qos = 1, .retain = true);
    http(broker, "POST", "/v1/publish/c?qos=1&retain=true", .body = "posted", .status = 200);
    restart(broker);

    struct client *reader = watch(broker, "#");
    expect_message(reader, "a", "new", .qos = 2, .retain = true, .props = props);
    expect_message(reader, "b/large", large, .qos = 1, .retain = true);
    expect_message(reader, "c", "posted", .qos = 1, .retain = true);
    expect_nothing(reader);
    publish(reader, "a", "", .qos = 1, .retain = true);
    restart(broker);
    expect_nothing(watch(broker, "a"));
    broker_stop(broker);
}

Test(store, a_retained_message_of_qos_0_is_synced_with_nobody_asking)
{
    struct broker *broker = broker_start("");
    settle(broker);
    publish(client_connect(broker, "feed"), "a", text_repeat("x", 100000), .retain = true);
    for (mono_ns start = clock_now(); store_figure(broker, "file_bytes") < 100000;)
        cr_assert(keep_waiting(start), "it was never committed");
    restart_after_kill(broker);
    expect_message(watch(broker, "a"), "a", text_repeat("x", 100000), .retain = true);
    broker_stop(broker);
}

Restarts(store, messages_go_on_expiring)
{
    struct broker *broker = broker_start("");
    leave_session(broker, "reader", "#");
    struct client *feed = client_connect(broker, "feed");
    publish(feed, "brief", "1", .qos = 1, .retain = true,
            .props = PROPS(NUMBER(MESSAGE_EXPIRY, 1)));
    publish(feed, "long", "2", .qos = 1, .retain = true,
            .props = PROPS(NUMBER(MESSAGE_EXPIRY, 1000)));
    restart(broker);
    let_time_pass(SECOND);

    struct client *readers[] = {resume(broker, "reader"), watch(broker, "#")};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        struct message got = expect_message(readers[i], "long", "2", .qos = 1, .retain = i);
        uint32_t left = mqtt_props_number(got.props, MQTT_PROP_MESSAGE_EXPIRY, 0);
        cr_assert(left > 900 && left < 1000, "%u seconds are left", left);
        expect_nothing(readers[i]);
    }
    expect_counters(broker, "reader", .sent = 1, .expired = 1);
    broker_stop(broker);
}

Restarts(store, subscriptions_are_kept_with_their_options)
{
    struct broker *broker = broker_start("");
    struct client *reader = client_connect(broker, "reader", PERSISTENT);
    subscribe(reader, "marked/+", .qos = 2);
    subscribe(reader, "marked/+", .qos = 1, .id = 77, .retain_as_published = true);
    subscribe(reader, "others", .qos = 2, .no_local = true);
    subscribe(reader, "casual");
    subscribe(reader, "gone", .qos = 1);
    unsubscribe(reader, "gone");
    restart(broker);

    reader = resume(broker, "reader");
    struct client *feed = client_connect(broker, "feed");
    publish(reader, "others", "own", .qos = 1);
    publish(feed, "gone", "0", .qos = 1);
    publish(feed, "marked/a", "1", .qos = 2, .retain = true);
    publish(feed, "others", "2", .qos = 2, .retain = true);
    publish(feed, "casual", "3", .qos = 2);
    expect_message(reader, "marked/a", "1", .qos = 1, .retain = true,
                   .props = PROPS(NUMBER(SUBSCRIPTION_ID, 77)));
    expect_message(reader, "others", "2", .qos = 2);
    expect_message(reader, "casual", "3");
    expect_nothing(reader);
    broker_stop(broker);
}

Restarts(store, only_sessions_that_should_last_are_kept)
{
    struct broker *broker = broker_start("");
    leave_session(broker, "wiped", "#");
    disconnect(client_connect(broker, "brief", EXPIRES_IN(1)));
    disconnect(client_connect(broker, "long", EXPIRES_IN(1000)));
    client_connect(broker, "old", .version = MQTT_V311, PERSISTENT);
    client_connect(broker, "clean");
    publish(client_connect(broker, "feed"), "a", "1", .qos = 1);
    client_connect(broker, "wiped");
    restart(broker);
    let_time_pass(SECOND);

    for (const char *const *id = WORDS("wiped", "brief", "clean"); *id; id++)
        cr_assert(!client_connect(broker, *id, PERSISTENT)->connack.session_present, "%s", *id);
    resume(broker, "long");
    resume(broker, "old", .version = MQTT_V311);
    cr_assert_eq(store_figure(broker, "backlog_bytes"), 0);
    broker_stop(broker);
}

Restarts(store, a_backlog_keeps_its_order_across_qos_lanes_slots_and_barriers)
{
    struct broker *broker = broker_start(POLICY("conflate: ['price/#'], priority: ['trade/#']"));
    leave_session(broker, "reader", "#");
    struct client *feed = client_connect(broker, "feed");
    publish(feed, "log", "1", .qos = 1);
    publish(feed, "price/tea", "superseded", .qos = 1);
    publish(feed, "log", "2", .qos = 2);
    publish(feed, "trade/tea", "first", .qos = 2);
    publish(feed, "price/tea", "before", .qos = 1);
    publish(feed, "price/tea", "barrier", .qos = 2);
    publish(feed, "price/tea", "superseded", .qos = 1);
    publish(feed, "log", "casual");
    publish(feed, "log", "3", .qos = 1);
    restart(broker);
    feed = client_connect(broker, "feed");
    publish(feed, "price/tea", "after", .qos = 1);
    publish(feed, "trade/tea", "second", .qos = 1);
    restart(broker);

    struct client *reader = resume(broker, "reader", ONE_AT_A_TIME);
    expect_message(reader, "trade/tea", "first", .qos = 2);
    expect_message(reader, "trade/tea", "second", .qos = 1);
    expect_message(reader, "log", "1", .qos = 1);
    expect_message(reader, "price/tea", "before", .qos = 1);
    expect_message(reader, "log", "2", .qos = 2);
    expect_message(reader, "price/tea", "barrier", .qos = 2);
    expect_message(reader, "price/tea", "after", .qos = 1);
    expect_message(reader, "log", "3", .qos = 1);
    expect_drained(reader);
    settle(broker);
    restart(broker);
    expect_drained(resume(broker, "reader"));
    broker_stop(broker);
}

Restarts(store, a_slot_that_waited_for_qos_0_keeps_a_later_value_of_qos_1)
{
    struct broker *broker = broker_start(POLICY("conflate: ['price/#']"));
    struct client *reader = client_connect(broker, "reader", PERSISTENT, ONE_AT_A_TIME);
    struct client *feed = client_connect(broker, "feed");
    subscribe(reader, "#", .qos = 1);
    publish(feed, "log", "1", .qos = 1);
    expect_unacked(reader, "log", "1", .qos = 1);
    publish(feed, "log", "2", .qos = 1);
    publish(feed, "price/tea", "casual");
    publish(feed, "price/rice", "casual");
    publish(feed, "log", "3", .qos = 1);
    publish(feed, "price/tea", "reliable", .qos = 1);
    restart(broker);

    reader = resume(broker, "reader");
    expect_message(reader, "log", "1", .qos = 1, .dup = true);
    expect_message(reader, "log", "2", .qos = 1);
    expect_message(reader, "price/tea", "reliable", .qos = 1);
    expect_message(reader, "log", "3", .qos = 1);
    expect_drained(reader);
    broker_stop(broker);
}

Restarts(store, what_was_in_flight_goes_again_under_its_id)
{
    struct broker *broker = broker_start("");
    struct client *reader = client_connect(broker, "reader", PERSISTENT);
    subscribe(reader, "a", .qos = 1);
    pour(client_connect(broker, "feed"), "a", 0, 3, 1);
    struct message got[4];
    for (size_t i = 0; i < COUNT_OF(got); i++)
        got[i] = receive(reader);
    acknowledge(reader, got[0]);
    acknowledge(reader, got[2]);
    ping(reader);
    settle(broker);
    restart(broker);

    publish(client_connect(broker, "feed"), "a", "4", .qos = 1);
    reader = resume(broker, "reader");
    expect_message(reader, "a", "1", .qos = 1, .dup = true, .packet_id = got[1].packet_id);
    expect_message(reader, "a", "3", .qos = 1, .dup = true, .packet_id = got[3].packet_id);
    expect_message(reader, "a", "4", .qos = 1);
    expect_drained(reader);
    broker_stop(broker);
}

Restarts(store, each_step_of_qos_2_to_a_subscriber_is_kept)
{
    struct broker *broker = broker_start("");
    leave_session(broker, "reader", "a");
    struct client *feed = client_connect(broker, "feed");
    publish(feed, "a", "takes the first id", .qos = 1);
    publish(feed, "a", "once", .qos = 2);
    struct client *reader = resume(broker, "reader", ONE_AT_A_TIME);
    expect_message(reader, "a", "takes the first id", .qos = 1);
    uint16_t id = expect_unacked(reader, "a", "once", .qos = 2).packet_id;
    restart(broker);

    reader = resume(broker, "reader");
    expect_unacked(reader, "a", "once", .qos = 2, .dup = true, .packet_id = id);
    send_ack(reader, MQTT_PUBREC, id);
    await_ack(reader, MQTT_PUBREL, id);
    restart(broker);

    reader = resume(broker, "reader");
    cr_assert_eq(expect_packet(reader, MQTT_PUBREL)->packet.ack.packet_id, id);
    send_ack(reader, MQTT_PUBCOMP, id);
    expect_drained(reader);
    restart(broker);
    expect_drained(resume(broker, "reader"));
    broker_stop(broker);
}

Restarts(store, each_step_of_qos_2_from_a_publisher_is_kept)
{
    struct broker *broker = broker_start("");
    leave_session(broker, "reader", "a");
    struct client *feed = client_connect(broker, "feed", PERSISTENT);
    await_ack(feed, MQTT_PUBREC, send_publish(feed, "a", "once", .qos = 2, .packet_id = 9));
    restart(broker);

    feed = resume(broker, "feed");
    publish(feed, "a", "once", .qos = 2, .packet_id = 9, .dup = true);
    restart(broker);

    feed = resume(broker, "feed");
    await_ack(feed, MQTT_PUBREC, send_publish(feed, "a", "next", .qos = 2, .packet_id = 9));
    restart(broker);

    feed = resume(broker, "feed");
    send_ack(feed, MQTT_PUBREL, 9);
    cr_assert_eq(await_ack(feed, MQTT_PUBCOMP, 9), MQTT_SUCCESS);
    struct client *reader = resume(broker, "reader", ONE_AT_A_TIME);
    expect_message(reader, "a", "once", .qos = 2);
    expect_message(reader, "a", "next", .qos = 2);
    expect_drained(reader);
    broker_stop(broker);
}

static struct client *connect_with_will(struct broker *broker, const char *id, uint32_t delay)
{
    struct mqtt_props props = PROPS(NUMBER(WILL_DELAY, delay), USER("from", id));
    return client_connect(broker, id, PERSISTENT,
                          .will = MESSAGE("wills", id, .qos = 1, .props = props));
}

Restarts(store, a_delayed_will_is_published_once_and_when_it_is_due)
{
    struct broker *broker = broker_start("");
    leave_session(broker, "reader", "wills");
    hang_up(connect_with_will(broker, "returns", 1000));
    disconnect(connect_with_will(broker, "polite", 1));
    hang_up(connect_with_will(broker, "gone", 1));
    connect_with_will(broker, "connected", 2);
    mono_ns start = clock_now();
    restart(broker);

    disconnect(resume(broker, "returns"));
    struct client *reader = resume(broker, "reader");
    expect_message(reader, "wills", "gone", .qos = 1, .props = PROPS(USER("from", "gone")));
    cr_assert_geq(expect_message(reader, "wills", "connected", .qos = 1).arrived - start,
                  2 * SECOND);
    expect_drained(reader);
    restart(broker);
    client_connect(broker, "returns");
    expect_drained(resume(broker, "reader"));
    broker_stop(broker);
}

Restarts(store, requests_and_overrides_are_kept)
{
    struct broker *broker = broker_start("");
    struct client *asker = client_connect(broker, "asker", PERSISTENT);
    subscribe(asker, "a", .qos = 1);
    publish(asker, "$weir/policy", "{\"conflate\": [\"a\"]}", .qos = 1);
    disconnect(asker);
    leave_session(broker, "tuned", "a");
    for (const char *const *id = WORDS("tuned", "stranger", "released"); *id; id++)
        http(broker, "PUT", textf("/v1/clients/%s/policy", *id), .body = "{\"conflate\": [\"#\"]}",
             .status = 200);
    http(broker, "DELETE", "/v1/clients/released/policy", .status = 200);
    restart(broker);

    expect_json(http(broker, "GET", "/v1/overrides").json, "/total", "2");
    expect_json(http(broker, "GET", "/v1/clients/released/policy").json, "/override", "null");
    pour(client_connect(broker, "feed"), "a", 0, 9, 1);
    expect_series(resume(broker, "asker"), 9, 9);
    expect_series(resume(broker, "tuned"), 9, 9);
    broker_stop(broker);
}

Restarts(store, a_restart_grants_no_fresh_burst)
{
    struct broker *broker = broker_start(SLOW_POLICY("throttle: {message_interval: 1h}"));
    leave_session(broker, "slow", "a");
    pour(client_connect(broker, "feed"), "a", 0, 1, 1);
    struct client *reader = resume(broker, "slow");
    expect_series(reader, 0, 0);
    let_time_pass(SECOND / 2); /* throttlers are written a little after they are charged */
    ping(reader);
    settle(broker);
    restart(broker);

    reader = resume(broker, "slow");
    expect_counters(broker, "slow", .queued = 1, .waiting_on = "throttle");
    expect_nothing(reader);
    broker_stop(broker);
}

static const char *users_who_read(const char *filter, const char *hash)
{
    return textf("anonymous: {publish: ['#'], admin: true}\n"
                 "roles: [{name: phone, subscribe: ['%s']}]\n"
                 "users: [{name: ada, role: phone, password_hash: '%s'},\n"
                 "        {name: bob, role: phone, password_hash: '%s'}]\n",
                 filter, hash, hash);
}

Restarts(store, a_session_stays_its_users_and_within_the_rights_of_today)
{
    const char *hash = quick_hash("secret");
    struct broker *broker = broker_start(users_who_read("#", hash));
    struct client *ada =
        client_connect(broker, "p", PERSISTENT, .user = "ada", .password = "secret");
    subscribe(ada, "open", .qos = 1);
    subscribe(ada, "closed", .qos = 1);
    disconnect(ada);
    pour(client_connect(broker, "feed"), "closed", 0, 1, 1);
    pour(client_connect(broker, "feed"), "open", 2, 3, 1);
    broker_configure(broker, users_who_read("open", hash));
    restart(broker);

    client_connect(broker, "p", .user = "bob", .password = "secret",
                   .refused = MQTT_NOT_AUTHORIZED);
    client_connect(broker, "p", .refused = MQTT_NOT_AUTHORIZED);
    pour(client_connect(broker, "feed"), "closed", 4, 4, 1);
    expect_series(resume(broker, "p", .user = "ada", .password = "secret"), 2, 3);
    expect_counters(broker, "p", .sent = 2, .dropped = 2);
    broker_stop(broker);
}

Restarts(store, a_shared_backlog_is_kept_and_handed_on)
{
    struct broker *broker = broker_start("");
    leave_session(broker, "first", "$share/team/jobs");
    pour(client_connect(broker, "feed"), "jobs", 0, 9999, 1);
    struct client *first = resume(broker, "first", ONE_AT_A_TIME);
    expect_series(first, 0, 4);
    expect_unacked(first, "jobs", "5", .qos = 1);
    leave_session(broker, "second", "$share/team/jobs");
    restart(broker);

    client_connect(broker, "first");
    restart(broker); /* perhaps in the middle of handing on */
    struct client *second = resume(broker, "second");
    expect_series(second, 5, 9999);
    expect_drained(second);
    cr_assert_eq(store_figure(broker, "backlog_bytes"), 0);
    broker_stop(broker);
}

Restarts(store, retained_messages_that_a_subscriber_was_owed_still_arrive)
{
    struct broker *broker = broker_start("");
    publish_series(client_connect(broker, "feed"), 3, "r/", .qos = 1, .retain = true);
    struct client *reader = client_connect(broker, "reader", PERSISTENT, ONE_AT_A_TIME);
    struct message plugged = plug(reader);
    subscribe(reader, "r/#", .qos = 1);
    restart(broker);

    reader = resume(broker, "reader");
    expect_message(reader, plugged.topic, "", .qos = 1, .dup = true);
    expect_series(reader, 0, 2);
    expect_drained(reader);
    restart(broker);
    expect_drained(resume(broker, "reader"));
    broker_stop(broker);
}
