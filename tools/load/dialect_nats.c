#include "tools/load/dialect.h"

static const char *objection(const struct shape *shape)
{
    return shape->qos ? "NATS has no QoS 1" : NULL;
}

static void ping(struct buf *out, const struct caller *caller)
{
    (void)caller;
    buf_append(out, BYTES("PING\r\n"));
}

static void greet(struct buf *out, const struct caller *caller)
{
    buf_append(out, BYTES("CONNECT {\"verbose\":false,\"pedantic\":false}\r\n"));
    ping(out, caller);
}

static void subscribe(struct buf *out, const struct caller *caller)
{
    if (caller->topic.len)
        buf_printf(out, "SUB %.*s 1\r\n", BYTES_ARG(caller->topic));
    else
        buf_printf(out, "SUB %s.> 1\r\n", caller->shape->prefix);
    ping(out, caller);
}

static void append_payload(struct buf *out, struct bytes payload)
{
    buf_printf(out, " %zu\r\n", payload.len);
    buf_append(out, payload);
    buf_append(out, BYTES("\r\n"));
}

static void publish(struct buf *out, const struct shape *shape, struct bytes topic,
                    struct bytes payload)
{
    (void)shape;
    buf_printf(out, "PUB %.*s", BYTES_ARG(topic));
    append_payload(out, payload);
}

static void deliver(struct buf *out, const struct shape *shape, struct bytes topic,
                    struct bytes payload)
{
    (void)shape;
    buf_printf(out, "MSG %.*s 1", BYTES_ARG(topic));
    append_payload(out, payload);
}

static struct event parse(struct bytes in, const struct shape *shape, struct buf *out)
{
    (void)shape;
    struct bytes rest = in, line;
    struct event event = {.type = EVENT_INCOMPLETE};
    if (!dialect_take_line(&rest, &line))
        return event;
    if (bytes_start_with(line, BYTES("MSG "))) {
        struct bytes fields = bytes_skip(line, strlen("MSG "));
        const uint8_t *space = memchr(fields.data, ' ', fields.len);
        event.topic = bytes_of(fields.data, space ? (size_t)(space - fields.data) : 0);
        if (dialect_take_counted(&rest, line, &event.payload))
            event.type = EVENT_MESSAGE;
    } else if (bytes_equal(line, BYTES("PONG"))) {
        event.type = EVENT_REPLY;
    } else if (bytes_equal(line, BYTES("PING"))) {
        buf_append(out, BYTES("PONG\r\n"));
        event.type = EVENT_NOTHING;
    } else if (bytes_start_with(line, BYTES("INFO "))) {
        event.type = EVENT_NOTHING;
    } else {
        return event_error(line);
    }
    event.size = in.len - rest.len;
    return event;
}

const struct dialect dialect_nats = {
    .separator = '.',
    .objection = objection,
    .greet = greet,
    .subscribe = subscribe,
    .ping = ping,
    .publish = publish,
    .deliver = deliver,
    .parse = parse,
};
