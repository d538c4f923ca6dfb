/* From a new connection to CONNACK: who it is, whether it may stay, and which session it gets. */
#pragma once

#include "broker/mqtt/client.h"

struct handshake {
    struct access_answer answer;
    struct bytes client_id; /* borrowed while CONNECT is being handled, for the log */
    bool has_answer, is_well_formed;
    bool is_over_limit, is_forwarded;
    size_t token_len; /* from the request that opened a WebSocket */
    uint8_t token[];
};

struct handshake *handshake_new(const struct conn *conn, struct bytes token, bool is_forwarded);
void handshake_free(struct handshake *handshake);

/*
 * Returns true once the client is connected. Otherwise it was refused, or its
 * credentials are being checked and the same CONNECT will be offered again.
 */
bool handshake_connect(struct client *client, const struct mqtt_connect *connect);
