#include "tests/support/dialogue.h"

#include <sys/socket.h>

/* Sends a SUBSCRIBE or UNSUBSCRIBE of one filter, and returns the reason in its ack. */
static uint8_t ask(struct client *client, enum mqtt_type type, struct mqtt_filter filter,
                   struct mqtt_props props)
{
    struct buf items = {0};
    mqtt_encode_filter(&items, type, &filter);
    uint16_t id = client_next_id(client);
    send_packet(client, type, .list = {id, props, scratch_take(&items)});
    struct mqtt_list ack = await_packet(client, type + 1)->packet.list;
    cr_assert_eq(ack.packet_id, id);
    cr_assert_eq(ack.items.len, type == MQTT_SUBSCRIBE || client->options.version == MQTT_V5);
    return ack.items.len ? ack.items.data[0] : MQTT_SUCCESS;
}

void subscribe_with(struct client *client, struct subscription wish)
{
    struct mqtt_filter filter = {bytes_str(wish.filter), wish.qos, wish.no_local,
                                 wish.retain_as_published, wish.retain_handling};
    struct mqtt_props props = {0};
    if (wish.id)
        props = PROPS(NUMBER(SUBSCRIPTION_ID, wish.id));
    uint8_t reason = ask(client, MQTT_SUBSCRIBE, filter, props);
    cr_assert_eq(reason, wish.refused ? wish.refused : wish.qos, "%s: SUBACK for %.100s says %s",
                 client->options.id, wish.filter, mqtt_reason_name(reason));
}

uint8_t unsubscribe(struct client *client, const char *filter)
{
    return ask(client, MQTT_UNSUBSCRIBE, (struct mqtt_filter){.text = bytes_str(filter)},
               (struct mqtt_props){0});
}

void send_ack(struct client *client, enum mqtt_type type, uint16_t packet_id)
{
    send_packet(client, type, .ack = {.packet_id = packet_id});
}

uint8_t await_ack(struct client *client, enum mqtt_type type, uint16_t packet_id)
{
    struct mqtt_ack ack = await_packet(client, type)->packet.ack;
    cr_assert_eq(ack.packet_id, packet_id, "%s: %s is for packet %u, not %u", client->options.id,
                 mqtt_type_name(type), ack.packet_id, packet_id);
    return ack.reason;
}

uint16_t send_publish_with(struct client *client, struct message message)
{
    send_bytes(client, message_bytes(client, &message));
    return message.packet_id;
}

uint8_t try_publish_with(struct client *client, struct message message)
{
    uint16_t id = send_publish_with(client, message);
    if (!message.qos) {
        ping(client);
        return MQTT_SUCCESS;
    }
    uint8_t reason = await_ack(client, message.qos == 1 ? MQTT_PUBACK : MQTT_PUBREC, id);
    if (message.qos == 2 && !mqtt_reason_is_failure(reason)) {
        send_ack(client, MQTT_PUBREL, id);
        cr_assert_eq(await_ack(client, MQTT_PUBCOMP, id), MQTT_SUCCESS);
    }
    return reason;
}

void publish_with(struct client *client, struct message message)
{
    uint8_t reason = try_publish_with(client, message);
    cr_assert(!mqtt_reason_is_failure(reason), "%s: publishing to %.100s was refused: %s",
              client->options.id, message.topic, mqtt_reason_name(reason));
}

struct message receive(struct client *client)
{
    const struct received *received = expect_packet(client, MQTT_PUBLISH);
    const struct mqtt_publish *got = &received->packet.publish;
    return (struct message){
        .topic = scratch_copy(got->topic),
        .payload = (const char *)got->payload.data, /* it ends the packet, so a NUL follows */
        .len = got->payload.len,
        .qos = got->qos,
        .retain = got->retain,
        .dup = got->dup,
        .packet_id = got->packet_id,
        .props = got->props,
        .size = received->size,
        .arrived = received->arrived,
    };
}

void acknowledge(struct client *client, struct message message)
{
    if (message.qos == 1)
        send_ack(client, MQTT_PUBACK, message.packet_id);
    if (message.qos == 2) {
        send_ack(client, MQTT_PUBREC, message.packet_id);
        await_ack(client, MQTT_PUBREL, message.packet_id);
        send_ack(client, MQTT_PUBCOMP, message.packet_id);
    }
}

static const char *describe(const struct message *message)
{
    return textf("%.100s \"%.100s\" (QoS %u%s%s)", message->topic, message->payload, message->qos,
                 message->retain ? ", retained" : "", message->dup ? ", DUP" : "");
}

struct message expect_unacked_with(struct client *client, struct message wanted)
{
    struct message got = receive(client);
    size_t len = wanted.len ? wanted.len : strlen(wanted.payload);
    cr_assert(!strcmp(got.topic, wanted.topic) &&
                  bytes_equal(bytes_of(got.payload, got.len), bytes_of(wanted.payload, len)) &&
                  got.qos == wanted.qos && got.retain == wanted.retain && got.dup == wanted.dup,
              "%s: expected %s, but got %s", client->options.id, describe(&wanted), describe(&got));
    if (wanted.packet_id)
        cr_assert_eq(got.packet_id, wanted.packet_id);
    expect_props(got.props, wanted.props);
    return got;
}

struct message expect_message_with(struct client *client, struct message wanted)
{
    struct message got = expect_unacked_with(client, wanted);
    acknowledge(client, got);
    return got;
}

void ping(struct client *client)
{
    send_packet(client, MQTT_PINGREQ);
    await_packet(client, MQTT_PINGRESP);
}

void expect_nothing(struct client *client)
{
    /* Twice, because a PINGRESP may pass the messages that share its write. */
    for (int i = 0; i < 2; i++) {
        send_packet(client, MQTT_PINGREQ);
        expect_packet(client, MQTT_PINGRESP);
    }
}

void expect_drained(struct client *client)
{
    const char *topic = textf("marker/%d", client->stream.fd);
    subscribe(client, topic);
    publish(client, topic, "end");
    expect_message(client, topic, "end");
    unsubscribe(client, topic);
}

void hang_up(struct client *client)
{
    shutdown(client->stream.fd, SHUT_WR);
    stream_read_all(&client->stream);
    client_drop(client);
}

void disconnect(struct client *client)
{
    send_packet(client, MQTT_DISCONNECT);
    hang_up(client);
}

void expect_closed(struct client *client)
{
    const struct received *received = next_packet(client);
    cr_assert_null(received, "%s: expected the end of the connection, but got %s",
                   client->options.id, packet_describe(received));
    client_drop(client);
}

void expect_disconnect(struct client *client, uint8_t reason)
{
    if (client->options.version == MQTT_V5) {
        uint8_t given = expect_packet(client, MQTT_DISCONNECT)->packet.ack.reason;
        cr_assert_eq(given, reason, "%s: DISCONNECT says %s, not %s", client->options.id,
                     mqtt_reason_name(given), mqtt_reason_name(reason));
    }
    expect_closed(client);
}
