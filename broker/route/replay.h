/*
 * The retained messages that answer one SUBSCRIBE. A replay is a cursor in the tree, read as the
 * client can take them, so a large set costs no memory and counts against no limit.
 */
#pragma once

#include "broker/route/retained.h"

/* Sets *handle for as long as the replay lasts. Returns false if memory runs out. */
bool replay_start(struct retained *retained, struct flow *flow, struct bytes filter,
                  struct grant grant, struct replay **handle);
/* Accepts NULL. */
void replay_stop(struct replay *replay);
/*
 * Before a live message is routed: replays that have yet to reach its topic queue the retained
 * message now, as it must not follow a newer one.
 */
void replay_make_way(struct retained *retained, const struct msg *live, const struct flow *origin);
/* That step for one replay: queues `msg`, unless `live` is about to supersede it. */
void replay_send_early(struct flow *flow, struct grant grant, struct msg *msg,
                       const struct msg *live, const struct flow *origin);
