#include "broker/session/pressure.h"

#include "broker/flow/ledger.h"
#include "broker/session/events.h"
#include "broker/session/notices.h"
#include "broker/session/saved.h"
#include "broker/session/subscriptions.h"

static bool wake(struct flow *flow)
{
    struct attachment *attachment = session_of(flow)->attachment;
    if (!attachment)
        return false;
    conn_mark(attachment->conn);
    return conn_is_open(attachment->conn) && !conn_is_blocked(attachment->conn);
}

static void end_soon(struct session *session, uint8_t reason, const char *why)
{
    if (session->must_end)
        return;
    session->must_end = true;
    events_post(session, "session_ended");
    if (session->attachment) {
        session->attachment->ops->close(session->attachment, reason, why);
    } else if (session->extras) { /* without them, it is ending already */
        session_log(session, LOG_LEVEL_WARNING, "session_ended", "its session ended: %s", why);
        session_await_return(session);
    }
}

static void log_queue(struct session *session, enum log_level level, const char *event,
                      const char *what)
{
    const char *waiting_on = pressure_waiting_on(session);
    session_log(session, level, event, "its queue %s: %u messages wait%s%s (policy %s)", what,
                session_flow(session)->queued, waiting_on ? " on " : "",
                waiting_on ? waiting_on : "", session->tally->policy->name);
    events_post(session, event);
}

static void report(struct flow *flow, enum flow_event event)
{
    struct session *session = session_of(flow);
    switch (event) {
    case FLOW_PASSED_HIGH_MARK:
        log_queue(session, LOG_LEVEL_WARNING, "queue_high", "is above its high mark");
        break;
    case FLOW_PASSED_LOW_MARK:
        session->is_dropping = false;
        log_queue(session, LOG_LEVEL_INFO, "queue_low", "is back below its low mark");
        break;
    case FLOW_DROPPED_FOR_ROOM:
        if (!session->is_dropping)
            log_queue(session, LOG_LEVEL_WARNING, "queue_dropping", "is dropping messages");
        session->is_dropping = true;
        if (session->attachment && session->attachment->ops->dropped)
            session->attachment->ops->dropped(session->attachment);
        notices_tell_loss(session);
        break;
    case FLOW_LOST_MESSAGE:
        notices_tell_loss(session);
        break;
    case FLOW_OVERFLOWED:
        events_post(session, "queue_overflow");
        session->attachment->ops->close(session->attachment, MQTT_QUOTA_EXCEEDED,
                                        "its queue overflowed queue.max_bytes or max_messages");
        break;
    case FLOW_BACKLOG_FULL:
        end_soon(session, MQTT_QUOTA_EXCEEDED,
                 ledger_max_stored_bytes(flow) < flow->limits->max_stored_bytes
                     ? "the broker is at limits.max_stored_bytes, and this backlog is the largest"
                     : "its backlog overflowed queue.max_stored_bytes");
        break;
    case FLOW_OUT_OF_MEMORY:
        end_soon(session, MQTT_UNSPECIFIED_ERROR, "out of memory");
        break;
    }
}

static size_t connection_bytes(const struct session *session)
{
    const struct attachment *attachment = session->attachment;
    return attachment ? conn_held_bytes(attachment->conn) + attachment->ops->held_bytes(attachment)
                      : 0;
}

static size_t held_bytes(const struct flow *flow)
{
    const struct session *session = session_of(flow);
    return connection_bytes(session) + inflight_bytes(session->inflight);
}

static void evict(struct flow *flow)
{
    const char *why = "the broker is at limits.max_queued_bytes, and this client holds the most";
    struct session *session = session_of(flow);
    struct conn *conn = session->attachment ? session->attachment->conn : NULL;
    if (conn)
        events_post(session, "queue_overflow");
    else
        end_soon(session, MQTT_QUOTA_EXCEEDED, why);
    if (!conn) {
        session_end(session);
        return;
    }
    session_disconnect(session, MQTT_QUOTA_EXCEEDED, why);
    /* Waiting to say goodbye would keep a large message alive, and others would pay for it. */
    if (conn->unsent && conn->unsent->lent_bytes > CONN_BATCH_BYTES)
        conn_abort(conn, NULL);
}

static bool may_read(const struct flow *flow, struct bytes topic)
{
    /* While its proof has lapsed it has no rights, but it may yet come back with a new one. */
    const struct session *session = session_of(flow);
    return session->identity.role == &role_with_no_rights || subscriptions_may_read(session, topic);
}

static void has_retained(struct flow *flow, struct bytes filter)
{
    saved_subscription(session_of(flow), filter);
}

const struct flow_ops pressure_ops = {wake, report, held_bytes, evict, may_read, has_retained};

const char *const pressure_wait_names[] = {NULL,   "throttle", "interval", "acks",
                                           "disk", "socket",   NULL};

enum wait pressure_wait(const struct session *session)
{
    const struct flow *flow = &session->subscriber.flow;
    if (!session->attachment)
        return WAIT_NOTHING;
    if (conn_is_blocked(session->attachment->conn))
        return WAIT_SOCKET;
    if (flow->state == FLOW_THROTTLED)
        return WAIT_THROTTLE;
    if (flow->state == FLOW_AWAITS_ACKS)
        return WAIT_ACKS;
    if (flow->state == FLOW_AWAITS_DISK)
        return WAIT_DISK;
    return flow->state == FLOW_IDLE && flow->queued ? WAIT_INTERVAL : WAIT_NOTHING;
}
