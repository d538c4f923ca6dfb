/*
 * The server's side of WebSocket frames (RFC 6455), for a protocol that is a stream of bytes.
 * Inbound, frame boundaries mean nothing; outbound, each batch is one binary frame.
 */
#pragma once

#include "broker/net/conn.h"

/* It marks `conn` when it has a pong to send. NULL if memory runs out. */
struct conn_framing *websocket_new(struct conn *conn);
