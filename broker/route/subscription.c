#include "broker/route/subscription.h"

#include "broker/route/group.h"

#include <search.h>

static int compare(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)group_key(((const struct subscription *)a)->group);
    uintptr_t right = (uintptr_t)group_key(((const struct subscription *)b)->group);
    return (left > right) - (left < right);
}

struct subscription *subscription_any(const struct subscriber *subscriber)
{
    return subscriber->subscription_count > 1 ? *(struct subscription **)subscriber->subscriptions
                                              : subscriber->subscriptions;
}

struct subscription *subscription_find(const struct subscriber *subscriber, const void *key)
{
    if (subscriber->subscription_count <= 1) {
        struct subscription *only = subscriber->subscriptions;
        return only && group_key(only->group) == key ? only : NULL;
    }
    struct group like = {.filter = (struct filter_node *)key};
    struct subscription *const *found =
        tfind(&(struct subscription){.group = &like}, &subscriber->subscriptions, compare);
    return found ? *found : NULL;
}

bool subscription_insert(struct subscriber *subscriber, struct subscription *subscription)
{
    void *set = subscriber->subscriptions;
    struct subscription *only = subscriber->subscription_count == 1 ? set : NULL;
    if (only)
        set = NULL;
    if (!subscriber->subscription_count) {
        set = subscription;
    } else if ((only && !tsearch(only, &set, compare)) || !tsearch(subscription, &set, compare)) {
        if (only)
            tdelete(only, &set, compare);
        else
            subscriber->subscriptions = set; /* a failed insertion may still have rebalanced it */
        return false;
    }
    subscriber->subscriptions = set;
    subscriber->subscription_count++;
    return true;
}

void subscription_erase(struct subscriber *subscriber, struct subscription *subscription)
{
    struct subscription *only = NULL;
    if (subscriber->subscription_count > 1)
        tdelete(subscription, &subscriber->subscriptions, compare);
    if (subscriber->subscription_count == 2) {
        only = subscription_any(subscriber);
        tdelete(only, &subscriber->subscriptions, compare);
    }
    if (--subscriber->subscription_count <= 1)
        subscriber->subscriptions = only;
}

struct visitor {
    void (*visit)(struct subscription *subscription, void *context);
    void *context;
};

static void visit_node(const void *node, VISIT order, void *context)
{
    const struct visitor *visitor = context;
    if (order == postorder || order == leaf)
        visitor->visit(*(struct subscription *const *)node, visitor->context);
}

void subscription_each(const struct subscriber *subscriber,
                       void (*visit)(struct subscription *subscription, void *context),
                       void *context)
{
    if (subscriber->subscription_count == 1)
        visit(subscriber->subscriptions, context);
    else
        twalk_r(subscriber->subscriptions, visit_node, &(struct visitor){visit, context});
}
