#include "tools/load/soak/member.h"

#include "mqtt/decode.h"
#include "mqtt/encode.h"
#include "mqtt/props.h"
#include "tools/load/soak/soak.h"

#define PING_EVERY (30 * SECOND)
#define RETRY_AFTER (200 * MILLISECOND)

static enum mqtt_version version_of(const struct member *member)
{
    return member->group->mqtt == GROUP_MQTT_5 ? MQTT_V5 : MQTT_V311;
}

void member_send(struct member *member, const struct mqtt_packet *packet)
{
    mqtt_encode(&member->client.link.out, version_of(member), packet);
}

void member_publish(struct member *member, struct mqtt_publish message)
{
    member_send(member, &(struct mqtt_packet){MQTT_PUBLISH, .publish = message});
}

void member_ping(struct member *member)
{
    member->unanswered++;
    member->pinged_at = clock_now();
    timer_set(&member->soak->timers, &member->ping, member->pinged_at + member->ping_every);
    client_tell(&member->client, dialect_mqtt.ping);
}

static void ping_again(struct timer *timer, mono_ns now)
{
    (void)now;
    member_ping(CONTAINER_OF(timer, struct member, ping));
}

/*
 * What follows an answer was sent after its ping. A broker may have read its clock just before that
 * ping came, but not before the one of the round before.
 */
static void take_ping_answer(struct member *member)
{
    if (--member->unanswered)
        return;
    member->fence = member->answered_ping_at;
    member->answered_ping_at = member->pinged_at;
}

/* A client that was let in before tries again, as it would after a disconnection. */
static const char *take_refusal(struct member *member, const struct mqtt_connack *connack)
{
    const char *why = mqtt_reason_name(connack->reason);
    struct bytes cause = mqtt_props_bytes(connack->props, MQTT_PROP_REASON_STRING);
    if (member->connections)
        member->ops->lost(member, why);
    else
        swarm_fail(&member->soak->swarm, &member->client, "refused: %s%s%.*s", why,
                   cause.len ? ": " : "", BYTES_ARG(cause));
    return why;
}

static void take_connack(struct member *member, const struct mqtt_connack *connack)
{
    struct soak *soak = member->soak;
    uint64_t keepalive = mqtt_props_number(connack->props, MQTT_PROP_SERVER_KEEPALIVE, 0) * SECOND;
    if (keepalive)
        member->ping_every = min_u64(member->ping_every, keepalive / 2);
    uint64_t first_ping = dice_roll(&soak->dice) % member->ping_every;
    timer_set(&soak->timers, &member->ping, soak->swarm.now + first_ping);
    member->is_connected = true;
    member->trying_since = 0;
    member->connections++;
    soak->connected++;
    soak->progress++;
    soak->findings[CHECK_CONNECTIONS].examined++;
    member->ops->connected(member, connack);
}

/* Returns why the connection cannot go on, or NULL. */
static const char *take_packet(struct member *member, const struct mqtt_packet *packet, size_t size)
{
    if (packet->type == MQTT_DISCONNECT)
        return mqtt_reason_name(packet->ack.reason);
    bool is_greeting = packet->type == MQTT_CONNACK && !member->is_connected;
    if (is_greeting && mqtt_reason_is_failure(packet->connack.reason))
        return take_refusal(member, &packet->connack);
    if (is_greeting)
        take_connack(member, &packet->connack);
    else if (packet->type == MQTT_PINGRESP && member->unanswered)
        take_ping_answer(member);
    else if (!member->is_connected || !member->ops->take(member, packet, size))
        return "the broker sent a packet that nothing called for";
    return NULL;
}

static size_t skim(struct client *client, struct bytes in)
{
    struct member *member = CONTAINER_OF(client, struct member, client);
    struct mqtt_decoder decoder = {.version = version_of(member), .max_bytes = MAX_FRAME_BYTES};
    for (size_t used = 0, size;; used += size) {
        struct mqtt_packet packet;
        enum decode result = mqtt_decode(&decoder, bytes_skip(in, used), &packet, &size);
        if (result == DECODE_NEED_MORE)
            return used;
        if (result == DECODE_REFUSED)
            finding_add(&member->soak->findings[CHECK_INTEGRITY], 1, client->caller.id,
                        "got a malformed packet: %s", decoder.why);
        const char *why = result == DECODE_OK ? take_packet(member, &packet, size) : decoder.why;
        if (why) {
            client->link.is_closed = true;
            client->link.error = why;
            return in.len;
        }
    }
}

static void note_closed(struct member *member)
{
    member->soak->connected -= member->is_connected;
    member->is_connected = false;
    member->unanswered = 0;
    timer_cancel(&member->ping);
}

/* A broker may turn a crowd away for a while, but one that nobody has reached is a mistake. */
static void lose(struct client *client, const char *why)
{
    struct member *member = CONTAINER_OF(client, struct member, client);
    struct soak *soak = member->soak;
    bool was_connected = member->is_connected;
    note_closed(member);
    member_dial_at(member, clock_now() + RETRY_AFTER);
    if (was_connected)
        member->ops->lost(member, why);
    else if (!soak->progress || clock_now() - member->trying_since > soak->scenario->patience)
        swarm_fail(&soak->swarm, client, "cannot connect to %.*s: %s",
                   BYTES_ARG(soak->target->endpoints[member->group->transport].authority), why);
}

static void dial(struct timer *timer, mono_ns now)
{
    struct member *member = CONTAINER_OF(timer, struct member, dial);
    struct soak *soak = member->soak;
    member->fence = member->answered_ping_at = now;
    if (!member->trying_since)
        member->trying_since = now;
    client_dial(&member->client, &soak->swarm, &soak->target->endpoints[member->group->transport]);
}

void member_dial_at(struct member *member, mono_ns at)
{
    timer_set(&member->soak->timers, &member->dial, at);
}

void member_hang_up(struct member *member, bool is_polite)
{
    if (is_polite && member->is_connected)
        client_fini(&member->client);
    else if (member->client.swarm)
        client_cut(&member->client);
    note_closed(member);
    timer_cancel(&member->dial);
}

void member_init(struct member *member, struct soak *soak, const struct member_ops *ops,
                 const struct group *group, size_t index)
{
    static const struct client_ops client_ops = {.skim = skim, .lose = lose};
    static const struct shape shapes[] = {[GROUP_MQTT_5] = {.is_mqtt5 = true}};
    *member = (struct member){
        .client.ops = &client_ops,
        .client.caller.shape = &shapes[group->mqtt],
        .client.caller.user = soak->target->user,
        .client.caller.password = soak->target->password,
        .soak = soak,
        .ops = ops,
        .group = group,
        .dial.fire = dial,
        .ping.fire = ping_again,
        .ping_every = PING_EVERY,
    };
    snprintf(member->client.caller.id, sizeof member->client.caller.id, "soak-%s-%zu-%s",
             group->name, index, soak->run);
}
