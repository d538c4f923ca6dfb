/* What the generator says and hears, in each protocol. A dialect touches no socket. */
#pragma once

#include "base/buf.h"
#include "tools/load/shape.h"

enum { MAX_PAYLOAD_BYTES = 1 << 20, MAX_FRAME_BYTES = 2 * MAX_PAYLOAD_BYTES };

enum event_type {
    EVENT_INCOMPLETE,
    EVENT_NOTHING,
    EVENT_REPLY, /* to a request */
    EVENT_MESSAGE,
    EVENT_ACK, /* of the oldest unacknowledged message */
    EVENT_ERROR,
};

struct event {
    enum event_type type;
    size_t size; /* of the input that it stands for */
    struct bytes topic, payload;
    struct bytes error;
    uint16_t receive_maximum; /* in a reply, if the broker sets one */
};

/* Who a client is, and what it wants. */
struct caller {
    const struct shape *shape;
    char id[32];
    const char *user, *password;
    const char *policy; /* JSON for Weir, or NULL */
    struct bytes topic; /* to subscribe to; empty for all */
    bool is_subscriber, is_persistent;
};

/* A request draws exactly one EVENT_REPLY. */
typedef void dialect_request(struct buf *out, const struct caller *caller);
typedef void dialect_frame(struct buf *out, const struct shape *shape, struct bytes topic,
                           struct bytes payload);

struct dialect {
    char separator;      /* between the levels of a topic */
    bool has_packet_ids; /* at QoS 1, in the two bytes after the topic */
    /* NULL if it can carry this traffic; else the reason. */
    const char *(*objection)(const struct shape *shape);

    dialect_request *greet, *subscribe, *ping;
    /* These two draw no reply and may be NULL. */
    dialect_request *resume; /* asks for what was kept for a persistent subscriber */
    dialect_request *leave;

    dialect_frame *publish;
    dialect_frame *deliver; /* what a broker is expected to send to a wildcard subscriber */
    /* Reads one event, which borrows from `in`, and adds to `out` any answer that it calls for. */
    struct event (*parse)(struct bytes in, const struct shape *shape, struct buf *out);
};

extern const struct dialect dialect_mqtt, dialect_nats, dialect_redis;

static inline struct event event_error(struct bytes error)
{
    return (struct event){.type = EVENT_ERROR, .error = error};
}

/* Takes a line that ends in CR LF off the front of `in`. Returns false if it is not whole yet. */
static inline bool dialect_take_line(struct bytes *in, struct bytes *line)
{
    const uint8_t *end = in->len ? memchr(in->data, '\n', in->len) : NULL;
    if (!end)
        return false;
    size_t len = (size_t)(end - in->data);
    *line = bytes_of(in->data, len ? len - 1 : 0);
    *in = bytes_skip(*in, len + 1);
    return true;
}

/* The number that ends a line. */
static inline size_t dialect_last_number(struct bytes line)
{
    size_t number = 0;
    for (size_t scale = 1; line.len && (uint8_t)(line.data[--line.len] - '0') < 10; scale *= 10)
        number += (size_t)(line.data[line.len] - '0') * scale;
    return number;
}

/* Takes the bytes, and their CR LF, whose count ends `line`. Returns false if some are missing. */
static inline bool dialect_take_counted(struct bytes *in, struct bytes line, struct bytes *value)
{
    *value = bytes_of(in->data, dialect_last_number(line));
    if (in->len < 2 || value->len > in->len - 2)
        return false;
    *in = bytes_skip(*in, value->len + 2);
    return true;
}
