/* One client's subscriptions. A filter here is the whole text, with any "$share/NAME/". */
#pragma once

#include "broker/route/router.h"

struct subscription_options {
    struct grant grant;
    bool no_local;
    bool owes_retained; /* only in the answer of subscriber_find() */
};

enum subscribed { SUBSCRIBED_NEW, SUBSCRIBED_AGAIN, SUBSCRIBE_FAILED };

void subscriber_init(struct subscriber *subscriber, struct router *router,
                     const struct flow_ops *ops, const struct queue_policy *limits);
/* The first step of leaving; subscriber_fini() must follow before anything more is pulled. */
void subscriber_unsubscribe_all(struct subscriber *subscriber);
/* What it had queued from shared subscriptions goes to other members. */
void subscriber_fini(struct subscriber *subscriber);

enum subscribed subscriber_add(struct subscriber *subscriber, struct bytes filter,
                               struct subscription_options options);
/* Returns whether there was such a subscription. What it has queued is still delivered. */
bool subscriber_remove(struct subscriber *subscriber, struct bytes filter);
bool subscriber_has(const struct subscriber *subscriber, struct bytes filter);
bool subscriber_find(const struct subscriber *subscriber, struct bytes filter,
                     struct subscription_options *options);
/* Starts, or starts again, the sending of a subscription's retained messages. */
void subscriber_send_retained(struct subscriber *subscriber, struct bytes filter);
/* The most memory that a subscription to this filter can take. */
size_t subscriber_filter_memory(const struct router *router, struct bytes filter);

/* If memory runs out in these two, the flow is cut. */
void subscriber_set_online(struct subscriber *subscriber, bool is_online);
void subscriber_set_rules(struct subscriber *subscriber, struct rules *rules);

/* `visit` must not subscribe or unsubscribe. Returns false if memory ran out. */
typedef void subscription_visitor(void *context, struct bytes filter,
                                  struct subscription_options options);
bool subscriber_each(const struct subscriber *subscriber, subscription_visitor *visit,
                     void *context);
/* Visits, with no filter text, each unshared subscription that matches `topic`. */
void subscriber_each_match(const struct subscriber *subscriber, struct bytes topic,
                           subscription_visitor *visit, void *context);
