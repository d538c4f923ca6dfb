/* Applying new rules to what already waits in a queue. */
#pragma once

#include "broker/flow/flow.h"

/*
 * Takes its own reference to `rules`. Denied messages are dropped, priorities move, and messages on
 * newly conflated topics collapse into slots. The cells of those slots are open but on no topic,
 * and other slots may no longer be conflated: the router must review them next.
 */
bool resort_flow(struct flow *flow, struct rules *rules);
/* Drops what waits on topics that the client has lost the right to. */
void resort_drop_unreadable(struct flow *flow, bool (*may_read)(struct flow *, struct bytes topic));
