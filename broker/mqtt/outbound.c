#include "broker/mqtt/outbound.h"

#include "broker/keep/paging.h"
#include "broker/mqtt/aliases.h"
#include "broker/mqtt/held.h"
#include "broker/session/notices.h"
#include "broker/session/saved.h"
#include "mqtt/encode.h"
#include "mqtt/props.h"

#define ALWAYS_INLINE __attribute__((always_inline)) inline

enum {
    /* From this size a payload is lent to the socket, not copied. TLS gains from full records. */
    LENT_PAYLOAD = 4 * 1024,
    LENT_PAYLOAD_WITH_TLS = 64 * 1024,
    SHORT_FIELD = 8 * MSG_PADDING,
};

/* A PUBLISH as it would go to this client now. Drafting one changes nothing. */
struct draft {
    struct mqtt_publish publish;
    size_t body_size, size;
    uint16_t new_alias;
};

static void add_subscription_id(void *block, struct bytes filter,
                                struct subscription_options options)
{
    (void)filter;
    if (options.grant.id)
        mqtt_props_add_number(block, MQTT_PROP_SUBSCRIPTION_ID, options.grant.id);
}

static ALWAYS_INLINE void measure(struct draft *draft, enum mqtt_version version)
{
    draft->body_size = mqtt_publish_body_size(version, &draft->publish);
    draft->size =
        draft->body_size > MQTT_MAX_VARINT ? SIZE_MAX : mqtt_packet_size(draft->body_size);
}

static void add_alias(struct client *client, struct draft *draft, struct buf *block)
{
    struct alias_choice alias = aliases_choose(client, draft->publish.topic);
    if (!alias.number)
        return;
    struct draft aliased = *draft;
    mqtt_props_add_number(block, MQTT_PROP_TOPIC_ALIAS, alias.number);
    aliased.publish.props.raw.len = block->len;
    if (alias.is_new)
        aliased.new_alias = alias.number;
    else
        aliased.publish.topic.len = 0;
    measure(&aliased, MQTT_V5);
    if (aliased.size <= client->max_packet_size)
        *draft = aliased;
}

/* The properties that differ from one client, or one moment, to the next. */
static struct draft personalize(struct client *client, struct draft draft, struct delivery delivery,
                                mono_ns now)
{
    const struct msg *msg = delivery.msg;
    struct buf *block = &client->hub->scratch;
    buf_clear(block);
    buf_append(block, msg_props(msg));
    if (msg->expires != NEVER) {
        uint64_t waited = (now - min_u64(now, msg->arrived)) / SECOND;
        uint64_t life = (msg->expires - msg->arrived) / SECOND;
        mqtt_props_add_number(block, MQTT_PROP_MESSAGE_EXPIRY,
                              (uint32_t)(life - min_u64(life, waited)));
    }
    if (delivery.grant.has_many_ids)
        subscriber_each_match(&client_session(client)->subscriber, msg_topic(msg),
                              add_subscription_id, block);
    else if (delivery.grant.id)
        mqtt_props_add_number(block, MQTT_PROP_SUBSCRIPTION_ID, delivery.grant.id);
    draft.publish.props.raw.len = block->len;
    measure(&draft, MQTT_V5);
    if (client->max_aliases_out)
        add_alias(client, &draft, block);
    draft.publish.props.raw.data = buf_reserve(block, MSG_PADDING) ? block->data : NULL;
    return draft;
}

/* Returns false if memory runs out. */
static ALWAYS_INLINE bool make_draft(struct draft *draft, struct client *client,
                                     enum mqtt_version version, struct delivery delivery,
                                     mono_ns now)
{
    const struct msg *msg = delivery.msg;
    struct grant grant = delivery.grant;
    *draft = (struct draft){.publish = {
                                .topic = msg_topic(msg),
                                .props.raw = msg_props(msg),
                                .payload = msg_payload(msg),
                                .qos = grant.qos,
                                .retain = grant.keeps_retain & msg->retain,
                            }};
    if (version == MQTT_V5 &&
        (msg->expires != NEVER || grant.id || grant.has_many_ids || client->max_aliases_out)) {
        *draft = personalize(client, *draft, delivery, now);
        return draft->publish.props.raw.data != NULL;
    }
    measure(draft, version);
    return true;
}

/* Short fields go in whole blocks, which both sides have padding for: that beats a call. */
static ALWAYS_INLINE uint8_t *copy_field(void *to, struct bytes from)
{
    if (UNLIKELY(from.len > SHORT_FIELD))
        return bytes_copy(to, from);
    size_t done = 0;
    do {
        memcpy((uint8_t *)to + done, from.data + done, MSG_PADDING);
        done += MSG_PADDING;
        __asm__("" : "+r"(done)); /* or the compiler turns the loop back into a call */
    } while (done < from.len);
    return (uint8_t *)to + from.len;
}

/* Returns false if memory runs out. */
static ALWAYS_INLINE bool write_draft(struct batch *batch, struct client *client,
                                      enum mqtt_version version, const struct draft *draft,
                                      struct msg *msg)
{
    struct bytes payload = draft->publish.payload;
    bool is_lent = UNLIKELY(payload.len >= LENT_PAYLOAD) && batch_can_borrow(batch) &&
                   (!client_conn(client)->tls || payload.len >= LENT_PAYLOAD_WITH_TLS);
    size_t own_size = draft->size - (is_lent ? payload.len : 0);
    uint8_t *at = buf_reserve(&batch->bytes, own_size + MSG_PADDING);
    if (UNLIKELY(!at))
        return false;
    batch->bytes.len += own_size;
    at = mqtt_put_publish_head(at, version, &draft->publish, draft->body_size, copy_field);
    if (is_lent)
        batch_borrow(batch, payload, msg_ref(msg), msg_release);
    else
        copy_field(at, payload);
    if (UNLIKELY(draft->new_alias))
        aliases_confirm(client, msg_topic(msg), draft->new_alias);
    return true;
}

static void log_too_large(struct client *client, const struct msg *msg)
{
    session_log(client_session(client), LOG_LEVEL_WARNING, "message_too_large",
                "a message on %.*s was dropped: it is over the client's Maximum Packet Size of %u",
                BYTES_ARG(log_brief(msg_topic(msg))), client->max_packet_size);
}

void outbound_release(struct client *client, struct flight *flight, uint16_t packet_id)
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
        outbound_finish(session, flight);
    else
        outbound_release(client, flight, packet_id); /* the client may still hold the id */
}

/* Returns false if it has to wait. */
static bool resend(struct client *client, struct batch *batch, uint32_t index, mono_ns now)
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
    if (!make_draft(&draft, client, client->version, delivery, now)) {
        batch->bytes.failed = true;
        return false;
    }
    if (draft.size > client->max_packet_size)
        log_too_large(client, flight->msg);
    if (draft.size > client->max_packet_size || !flow_may_read(flow, msg_topic(flight->msg))) {
        abandon(client, flight, packet_id);
        return true;
    }
    if (flow->in_flight >= flow->max_in_flight) {
        flow->state = FLOW_AWAITS_ACKS;
        return false;
    }
    draft.publish.packet_id = packet_id;
    draft.publish.dup = session->inflight->grounded > session->inflight->unsent;
    if (!pull_throttlers_admit(flow, draft.size, now)) {
        session->inflight->most_unsent = 0;
        return false;
    }
    if (!write_draft(batch, client, client->version, &draft, flight->msg))
        return false;
    pull_charge_throttlers(flow, draft.size, now);
    flight->is_airborne = true;
    flow->in_flight++;
    return true;
}

/* What an earlier connection left unacknowledged goes first. Returns whether all of it has. */
static bool resend_all(struct client *client, struct batch *batch, size_t budget, mono_ns now)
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
        if (!resend(client, batch, inflight->len - grounded, now))
            return false;
        inflight->grounded = (uint32_t)min_u64(grounded - 1, inflight->len);
        inflight->unsent = (uint32_t)min_u64(inflight->unsent, inflight->grounded);
    }
    return true;
}

static ALWAYS_INLINE void take_off(struct session *session, struct pull *pull,
                                   struct delivery delivery, size_t bytes)
{
    struct inflight *inflight = session->inflight;
    struct journal *journal = session_journal(session);
    bool is_kept = journal && pull_is_kept(pull);
    pull_take(pull, delivery, bytes);
    inflight_add(inflight, session_flow(session), delivery);
    if (UNLIKELY(journal))
        journal_sent(journal, inflight_at(inflight, inflight->len - 1),
                     inflight_id_at(inflight, inflight->len - 1), is_kept);
}

/*
 * After a crash, a QoS 2 message must go again under the id that it first had. So for a stored
 * session the ids are given out now, and the messages follow, through resend(), once they are safe.
 */
static void reserve_ids(struct client *client, struct pull pull)
{
    struct session *session = client_session(client);
    struct flow *flow = session_flow(session);
    uint32_t count = 0, most = UINT16_MAX;
    if (flow_is_throttled(flow))
        most = session->inflight->most_unsent =
            (uint16_t)min_u64(2 * session->inflight->most_unsent + 1, most);
    struct delivery delivery;
    struct draft draft;
    while (count < most && pull_peek(&pull, &delivery) && delivery.grant.qos == 2 &&
           make_draft(&draft, client, client->version, delivery, pull.now) &&
           draft.size <= client->max_packet_size && inflight_make_room(&session->inflight, flow)) {
        take_off(session, &pull, delivery, 0);
        inflight_at(session->inflight, session->inflight->len - 1)->is_airborne = false;
        count++;
    }
    pull_record_run(&pull);
    flow->in_flight -= (uint16_t)count;
    session->inflight->grounded = session->inflight->unsent = count;
    journal_await_sync(session_journal(session));
}

static ALWAYS_INLINE void send_queued(struct client *client, enum mqtt_version version,
                                      struct pull *pull, struct batch *batch, size_t budget)
{
    struct session *session = client_session(client);
    struct flow *flow = session_flow(session);
    const size_t max_packet_size = client->max_packet_size;
    struct delivery delivery;
    struct draft draft;
    for (size_t used = batch_size(batch); pull_peek(pull, &delivery); used += draft.size) {
        if (UNLIKELY(used >= budget)) {
            conn_mark(client_conn(client));
            return;
        }
        if (UNLIKELY(!make_draft(&draft, client, version, delivery, pull->now))) {
            batch->bytes.failed = true;
            return;
        }
        if (UNLIKELY(draft.size > max_packet_size)) {
            log_too_large(client, delivery.msg);
            pull_skip(flow, pull->ring);
            draft.size = max_packet_size; /* skipping uses up the budget too */
            continue;
        }
        if (draft.publish.qos) {
            if (!inflight_make_room(&session->inflight, flow)) {
                flow->state = FLOW_AWAITS_ACKS;
                return;
            }
            draft.publish.packet_id = inflight_id_at(session->inflight, session->inflight->len);
        }
        if (!pull_admit(pull, draft.size))
            return;
        if (UNLIKELY(draft.publish.qos == 2 && flow->disk)) {
            reserve_ids(client, pull_begin(flow, pull->waits, pull->now));
            return;
        }
        if (!write_draft(batch, client, version, &draft, delivery.msg))
            return;
        if (draft.publish.qos) {
            take_off(session, pull, delivery, draft.size);
        } else {
            pull_take(pull, delivery, draft.size);
            msg_unref(delivery.msg);
        }
    }
}

void outbound_fill(struct client *client, struct batch *batch, size_t budget)
{
    struct session *session = client_session(client);
    struct flow *flow = session_flow(session);
    struct loop *loop = client->hub->loop;
    size_t size_before = batch_size(batch);
    struct pull pull =
        pull_begin(flow, &session->tally->waits, flow->shaping ? loop_tick(loop) : loop->now);
    size_t start = batch_size(batch);
    if (resend_all(client, batch, budget, pull.now)) {
        /* Spelled twice, so that each version gets a loop without the other's branches. */
        if (client->version == MQTT_V5)
            send_queued(client, MQTT_V5, &pull, batch, budget);
        else
            send_queued(client, MQTT_V311, &pull, batch, budget);
    }
    session->sent_bytes += batch_size(batch) - start;
    pull_end(&pull);
    if (flow->disk && batch_size(batch) > size_before && flow_is_throttled(flow))
        saved_touch_throttles(session);
}

void outbound_resend_releases(struct client *client)
{
    const struct inflight *inflight = client_session(client)->inflight;
    for (uint32_t i = 0; inflight && i < inflight->len; i++)
        if (inflight_at(inflight, i)->stage == FLIGHT_AWAITS_PUBCOMP)
            outbound_release(client, inflight_at(inflight, i), inflight_id_at(inflight, i));
}
