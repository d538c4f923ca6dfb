/* Scenarios that must hold under any policy, and ways to build up and inspect a queue. */
#pragma once

#include "tests/support/dialogue.h"
#include "tests/support/http.h"

/* A config in which every client has these policy keys, or only those whose id starts "slow". */
#define POLICY(keys) "policies: [{name: all, " keys "}]\n"
#define SLOW_POLICY(keys) "policies: [{name: slow, match: {client_id: 'slow*'}, " keys "}]\n"

#define SCENARIO_THROTTLE "throttle: {message_interval: 1ms, bytes_per_second: 50MB}"
#define SCENARIO_THROTTLED POLICY(SCENARIO_THROTTLE)
#define SCENARIO_CONFLATED POLICY(SCENARIO_THROTTLE ", conflate: ['#']")

#define SCENARIO_CASE(suite, name, variant, yaml, mqtt)              \
    Test(suite, name##_##variant)                                    \
    {                                                                \
        struct broker *broker = broker_start(yaml, .version = mqtt); \
        scenario_##name(broker);                                     \
        broker_stop(broker);                                         \
    }

#define SCENARIO_CASES(suite, name)                                    \
    static void scenario_##name(struct broker *broker);                \
    SCENARIO_CASE(suite, name, plain, "", MQTT_V5)                     \
    SCENARIO_CASE(suite, name, throttled, SCENARIO_THROTTLED, MQTT_V5) \
    SCENARIO_CASE(suite, name, conflated, SCENARIO_CONFLATED, MQTT_V5)

/*
 * Like Test(), but the body is handed a running `broker`, three times: plain, throttled and
 * conflated. So it must never have two messages of one topic waiting. Its clients speak MQTT 5.
 */
#define Scenario5(suite, name)  \
    SCENARIO_CASES(suite, name) \
    static void scenario_##name(struct broker *broker)

/* The same, and again with clients that speak 3.1.1. */
#define Scenario(suite, name)                                                 \
    SCENARIO_CASES(suite, name)                                               \
    SCENARIO_CASE(suite, name, v311_plain, "", MQTT_V311)                     \
    SCENARIO_CASE(suite, name, v311_conflated, SCENARIO_CONFLATED, MQTT_V311) \
    static void scenario_##name(struct broker *broker)

/* For client_connect(): a Receive Maximum of 1, which plug() needs. */
#define ONE_AT_A_TIME .props = PROPS(NUMBER(RECEIVE_MAXIMUM, 1))

/*
 * Stops a client's queue with no clock involved: it takes a message and withholds the ack, so that
 * the next of QoS 1 or 2 waits, with all behind it. To let them go, acknowledge() what this
 * returns.
 */
struct message plug(struct client *client);

/* Publishes the payloads 0 to count - 1, padded to `len`. A topic that ends in / gets them too. */
#define publish_series(client, count, ...) publish_series_with(client, count, MESSAGE(__VA_ARGS__))
void publish_series_with(struct client *client, int count, struct message model);
/* Receives and acknowledges one of such a series, and returns its number. */
int receive_number(struct client *client);
/* Receives the numbers from `first` to `last`, in order. */
void expect_series(struct client *client, int first, int last);

/* The next message, which must be a notice of this type on $weir/notices. */
struct json_object *expect_notice(struct client *client, const char *type);

struct counters {
    const char *id;
    int64_t sent, conflated, expired, dropped, queued;
    const char *waiting_on;
};

/* Expects these of a client, and that they add up to `matched`. */
#define expect_counters(broker, ...) \
    expect_counters_with(broker, (struct counters){.id = __VA_ARGS__})
void expect_counters_with(struct broker *broker, struct counters wanted);
/* Expects only that they add up, and returns what the API says of the client. */
struct json_object *expect_balance(struct broker *broker, const char *id);
/* Waits until the API gives `value` for one of a client's keys, such as "/waiting_on". */
void await_client(struct broker *broker, const char *id, const char *pointer, const char *value);
