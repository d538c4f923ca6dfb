/* What a session does when its queue fills up or loses messages. */
#pragma once

#include "broker/session/session.h"

extern const struct flow_ops pressure_ops;

/* What holds a client's queue up. */
enum wait {
    WAIT_NOTHING,
    WAIT_THROTTLE,
    WAIT_INTERVAL,
    WAIT_ACKS,
    WAIT_DISK,
    WAIT_SOCKET,
    WAIT_KINDS
};

/* The first and the last are NULL. */
extern const char *const pressure_wait_names[WAIT_KINDS + 1];

enum wait pressure_wait(const struct session *session);

static inline const char *pressure_waiting_on(const struct session *session)
{
    return pressure_wait_names[pressure_wait(session)];
}
