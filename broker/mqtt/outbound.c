#include "broker/mqtt/outbound.h"

#include "broker/mqtt/draft.h"
#include "broker/mqtt/express.h"
#include "broker/mqtt/resend.h"
#include "broker/session/saved.h"

/* Moves a QoS 1 or 2 message from the queue into flight. */
static struct flight *take_off(struct session *session, struct pull *pull, struct delivery delivery,
                               size_t bytes)
{
    struct inflight *inflight = session->inflight;
    uint32_t index = inflight->len;
    bool is_kept = pull_is_kept(pull);
    pull_take(pull, delivery, bytes);
    inflight_add(inflight, pull->flow, delivery);
    if (session_journal(session))
        journal_sent(session_journal(session), inflight_at(inflight, index),
                     inflight_id_at(inflight, index), is_kept);
    return inflight_at(inflight, index);
}

/*
 * After a crash, a QoS 2 message must go again under the id that it first had. So for a stored
 * session the ids are given out now, and the messages follow, through resend.c, once those are
 * safe.
 */
static void reserve_ids(struct client *client, struct pull *pull, struct batch *batch)
{
    struct session *session = client_session(client);
    struct flow *flow = pull->flow;
    uint32_t count = 0, most = UINT16_MAX;
    if (flow_is_throttled(flow))
        most = session->inflight->most_unsent =
            (uint16_t)min_u64(2 * session->inflight->most_unsent + 1, most);
    struct delivery delivery;
    struct draft draft;
    while (count < most && pull_peek(pull, &delivery) && delivery.grant.qos == 2 &&
           draft_make(&draft, client, delivery, pull->now, batch) &&
           draft.size <= client->max_packet_size && inflight_make_room(&session->inflight, flow)) {
        take_off(session, pull, delivery, 0)->is_airborne = false;
        count++;
    }
    flow->in_flight -= (uint16_t)count;
    session->inflight->grounded = session->inflight->unsent = count;
    journal_await_sync(session_journal(session));
}

/* Returns false if it has to wait. */
static bool send_one(struct client *client, struct pull *pull, struct batch *batch,
                     struct delivery delivery, struct draft *draft)
{
    struct session *session = client_session(client);
    uint8_t qos = draft->publish.qos;
    if (qos && !inflight_make_room(&session->inflight, pull->flow)) {
        pull->flow->state = FLOW_AWAITS_ACKS;
        return false;
    }
    if (!pull_admit(pull, draft->size))
        return false;
    if (qos == 2 && session_journal(session)) {
        reserve_ids(client, pull, batch);
        return false;
    }
    if (qos)
        draft->publish.packet_id = inflight_id_at(session->inflight, session->inflight->len);
    if (!draft_write(draft, client, batch))
        return false;
    if (qos) {
        take_off(session, pull, delivery, draft->size);
    } else {
        pull_take(pull, delivery, draft->size);
        msg_unref(delivery.msg);
    }
    return true;
}

static void send_queued(struct client *client, struct pull *pull, struct batch *batch,
                        size_t budget)
{
    struct delivery delivery;
    struct draft draft;
    for (;;) {
        if (batch_size(batch) < budget)
            express_send(client, pull, batch, budget - batch_size(batch));
        if (!pull_peek(pull, &delivery))
            return;
        if (batch_size(batch) >= budget) {
            conn_mark(client_conn(client));
            return;
        }
        if (!draft_make(&draft, client, delivery, pull->now, batch))
            return;
        if (!draft_fits(&draft, client)) {
            pull_skip(pull);
            budget -= min_u64(budget, client->max_packet_size); /* skipping takes time too */
        } else if (!send_one(client, pull, batch, delivery, &draft)) {
            return;
        }
    }
}

void outbound_fill(struct client *client, struct batch *batch, size_t budget)
{
    struct session *session = client_session(client);
    struct flow *flow = session_flow(session);
    struct loop *loop = client->hub->loop;
    size_t start = batch_size(batch);
    struct pull pull =
        pull_begin(flow, &session->tally->waits, flow->shaping ? loop_tick(loop) : loop->now);
    if (resend_all(client, &pull, batch, budget))
        send_queued(client, &pull, batch, budget);
    pull_end(&pull);
    session->sent_bytes += batch_size(batch) - start;
    if (flow->disk && batch_size(batch) > start && flow_is_throttled(flow))
        saved_touch_throttles(session);
}
