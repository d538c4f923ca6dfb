/* Pub/sub in RESP 2. Durable payloads go into a stream instead, without their topics. */
#include "tools/load/dialect.h"

#include <stdio.h>
#include <unistd.h>

#define APPEND_ARRAY(out, ...)                       \
    append_array(out, (struct bytes[]){__VA_ARGS__}, \
                 sizeof((struct bytes[]){__VA_ARGS__}) / sizeof(struct bytes))

enum { MAX_ITEMS = 4 };

struct name {
    char text[256];
};

static void append_array(struct buf *out, const struct bytes *items, size_t count)
{
    buf_printf(out, "*%zu\r\n", count);
    for (size_t i = 0; i < count; i++) {
        buf_printf(out, "$%zu\r\n", items[i].len);
        buf_append(out, items[i]);
        buf_append(out, BYTES("\r\n"));
    }
}

static struct bytes pattern(struct name *name, const struct shape *shape)
{
    snprintf(name->text, sizeof name->text, "%s/*", shape->prefix);
    return bytes_str(name->text);
}

static struct bytes stream_key(struct name *name, const struct shape *shape)
{
    snprintf(name->text, sizeof name->text, "%s:%d", shape->prefix, getpid());
    return bytes_str(name->text);
}

static bool is_durable(const struct shape *shape)
{
    return shape->mode == MODE_DURABLE;
}

static const char *objection(const struct shape *shape)
{
    if (is_durable(shape))
        return shape->is_unicast ? "a Redis stream has no topics to choose from" : NULL;
    return shape->qos ? "Redis pub/sub has no QoS 1" : NULL;
}

/* A publisher at QoS 0 spares the server its replies, as in the other protocols. */
static void ping(struct buf *out, const struct caller *caller)
{
    if (caller->is_subscriber || caller->shape->qos) {
        APPEND_ARRAY(out, BYTES("PING"));
        return;
    }
    APPEND_ARRAY(out, BYTES("CLIENT"), BYTES("REPLY"), BYTES("ON"));
    APPEND_ARRAY(out, BYTES("CLIENT"), BYTES("REPLY"), BYTES("OFF"));
}

static void subscribe(struct buf *out, const struct caller *caller)
{
    struct name name;
    if (is_durable(caller->shape))
        ping(out, caller);
    else if (caller->topic.len)
        APPEND_ARRAY(out, BYTES("SUBSCRIBE"), caller->topic);
    else
        APPEND_ARRAY(out, BYTES("PSUBSCRIBE"), pattern(&name, caller->shape));
}

static void resume(struct buf *out, const struct caller *caller)
{
    struct name name;
    APPEND_ARRAY(out, BYTES("XRANGE"), stream_key(&name, caller->shape), BYTES("-"), BYTES("+"));
}

static void leave(struct buf *out, const struct caller *caller)
{
    struct name name;
    if (is_durable(caller->shape) && !caller->is_persistent)
        APPEND_ARRAY(out, BYTES("UNLINK"), stream_key(&name, caller->shape));
    APPEND_ARRAY(out, BYTES("QUIT"));
}

static void publish(struct buf *out, const struct shape *shape, struct bytes topic,
                    struct bytes payload)
{
    struct name name;
    /* The field has one name throughout, which lets the server store entries most compactly. */
    if (is_durable(shape))
        APPEND_ARRAY(out, BYTES("XADD"), stream_key(&name, shape), BYTES("*"), BYTES("m"), payload);
    else
        APPEND_ARRAY(out, BYTES("PUBLISH"), topic, payload);
}

static void deliver(struct buf *out, const struct shape *shape, struct bytes topic,
                    struct bytes payload)
{
    struct name name;
    APPEND_ARRAY(out, BYTES("pmessage"), pattern(&name, shape), topic, payload);
}

/* An integer counts as a string, and the header of a nested array is passed over. */
static bool take_item(struct bytes *in, struct bytes *item)
{
    do
        if (!dialect_take_line(in, item))
            return false;
    while (bytes_start_with(*item, BYTES("*")));
    return !bytes_start_with(*item, BYTES("$")) || dialect_take_counted(in, *item, item);
}

static struct event take_array(struct bytes *in, size_t count, const struct shape *shape)
{
    if (count && !in->len)
        return (struct event){.type = EVENT_INCOMPLETE};
    if (!count || in->data[0] == '*') /* the answer to XRANGE, whose entries follow */
        return (struct event){.type = EVENT_NOTHING};
    count += is_durable(shape); /* an entry is [id, [field, value]] */
    if (count < 2 || count > MAX_ITEMS)
        return event_error(BYTES("the server sent an array that nothing called for"));

    struct bytes items[MAX_ITEMS];
    for (size_t i = 0; i < count; i++)
        if (!take_item(in, &items[i]))
            return (struct event){.type = EVENT_INCOMPLETE};
    if (is_durable(shape))
        return (struct event){EVENT_MESSAGE, .payload = items[count - 1]};
    if (bytes_equal(items[0], BYTES("pmessage")) || bytes_equal(items[0], BYTES("message")))
        return (struct event){EVENT_MESSAGE, .topic = items[count - 2],
                              .payload = items[count - 1]};
    return (struct event){.type = EVENT_REPLY};
}

static struct event parse(struct bytes in, const struct shape *shape, struct buf *out)
{
    (void)out;
    struct bytes rest = in, line, entry_id;
    struct event event = {.type = EVENT_INCOMPLETE};
    if (!dialect_take_line(&rest, &line))
        return event;
    if (in.data[0] == '*')
        event = take_array(&rest, dialect_last_number(line), shape);
    else if (in.data[0] == '$')
        event.type = dialect_take_counted(&rest, line, &entry_id) ? EVENT_ACK : EVENT_INCOMPLETE;
    else if (in.data[0] == '+')
        event.type = EVENT_REPLY;
    else
        return event_error(line);
    event.size = in.len - rest.len;
    return event;
}

const struct dialect dialect_redis = {
    .separator = '/',
    .objection = objection,
    .greet = ping,
    .subscribe = subscribe,
    .ping = ping,
    .resume = resume,
    .leave = leave,
    .publish = publish,
    .deliver = deliver,
    .parse = parse,
};
