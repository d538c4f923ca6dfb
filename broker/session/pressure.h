/* What a session does when its queue fills up or loses messages. */
#pragma once

#include "broker/session/session.h"

extern const struct flow_ops pressure_ops;

/* "throttle", "interval", "acks", "disk" or "socket"; NULL if nothing holds the client up. */
const char *pressure_waiting_on(const struct session *session);
