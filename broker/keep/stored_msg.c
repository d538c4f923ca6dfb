#include "broker/keep/stored_msg.h"

#include "broker/store/pack.h"

/* The topic, the properties and the payload follow it. */
struct header {
    uint64_t arrived, expires;
    uint32_t props_len;
    uint16_t topic_len;
    uint8_t qos, flags;
};

enum { RETAIN = 1, MAY_CONFLATE = 2 };

static struct bytes fields_of(const struct msg *msg)
{
    return bytes_of(msg->data, (size_t)msg->topic_len + msg->props_len + msg->payload_len);
}

size_t stored_msg_size(const struct msg *msg)
{
    return sizeof(struct header) + fields_of(msg).len;
}

void stored_msg_pack(struct buf *out, const struct msg *msg, uint64_t wall_offset)
{
    struct header header = {
        .arrived = clock_to_wall(msg->arrived, wall_offset),
        .expires = clock_to_wall(msg->expires, wall_offset),
        .props_len = msg->props_len,
        .topic_len = msg->topic_len,
        .qos = msg->qos,
        .flags = (msg->retain ? RETAIN : 0) | (msg->may_conflate ? MAY_CONFLATE : 0),
    };
    PACK(out, header);
    buf_append(out, fields_of(msg));
}

struct msg *stored_msg_unpack(size_t *account, struct bytes stored, uint64_t wall_offset)
{
    struct unpacker in = {.rest = stored};
    struct header header;
    UNPACK(&in, header);
    struct mqtt_publish publish = {.qos = header.qos, .retain = header.flags & RETAIN};
    publish.topic = unpack_raw(&in, header.topic_len);
    publish.props.raw = unpack_raw(&in, header.props_len);
    publish.payload = in.rest;
    struct msg *msg = msg_new(account, &publish, clock_from_wall(header.arrived, wall_offset));
    if (msg) {
        msg->expires = clock_from_wall(header.expires, wall_offset);
        msg->may_conflate = header.flags & MAY_CONFLATE;
    }
    return msg;
}

mono_ns stored_msg_expiry(struct bytes stored, uint64_t wall_offset)
{
    struct unpacker in = {.rest = stored};
    struct header header;
    UNPACK(&in, header);
    return clock_from_wall(header.expires, wall_offset);
}
