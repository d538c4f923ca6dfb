/* One connection's topic aliases, in both directions. */
#pragma once

#include "broker/mqtt/client.h"

/* Learns or looks up the alias of a received PUBLISH. If that fails, the client is closed. */
bool aliases_resolve(struct client *client, struct mqtt_publish *publish);

struct alias_choice {
    uint16_t number; /* 0 for none */
    bool is_new;     /* the topic must be sent with it, and then aliases_confirm() called */
};

/* Changes nothing, as the message may not be sent after all. The first topics keep their aliases.
 */
struct alias_choice aliases_choose(const struct client *client, struct bytes topic);
void aliases_confirm(struct client *client, struct bytes topic, uint16_t number);

size_t aliases_bytes(const struct client *client);
void aliases_free(struct client *client);
