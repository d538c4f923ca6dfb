/* From a session's queue to PUBLISH packets. */
#pragma once

#include "broker/mqtt/client.h"

/* Appends what the throttlers and the client's window allow, up to about `budget` bytes. */
void outbound_fill(struct client *client, struct batch *batch, size_t budget);
