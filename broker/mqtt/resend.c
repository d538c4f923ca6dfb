#include "broker/mqtt/resend.h"

#include "broker/keep/paging.h"
#include "broker/mqtt/draft.h"
#include "broker/mqtt/held.h"
#include "broker/session/notices.h"

void resend_release(struct client *client, struct flight *flight, uint16_t packet_id)
{
    struct journal *journal = session_journal(client_session(client));
    inflight_release(flight);
    if (journal) {
        journal_change(journal, inflight_serial(flight), packet_id, STAGE_RELEASED);
        held_await_disk(client, HELD_ACK);
    }
    client_send_ack(client, MQTT_PUBREL, packet_id, MQTT_SUCCESS, NULL);
}

/* Gives up on a message that an earlier connection was sent and this one cannot be. */
static void abandon(struct client *client, struct flight *flight, uint16_t packet_id)
{
    struct session *session = client_session(client);
    struct flow *flow = session_flow(session);
    flow->counters.matched++; /* the first sending was counted as sent */
    flow->counters.dropped++;
    notices_tell_loss(session);
    if (flight->stage == FLIGHT_AWAITS_PUBACK)
        resend_no_more(session, flight);
    else
        resend_release(client, flight, packet_id); /* the client may still hold the id */
}

/* Returns false if it has to wait. */
static bool resend(struct client *client, struct pull *pull, struct batch *batch, uint32_t index)
{
    struct session *session = client_session(client);
    struct flow *flow = session_flow(session);
    struct flight *flight = inflight_at(session->inflight, index);
    uint16_t packet_id = inflight_id_at(session->inflight, index);
    if (inflight_needs_msg(flight)) {
        paging_fetch_flights(session_journal(session));
        return false;
    }
    if (!flight->has_msg)
        return true;
    struct draft draft;
    struct delivery delivery = {flight->msg, flight->grant, flight->share};
    if (!draft_make(&draft, client, delivery, pull->now, batch))
        return false;
    if (!draft_fits(&draft, client) || !flow_may_read(flow, msg_topic(flight->msg))) {
        abandon(client, flight, packet_id);
        return true;
    }
    if (flow->in_flight >= flow->max_in_flight) {
        flow->state = FLOW_AWAITS_ACKS;
        return false;
    }
    draft.publish.packet_id = packet_id;
    draft.publish.dup = session->inflight->grounded > session->inflight->unsent;
    if (!pull_admit(pull, draft.size)) {
        session->inflight->most_unsent = 0;
        return false;
    }
    if (!draft_write(&draft, client, batch))
        return false;
    pull_charge(pull, draft.size);
    flight->is_airborne = true;
    flow->in_flight++;
    return true;
}

bool resend_all(struct client *client, struct pull *pull, struct batch *batch, size_t budget)
{
    struct session *session = client_session(client);
    struct inflight *inflight = session->inflight;
    if (inflight && inflight->unsent && journal_awaits_sync(session_journal(session))) {
        session_flow(session)->state = FLOW_AWAITS_DISK;
        return false;
    }
    while (inflight && inflight->grounded) {
        uint32_t grounded = inflight->grounded;
        if (batch_size(batch) >= budget) {
            conn_mark(client_conn(client));
            return false;
        }
        if (!resend(client, pull, batch, inflight->len - grounded))
            return false;
        inflight->grounded = (uint32_t)min_u64(grounded - 1, inflight->len);
        inflight->unsent = (uint32_t)min_u64(inflight->unsent, inflight->grounded);
    }
    return true;
}

void resend_releases(struct client *client)
{
    const struct inflight *inflight = client_session(client)->inflight;
    for (uint32_t i = 0; inflight && i < inflight->len; i++)
        if (inflight_at(inflight, i)->stage == FLIGHT_AWAITS_PUBCOMP)
            resend_release(client, inflight_at(inflight, i), inflight_id_at(inflight, i));
}
