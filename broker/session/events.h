/* Alarms about queues, published as JSON on $SYS/weir/events. */
#pragma once

#include "broker/session/session.h"

/* Safe during routing: the event is published at the end of the pass. */
void events_post(struct session *session, const char *event);
/* The hub's `announcer`. */
void events_announce(struct chore *chore);
void events_discard(struct hub *hub);
