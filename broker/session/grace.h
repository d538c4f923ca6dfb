/*
 * Lowering a limit below a client's backlog must not cost it that backlog. Under `disconnect`, the
 * new limit then bounds only what is added, until the queue has come down to its low mark.
 */
#pragma once

#include "broker/session/session.h"

/* Puts `wanted` in force, or limits between those and the old ones, which must still exist. */
void grace_set_limits(struct session *session, const struct queue_policy *wanted);
/* Once the backlog is loaded: the limits may have been lowered since it was stored. */
void grace_after_restart(struct session *session);

/* If so, set the limits again now and then: they follow the backlog down. */
static inline bool grace_is_running(const struct session *session)
{
    return session->extras && session->extras->grace;
}
