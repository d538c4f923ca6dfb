/*
 * The inner loop of fan-out: small messages that need no decision are encoded straight from the
 * queue. It stops at the first that does need one, which outbound.c then deals with.
 */
#pragma once

#include "broker/mqtt/client.h"

/* Appends up to about `room` bytes. */
void express_send(struct client *client, struct pull *pull, struct batch *batch, size_t room);
