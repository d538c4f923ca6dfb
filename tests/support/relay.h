/* A relay in front of one of a broker's listeners, which may tamper with what passes. */
#pragma once

#include "tests/support/broker.h"

struct relay;

/*
 * Gets each MQTT 3.1.1 packet, or in an HTTP relay each read with a NULL `packet`, and appends to
 * `out` whatever is to be passed on. Returns false to cut the connection.
 */
typedef bool relay_tamper(void *context, bool is_from_broker, const struct mqtt_packet *packet,
                          struct bytes raw, struct buf *out);

/* The listener is LISTENER_MQTT or LISTENER_HTTP. */
struct relay *relay_open(struct broker *broker, int listener, relay_tamper *tamper, void *context);
int relay_port(const struct relay *relay);
/* Relays for as long as the process runs, and returns it. */
struct process *relay_serve(struct relay *relay, struct process *process);
