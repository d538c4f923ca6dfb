/* Showing and disconnecting one client. */
#include "broker/api/calls.h"
#include "broker/api/describe.h"
#include "broker/api/durable.h"
#include "broker/api/query.h"
#include "broker/api/reply.h"
#include "broker/session/tuning.h"

enum { MOST_SUBSCRIPTIONS_SHOWN = 1000 };

/* Answers the request if there is none. */
static struct session *find_session(struct http_request *request)
{
    struct session *session = session_find(api_hub(request), request->params[0]);
    if (!session)
        http_respond_error(request, 404, "not_found", "there is no client \"%.200s\"",
                           request->params[0].data);
    return session;
}

struct shown {
    struct buf *out;
    size_t count;
};

static void describe_subscription(void *context, struct bytes filter,
                                  struct subscription_options options)
{
    struct shown *shown = context;
    if (shown->count++ >= MOST_SUBSCRIPTIONS_SHOWN)
        return;
    reply_open(shown->out, NULL, '{');
    reply_bytes(shown->out, "filter", filter);
    reply_number(shown->out, "qos", options.grant.qos);
    reply_close(shown->out, '}');
}

static void describe_connection(struct buf *out, struct session *session)
{
    const struct attachment *attachment = session->attachment;
    struct policy_subject subject = tuning_subject(session);
    char address[CONN_ADDRESS_SIZE];
    reply_text(out, "role", subject.role);
    reply_text(out, "listener", subject.listener);
    reply_text(out, "address", attachment ? conn_peer(attachment->conn, address) : NULL);
    reply_flag(out, "persistent", session->expiry_seconds > 0);
    reply_number(out, "max_in_flight",
                 attachment ? session_flow(session)->max_in_flight : UNLIMITED);
}

static void describe_terms(struct buf *out, const struct session *session)
{
    struct terms terms = tuning_terms(session);
    const struct strings *priority = &session->tally->policy->priority;
    reply_json(out, "conflate", policy_conflate_to_json(terms.conflate));
    reply_open(out, "priority", '[');
    for (size_t i = 0; i < priority->count; i++)
        reply_text(out, NULL, priority->items[i]);
    reply_close(out, ']');
    reply_json(out, "queue", policy_queue_to_json(terms.queue));
    describe_patch(out, "override", tuning_override(session_hub(session), session_id(session)));
    describe_patch(out, "requested", tuning_request(session));
}

void clients_get(struct http_request *request)
{
    struct session *session = query_is_empty(request) ? find_session(request) : NULL;
    if (!session)
        return;
    struct buf out = {0};
    reply_open(&out, NULL, '{');
    describe_client(&out, session);
    describe_connection(&out, session);
    describe_terms(&out, session);
    reply_number(&out, "subscription_count", session->subscriber.subscription_count);
    reply_open(&out, "subscriptions", '[');
    if (!subscriber_each(&session->subscriber, describe_subscription, &(struct shown){&out, 0}))
        out.failed = true;
    reply_close(&out, ']');
    reply_send(request, &out);
}

struct kick_query {
    bool end_session;
};

static const struct setting kick_rows[] = {{SETTING(struct kick_query, end_session, setting_flag)}};
static const struct settings_table kick_table = SETTINGS_TABLE(struct kick_query, kick_rows, NULL);

void clients_delete(struct http_request *request)
{
    struct kick_query query = {0};
    struct session *session =
        query_read(request, &kick_table, &query) ? find_session(request) : NULL;
    bool ends_stored = session && query.end_session && session_journal(session);
    if (!session || (ends_stored && !durable_is_possible(request)))
        return;
    struct hub *hub = api_hub(request);
    struct bytes id = request->params[0];
    bool was_connected = session->attachment;
    session_disconnect(session, MQTT_ADMINISTRATIVE_ACTION, "an operator disconnected it");
    if (query.end_session && (session = session_find(hub, id))) {
        session_log(session, LOG_LEVEL_INFO, "session_ended", "an operator ended its session");
        session_end(session);
    }
    hub_relieve(hub); /* for its will */

    struct buf out = {0};
    reply_open(&out, NULL, '{');
    reply_bytes(&out, "id", id);
    reply_flag(&out, "was_connected", was_connected);
    reply_flag(&out, "session_ended", !session_find(hub, id));
    (ends_stored ? durable_send : reply_send)(request, &out);
}
