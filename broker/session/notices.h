/*
 * What a client is told on $weir/notices, if it subscribes to that. Notices go ahead of its queue,
 * within its throttle.
 */
#pragma once

#include "broker/session/session.h"

#define NOTICES_TOPIC BYTES("$weir/notices")

/* After a change to the session's subscriptions under $weir/. */
void notices_update_interest(struct session *session);

/* The policy in force, unless the last such notice said the same. */
void notices_tell_policy(struct session *session);
void notices_tell_refusal(struct session *session, struct bytes why);
/* The running totals of lost messages. Safe during routing, and sent once a second at most. */
void notices_tell_loss(struct session *session);
void notices_on_loss_timer(struct timer *timer, mono_ns now);
