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
void resort_drop_unreadable(struct flow *flow);
/* Collapses messages on conflated topics that came back from disk. Review the slots next. */
void resort_fold_fetched(struct flow *flow, struct ring *ring);
/* Puts a change of priorities into effect, if the backlog that held it up has gone, and says so. */
bool resort_renew_lanes(struct flow *flow);
