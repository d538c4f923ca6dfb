#include "broker/flow/msg.h"

#include "mqtt/props.h"

#include <stdlib.h>

enum { WIRE_OVERHEAD = 4 };

/* An expiry of 0 seconds still reaches the clients that can take it at once. */
#define SHORTEST_LIFE (100 * MILLISECOND)

/* Keeps the properties that pass to subscribers unchanged, in their order. */
static uint8_t *take_props(struct msg *msg, uint8_t *at, struct mqtt_props props)
{
    for (struct mqtt_prop prop; mqtt_props_next(&props.raw, &prop);) {
        if (prop.id == MQTT_PROP_RESPONSE_TOPIC || prop.id == MQTT_PROP_CORRELATION_DATA)
            msg->may_conflate = false;
        if (prop.id == MQTT_PROP_MESSAGE_EXPIRY)
            msg->expires = msg->arrived + max_u64(prop.number * SECOND, SHORTEST_LIFE);
        else if (prop.id != MQTT_PROP_TOPIC_ALIAS && prop.id != MQTT_PROP_WILL_DELAY)
            at = bytes_copy(at, prop.raw);
    }
    return at;
}

struct msg *msg_new(size_t *account, const struct mqtt_publish *publish, mono_ns now)
{
    size_t most = publish->topic.len + publish->props.raw.len + publish->payload.len;
    struct msg *msg = malloc(sizeof *msg + most + MSG_PADDING);
    if (!msg)
        return NULL;
    *msg = (struct msg){
        .refs = 1,
        .payload_len = (uint32_t)publish->payload.len,
        .topic_len = (uint16_t)publish->topic.len,
        .qos = publish->qos,
        .retain = publish->retain,
        .may_conflate = publish->qos < 2,
        .arrived = now,
        .expires = NEVER,
        .account = account,
    };
    uint8_t *props = bytes_copy(msg->data, publish->topic), *payload = props;
    if (publish->props.raw.len)
        payload = take_props(msg, props, publish->props);
    msg->props_len = (uint32_t)(payload - props);
    msg->size = (uint32_t)(bytes_copy(payload, publish->payload) - msg->data) + WIRE_OVERHEAD;
    *account += msg_memory(msg);
    return msg;
}

struct msg *msg_copy(size_t *account, const struct msg *msg)
{
    struct msg *copy = malloc(msg_memory(msg));
    if (!copy)
        return NULL;
    memcpy(copy, msg, sizeof *msg + msg->size - WIRE_OVERHEAD);
    copy->refs = 1;
    copy->serial = 0;
    copy->account = account;
    *account += msg_memory(copy);
    return copy;
}

void msg_free(struct msg *msg)
{
    *msg->account -= msg_memory(msg);
    free(msg);
}

void msg_charge_to(struct msg *msg, size_t *account)
{
    *msg->account -= msg_memory(msg);
    msg->account = account;
    *account += msg_memory(msg);
}

void msg_release(void *msg)
{
    msg_unref(msg);
}
