/*
 * Whole MQTT exchanges, so that a scenario reads as a dialogue:
 *
 *     struct broker *broker = broker_start("");
 *     struct client *reader = client_connect(broker, "reader");
 *     subscribe(reader, "prices/#", .qos = 1);
 *     publish(client_connect(broker, "feed"), "prices/tea", "12", .qos = 1);
 *     expect_message(reader, "prices/tea", "12", .qos = 1);
 *     expect_nothing(reader);
 *     broker_stop(broker);
 */
#pragma once

#include "tests/support/certificates.h"
#include "tests/support/client.h"

#include <criterion/criterion.h>

#define MESSAGE(...) ((struct message){.topic = __VA_ARGS__})

struct subscription {
    const char *filter;
    uint8_t qos;
    bool no_local, retain_as_published;
    enum mqtt_retain_handling retain_handling;
    uint32_t id;
    uint8_t refused; /* the reason that SUBACK must give, if not the QoS */
};

#define subscribe(client, ...) subscribe_with(client, (struct subscription){.filter = __VA_ARGS__})
void subscribe_with(struct client *client, struct subscription subscription);
/* Returns the reason, which is MQTT_SUCCESS in 3.1.1. */
uint8_t unsubscribe(struct client *client, const char *filter);

/* Returns once the broker has routed the message, at any QoS. A refusal fails the test. */
#define publish(client, ...) publish_with(client, MESSAGE(__VA_ARGS__))
void publish_with(struct client *client, struct message message);
/* The same, but returns the reason in the PUBACK or PUBREC. */
#define try_publish(client, ...) try_publish_with(client, MESSAGE(__VA_ARGS__))
uint8_t try_publish_with(struct client *client, struct message message);
/* Only sends it. Returns the packet id. */
#define send_publish(client, ...) send_publish_with(client, MESSAGE(__VA_ARGS__))
uint16_t send_publish_with(struct client *client, struct message message);

/* The next packet, which must be a PUBLISH. It is not acknowledged. */
struct message receive(struct client *client);
/* PUBACK, or the whole exchange of QoS 2. */
void acknowledge(struct client *client, struct message message);
/* Receives a message with this topic, payload, QoS, flags and at least these properties. */
#define expect_unacked(client, ...) expect_unacked_with(client, MESSAGE(__VA_ARGS__))
struct message expect_unacked_with(struct client *client, struct message wanted);
/* The same, and acknowledges it. */
#define expect_message(client, ...) expect_message_with(client, MESSAGE(__VA_ARGS__))
struct message expect_message_with(struct client *client, struct message wanted);

/* These two are for PUBACK, PUBREC, PUBREL and PUBCOMP. The second returns the reason. */
void send_ack(struct client *client, enum mqtt_type type, uint16_t packet_id);
uint8_t await_ack(struct client *client, enum mqtt_type type, uint16_t packet_id);

/* A round trip: the broker has now handled all that this client sent. */
void ping(struct client *client);
/* Nothing has come, and nothing that could go now is waiting. A throttle may still hold some. */
void expect_nothing(struct client *client);
/* Nothing is waiting even behind a throttle: a marker that joins the queue now comes next. */
void expect_drained(struct client *client);

/* Sends DISCONNECT, and waits until the broker has closed the connection. */
void disconnect(struct client *client);
/* Ends the connection with no DISCONNECT, and waits likewise. */
void hang_up(struct client *client);
/* A DISCONNECT with this reason (in MQTT 5 only), then the end of the connection. */
void expect_disconnect(struct client *client, uint8_t reason);
/* The end of the connection, with no packet first. */
void expect_closed(struct client *client);
