#include "tests/support/client.h"

#include "mqtt/decode.h"
#include "tests/support/websocket.h"

#include <criterion/criterion.h>

static void drop_at_exit(int status, void *client)
{
    (void)status;
    client_drop(client);
}

struct client *client_open_with(struct broker *broker, struct client_options options)
{
    options.version = options.version ? options.version : broker->options.version;
    if (options.websocket && !options.listener)
        options.listener = options.tls ? LISTENER_HTTP_TLS : LISTENER_HTTP;
    if (options.tls && !options.listener)
        options.listener = LISTENER_MQTT_TLS;
    struct client *client = scratch_alloc(sizeof *client);
    client->options = options;
    client->stream = stream_open(broker, (struct stream_options){
                                             .listener = options.listener,
                                             .tls = options.tls,
                                             .certificate = options.certificate,
                                             .small_buffer = options.small_buffer,
                                         });
    list_init(&client->set_aside);
    on_exit(drop_at_exit, client);
    if (options.websocket)
        websocket_open(&client->stream, options.headers);
    return client;
}

struct client *client_connect_with(struct broker *broker, struct client_options options)
{
    struct client *client = client_open_with(broker, options);
    send_bytes(client, connect_bytes(client));
    client->connack = expect_packet(client, MQTT_CONNACK)->packet.connack;
    cr_assert_eq(client->connack.reason, options.refused, "%s: CONNACK says %s, not %s", options.id,
                 mqtt_reason_name(client->connack.reason), mqtt_reason_name(options.refused));
    if (options.refused)
        cr_assert_null(next_packet(client), "%s: a packet follows the refusal", options.id);
    return client;
}

void client_drop(struct client *client)
{
    if (client->stream.fd >= 0)
        stream_close(&client->stream);
    buf_fini(&client->in);
    buf_fini(&client->frames);
}

uint16_t client_next_id(struct client *client)
{
    return client->last_packet_id = client->last_packet_id % MQTT_MAX_PACKET_ID + 1;
}

struct bytes packet_bytes(const struct client *client, struct mqtt_packet packet)
{
    struct buf out = {0};
    mqtt_encode(&out, client->options.version, &packet);
    return scratch_take(&out);
}

static struct mqtt_publish publish_of(const struct message *message)
{
    return (struct mqtt_publish){
        .topic = bytes_str(message->topic),
        .payload =
            message->len ? bytes_of(message->payload, message->len) : bytes_str(message->payload),
        .props = message->props,
        .packet_id = message->packet_id,
        .qos = message->qos,
        .retain = message->retain,
        .dup = message->dup,
    };
}

struct bytes connect_bytes(const struct client *client)
{
    const struct client_options *options = &client->options;
    struct buf props = {0};
    buf_append(&props, options->props.raw);
    if (options->persistent)
        mqtt_props_add_number(&props, MQTT_PROP_SESSION_EXPIRY, UINT32_MAX);
    struct mqtt_connect connect = {
        .version = options->version,
        .clean_start = !options->resume && !options->persistent,
        .has_will = options->will.topic,
        .has_user = options->user,
        .has_password = options->password,
        .keepalive_seconds = options->keepalive_seconds,
        .client_id = bytes_str(options->id),
        .user = bytes_str(options->user),
        .password = bytes_str(options->password),
        .props = {.raw = scratch_take(&props)},
        .will = publish_of(&options->will),
    };
    return packet_bytes(client, (struct mqtt_packet){MQTT_CONNECT, .connect = connect});
}

struct bytes message_bytes(struct client *client, struct message *message)
{
    if (message->qos && !message->packet_id)
        message->packet_id = client_next_id(client);
    return packet_bytes(client, (struct mqtt_packet){MQTT_PUBLISH, .publish = publish_of(message)});
}

void send_bytes(struct client *client, struct bytes bytes)
{
    if (client->options.websocket)
        bytes = frame_bytes(FRAME_BINARY, bytes);
    cr_assert(stream_write(&client->stream, bytes), "%s: the broker has closed the connection",
              client->options.id);
}

void send_together(struct client *client, struct bytes first, struct bytes second)
{
    struct buf both = {0};
    buf_append(&both, first);
    buf_append(&both, second);
    send_bytes(client, scratch_take(&both));
}

static bool read_more(struct client *client)
{
    if (!client->options.websocket)
        return stream_read(&client->stream, &client->in);
    cr_assert_eq(client->in.len, 0, "%s: a frame ends inside a packet", client->options.id);
    struct frame frame = frame_read(&client->stream, &client->frames);
    if (frame.kind == FRAME_BINARY)
        buf_append(&client->in, frame.payload);
    return frame.kind && frame.kind != FRAME_CLOSE;
}

static struct received *read_packet(struct client *client)
{
    struct mqtt_decoder decoder = {.version = client->options.version, .max_bytes = SIZE_MAX};
    struct received *received = scratch_alloc(sizeof *received);
    struct mqtt_packet *packet = &received->packet;
    enum decode result;
    while ((result = mqtt_decode(&decoder, buf_bytes(&client->in), packet, &received->size)) ==
           DECODE_NEED_MORE)
        if (!read_more(client))
            return NULL;
    cr_assert_eq(result, DECODE_OK, "%s: the broker sent a bad packet: %s", client->options.id,
                 decoder.why);

    /* Again, so that the packet borrows from a copy that lasts. */
    const char *copy = scratch_copy(bytes_of(client->in.data, received->size));
    mqtt_decode(&decoder, bytes_of(copy, received->size), packet, &received->size);
    buf_consume(&client->in, received->size);
    received->arrived = clock_now();
    return received;
}

struct received *next_packet(struct client *client)
{
    struct list *link = list_shift(&client->set_aside);
    return link ? CONTAINER_OF(link, struct received, link) : read_packet(client);
}

static struct received *check_type(const struct client *client, struct received *received,
                                   enum mqtt_type type)
{
    if (!received)
        process_is_running(client->stream.broker->process); /* reports a sanitizer's finding */
    cr_assert(received && received->packet.type == type, "%s: expected %s, but got %s",
              client->options.id, mqtt_type_name(type), packet_describe(received));
    return received;
}

struct received *expect_packet(struct client *client, enum mqtt_type type)
{
    return check_type(client, next_packet(client), type);
}

struct received *await_packet(struct client *client, enum mqtt_type type)
{
    LIST_EACH (earlier, &client->set_aside, struct received, link) {
        if (earlier->packet.type == type) {
            list_remove(&earlier->link);
            return earlier;
        }
    }
    for (;;) {
        struct received *received = read_packet(client);
        if (!received || received->packet.type == type || received->packet.type == MQTT_DISCONNECT)
            return check_type(client, received, type);
        list_append(&client->set_aside, &received->link);
    }
}

const char *packet_describe(const struct received *received)
{
    if (!received)
        return "the end of the connection";
    const struct mqtt_packet *packet = &received->packet;
    if (packet->type == MQTT_PUBLISH)
        return textf("PUBLISH %.*s \"%.100s\"", BYTES_ARG(packet->publish.topic),
                     scratch_copy(packet->publish.payload));
    if (packet->type == MQTT_DISCONNECT)
        return textf("DISCONNECT (%s)", mqtt_reason_name(packet->ack.reason));
    return mqtt_type_name(packet->type);
}
