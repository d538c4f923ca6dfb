/* Wills, and each order of will delay, session expiry, resumption and takeover. */
#include "tests/support/scenario.h"

static struct client *start_watcher(struct broker *broker)
{
    struct client *watcher = client_connect(broker, "watcher");
    subscribe(watcher, "will/#", .qos = 2);
    return watcher;
}

/* Its will is "gone" on will/ID. */
static struct client *start_mortal(struct broker *broker, const char *id, uint32_t delay_seconds,
                                   uint32_t expiry_seconds)
{
    return client_connect(
        broker, id, .props = PROPS(NUMBER(SESSION_EXPIRY, expiry_seconds)),
        .will = {textf("will/%s", id), "gone", .props = PROPS(NUMBER(WILL_DELAY, delay_seconds))});
}

Scenario(will, is_published_however_a_connection_breaks) /* MQTT-3.1.2-8 */
{
    struct client *watcher = start_watcher(broker);
    client_drop(start_mortal(broker, "closed", 0, 0));
    expect_message(watcher, "will/closed", "gone");
    stream_reset(&start_mortal(broker, "reset", 0, 0)->stream);
    expect_message(watcher, "will/reset", "gone");
    send_bytes(start_mortal(broker, "malformed", 0, 0), hex("e1 00"));
    expect_message(watcher, "will/malformed", "gone");
    start_mortal(broker, "replaced", 0, 1000);
    client_connect(broker, "replaced", .resume = true);
    expect_message(watcher, "will/replaced", "gone");
    expect_drained(watcher);
}

Scenario(will, is_discarded_by_disconnect_even_in_one_burst_with_the_close)
{
    struct client *watcher = start_watcher(broker), *client = start_mortal(broker, "c", 0, 0);
    send_together(client, message_bytes(client, &MESSAGE("will/last-words", "bye")), hex("e0 00"));
    client_drop(client);
    expect_message(watcher, "will/last-words", "bye");
    expect_drained(watcher);
}

Test(will, is_discarded_when_a_reset_follows_the_disconnect)
{
    struct broker *broker = broker_start("");
    struct client *watcher = start_watcher(broker), *client = start_mortal(broker, "c", 0, 0);
    broker_signal(broker, SIGSTOP); /* so that it finds all three at once */
    send_together(client, message_bytes(client, &MESSAGE("will/last-words", "bye", .qos = 1)),
                  hex("e0 00"));
    stream_reset(&client->stream);
    broker_signal(broker, SIGCONT);
    expect_message(watcher, "will/last-words", "bye", .qos = 1);
    expect_drained(watcher);
    broker_stop(broker);
}

Scenario5(will, is_published_after_a_disconnect_that_is_not_normal) /* section 3.14.4 */
{
    struct client *watcher = start_watcher(broker);
    const uint8_t reasons[] = {MQTT_DISCONNECT_WITH_WILL, MQTT_UNSPECIFIED_ERROR};
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        struct client *client = start_mortal(broker, "c", 0, 0);
        send_packet(client, MQTT_DISCONNECT, .ack = {.reason = reasons[i]});
        expect_message(watcher, "will/c", "gone");
    }
}

Scenario5(will, is_published_when_disconnect_tries_to_prolong_a_session) /* section 3.14.2.2.2 */
{
    struct client *watcher = start_watcher(broker), *client = start_mortal(broker, "c", 0, 0);
    send_packet(client, MQTT_DISCONNECT, .ack = {.props = PROPS(NUMBER(SESSION_EXPIRY, 5))});
    expect_disconnect(client, MQTT_PROTOCOL_ERROR);
    expect_message(watcher, "will/c", "gone");
}

Scenario(will, keeps_its_qos_and_may_be_retained)
{
    struct client *watcher = start_watcher(broker);
    hang_up(client_connect(broker, "c", .will = {"will/c", "\0\xFF", 2, .qos = 2, .retain = true}));
    expect_message(watcher, "will/c", "\0\xFF", 2, .qos = 2);
    subscribe(watcher, "will/c", .qos = 2);
    expect_message(watcher, "will/c", "\0\xFF", 2, .qos = 2, .retain = true);
}

Scenario5(will, keeps_its_properties_but_not_the_delay) /* MQTT-3.1.3-10 */
{
#define KEPT                                                                                \
    NUMBER(PAYLOAD_FORMAT, 1), TEXT(CONTENT_TYPE, "text/plain"), TEXT(RESPONSE_TOPIC, "r"), \
        TEXT(CORRELATION_DATA, "7"), USER("k", "v")
    struct client *watcher = start_watcher(broker);
    hang_up(client_connect(broker, "c",
                           .will = {"will/c", "x", .props = PROPS(NUMBER(WILL_DELAY, 0), KEPT)}));
    struct mqtt_props kept = PROPS(KEPT);
    cr_assert_eq(expect_message(watcher, "will/c", "x", .props = kept).props.raw.len, kept.raw.len);
}

Scenario5(will, waits_for_its_delay_or_the_end_of_the_session) /* MQTT-3.1.3-9 */
{
    struct client *watcher = start_watcher(broker);
    hang_up(start_mortal(broker, "no-session", 1000, 0));
    expect_message(watcher, "will/no-session", "gone");

    mono_ns start = clock_now();
    hang_up(start_mortal(broker, "delayed", 1, 1000));
    hang_up(start_mortal(broker, "expired", 1000, 1));
    cr_assert_geq(expect_message(watcher, "will/delayed", "gone").arrived - start, SECOND);
    expect_message(watcher, "will/expired", "gone");
    cr_assert(client_connect(broker, "delayed", .resume = true)->connack.session_present);
    expect_drained(watcher);
}

Scenario5(will, a_delayed_one_is_cancelled_by_resuming)
{
    struct client *watcher = start_watcher(broker);
    hang_up(start_mortal(broker, "offline", 1000, 1000));
    start_mortal(broker, "online", 1000, 1000);
    /* These sessions end at once, which would publish a will that had been kept. */
    hang_up(client_connect(broker, "offline", .resume = true));
    hang_up(client_connect(broker, "online", .resume = true));
    expect_drained(watcher);
}

Scenario5(will, a_delayed_one_is_published_by_a_clean_start)
{
    struct client *watcher = start_watcher(broker);
    hang_up(start_mortal(broker, "offline", 1000, 1000));
    start_mortal(broker, "online", 1000, 1000);
    expect_drained(watcher);
    for (const char *const *id = WORDS("offline", "online"); *id; id++) {
        client_connect(broker, *id);
        expect_message(watcher, textf("will/%s", *id), "gone");
    }
}

Scenario5(will, a_delayed_one_is_published_by_taking_over_a_session_that_ends)
{
    struct client *watcher = start_watcher(broker);
    start_mortal(broker, "c", 1000, 0);
    client_connect(broker, "c", .persistent = true);
    expect_message(watcher, "will/c", "gone");
}

Test(will, its_lifetime_starts_when_it_is_published) /* section 3.1.3.2.4 */
{
    struct broker *broker = broker_start("");
    struct client *watcher = start_watcher(broker);
    struct mqtt_props props = PROPS(NUMBER(WILL_DELAY, 2), NUMBER(MESSAGE_EXPIRY, 100));
    hang_up(
        client_connect(broker, "c", .persistent = true, .will = {"will/c", "x", .props = props}));
    props = expect_message(watcher, "will/c", "x").props;
    cr_assert_geq(mqtt_props_number(props, MQTT_PROP_MESSAGE_EXPIRY, 0), 99);
    broker_stop(broker);
}

Scenario(will, reaches_its_owners_own_session)
{
    struct client *client =
        client_connect(broker, "c", .persistent = true, .will = {"will/c", "gone", .qos = 1});
    subscribe(client, "will/c", .qos = 1);
    hang_up(client);
    expect_message(client_connect(broker, "c", .persistent = true), "will/c", "gone", .qos = 1);
}
