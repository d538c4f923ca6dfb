/*
 * A blocking MQTT client, packet by packet. Whatever does not go as a call says fails the test.
 * See dialogue.h for whole exchanges.
 */
#pragma once

#include "base/list.h"
#include "mqtt/encode.h"
#include "tests/support/props.h"
#include "tests/support/stream.h"

struct message {
    const char *topic, *payload;
    size_t len; /* of the payload; when sending, 0 means strlen() */
    uint8_t qos;
    bool retain, dup;
    uint16_t packet_id; /* when sending, 0 takes the next */
    struct mqtt_props props;
    size_t size;     /* of the whole packet, as received */
    mono_ns arrived; /* when the test read it */
};

struct client_options {
    const char *id;
    enum mqtt_version version; /* the broker's `version` by default */
    bool resume;               /* clears Clean Start */
    bool persistent;           /* resumes, and asks that the session never expire */
    uint16_t keepalive_seconds;
    struct mqtt_props props;
    const char *user, *password;
    struct message will;
    uint8_t refused; /* the reason that CONNACK must give, as its MQTT 5 code */
    /* As in stream.h, but `tls` with no `listener` takes LISTENER_MQTT_TLS. */
    int listener;
    bool tls, small_buffer;
    const char *certificate;
    bool websocket;      /* with no `listener`, takes LISTENER_HTTP or LISTENER_HTTP_TLS */
    const char *headers; /* more lines for its handshake, each ending in CRLF */
};

struct received {
    struct mqtt_packet packet;
    size_t size;
    mono_ns arrived;
    struct list link;
};

struct client {
    struct client_options options;
    struct stream stream;
    struct mqtt_connack connack;
    uint16_t last_packet_id;
    struct buf in, frames;
    struct list set_aside; /* what await_packet() passed over */
};

/* client_connect(broker, "id", .version = MQTT_V311) returns after the CONNACK. */
#define client_connect(broker, ...) \
    client_connect_with(broker, (struct client_options){.id = __VA_ARGS__})
struct client *client_connect_with(struct broker *broker, struct client_options options);
/* The same, but sends nothing. */
#define client_open(broker, ...) \
    client_open_with(broker, (struct client_options){.id = __VA_ARGS__})
struct client *client_open_with(struct broker *broker, struct client_options options);
/* Closes the socket with no DISCONNECT. */
void client_drop(struct client *client);
uint16_t client_next_id(struct client *client);

/* Packets as bytes, in this client's version, for a test that splits or joins them. */
struct bytes packet_bytes(const struct client *client, struct mqtt_packet packet);
struct bytes connect_bytes(const struct client *client);
/* Fills in the packet id. */
struct bytes message_bytes(struct client *client, struct message *message);

void send_bytes(struct client *client, struct bytes bytes);
/* In one write. */
void send_together(struct client *client, struct bytes first, struct bytes second);
/* send_packet(client, MQTT_PUBREL, .ack = {.packet_id = 7}) */
#define send_packet(client, ...) \
    send_bytes(client, packet_bytes(client, (struct mqtt_packet){.type = __VA_ARGS__}))

/* The next packet, or NULL once the broker has closed the connection. */
struct received *next_packet(struct client *client);
/* The next packet, which must be of this type. */
struct received *expect_packet(struct client *client, enum mqtt_type type);
/* The first packet of this type. Any that come before it are kept for later calls. */
struct received *await_packet(struct client *client, enum mqtt_type type);
/* In words, for a failure's message. */
const char *packet_describe(const struct received *received);
