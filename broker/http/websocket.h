/*
 * The server's side of WebSocket frames (RFC 6455), for a protocol that is a stream of bytes.
 * Inbound, frame boundaries mean nothing; outbound, each batch is one binary frame.
 */
#pragma once

#include "broker/http/origin.h"
#include "broker/net/conn.h"

/* It marks `conn` when it has a pong to send. NULL if memory runs out. */
struct conn_framing *websocket_new(struct conn *conn);
/* Puts it on `all` until it is freed, with a copy of `visit`. Returns false if memory runs out. */
bool websocket_enlist(struct conn_framing *framing, struct list *all, struct visit visit);
/* After a reload: closes those whose listener would now refuse their Host or Origin. */
void websocket_review(struct list *all);
