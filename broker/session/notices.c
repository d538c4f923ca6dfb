#include "broker/session/notices.h"

#include "base/escape.h"
#include "broker/session/tuning.h"

#include <inttypes.h>
#include <json-c/json.h>

/* A client that provokes notices and does not read them gets no more than this many. */
enum { MOST_WAITING = 64 };

#define LOSS_PERIOD SECOND

/* Queues and finishes `json`. Returns the message, with a reference for the caller, or NULL. */
static struct msg *post(struct session *session, struct buf *json)
{
    struct flow *flow = session_flow(session);
    struct mqtt_publish publish = {.topic = NOTICES_TOPIC, .payload = buf_bytes(json)};
    struct msg *msg = json->failed || flow->fed_count >= MOST_WAITING
                          ? NULL
                          : msg_new(&flow->flows->memory, &publish, *flow->flows->now);
    buf_fini(json);
    if (!msg)
        return NULL;
    msg->may_conflate = false;
    flow_push_fed(flow, msg, (struct grant){0}, true);
    return msg;
}

static bool is_listening(const struct session *session)
{
    return session->wants_notices && session->attachment;
}

static void append_member(struct buf *json, const char *prefix, struct json_object *value)
{
    const char *text =
        value ? json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE) : NULL;
    buf_printf(json, "%s%s", prefix, text ? text : "null");
    json_object_put(value);
}

static void describe_policy(struct buf *json, const struct session *session)
{
    struct terms terms = tuning_terms(session);
    const struct policy_patch *request = tuning_request(session);
    buf_printf(json, "{\"type\":\"policy\",\"policy\":");
    escape_quoted(json, bytes_str(session->tally->policy->name));
    append_member(json, ",\"throttle\":", policy_throttle_to_json(terms.throttle));
    append_member(json, ",\"conflate\":", policy_conflate_to_json(terms.conflate));
    if (!request) {
        buf_printf(json, ",\"requested\":null}");
        return;
    }
    append_member(json, ",\"requested\":{\"throttle\":",
                  request->throttle ? policy_throttle_to_json(request->throttle) : NULL);
    append_member(json, ",\"conflate\":",
                  request->conflate ? policy_conflate_to_json(request->conflate) : NULL);
    buf_printf(json, "}}");
}

void notices_tell_policy(struct session *session)
{
    if (!is_listening(session))
        return;
    struct buf json = {0};
    describe_policy(&json, session);
    uint64_t digest = XXH3_64bits(json.data, json.len);
    if (digest != session->extras->told_policy)
        msg_unref(post(session, &json));
    session->extras->told_policy = digest;
    buf_fini(&json);
}

void notices_tell_refusal(struct session *session, struct bytes why)
{
    if (!is_listening(session))
        return;
    struct buf json = {0};
    buf_printf(&json, "{\"type\":\"refused\",\"message\":");
    escape_quoted(&json, why);
    buf_printf(&json, "}");
    msg_unref(post(session, &json));
}

static uint64_t lost(const struct session *session)
{
    const struct flow_counters *counters = &session->subscriber.flow.counters;
    return counters->dropped + counters->expired;
}

void notices_tell_loss(struct session *session)
{
    if (!is_listening(session) || timer_is_set(&session->extras->loss_notice) ||
        lost(session) == session->extras->told_lost)
        return;
    struct loop *loop = session_hub(session)->loop;
    timer_set(&loop->timers, &session->extras->loss_notice, loop->now);
}

void notices_on_loss_timer(struct timer *timer, mono_ns now)
{
    struct session_extras *extras = CONTAINER_OF(timer, struct session_extras, loss_notice);
    struct session *session = extras->session;
    const struct flow *flow = session_flow(session);
    if (!is_listening(session) || lost(session) == extras->told_lost)
        return;
    timer_set(flow->flows->timers, timer, now + LOSS_PERIOD);

    /* Under a slow throttle, notices must not use up every turn: a message goes between two. */
    const struct msg *last = extras->last_loss_notice;
    if (last &&
        (last->refs > 1 || (flow->queued && flow->counters.sent < extras->next_loss_notice)))
        return;
    struct buf json = {0};
    buf_printf(&json, "{\"type\":\"lost\",\"dropped\":%" PRIu64 ",\"expired\":%" PRIu64 "}",
               flow->counters.dropped, flow->counters.expired);
    msg_unref(extras->last_loss_notice);
    extras->last_loss_notice = post(session, &json);
    extras->next_loss_notice = flow->counters.sent + 2;
    if (extras->last_loss_notice)
        extras->told_lost = lost(session);
}

static void note_match(void *is_matched, struct bytes filter, struct subscription_options options)
{
    (void)filter, (void)options;
    *(bool *)is_matched = true;
}

void notices_update_interest(struct session *session)
{
    bool is_matched = false;
    subscriber_each_match(&session->subscriber, NOTICES_TOPIC, note_match, &is_matched);
    session->wants_notices = false;
    if (!is_matched)
        return;
    if (!session_extras(session) || !flow_need_shaping(session_flow(session))) {
        flow_cut(session_flow(session), FLOW_OUT_OF_MEMORY);
        return;
    }
    session->wants_notices = true;
    session->extras->told_policy = 0;
    notices_tell_policy(session);
    notices_tell_loss(session);
}
