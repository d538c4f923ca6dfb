/* A session's subscriptions, under its rights and limits. */
#pragma once

#include "broker/session/session.h"

/* Returns the QoS granted, or a failure reason with *why saying the same in words. */
uint8_t subscriptions_add(struct session *session, const struct mqtt_filter *filter, uint32_t id,
                          const char **why);
/* Subscribes with no checks, and sends no retained messages. */
enum subscribed subscriptions_put(struct session *session, struct bytes filter,
                                  struct subscription_options options);
/* Returns whether there was such a subscription. */
bool subscriptions_remove(struct session *session, struct bytes filter);
bool subscriptions_may_read(const struct session *session, struct bytes filter);

/* After a change of role: ends the subscriptions, and drops the messages, that it forbids. */
void subscriptions_review(struct session *session, const struct role *old_role);
/* After a change of policy: ends shared subscriptions that would get round an interval. */
void subscriptions_review_shared(struct session *session);
