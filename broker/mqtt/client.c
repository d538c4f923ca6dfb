#include "broker/mqtt/client.h"

#include "broker/mqtt/aliases.h"
#include "broker/mqtt/handshake.h"
#include "broker/mqtt/held.h"
#include "broker/mqtt/inbound.h"
#include "broker/mqtt/outbound.h"
#include "mqtt/encode.h"
#include "mqtt/props.h"

#include <stdarg.h>

enum {
    /* Five strings of the longest kind and as much again for properties. */
    MAX_CONNECT_SIZE = 10 * MQTT_MAX_STRING,
    /* A client that asks and never reads is not read either, once this much is owed to it. */
    MAX_CONTROL_BYTES = 1024 * 1024,
};

static struct client *client_of(const struct attachment *attachment)
{
    return CONTAINER_OF(attachment, struct client, attachment);
}

static struct mqtt_props *props_of(struct mqtt_packet *packet)
{
    if (packet->type == MQTT_CONNACK)
        return &packet->connack.props;
    bool is_list = packet->type == MQTT_SUBACK || packet->type == MQTT_UNSUBACK;
    return is_list ? &packet->list.props : &packet->ack.props;
}

void client_send(struct client *client, struct mqtt_packet packet)
{
    if (client->has_said_goodbye)
        return;
    bool passes = packet.type == MQTT_PINGRESP && !held_has(client, HELD_SUBACK);
    struct buf *control = client->held && !passes ? &client->held->bytes : &client->control;
    size_t start = control->len;
    enum mqtt_version version = client->version ? client->version : MQTT_V311;
    mqtt_encode(control, version, &packet);
    if (control->len - start > client->max_packet_size) {
        control->len = start;
        *props_of(&packet) = (struct mqtt_props){0};
        mqtt_encode(control, version, &packet);
    }
    if (control->len - start > client->max_packet_size) {
        control->len = start;
        client_close(client, MQTT_PACKET_TOO_LARGE, "its Maximum Packet Size is too small for a %s",
                     mqtt_type_name(packet.type));
    }
    conn_mark(client_conn(client));
}

static void send_with_reason_string(struct client *client, struct mqtt_packet packet,
                                    const char *why)
{
    struct buf block = {0};
    if (why && utf8_is_text(bytes_str(why)))
        mqtt_props_add_bytes(&block, MQTT_PROP_REASON_STRING, bytes_str(why));
    if (!block.failed)
        props_of(&packet)->raw = buf_bytes(&block);
    client_send(client, packet);
    buf_fini(&block);
}

void client_send_ack(struct client *client, enum mqtt_type type, uint16_t packet_id, uint8_t reason,
                     const char *why)
{
    if (LIKELY(reason == MQTT_SUCCESS && !client->has_said_goodbye)) {
        mqtt_encode_bare_ack(client->held ? &client->held->bytes : &client->control, type,
                             packet_id);
        if (!client->held)
            conn_mark(client_conn(client));
        return;
    }
    struct mqtt_packet packet = {.type = type, .ack = {.packet_id = packet_id, .reason = reason}};
    send_with_reason_string(client, packet, client->wants_problem_info ? why : NULL);
}

static void say_goodbye(struct client *client, uint8_t reason, const char *why)
{
    bool is_refusal = client->handshake || client->awaits_connack;
    struct mqtt_packet packet = {.type = is_refusal ? MQTT_CONNACK : MQTT_DISCONNECT};
    if (!mqtt_reason_fits(reason, packet.type))
        reason = MQTT_UNSPECIFIED_ERROR;
    if (is_refusal)
        packet.connack = (struct mqtt_connack){.reason = reason};
    else
        packet.ack = (struct mqtt_ack){.reason = reason};
    held_free(client);

    /* 3.1.1 can only refuse a CONNECT, and only one that is well-formed (MQTT-3.1.4-1). */
    bool v311_has_words =
        client->awaits_connack || (client->handshake && (client->handshake->is_well_formed ||
                                                         reason == MQTT_UNSUPPORTED_VERSION));
    if (client->version == MQTT_V5 || v311_has_words)
        send_with_reason_string(client, packet, why);
    client->has_said_goodbye = true;
}

void client_close(struct client *client, uint8_t reason, const char *format, ...)
{
    struct conn *conn = client_conn(client);
    if (!conn_is_open(conn))
        return;
    char why[512], peer[CONN_ADDRESS_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(why, sizeof why, format, values);
    va_end(values);

    struct bytes id = client_session(client) ? session_id(client_session(client)) : BYTES("");
    enum log_level level = reason == MQTT_SERVER_SHUTTING_DOWN ? LOG_LEVEL_DEBUG
                           : reason == MQTT_SESSION_TAKEN_OVER || reason == MQTT_KEEPALIVE_TIMEOUT
                               ? LOG_LEVEL_INFO
                               : LOG_LEVEL_WARNING;
    log_write(conn->loop->log, level,
              client->handshake ? "connection_refused" : "connection_closed",
              client->handshake ? client->handshake->client_id : id, "%s %s: %s (0x%02X): %s",
              client->handshake ? "refused" : "closed", conn_peer(conn, peer),
              mqtt_reason_name(reason), reason, why);
    client->hub->counters.closes_by_reason[reason]++;
    conn_close(conn);
    /* Why credentials failed is for the operator: it would tell a guesser which users exist. */
    say_goodbye(client, reason, reason == MQTT_BAD_CREDENTIALS ? NULL : why);
}

static mono_ns keepalive_end(const struct client *client)
{
    return client->keepalive_seconds
               ? client->last_heard + client->keepalive_seconds * (SECOND + SECOND / 2)
               : NEVER;
}

void client_watch_time(struct client *client)
{
    timer_set(&client->hub->loop->timers, &client->timer,
              min_u64(keepalive_end(client), client_session(client)->identity.expires_at));
}

static void on_timer(struct timer *timer, mono_ns now)
{
    struct client *client = CONTAINER_OF(timer, struct client, timer);
    if (client->handshake)
        client_close(client, MQTT_SERVER_BUSY,
                     "it was not connected within limits.handshake_timeout");
    else if (!client_session(client))
        return;
    else if (client_session(client)->identity.expires_at <= now)
        client_close(client, MQTT_MAXIMUM_CONNECT_TIME, "its token has expired");
    else if (client->held && client_conn(client)->is_paused)
        timer_set(&client->hub->loop->timers, timer, now + SECOND); /* we are not reading it */
    else if (keepalive_end(client) <= now)
        client_close(client, MQTT_KEEPALIVE_TIMEOUT, "silent for 1.5 times its keepalive of %u s",
                     client->keepalive_seconds);
    else
        client_watch_time(client);
}

static void refuse_packet(struct client *client, const struct mqtt_decoder *decoder,
                          enum mqtt_type type, size_t size)
{
    if (decoder->reason == MQTT_PACKET_TOO_LARGE)
        client_close(
            client, decoder->reason, "a %s of %zu bytes is over %s of %zu", mqtt_type_name(type),
            size, decoder->max_bytes == MAX_CONNECT_SIZE ? "the limit" : "limits.max_packet_size",
            decoder->max_bytes);
    else
        client_close(client, decoder->reason, "%s: %s", mqtt_type_name(type), decoder->why);
}

/* Returns the size of the CONNECT if it was accepted, and otherwise 0. */
static size_t read_connect(struct client *client, struct bytes in)
{
    enum mqtt_type type = in.data[0] >> 4;
    if (type != MQTT_CONNECT) {
        client_close(client, MQTT_PROTOCOL_ERROR, "the first packet is not an MQTT CONNECT");
        return 0;
    }
    struct mqtt_decoder decoder = {
        .max_bytes = min_u64(client->hub->config->limits.max_packet_size, MAX_CONNECT_SIZE)};
    struct mqtt_packet packet;
    size_t size;
    enum decode outcome = mqtt_decode(&decoder, in, &packet, &size);
    if (outcome == DECODE_REFUSED && decoder.reason == MQTT_PACKET_TOO_LARGE)
        decoder.version = mqtt_peek_version(in);
    client->version = decoder.version;
    if (outcome == DECODE_REFUSED)
        refuse_packet(client, &decoder, type, size);
    if (outcome != DECODE_OK)
        return 0;
    if (handshake_connect(client, &packet.connect))
        return size;
    /* With nothing more to hold, go on reading: a peer that leaves gives up its check. */
    if (in.len > size)
        conn_pause(client_conn(client));
    return 0;
}

static size_t on_input(struct conn *conn, struct bytes in)
{
    struct client *client = conn->owner;
    struct hub *hub = client->hub;
    client->last_heard = conn->loop->now;
    size_t used = client->handshake ? read_connect(client, in) : 0;
    if (client->handshake)
        return 0;

    struct mqtt_decoder decoder = {client->version, hub->config->limits.max_packet_size, 0, NULL};
    struct mqtt_packet packet;
    convoy_open(&hub->router.convoy);
    for (size_t size; conn_is_open(conn) && !conn->is_paused; used += size) {
        enum decode outcome = mqtt_decode(&decoder, bytes_skip(in, used), &packet, &size);
        if (UNLIKELY(outcome != DECODE_OK)) {
            if (outcome == DECODE_REFUSED)
                refuse_packet(client, &decoder, in.data[used] >> 4, size);
            break;
        }
        hub->keeper.owes_sync = false;
        inbound_handle(client, &packet);
        hub_relieve(hub);
    }
    convoy_close(&hub->router.convoy);
    hub_relieve(hub);
    if (client->control.len + (client->held ? client->held->bytes.len : 0) > MAX_CONTROL_BYTES)
        conn_pause(conn);
    return used;
}

static void fill(struct conn *conn, struct batch *batch, size_t budget)
{
    struct client *client = conn->owner;
    if (client->control.capacity || client->control.failed) {
        buf_append(&batch->bytes, buf_bytes(&client->control));
        batch->bytes.failed |= client->control.failed;
        buf_fini(&client->control);
        conn_resume(conn);
    }
    if (client_session(client) && conn_is_open(conn) && !held_has(client, HELD_SUBACK))
        outbound_fill(client, batch, budget);
}

static void client_free(struct client *client)
{
    timer_cancel(&client->timer);
    handshake_free(client->handshake);
    aliases_free(client);
    held_free(client);
    buf_fini(&client->control);
    free(client);
}

static void on_closed(struct conn *conn, const char *why)
{
    struct client *client = conn->owner;
    struct session *session = client_session(client);
    if (why) {
        char peer[CONN_ADDRESS_SIZE];
        enum log_level level = strcmp(why, CONN_PEER_CLOSED) ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG;
        if (level >= conn->loop->log->level)
            log_write(conn->loop->log, level, "connection_lost",
                      session ? session_id(session) : BYTES(""), "lost %s: %s",
                      conn_peer(conn, peer), why);
    }
    if (session)
        session_detach(session);
    client_free(client);
}

static void close_attachment(struct attachment *attachment, uint8_t reason, const char *why)
{
    client_close(client_of(attachment), reason, "%s", why);
}

static size_t held_bytes(const struct attachment *attachment)
{
    return aliases_bytes(client_of(attachment));
}

static const struct attachment_ops attachment_ops = {.close = close_attachment,
                                                     .held_bytes = held_bytes};
static const struct conn_handler handler = {.input = on_input, .fill = fill, .closed = on_closed};

static struct client *client_new(struct hub *hub, struct conn *conn, struct bytes token,
                                 bool is_forwarded)
{
    struct client *client = malloc(sizeof *client);
    if (!client)
        return NULL;
    *client = (struct client){
        .attachment = {.ops = &attachment_ops, .conn = conn},
        .hub = hub,
        .handshake = handshake_new(conn, token, is_forwarded),
        .timer.fire = on_timer,
        .max_packet_size = MQTT_MAX_PACKET,
    };
    if (!client->handshake) {
        free(client);
        return NULL;
    }
    timer_set(&hub->loop->timers, &client->timer,
              clock_after(hub->loop->now, hub->config->limits.handshake_timeout));
    return client;
}

bool client_accept(void *hub, struct conn *conn)
{
    conn->owner = client_new(hub, conn, BYTES(""), false);
    conn->handler = conn->owner ? &handler : NULL;
    return conn->owner != NULL;
}

bool client_accept_upgraded(struct hub *hub, struct conn *conn, struct conn_framing *framing,
                            struct bytes token, bool is_forwarded)
{
    struct client *client = client_new(hub, conn, token, is_forwarded);
    if (client)
        conn_upgrade(conn, &handler, client, framing);
    return client != NULL;
}
