/* SUBSCRIBE and UNSUBSCRIBE: matching, options and identifiers. */
#include "tests/support/scenario.h"

/* The examples of section 4.7. In `matches`, a letter stands for the topic in that place. */
static const char *const topics[] = {"sport",    "sport/", "sport/tennis", "sport/tennis/player1",
                                     "/finance", "Sport",  "$data/x",      "a//b"};
static const struct {
    const char *filter, *matches;
} filters[] = {
    {"#", "abcdefh"}, {"sport/#", "abcd"},  {"sport/+", "bc"}, {"+", "af"},        {"+/+", "bce"},
    {"/+", "e"},      {"+/tennis/#", "cd"}, {"sport", "a"},    {"$data/#", "g"},   {"$data/+", "g"},
    {"+/x", ""},      {"a/+/b", "h"},       {"+/+/+/#", "dh"}, {"+/#", "abcdefh"},
};

static int by_letter(const void *a, const void *b)
{
    return *(const char *)a - *(const char *)b;
}

static void expect_matches(struct client *reader, const char *filter, const char *matches)
{
    char got[COUNT_OF(topics) + 1] = "";
    for (size_t i = 0; matches[i]; i++)
        got[i] = receive(reader).payload[0];
    qsort(got, strlen(got), 1, by_letter);
    cr_assert_str_eq(got, matches, "%s matched %s", filter, got);
    expect_drained(reader);
}

static void publish_topics(struct client *feed)
{
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        publish(feed, topics[i], textf("%c", (char)('a' + i)), .retain = true);
}

Scenario(subscribe, live_and_retained_messages_match_alike)
{
    struct client *feed = client_connect(broker, "feed"),
                  *reader = client_connect(broker, "reader");
    publish_topics(feed);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        subscribe(reader, filters[i].filter);
        expect_matches(reader, filters[i].filter, filters[i].matches);
        publish_topics(feed);
        expect_matches(reader, filters[i].filter, filters[i].matches);
        unsubscribe(reader, filters[i].filter);
    }
}

Test(subscribe, each_filter_of_a_packet_gets_its_own_answer) /* MQTT-3.9.3-1, MQTT-3.11.3-1 */
{
    struct broker *broker = broker_start("");
    struct client *client = client_connect(broker, "c");
    send_bytes(client, hex("82 16 1234 07 26 0001'k' 0001'v' 0001'a' 02 0001'b' 00 0001'c' 01"));
    struct mqtt_list ack = expect_packet(client, MQTT_SUBACK)->packet.list;
    cr_assert(ack.packet_id == 0x1234 && bytes_equal(ack.items, hex("02 00 01")));
    send_bytes(client, hex("a2 0c 4321 00 0001'a' 0001'z' 0001'c'"));
    ack = expect_packet(client, MQTT_UNSUBACK)->packet.list;
    cr_assert(ack.packet_id == 0x4321 && bytes_equal(ack.items, hex("00 11 00")));
    for (const char *const *topic = WORDS("a", "b", "c"); *topic; topic++)
        publish(client, *topic, "x");
    expect_message(client, "b", "x");
    expect_nothing(client);
    broker_stop(broker);
}

Scenario(subscribe, unsubscribing_removes_only_the_very_same_filter) /* MQTT-3.10.4-1 */
{
    struct client *client = client_connect(broker, "c");
    subscribe(client, "a/+");
    unsubscribe(client, "a/b");
    unsubscribe(client, "a/#");
    publish(client, "a/b", "1");
    expect_message(client, "a/b", "1");
    cr_assert_eq(unsubscribe(client, "a/+"), MQTT_SUCCESS);
    publish(client, "a/b", "2");
    expect_drained(client);
}

Scenario(subscribe, a_delivery_under_way_is_completed_after_unsubscribing) /* MQTT-3.10.4-3 */
{
    struct client *client = client_connect(broker, "c");
    subscribe(client, "t", .qos = 2);
    publish(client, "t", "x", .qos = 2);
    struct message message = receive(client);
    unsubscribe(client, "t");
    acknowledge(client, message);
    expect_drained(client);
}

Scenario(subscribe, a_new_subscriber_joins_a_topic_that_is_already_flowing)
{
    struct client *first = client_connect(broker, "first"), *late = client_connect(broker, "late");
    subscribe(first, "a/b");
    publish(first, "a/b", "1");
    expect_message(first, "a/b", "1");
    subscribe(late, "a/+");
    disconnect(first);
    publish(late, "a/b", "2");
    expect_message(late, "a/b", "2");
}

Scenario(subscribe, overlapping_filters_give_one_copy_at_the_highest_qos) /* MQTT-3.3.4-2 */
{
    struct client *client = client_connect(broker, "c");
    subscribe(client, "a/#", .qos = 0);
    subscribe(client, "a/+", .qos = 2);
    subscribe(client, "a/b", .qos = 1);
    publish(client, "a/b", "x", .qos = 2);
    expect_message(client, "a/b", "x", .qos = 2);
    expect_drained(client);
}

Scenario5(subscribe, one_copy_carries_every_identifier) /* MQTT-3.3.4-4 */
{
    struct client *client = client_connect(broker, "c");
    subscribe(client, "a/#", .id = 1);
    subscribe(client, "a/+", .id = MQTT_MAX_VARINT);
    subscribe(client, "a/b");
    subscribe(client, "a/c", .id = 3);
    publish(client, "a/b", "x");
    struct mqtt_props ids =
        PROPS(NUMBER(SUBSCRIPTION_ID, 1), NUMBER(SUBSCRIPTION_ID, MQTT_MAX_VARINT));
    cr_assert_eq(expect_message(client, "a/b", "x", .props = ids).props.raw.len, ids.raw.len);
    expect_drained(client);
}

Scenario5(subscribe, subscribing_again_replaces_the_identifier) /* MQTT-3.8.4-3 */
{
    struct client *client = client_connect(broker, "c");
    const uint32_t ids[] = {1, 2, 0};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        subscribe(client, "t", .id = ids[i]);
        publish(client, "t", "x");
        struct mqtt_props props = receive(client).props;
        cr_assert_eq(props_count(props, MQTT_PROP_SUBSCRIPTION_ID), ids[i] != 0);
        cr_assert_eq(mqtt_props_number(props, MQTT_PROP_SUBSCRIPTION_ID, 0), ids[i]);
    }
}

Scenario5(subscribe, no_local_leaves_out_only_the_clients_own_messages) /* MQTT-3.8.3-3 */
{
    struct client *client = client_connect(broker, "c"), *other = client_connect(broker, "other");
    subscribe(client, "t", .no_local = true);
    subscribe(other, "t");
    publish(client, "t", "mine");
    expect_message(other, "t", "mine");
    publish(other, "t", "theirs");
    expect_message(client, "t", "theirs");
    expect_drained(client);
}

static struct client *publish_into_own_overlap(struct broker *broker)
{
    struct client *client = client_connect(broker, "c");
    subscribe(client, "a/#", .qos = 1, .no_local = true, .id = 1);
    subscribe(client, "a/b", .qos = 0, .id = 2);
    publish(client, "a/b", "x", .qos = 1);
    return client;
}

Test(subscribe, no_local_applies_to_each_overlapping_filter_alone)
{
    struct broker *broker = broker_start(SCENARIO_THROTTLED);
    struct client *client = publish_into_own_overlap(broker);
    expect_message(client, "a/b", "x", .props = PROPS(NUMBER(SUBSCRIPTION_ID, 2)));
    expect_drained(client);
    broker_stop(broker);
}

/* Another client's value could take its place, so the slot has the terms of both filters. */
Test(subscribe, a_conflated_own_message_goes_on_the_terms_of_every_overlapping_filter)
{
    struct broker *broker = broker_start(SCENARIO_CONFLATED);
    struct client *client = publish_into_own_overlap(broker);
    expect_message(client, "a/b", "x", .qos = 1,
                   .props = PROPS(NUMBER(SUBSCRIPTION_ID, 1), NUMBER(SUBSCRIPTION_ID, 2)));
    expect_drained(client);
    broker_stop(broker);
}
