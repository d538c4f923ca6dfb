#include "broker/mqtt/draft.h"

#include "broker/mqtt/aliases.h"
#include "mqtt/encode.h"
#include "mqtt/props.h"

/* TLS gains more from full records than from saving a copy. */
enum { LENT_PAYLOAD_WITH_TLS = 64 * 1024 };

static void add_subscription_id(void *block, struct bytes filter,
                                struct subscription_options options)
{
    (void)filter;
    if (options.grant.id)
        mqtt_props_add_number(block, MQTT_PROP_SUBSCRIPTION_ID, options.grant.id);
}

static void measure(struct draft *draft, enum mqtt_version version)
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
static void personalize(struct draft *draft, struct client *client, struct delivery delivery,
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
    draft->publish.props.raw.len = block->len;
    measure(draft, MQTT_V5);
    if (client->max_aliases_out)
        add_alias(client, draft, block);
    draft->publish.props.raw.data = block->data;
}

bool draft_make(struct draft *draft, struct client *client, struct delivery delivery, mono_ns now,
                struct batch *batch)
{
    *draft = (struct draft){.publish = draft_publish_of(delivery), .msg = delivery.msg};
    if (client->version != MQTT_V5) {
        measure(draft, MQTT_V311);
        return true;
    }
    personalize(draft, client, delivery, now);
    batch->bytes.failed |= client->hub->scratch.failed;
    return !batch->bytes.failed;
}

bool draft_fits(const struct draft *draft, struct client *client)
{
    if (draft->size <= client->max_packet_size)
        return true;
    session_log(client_session(client), LOG_LEVEL_WARNING, "message_too_large",
                "a message on %.*s was dropped: it is over the client's Maximum Packet Size of %u",
                BYTES_ARG(log_brief(msg_topic(draft->msg))), client->max_packet_size);
    return false;
}

bool draft_write(const struct draft *draft, struct client *client, struct batch *batch)
{
    struct bytes payload = draft->publish.payload;
    bool is_lent = batch_can_borrow(batch) && payload.len >= DRAFT_LENT_PAYLOAD &&
                   (!client_conn(client)->tls || payload.len >= LENT_PAYLOAD_WITH_TLS);
    size_t own_size = draft->size - (is_lent ? payload.len : 0);
    uint8_t *at = buf_reserve(&batch->bytes, own_size);
    if (!at)
        return false;
    batch->bytes.len += own_size;
    at = mqtt_put_publish_head(at, client->version, &draft->publish, draft->body_size, bytes_copy);
    if (is_lent)
        batch_borrow(batch, payload, msg_ref(draft->msg), msg_release);
    else
        bytes_copy(at, payload);
    if (draft->new_alias)
        aliases_confirm(client, msg_topic(draft->msg), draft->new_alias);
    return true;
}
