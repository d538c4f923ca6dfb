#include "broker/mqtt/inbound.h"

#include "broker/mqtt/aliases.h"
#include "broker/mqtt/held.h"
#include "broker/mqtt/resend.h"
#include "broker/session/notices.h"
#include "broker/session/receipts.h"
#include "broker/session/subscriptions.h"
#include "broker/session/tuning.h"
#include "broker/session/will.h"
#include "mqtt/props.h"
#include "mqtt/topic.h"

static void acknowledge(struct client *client, const struct mqtt_publish *publish, uint8_t reason,
                        const char *why)
{
    if (publish->qos && reason == MQTT_SUCCESS)
        held_if_owed(client, HELD_ACK);
    else if (UNLIKELY(client->hub->keeper.owes_sync) &&
             store_is_congested(client->hub->keeper.store))
        held_await_disk(client, HELD_ACK); /* which slows it down */
    if (publish->qos)
        client_send_ack(client, publish->qos == 1 ? MQTT_PUBACK : MQTT_PUBREC, publish->packet_id,
                        reason, why);
}

/*
 * Only an MQTT 5 ack can say no. Otherwise a message that the broker could not take closes the
 * connection, and one that is forbidden is acknowledged: sending it again would never help.
 */
static void refuse(struct client *client, const struct mqtt_publish *publish, uint8_t reason,
                   const char *why)
{
    bool can_say_no = client->version == MQTT_V5 && publish->qos;
    if (!can_say_no && reason != MQTT_NOT_AUTHORIZED && reason != MQTT_PAYLOAD_FORMAT_INVALID) {
        client_close(client, reason, "%s", why);
        return;
    }
    session_log(client_session(client), LOG_LEVEL_WARNING, "publish_refused",
                "its message to %.*s was refused: %s", BYTES_ARG(log_brief(publish->topic)), why);
    acknowledge(client, publish, reason, why);
}

static uint8_t take_request(struct client *client, const struct mqtt_publish *publish,
                            struct buf *error)
{
    struct session *session = client_session(client);
    struct policy_patch *patch = NULL;
    convoy_dispatch(&client->hub->router.convoy);
    if (publish->payload.len && !(patch = config_parse_patch(client->hub->config, publish->payload,
                                                             PATCH_BY_CLIENT, error))) {
        notices_tell_refusal(session, buf_bytes(error));
        buf_append_byte(error, '\0');
        return MQTT_PAYLOAD_FORMAT_INVALID;
    }
    return tuning_set_request(session, patch) ? MQTT_SUCCESS : MQTT_UNSPECIFIED_ERROR;
}

/* Returns whether it was taken; if not, the client has been answered. */
static bool take_publish(struct client *client, const struct mqtt_publish *publish)
{
    struct session *session = client_session(client);
    struct rights rights = session_rights(session);
    const char *why = "its role may not publish there";
    uint8_t reason = MQTT_NOT_AUTHORIZED;
    struct buf error = {0};
    if (LIKELY(session_may_publish(&rights, publish->topic))) {
        reason = hub_publish(client->hub, publish, &session->subscriber, &why);
        if (LIKELY(reason == MQTT_SUCCESS))
            return true;
    } else if (bytes_equal(publish->topic, BYTES("$weir/policy"))) {
        reason = take_request(client, publish, &error);
        why = error.len && !error.failed ? (const char *)error.data : "out of memory";
    } else {
        client->hub->counters.messages_refused++;
    }
    if (reason)
        refuse(client, publish, reason, why);
    buf_fini(&error);
    return reason == MQTT_SUCCESS;
}

static void on_publish(struct client *client, struct mqtt_publish *publish)
{
    struct session *session = client_session(client);
    if (UNLIKELY(publish->props.present)) {
        if (mqtt_props_have(publish->props, MQTT_PROP_SUBSCRIPTION_ID)) {
            client_close(client, MQTT_PROTOCOL_ERROR, "PUBLISH has a subscription identifier");
            return;
        }
        if (mqtt_props_have(publish->props, MQTT_PROP_TOPIC_ALIAS) &&
            !aliases_resolve(client, publish))
            return;
    }
    bool is_exactly_once = publish->qos == 2;
    const char *fault =
        is_exactly_once && session_journal(session) ? keeper_fault(&client->hub->keeper) : NULL;
    if (is_exactly_once && receipts_have(session, publish->packet_id)) {
        keeper_owe_sync(&client->hub->keeper); /* the first copy may not be on disk yet */
        acknowledge(client, publish, MQTT_SUCCESS, NULL);
    } else if (UNLIKELY(fault)) {
        refuse(client, publish, MQTT_QUOTA_EXCEEDED, fault);
    } else if (publish->qos && receipts_count(session) >= client->max_receipts) {
        client_close(client, MQTT_RECEIVE_MAXIMUM_EXCEEDED,
                     "it has more messages unacknowledged than limits.receive_maximum");
    } else if (is_exactly_once && !receipts_add(session, publish->packet_id)) {
        client_close(client, MQTT_UNSPECIFIED_ERROR, "out of memory");
    } else if (take_publish(client, publish)) {
        if (publish->qos || client->hub->keeper.owes_sync)
            acknowledge(client, publish, MQTT_SUCCESS, NULL);
    } else if (is_exactly_once) {
        receipts_remove(session, publish->packet_id);
    }
}

static void on_release(struct client *client, const struct mqtt_ack *ack)
{
    bool was_known = receipts_remove(client_session(client), ack->packet_id);
    /* Once it has PUBCOMP the client may use the id again, so the disk must have let go of it. */
    if (session_journal(client_session(client)))
        held_await_disk(client, HELD_ACK);
    client_send_ack(client, MQTT_PUBCOMP, ack->packet_id,
                    was_known ? MQTT_SUCCESS : MQTT_PACKET_ID_NOT_FOUND, NULL);
}

/* PUBACK, PUBREC or PUBCOMP. */
static void on_ack(struct client *client, enum mqtt_type type, const struct mqtt_ack *ack)
{
    struct session *session = client_session(client);
    struct flow *flow = session_flow(session);
    struct flight *flight = inflight_find(session->inflight, ack->packet_id);
    bool wants_release = type == MQTT_PUBREC && !mqtt_reason_is_failure(ack->reason);
    if (UNLIKELY(!flight)) {
        if (wants_release)
            client_send_ack(client, MQTT_PUBREL, ack->packet_id, MQTT_PACKET_ID_NOT_FOUND, NULL);
        return;
    }
    enum flight_stage answered = type == MQTT_PUBACK   ? FLIGHT_AWAITS_PUBACK
                                 : type == MQTT_PUBREC ? FLIGHT_AWAITS_PUBREC
                                                       : FLIGHT_AWAITS_PUBCOMP;
    bool is_repeat = wants_release && flight->stage == FLIGHT_AWAITS_PUBCOMP;
    if (UNLIKELY(flight->stage != answered && !is_repeat)) {
        client_close(client, MQTT_PROTOCOL_ERROR, "%s is the wrong answer to packet %u",
                     mqtt_type_name(type), ack->packet_id);
    } else if (wants_release) {
        resend_release(client, flight, ack->packet_id);
    } else {
        resend_no_more(session, flight);
        if (flow->state == FLOW_AWAITS_ACKS)
            flow_wake(flow);
    }
}

static bool has_shared_no_local(struct bytes items)
{
    struct bytes name, plain;
    for (struct mqtt_filter filter; mqtt_next_filter(&items, MQTT_SUBSCRIBE, &filter);)
        if (filter.no_local && topic_split_share(filter.text, &name, &plain) == TOPIC_SHARED)
            return true;
    return false;
}

static uint8_t subscribe(struct session *session, const struct mqtt_filter *filter, uint32_t id)
{
    const char *why = NULL;
    uint8_t reason = subscriptions_add(session, filter, id, &why);
    if (mqtt_reason_is_failure(reason))
        session_log(session, LOG_LEVEL_WARNING, "subscribe_refused",
                    "its subscription to %.*s was refused: %s", BYTES_ARG(log_brief(filter->text)),
                    why);
    return reason;
}

/* SUBSCRIBE or UNSUBSCRIBE. */
static void on_filters(struct client *client, enum mqtt_type type, const struct mqtt_list *list)
{
    struct session *session = client_session(client);
    if (type == MQTT_SUBSCRIBE && has_shared_no_local(list->items)) {
        client_close(client, MQTT_PROTOCOL_ERROR, "a shared subscription has No Local set");
        return;
    }
    uint32_t id = mqtt_props_number(list->props, MQTT_PROP_SUBSCRIPTION_ID, 0);
    struct buf reasons = {0};
    struct bytes items = list->items;
    for (struct mqtt_filter filter;
         conn_is_open(client_conn(client)) && mqtt_next_filter(&items, type, &filter);)
        buf_append_byte(&reasons, type == MQTT_SUBSCRIBE ? subscribe(session, &filter, id)
                                  : subscriptions_remove(session, filter.text)
                                      ? MQTT_SUCCESS
                                      : MQTT_NO_SUBSCRIPTION_EXISTED);
    struct mqtt_packet answer = {
        .type = type == MQTT_SUBSCRIBE ? MQTT_SUBACK : MQTT_UNSUBACK,
        .list = {.packet_id = list->packet_id, .items = buf_bytes(&reasons)},
    };
    /* During a fault, only a subscription that it already had can have been granted. */
    if (type == MQTT_UNSUBSCRIBE || !keeper_fault(&client->hub->keeper))
        held_if_owed(client, HELD_SUBACK);
    if (reasons.failed)
        client_close(client, MQTT_UNSPECIFIED_ERROR, "out of memory");
    else
        client_send(client, answer);
    buf_fini(&reasons);
}

static void on_disconnect(struct client *client, const struct mqtt_ack *ack)
{
    struct session *session = client_session(client);
    uint32_t expiry =
        mqtt_props_number(ack->props, MQTT_PROP_SESSION_EXPIRY, session->expiry_seconds);
    if (expiry && !session->expiry_seconds) {
        client_close(client, MQTT_PROTOCOL_ERROR,
                     "DISCONNECT sets a session expiry, where CONNECT set none");
        return;
    }
    session_set_expiry(session, hub_cap_expiry(client->hub, expiry));
    if (ack->reason == MQTT_SUCCESS)
        will_discard(session);
    session_log(session, LOG_LEVEL_DEBUG, "disconnected", "disconnected");
    conn_close(client_conn(client));
}

__attribute__((noinline)) static void on_other(struct client *client,
                                               const struct mqtt_packet *packet)
{
    convoy_dispatch(&client->hub->router.convoy);
    switch (packet->type) {
    case MQTT_PUBREL:
        on_release(client, &packet->ack);
        break;
    case MQTT_SUBSCRIBE:
    case MQTT_UNSUBSCRIBE:
        on_filters(client, packet->type, &packet->list);
        break;
    case MQTT_PINGREQ:
        client_send(client, (struct mqtt_packet){.type = MQTT_PINGRESP});
        break;
    case MQTT_DISCONNECT:
        on_disconnect(client, &packet->ack);
        break;
    default:
        client_close(client, MQTT_PROTOCOL_ERROR, "a connected client may not send %s",
                     mqtt_type_name(packet->type));
    }
}

void inbound_handle(struct client *client, struct mqtt_packet *packet)
{
    enum mqtt_type type = packet->type;
    if (type == MQTT_PUBLISH)
        on_publish(client, &packet->publish);
    else if (type == MQTT_PUBACK || type == MQTT_PUBREC || type == MQTT_PUBCOMP)
        on_ack(client, type, &packet->ack);
    else
        on_other(client, packet);
}
