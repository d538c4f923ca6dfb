#include "broker/session/session.h"

#include "broker/flow/resort.h"
#include "broker/route/share.h"
#include "broker/session/grace.h"
#include "broker/session/notices.h"
#include "broker/session/pressure.h"
#include "broker/session/receipts.h"
#include "broker/session/saved.h"
#include "broker/session/seats.h"
#include "broker/session/subscriptions.h"
#include "broker/session/tuning.h"
#include "broker/session/will.h"

struct session *session_find(const struct hub *hub, struct bytes id)
{
    struct session *session;
    HASH_FIND(hh, hub->sessions, id.data, id.len, session);
    return session;
}

struct session *session_new(struct hub *hub, struct bytes id)
{
    struct session *session =
        calloc(1, max_u64(sizeof *session, offsetof(struct session, id) + id.len + 1));
    if (!session)
        return NULL;
    bytes_copy(session->id, id);
    HASH_ADD_KEYPTR(hh, hub->sessions, session->id, id.len, session);
    if (!HASH_ADDED(session)) {
        free(session);
        return NULL;
    }
    session->identity.role = &role_with_no_rights;
    session->census_number = hub->census_number;
    subscriber_init(&session->subscriber, &hub->router, &pressure_ops, &hub->config->plain.queue);
    return session;
}

static void free_extras(struct session_extras *extras)
{
    if (!extras)
        return;
    timer_cancel(&extras->absence);
    timer_cancel(&extras->loss_notice);
    list_remove(&extras->record.link);
    list_remove(&extras->charged);
    msg_unref(extras->last_loss_notice);
    policy_patch_free(extras->request);
    free(extras->will);
    free(extras->receipts);
    free(extras->grace);
    free(extras);
}

void session_free(struct session *session)
{
    struct hub *hub = session_hub(session);
    ASSERT(!session->attachment);
    inflight_free(session->inflight, session_flow(session));
    subscriber_fini(&session->subscriber);
    journal_close(session_journal(session));
    tuning_move_to_tally(session, NULL);
    free_extras(session->extras);
    identity_fini(&session->identity);
    walk_forget(&hub->walk, session);
    HASH_DEL(hub->sessions, session);
    free(session);
}

void session_end(struct session *session)
{
    saved_end(session);
    subscriber_unsubscribe_all(&session->subscriber);
    will_publish(session);
    /* A QoS 2 message that was sent may have arrived, so it goes to nobody else (MQTT-4.8.2-5). */
    const struct inflight *inflight = session_journal(session) ? NULL : session->inflight;
    for (uint32_t i = 0; inflight && i < inflight->len; i++) {
        const struct flight *flight = inflight_at(inflight, i);
        if (flight->stage == FLIGHT_AWAITS_PUBACK && flight->share)
            share_hand_on(&session_hub(session)->router, flight->share, flight->msg);
    }
    session_free(session);
}

static mono_ns expiry_time(const struct session *session)
{
    return session->must_end ? 0 : session->extras->ends_at;
}

static void on_absence(struct timer *timer, mono_ns now)
{
    struct session *session = CONTAINER_OF(timer, struct session_extras, absence)->session;
    if (expiry_time(session) <= now) {
        session_log(session, LOG_LEVEL_DEBUG, "session_ended", "its session ended");
        session_end(session);
        return;
    }
    will_publish(session);
    session_await_return(session);
}

void session_await_return(struct session *session)
{
    struct session_extras *extras = session->extras;
    mono_ns will_at = extras->will ? extras->will->due_at : NEVER;
    timer_set(&session_hub(session)->loop->timers, &extras->absence,
              min_u64(will_at, expiry_time(session)));
}

void session_start_absence(struct session *session)
{
    struct session_extras *extras = session->extras;
    mono_ns now = session_hub(session)->loop->now;
    extras->ends_at = session->expiry_seconds == SESSION_NEVER_EXPIRES
                          ? NEVER
                          : now + session->expiry_seconds * SECOND;
    if (extras->will)
        extras->will->due_at = now + extras->will->delay_seconds * SECOND;
    saved_touch(session);
    session_await_return(session);
}

struct session_extras *session_extras(struct session *session)
{
    if (!session->extras && (session->extras = malloc(sizeof *session->extras)))
        *session->extras = (struct session_extras){
            .session = session,
            .absence.fire = on_absence,
            .loss_notice.fire = notices_on_loss_timer,
        };
    return session->extras;
}

bool session_set_expiry(struct session *session, uint32_t seconds)
{
    if (seconds && !(session_extras(session) && saved_begin(session, 0)))
        return false;
    session->expiry_seconds = seconds;
    if (seconds) /* a backlog that is stored stays so until the session ends */
        flow_set_persistent(session_flow(session), true);
    saved_touch(session);
    return true;
}

void session_attach(struct session *session, struct attachment *attachment,
                    struct identity identity)
{
    struct hub *hub = session_hub(session);
    const struct role *old_role = session->identity.role;
    identity_fini(&session->identity);
    session->identity = identity;

    session->attachment = attachment;
    session->listener = attachment->conn->listener;
    attachment->session = session;
    hub->online_count++;
    conn_charge(attachment->conn, true);
    if (session->extras) {
        timer_cancel(&session->extras->absence);
        session->extras->told_policy = 0;
    }
    subscriber_set_online(&session->subscriber, true);
    tuning_apply(session);
    subscriptions_review(session, old_role);
    notices_tell_loss(session);
}

void session_detach(struct session *session)
{
    struct hub *hub = session_hub(session);
    conn_charge(session->attachment->conn, false);
    session->attachment->session = NULL;
    session->attachment = NULL;
    hub->online_count--;
    seats_leave(hub, session->identity.user);
    if (!session->expiry_seconds || session->must_end) {
        session_end(session); /* with its queue whole, for other members of its shares */
        return;
    }
    subscriber_set_online(&session->subscriber, false);
    inflight_ground(session->inflight, session_flow(session));
    if (session->extras->will && !session->extras->will->delay_seconds)
        will_publish(session);
    session_start_absence(session);
}

void session_disconnect(struct session *session, uint8_t reason, const char *why)
{
    if (!session->attachment)
        return;
    session->attachment->ops->close(session->attachment, reason, why);
    session_detach(session);
}

void session_review(struct session *session)
{
    const struct role *old_role = session->identity.role;
    const struct conn *conn = session->attachment ? session->attachment->conn : NULL;
    if (access_review_on(session_hub(session)->access, &session->identity, conn))
        subscriptions_review(session, old_role);
    else if (session->attachment) /* what it has queued is judged if it proves itself again */
        session->attachment->ops->close(session->attachment, MQTT_NOT_AUTHORIZED,
                                        "its credentials are no longer accepted");
    tuning_apply(session);
}

void session_tidy(struct session *session)
{
    if (resort_renew_lanes(session_flow(session)))
        saved_touch(session);
    if (grace_is_running(session))
        grace_set_limits(session, tuning_terms(session).queue);
    flow_shrink(session_flow(session));
    inflight_tidy(&session->inflight, session_flow(session));
}
