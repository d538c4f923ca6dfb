/* An operator's overrides. They belong to client ids, which need not have a session. */
#include "broker/api/calls.h"
#include "broker/api/describe.h"
#include "broker/api/durable.h"
#include "broker/api/query.h"
#include "broker/api/reply.h"
#include "broker/session/tuning.h"

static void describe_override(struct buf *out, const struct hub *hub, struct bytes id)
{
    const struct session *session = session_find(hub, id);
    reply_open(out, NULL, '{');
    reply_bytes(out, "id", id);
    reply_flag(out, "connected", session && session->attachment);
    describe_patch(out, "override", tuning_override(hub, id));
}

/* It needs nothing but the request, so it can be called at any time after the change. */
static void answer(struct http_request *request)
{
    struct buf out = {0};
    describe_override(&out, api_hub(request), request->params[0]);
    reply_send(request, &out);
}

/* Takes `patch`, where NULL removes. */
static void change(struct http_request *request, struct policy_patch *patch)
{
    struct hub *hub = api_hub(request);
    struct bytes id = request->params[0];
    const char *user = request->identity.user ? request->identity.user : "an operator";
    bool had_one = tuning_override(hub, id);
    if (!tuning_set_override(hub, id, patch)) {
        reply_no_memory(request);
        return;
    }
    if (patch)
        log_write(hub->loop->log, LOG_LEVEL_INFO, "override_set", id, "%s set its override to %.*s",
                  user, BYTES_ARG(patch->json));
    else if (had_one)
        log_write(hub->loop->log, LOG_LEVEL_INFO, "override_removed", id, "%s removed its override",
                  user);
    durable_answer(request, answer);
}

void overrides_get(struct http_request *request)
{
    if (query_is_empty(request))
        answer(request);
}

/* Answers the request if not. */
static bool has_room(struct http_request *request)
{
    const struct hub *hub = api_hub(request);
    struct bytes id = request->params[0];
    if (id.len > MQTT_MAX_STRING)
        http_respond_error(request, 400, "bad_request", "a client id has at most %d bytes",
                           MQTT_MAX_STRING);
    else if (!tuning_override(hub, id) &&
             HASH_COUNT(hub->overrides) >= hub->config->limits.max_overrides)
        http_respond_error(request, 409, "too_many_overrides",
                           "the broker is at limits.max_overrides; remove one, or use a policy");
    else
        return true;
    return false;
}

void overrides_put(struct http_request *request)
{
    if (!query_is_empty(request) || !durable_is_possible(request))
        return;
    struct buf error = {0};
    struct policy_patch *patch =
        config_parse_patch(api_hub(request)->config, request->body, PATCH_BY_OPERATOR, &error);
    if (!patch) {
        reply_error(request, 400, "bad_policy", &error);
    } else if (!patch->throttle && !patch->conflate && !patch->queue) {
        policy_patch_free(patch);
        change(request, NULL);
    } else if (has_room(request)) {
        change(request, patch);
    } else {
        policy_patch_free(patch);
    }
}

void overrides_delete(struct http_request *request)
{
    if (query_is_empty(request) && durable_is_possible(request))
        change(request, NULL);
}

struct page_query {
    uint64_t offset, limit;
};

static const struct setting page_rows[] = {{QUERY_OFFSET(struct page_query)},
                                           {QUERY_LIMIT(struct page_query)}};
static const struct settings_table page_table = SETTINGS_TABLE(struct page_query, page_rows, NULL);

void overrides_list(struct http_request *request)
{
    struct page_query query = {0};
    if (!query_read(request, &page_table, &query))
        return;
    const struct hub *hub = api_hub(request);
    struct buf out = {0};
    reply_open(&out, NULL, '{');
    reply_open(&out, "overrides", '[');
    const struct override *override = hub->overrides;
    for (uint64_t i = 0; override && i < query.offset + query.limit; i++) {
        if (i >= query.offset) {
            describe_override(&out, hub, bytes_str(override->id));
            reply_close(&out, '}');
        }
        override = override->hh.next;
    }
    reply_close(&out, ']');
    describe_page(&out, HASH_COUNT(hub->overrides), query.offset, query.limit);
    reply_send(request, &out);
}
