/* One MQTT connection: packets in, packets out, and the session that it is attached to. */
#pragma once

#include "broker/session/session.h"
#include "mqtt/decode.h"

struct client {
    struct attachment attachment;
    struct hub *hub;
    struct handshake *handshake; /* until CONNECT is answered */
    struct aliases *aliases;
    struct held *held;
    struct buf control; /* acks and the like, which pass the queue and the throttlers */
    struct timer timer; /* for the handshake, then for keepalive and a token's expiry */
    mono_ns last_heard;
    uint32_t max_packet_size; /* that the client takes */
    uint16_t keepalive_seconds;
    uint16_t max_aliases_out, max_aliases_in, max_receipts; /* as agreed at CONNECT */
    uint8_t version;                                        /* 0 until known */
    bool wants_problem_info : 1, has_said_goodbye : 1;
    bool awaits_connack : 1; /* it is attached, but its CONNACK is held */
};

/* A listener's `welcome`, with the hub as its context. */
bool client_accept(void *hub, struct conn *conn);
/* Takes over a connection that has become a WebSocket. On failure `framing` stays the caller's. */
bool client_accept_upgraded(struct hub *hub, struct conn *conn, struct conn_framing *framing,
                            struct bytes token, bool is_forwarded);

/* Queues a control packet. Its properties are left out if the client's size limit demands it. */
void client_send(struct client *client, struct mqtt_packet packet);
/* A PUBACK, PUBREC, PUBREL or PUBCOMP; `why` is NULL or explains a failure. */
void client_send_ack(struct client *client, enum mqtt_type type, uint16_t packet_id, uint8_t reason,
                     const char *why);
/* Logs one line, tells the peer the reason if its version has a way to, and closes. */
void client_close(struct client *client, uint8_t reason, const char *format, ...) PRINTF_LIKE(3, 4);
/* Sets the timer for whichever comes first: the end of keepalive, or a token's expiry. */
void client_watch_time(struct client *client);

static inline struct session *client_session(const struct client *client)
{
    return client->attachment.session;
}

static inline struct conn *client_conn(const struct client *client)
{
    return client->attachment.conn;
}
