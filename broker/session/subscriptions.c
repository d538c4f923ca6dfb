#include "broker/session/subscriptions.h"

#include "broker/flow/resort.h"
#include "broker/session/notices.h"
#include "broker/session/saved.h"
#include "broker/session/tuning.h"
#include "mqtt/topic.h"
#include "mqtt/wire.h"

bool subscriptions_may_read(const struct session *session, struct bytes filter)
{
    struct rights rights = session_rights(session);
    return session_is_private_topic(filter) || rights_may_subscribe(&rights, filter);
}

/* Returns NULL, or why the session may not have this subscription. */
typedef const char *objection(const struct session *session, struct bytes text);

static const char *object_to_rights(const struct session *session, struct bytes text)
{
    struct bytes share_name, filter;
    topic_split_share(text, &share_name, &filter);
    return subscriptions_may_read(session, filter) ? NULL : "its role does not allow that";
}

static const char *object_to_sharing(const struct session *session, struct bytes text)
{
    struct bytes share_name, filter;
    bool is_shared = topic_split_share(text, &share_name, &filter) == TOPIC_SHARED;
    return is_shared && tuning_has_interval_on(session, filter)
               ? "a shared subscription cannot keep to the conflation interval on those topics"
               : NULL;
}

static uint8_t check(const struct session *session, struct bytes text, const char **why)
{
    const struct hub *hub = session_hub(session);
    const struct limits *limits = &hub->config->limits;
    struct bytes share_name, filter;
    if (topic_split_share(text, &share_name, &filter) == TOPIC_BADLY_SHARED) {
        *why = "a shared subscription is $share/NAME/FILTER";
        return MQTT_FILTER_INVALID;
    }
    if (hub_is_too_deep(hub, filter)) {
        *why = "the filter has more levels than limits.max_topic_depth";
        return MQTT_FILTER_INVALID;
    }
    if ((*why = object_to_rights(session, text)) || (*why = object_to_sharing(session, text)))
        return MQTT_NOT_AUTHORIZED;

    if (session->subscriber.subscription_count >= limits->max_subscriptions)
        *why = "it is at limits.max_subscriptions";
    else if (session->subscription_bytes + subscriber_filter_memory(&hub->router, text) >
             min_u64(limits->max_subscription_bytes, UINT32_MAX))
        *why = "it is at limits.max_subscription_bytes";
    return *why && !subscriber_has(&session->subscriber, text) ? MQTT_QUOTA_EXCEEDED : MQTT_SUCCESS;
}

enum subscribed subscriptions_put(struct session *session, struct bytes filter,
                                  struct subscription_options options)
{
    enum subscribed outcome = subscriber_add(&session->subscriber, filter, options);
    if (outcome == SUBSCRIBED_NEW)
        session->subscription_bytes +=
            (uint32_t)subscriber_filter_memory(&session_hub(session)->router, filter);
    if (session_is_private_topic(filter))
        notices_update_interest(session);
    return outcome;
}

/* While the store has a fault, a stored session is granted only what is on disk already. */
static bool can_promise(struct session *session, struct bytes filter,
                        struct subscription_options wanted)
{
    struct subscription_options had;
    if (!session_journal(session) || !keeper_fault(&session_hub(session)->keeper))
        return true;
    return saved_subscriptions_are_durable(session) &&
           subscriber_find(&session->subscriber, filter, &had) && had.no_local == wanted.no_local &&
           !memcmp(&had.grant, &wanted.grant, sizeof had.grant);
}

uint8_t subscriptions_add(struct session *session, const struct mqtt_filter *filter, uint32_t id,
                          const char **why)
{
    uint8_t reason = check(session, filter->text, why);
    if (reason)
        return reason;
    struct subscription_options options = {
        .grant = {.id = id & MQTT_MAX_VARINT,
                  .qos = filter->qos & 3,
                  .keeps_retain = filter->retain_as_published},
        .no_local = filter->no_local,
    };
    if (!can_promise(session, filter->text, options)) {
        *why = keeper_fault(&session_hub(session)->keeper);
        return MQTT_QUOTA_EXCEEDED;
    }
    enum subscribed outcome = subscriptions_put(session, filter->text, options);
    if (outcome == SUBSCRIBE_FAILED) {
        *why = "out of memory";
        return MQTT_UNSPECIFIED_ERROR;
    }
    struct bytes share_name, plain;
    bool wants_retained =
        filter->retain_handling == MQTT_RETAINED_ALWAYS ||
        (filter->retain_handling == MQTT_RETAINED_IF_NEW && outcome == SUBSCRIBED_NEW);
    if (wants_retained && topic_split_share(filter->text, &share_name, &plain) == TOPIC_NOT_SHARED)
        subscriber_send_retained(&session->subscriber, filter->text);
    saved_subscription(session, filter->text);
    return filter->qos;
}

bool subscriptions_remove(struct session *session, struct bytes filter)
{
    if (!saved_subscriptions_are_durable(session)) /* the disk may have it even if we do not */
        keeper_owe_sync(&session_hub(session)->keeper);
    if (!subscriber_remove(&session->subscriber, filter))
        return false;
    saved_subscription(session, filter);
    session->subscription_bytes -=
        (uint32_t)subscriber_filter_memory(&session_hub(session)->router, filter);
    if (session_is_private_topic(filter))
        notices_update_interest(session);
    return true;
}

struct review {
    struct session *session;
    objection *object;
    struct buf doomed; /* filters, as MQTT strings */
};

static void review_one(void *context, struct bytes filter, struct subscription_options options)
{
    (void)options;
    struct review *review = context;
    const char *why = review->object(review->session, filter);
    if (!why)
        return;
    session_log(review->session, LOG_LEVEL_WARNING, "subscription_ended",
                "its subscription to %.*s has ended: %s", BYTES_ARG(log_brief(filter)), why);
    wire_append_binary(&review->doomed, filter);
}

static void end_objectionable(struct session *session, objection *object)
{
    struct review review = {.session = session, .object = object};
    if (subscriber_each(&session->subscriber, review_one, &review) && !review.doomed.failed)
        for (struct wire_reader in = {.rest = buf_bytes(&review.doomed)}; in.rest.len;)
            subscriptions_remove(session, wire_take_binary(&in));
    else
        flow_cut(session_flow(session), FLOW_OUT_OF_MEMORY);
    buf_fini(&review.doomed);
}

static bool are_equal(const struct strings *a, const struct strings *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (strcmp(a->items[i], b->items[i]) != 0)
            return false;
    return a->count == b->count;
}

void subscriptions_review(struct session *session, const struct role *old_role)
{
    const struct role *role = session->identity.role;
    bool was_special = old_role == &role_with_all_rights || old_role == &role_with_no_rights;
    if (role == old_role || (!was_special && are_equal(&role->subscribe, &old_role->subscribe)))
        return; /* a change to deny_subscribe alone is a change of rules */
    end_objectionable(session, object_to_rights);
    resort_drop_unreadable(session_flow(session));
}

void subscriptions_review_shared(struct session *session)
{
    if (session_hub(session)->router.shares)
        end_objectionable(session, object_to_sharing);
}
