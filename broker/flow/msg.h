/*
 * A published message: allocated once, immutable and shared by every queue that holds it.
 *
 *     [ struct msg | topic | properties | payload | padding ]
 */
#pragma once

#include "base/clock.h"
#include "mqtt/packet.h"

/* Readable bytes after the payload, so that short fields can be copied in whole blocks. */
enum { MSG_PADDING = 32 };

struct msg {
    uint32_t refs;
    uint32_t size; /* what a queue is charged: about its size on the wire */
    uint32_t payload_len;
    uint32_t props_len; /* without the topic alias and the expiry, which differ for each client */
    uint16_t topic_len;
    uint8_t qos;
    bool retain;
    bool may_conflate; /* not QoS 2, a request or a response */
    mono_ns arrived;
    mono_ns expires; /* or NEVER */
    uint64_t serial; /* in the store, once a backlog has kept it; else 0 */
    size_t *account; /* counts its memory for as long as it lives */
    uint8_t data[];
};

/* The caller holds the one reference. NULL if memory runs out. */
struct msg *msg_new(size_t *account, const struct mqtt_publish *publish, mono_ns now);
/* The same message, but with no serial. */
struct msg *msg_copy(size_t *account, const struct msg *msg);
void msg_free(struct msg *msg);
/* Moves the count of its memory to another account. */
void msg_charge_to(struct msg *msg, size_t *account);
/* msg_unref() for those who hold a void pointer. */
void msg_release(void *msg);

static inline struct msg *msg_ref(struct msg *msg)
{
    msg->refs++;
    return msg;
}

static inline void msg_unref(struct msg *msg)
{
    if (msg && !--msg->refs)
        msg_free(msg);
}

static inline size_t msg_memory(const struct msg *msg)
{
    return sizeof *msg + msg->size + MSG_PADDING;
}

static inline struct bytes msg_topic(const struct msg *msg)
{
    return bytes_of(msg->data, msg->topic_len);
}

static inline struct bytes msg_props(const struct msg *msg)
{
    return bytes_of(msg->data + msg->topic_len, msg->props_len);
}

static inline struct bytes msg_payload(const struct msg *msg)
{
    return bytes_of(msg->data + msg->topic_len + msg->props_len, msg->payload_len);
}

static inline bool msg_has_expired(const struct msg *msg, mono_ns now)
{
    return msg->expires <= now;
}
