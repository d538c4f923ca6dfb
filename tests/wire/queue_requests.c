/* A client asks for its own throttle and conflation, and hears the outcome on $weir/notices. */
#include "tests/support/scenario.h"

#define HOURLY "{\"throttle\": {\"message_interval\": \"1h\"}}"

static struct json_object *listen_for_notices(struct client *client)
{
    subscribe(client, "$weir/notices");
    return expect_notice(client, "policy");
}

/* Expects that of three messages the first goes, and the others wait. */
static void expect_hourly(struct broker *broker, struct client *client)
{
    subscribe(client, "t");
    publish_series(client, 3, "t");
    expect_series(client, 0, 0);
    expect_nothing(client);
    expect_counters(broker, client->options.id, .sent = 1, .queued = 2, .waiting_on = "throttle");
}

Test(requests, a_notice_gives_the_policy_on_subscribing_and_on_each_change)
{
    struct broker *broker =
        broker_start(SLOW_POLICY("throttle: {messages_per_second: 500}, conflate: [a]"));
    struct client *client = client_connect(broker, "slow");
    struct json_object *notice = listen_for_notices(client);
    expect_json(notice, "/policy", "'slow'");
    expect_json(notice, "/throttle/messages_per_second", "500");
    expect_json(notice, "/conflate", "['a']");
    expect_json(notice, "/requested", "null");

    publish(client, "$weir/policy",
            "{\"throttle\": {\"messages_per_second\": 200}, \"conflate\": [\"b\"]}");
    notice = expect_notice(client, "policy");
    expect_json(notice, "/requested/throttle/messages_per_second", "200");
    expect_json(notice, "/requested/conflate", "['b']");
    broker_stop(broker);
}

Test(requests, may_come_with_connect)
{
    struct broker *broker = broker_start("");
    expect_hourly(broker, client_connect(broker, "c", .props = PROPS(USER("weir-policy", HOURLY))));
    broker_stop(broker);
}

Test(requests, may_be_published_in_v311_and_withdrawn_with_the_queue_kept)
{
    struct broker *broker = broker_start("", .version = MQTT_V311);
    struct client *client = client_connect(broker, "c");
    publish(client, "$weir/policy", HOURLY, .qos = 2);
    expect_hourly(broker, client);
    publish(client, "$weir/policy", "{}");
    expect_series(client, 1, 2);
    broker_stop(broker);
}

Test(requests, asking_for_more_gains_nothing)
{
    struct broker *broker = broker_start(POLICY("throttle: {message_interval: 1h}"));
    struct client *client = client_connect(broker, "c");
    expect_hourly(broker, client);
    const char *const *requests = WORDS("{\"throttle\": \"unthrottled\"}",
                                        "{\"throttle\": {\"message_interval\": \"1ms\"}}", "{}");
    for (; *requests; requests++) {
        publish(client, "$weir/policy", *requests, .qos = 1);
        expect_nothing(client);
    }
    broker_stop(broker);
}

Test(requests, conflation_filters_unite_with_the_longer_interval)
{
    struct broker *broker = broker_start(POLICY("conflate: [{filter: a, interval: 1h}, b]"));
    struct client *client = client_connect(broker, "c");
    publish(client, "$weir/policy",
            "{\"conflate\": [\"a\", {\"filter\": \"b\", \"interval\": \"1h\"},"
            " {\"filter\": \"c\", \"interval\": \"1h\"}]}");
    subscribe(client, "+");
    for (const char *const *topic = WORDS("a", "b", "c"); *topic; topic++) {
        publish(client, *topic, "first");
        expect_message(client, *topic, "first");
        publish_series(client, 3, *topic);
    }
    expect_counters(broker, "c", .sent = 3, .conflated = 6, .queued = 3, .waiting_on = "interval");

    publish(client, "$weir/policy", "{}");
    cr_assert_eq(receive_number(client), 2);
    cr_assert_eq(receive_number(client), 2);
    expect_counters(broker, "c", .sent = 5, .conflated = 6, .queued = 1, .waiting_on = "interval");
    broker_stop(broker);
}

Test(requests, a_malformed_one_is_refused_with_the_cause_and_changes_nothing)
{
    const struct {
        const char *request, *cause;
    } cases[] = {
        {"fast, please", "JSON"},
        {"{\"throtle\": {}}", "throttle"},
        {"{\"throttle\": {\"messages_per_second\": 0}}", "messages_per_second"},
        {"{\"conflate\": [\"a/#/b\"]}", "a/#/b"},
        {"{\"queue\": {\"max_bytes\": \"1GiB\"}}", "queue"},
    };
    struct broker *broker = broker_start("");
    struct client *client = client_connect(broker, "c");
    publish(client, "$weir/policy", "{\"conflate\": [\"kept\"]}");
    listen_for_notices(client);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert(mqtt_reason_is_failure(
            try_publish(client, "$weir/policy", cases[i].request, .qos = 1)));
        expect_contains(json_text_at(expect_notice(client, "refused"), "/message"), cases[i].cause);
    }
    expect_json(listen_for_notices(client), "/requested/conflate", "['kept']");
    broker_stop(broker);
}

Test(requests, a_malformed_one_refuses_a_connect_with_the_cause)
{
    struct broker *broker = broker_start("");
    struct client *client = client_connect(broker, "c", .refused = MQTT_IMPLEMENTATION_ERROR,
                                           .props = PROPS(USER("weir-policy", "{\"throtle\": 1}")));
    expect_contains(scratch_copy(mqtt_props_bytes(client->connack.props, MQTT_PROP_REASON_STRING)),
                    "throtle");
    broker_stop(broker);
}

Test(requests, need_no_right)
{
    struct broker *broker = broker_start("anonymous: {publish: [a], subscribe: [a]}");
    struct client *client = client_connect(broker, "c");
    listen_for_notices(client);
    publish(client, "$weir/policy", "{\"conflate\": [\"a\"]}", .qos = 1);
    expect_json(expect_notice(client, "policy"), "/requested/conflate", "['a']");
    broker_stop(broker);
}

Test(requests, and_notices_are_private)
{
    struct broker *broker = broker_start("");
    struct client *client = client_connect(broker, "c"), *other = client_connect(broker, "other");
    listen_for_notices(other);
    subscribe(other, "#");
    listen_for_notices(client);
    publish(client, "$weir/policy", "{\"conflate\": [\"a\"]}", .retain = true);
    cr_assert_eq(try_publish(client, "$weir/notices", "forged", .qos = 1), MQTT_NOT_AUTHORIZED);
    expect_drained(other);
    broker_stop(broker);
}
