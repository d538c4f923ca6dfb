/* How many connections each user has. Anonymous clients count together, as the NULL user. */
#pragma once

#include "broker/session/hub.h"

size_t seats_count(const struct hub *hub, const char *user);
/* Returns false if memory runs out. */
bool seats_take(struct hub *hub, const char *user);
void seats_leave(struct hub *hub, const char *user);
