/* What each packet from a connected client does. */
#pragma once

#include "broker/mqtt/client.h"

void inbound_handle(struct client *client, struct mqtt_packet *packet);
