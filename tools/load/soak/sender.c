#include "tools/load/soak/sender.h"

#include "mqtt/encode.h"
#include "mqtt/props.h"
#include "tools/load/soak/payload.h"
#include "tools/load/soak/soak.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_UNSENT_BYTES = 256 * 1024 };
/* A high rate is written in batches, this far apart. */
#define TICK MILLISECOND

struct bytes source_topic(const struct source *source, uint64_t topic, struct buf *scratch)
{
    buf_clear(scratch);
    buf_printf(scratch, "%s/%" PRIu64, source->root, topic);
    return buf_bytes(scratch);
}

static double burst_gap(const struct publisher_group *plan)
{
    return (double)plan->burst * SECOND * RATE_ONE / (double)plan->messages_per_second;
}

/* The schedule never slips, so a broker that holds a publisher up is charged for the wait. */
static uint64_t next_due(const struct sender *sender)
{
    const struct publisher_group *plan = sender->source->plan;
    uint64_t bursts = sender->sent / plan->burst;
    return sender->phase + (uint64_t)((double)bursts * burst_gap(plan));
}

static uint64_t pick_topic(struct sender *sender)
{
    const struct source *source = sender->source;
    uint64_t stride = source->plan->group.count;
    size_t low = 0, high = (source->plan->topics - 1 - sender->index) / stride;
    double mark = dice_share(&sender->dice) * source->weights[high];
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (source->weights[middle] > mark)
            high = middle;
        else
            low = middle + 1;
    }
    return low * stride + sender->index;
}

static void send_next(struct sender *sender)
{
    struct soak *soak = sender->member.soak;
    struct source *source = sender->source;
    uint64_t topic = pick_topic(sender);
    buf_clear(&soak->payload);
    payload_write(
        &soak->payload, source->plan,
        (struct payload){topic, source->published[topic]++, next_due(sender) / MICROSECOND});
    sender->packet_id = sender->packet_id % MQTT_MAX_PACKET_ID + 1;
    struct mqtt_publish message = {
        .topic = source_topic(source, topic, &soak->topic),
        .payload = buf_bytes(&soak->payload),
        .packet_id = sender->packet_id,
        .qos = (uint8_t)source->plan->group.qos,
        .retain = source->plan->retain,
    };
    member_publish(&sender->member, message);
    sender->member.client.link.out.failed |= soak->topic.failed || soak->payload.failed;
    sender->unacked += message.qos > 0;
    sender->sent++;
    source->sent++;
}

static void pump(struct timer *timer, mono_ns now)
{
    struct sender *sender = CONTAINER_OF(timer, struct sender, pump);
    struct soak *soak = sender->member.soak;
    struct link *link = &sender->member.client.link;
    if (!sender->member.is_connected)
        return;
    while (soak->started + next_due(sender) <= now && sender->unacked < sender->max_unacked &&
           link_unsent(link) < MAX_UNSENT_BYTES && !link->out.failed)
        send_next(sender);
    timer_set(&soak->timers, timer, max_u64(soak->started + next_due(sender), now + TICK));
    client_flush(&sender->member.client);
}

static void connected(struct member *member, const struct mqtt_connack *connack)
{
    struct sender *sender = CONTAINER_OF(member, struct sender, member);
    sender->max_unacked =
        min_u64(sender->source->plan->max_in_flight,
                mqtt_props_number(connack->props, MQTT_PROP_RECEIVE_MAXIMUM, UINT16_MAX));
    member->soak->awaited--;
}

static bool take(struct member *member, const struct mqtt_packet *packet, size_t size)
{
    (void)size;
    struct sender *sender = CONTAINER_OF(member, struct sender, member);
    enum mqtt_type type = packet->type;
    bool is_ack =
        member->group->qos == 1 ? type == MQTT_PUBACK : type == MQTT_PUBREC || type == MQTT_PUBCOMP;
    if (!is_ack || !sender->unacked)
        return false;
    if (mqtt_reason_is_failure(packet->ack.reason))
        swarm_fail(&member->soak->swarm, &member->client, "a message was refused: %s",
                   mqtt_reason_name(packet->ack.reason));
    if (type == MQTT_PUBREC)
        mqtt_encode_bare_ack(&member->client.link.out, MQTT_PUBREL, packet->ack.packet_id);
    else
        sender->unacked--;
    member->soak->progress++;
    return true;
}

/* Nobody can tell which of its messages were taken, so nothing more can be judged. */
static void lost(struct member *member, const char *why)
{
    swarm_fail(&member->soak->swarm, &member->client, "was disconnected: %s", why);
}

bool source_init(struct source *source, struct soak *soak, const struct publisher_group *plan)
{
    static const struct member_ops ops = {connected, take, lost};
    size_t most_topics = (plan->topics - 1) / plan->group.count + 1;
    *source = (struct source){
        .plan = plan,
        .senders = arena_alloc(&soak->arena, plan->group.count * sizeof *source->senders),
        .published = arena_alloc(&soak->arena, plan->topics * sizeof *source->published),
        .weights = arena_alloc(&soak->arena, most_topics * sizeof *source->weights),
    };
    if (!source->senders || !source->published || !source->weights)
        return false;
    snprintf(source->root, sizeof source->root, "soak/%s/%s", soak->run, plan->group.name);
    double total = 0;
    for (size_t i = 0; i < most_topics; i++)
        source->weights[i] = total += pow((double)i + 1, -(double)plan->skew / RATE_ONE);
    for (size_t i = 0; i < plan->group.count; i++) {
        struct sender *sender = &source->senders[i];
        *sender = (struct sender){.source = source, .index = i, .pump.fire = pump};
        sender->dice = dice_roll(&soak->dice);
        sender->phase = (uint64_t)(burst_gap(plan) * (double)i / (double)plan->group.count);
        member_init(&sender->member, soak, &ops, &plan->group, i);
    }
    return true;
}

void sender_start(struct sender *sender)
{
    struct soak *soak = sender->member.soak;
    timer_set(&soak->timers, &sender->pump, soak->started + sender->phase);
}

void sender_stop(struct sender *sender)
{
    const struct publisher_group *plan = sender->source->plan;
    uint64_t elapsed = sender->member.soak->published_for, due = next_due(sender) + TICK;
    if (elapsed > due)
        sender->source->behind +=
            (uint64_t)((double)(elapsed - due) / burst_gap(plan)) * plan->burst;
    timer_cancel(&sender->pump);
    member_ping(&sender->member);
}

bool sender_is_settled(const struct sender *sender)
{
    return !sender->unacked && !sender->member.unanswered;
}

void sender_clear_retained(struct sender *sender)
{
    const struct source *source = sender->source;
    const struct publisher_group *plan = source->plan;
    for (uint64_t topic = sender->index; plan->retain && topic < plan->topics;
         topic += plan->group.count) {
        struct bytes name = source_topic(source, topic, &sender->member.soak->topic);
        if (source->published[topic])
            member_publish(&sender->member, (struct mqtt_publish){.topic = name, .retain = true});
    }
    member_ping(&sender->member);
}
