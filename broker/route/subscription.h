/* A subscriber's own records of its memberships: a set that costs nothing extra for just one. */
#pragma once

#include "broker/route/router.h"

struct subscription {
    struct group *group;       /* its group_key() tells a subscriber's subscriptions apart */
    struct replay *replay;     /* its retained messages, while some have yet to be sent */
    struct feed *annex_replay; /* and those in the annex */
    uint32_t index;            /* in group->members */
};

struct subscription *subscription_find(const struct subscriber *subscriber, const void *key);
/* Any of them, or NULL. */
struct subscription *subscription_any(const struct subscriber *subscriber);
/* Returns false if memory runs out. */
bool subscription_insert(struct subscriber *subscriber, struct subscription *subscription);
void subscription_erase(struct subscriber *subscriber, struct subscription *subscription);
/* `visit` must not insert or erase. */
void subscription_each(const struct subscriber *subscriber,
                       void (*visit)(struct subscription *subscription, void *context),
                       void *context);
