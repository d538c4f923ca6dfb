#include "tools/load/soak/receiver.h"

#include "mqtt/encode.h"
#include "tools/load/soak/soak.h"

#define SIP_EVERY (50 * MILLISECOND)
#define MUTE_FOR (100 * MILLISECOND)
/* Each ping narrows down when later messages were sent. */
#define THROTTLED_PING_EVERY (2 * SECOND)

static struct receiver *receiver_of(struct member *member)
{
    return CONTAINER_OF(member, struct receiver, member);
}

static bool has_habits(const struct receiver *receiver)
{
    return receiver->member.soak->phase == PHASE_PUBLISHING;
}

static void plan_next(struct receiver *receiver, struct timer *timer, const struct habit *habit)
{
    struct soak *soak = receiver->member.soak;
    if (!habit->every || !has_habits(receiver))
        return;
    mono_ns now = clock_now();
    uint64_t wait = habit->together ? habit->every - (now - soak->started) % habit->every
                                    : dice_roll(&soak->dice) % (2 * (habit->every - habit->lasts));
    timer_set(&soak->timers, timer, now + wait);
}

static void set_reading(struct receiver *receiver)
{
    bool is_slow = receiver->audience->plan->read_bytes_per_second || receiver->is_stalled;
    client_pause(&receiver->member.client,
                 is_slow && has_habits(receiver) && receiver->member.is_connected);
}

static void sip(struct timer *timer, mono_ns now)
{
    struct receiver *receiver = CONTAINER_OF(timer, struct receiver, sip);
    timer_set(&receiver->member.soak->timers, timer, now + SIP_EVERY);
    set_reading(receiver);
    if (!receiver->is_stalled)
        client_sip(&receiver->member.client,
                   receiver->audience->plan->read_bytes_per_second / (SECOND / SIP_EVERY));
}

static void toggle_stall(struct timer *timer, mono_ns now)
{
    struct receiver *receiver = CONTAINER_OF(timer, struct receiver, stall);
    const struct habit *habit = &receiver->audience->plan->stall;
    receiver->is_stalled = !receiver->is_stalled;
    if (receiver->is_stalled)
        timer_set(&receiver->member.soak->timers, timer, now + habit->lasts);
    else
        plan_next(receiver, timer, habit);
    set_reading(receiver);
}

/* Half the time the line goes dead instead: its last acks are lost, so the broker must re-send. */
static void leave(struct timer *timer, mono_ns now)
{
    struct receiver *receiver = CONTAINER_OF(timer, struct receiver, leave);
    struct soak *soak = receiver->member.soak;
    if (!receiver->is_mute && dice_roll(&soak->dice) % 2) {
        receiver->is_mute = true;
        timer_set(&soak->timers, timer, now + MUTE_FOR);
        return;
    }
    member_hang_up(&receiver->member, !receiver->is_mute);
    member_dial_at(&receiver->member, now + receiver->audience->plan->reconnect.lasts);
    receiver->is_mute = false;
    receiver->audience->reconnects++;
}

static void acknowledge(struct receiver *receiver, enum mqtt_type type, uint16_t packet_id)
{
    if (!receiver->is_mute)
        mqtt_encode_bare_ack(&receiver->member.client.link.out, type, packet_id);
}

static void subscribe(struct receiver *receiver)
{
    const struct audience *audience = receiver->audience;
    const struct subscriber_group *plan = audience->plan;
    struct member *member = &receiver->member;
    if (audience->request.len && plan->group.mqtt == GROUP_MQTT_311)
        member_publish(member,
                       (struct mqtt_publish){BYTES("$weir/policy"),
                                             .payload = bytes_str(member->client.caller.policy)});
    struct buf text = {0}, items = {0};
    for (size_t i = 0; i < (plan->has_wildcard ? 1 : plan->topics); i++) {
        if (plan->has_wildcard)
            buf_printf(&text, "%s/#", audience->source->root);
        else
            source_topic(audience->source, audit_topic(receiver, i), &text);
        struct mqtt_filter filter = {buf_bytes(&text), .qos = (uint8_t)plan->group.qos};
        mqtt_encode_filter(&items, MQTT_SUBSCRIBE, &filter);
    }
    struct mqtt_list list = {.packet_id = 1, .items = buf_bytes(&items)};
    member_send(member, &(struct mqtt_packet){MQTT_SUBSCRIBE, .list = list});
    member->client.link.out.failed |= text.failed || items.failed;
    buf_fini(&text);
    buf_fini(&items);
}

static void become_ready(struct receiver *receiver)
{
    receiver->member.soak->awaited -= receiver->is_awaited;
    receiver->is_awaited = false;
    plan_next(receiver, &receiver->leave, &receiver->audience->plan->reconnect);
}

static void connected(struct member *member, const struct mqtt_connack *connack)
{
    struct receiver *receiver = receiver_of(member);
    const struct subscriber_group *plan = receiver->audience->plan;
    if (member->soak->phase == PHASE_ENDING) {
        become_ready(receiver);
        return;
    }
    if (receiver->is_subscribed && connack->session_present) {
        audit_resume(receiver);
        become_ready(receiver);
        return;
    }
    if (receiver->is_subscribed && plan->persistent && !plan->may_be_disconnected)
        finding_add(&member->soak->findings[CHECK_CONNECTIONS], 1, member->client.caller.id,
                    "came back to find its session gone");
    if (receiver->unreleased && !connack->session_present)
        memset(receiver->unreleased, 0, MQTT_MAX_PACKET_ID / 8 + 1);
    receiver->is_subscribed = false;
    audit_restart(receiver);
    subscribe(receiver);
}

static void take_suback(struct receiver *receiver, struct bytes reasons)
{
    struct member *member = &receiver->member;
    for (size_t i = 0; i < reasons.len; i++)
        if (reasons.data[i] != member->group->qos)
            swarm_fail(&member->soak->swarm, &member->client, "its subscription got: %s",
                       mqtt_reason_is_failure(reasons.data[i]) ? mqtt_reason_name(reasons.data[i])
                                                               : "another QoS than it asked for");
    receiver->is_subscribed = true;
    member->soak->progress++;
    audit_subscribed(receiver);
    become_ready(receiver);
}

/* Returns whether the id was unreleased before. */
static bool set_unreleased(struct receiver *receiver, uint16_t id, bool is_unreleased)
{
    uint8_t *byte = &receiver->unreleased[id / 8], bit = (uint8_t)(1 << id % 8);
    bool was = *byte & bit;
    *byte = is_unreleased ? *byte | bit : *byte & ~bit;
    return was;
}

static void take_publish(struct receiver *receiver, const struct mqtt_publish *message, size_t size)
{
    receiver->packets++;
    receiver->audience->bytes += size;
    audit_pace(receiver, size);
    if (message->qos)
        acknowledge(receiver, message->qos == 1 ? MQTT_PUBACK : MQTT_PUBREC, message->packet_id);
    if (message->qos == 2 && receiver->unreleased &&
        set_unreleased(receiver, message->packet_id, true))
        receiver->audience->resent++;
    else
        audit_message(receiver, message);
}

static bool take(struct member *member, const struct mqtt_packet *packet, size_t size)
{
    struct receiver *receiver = receiver_of(member);
    if (packet->type == MQTT_PUBLISH) {
        take_publish(receiver, &packet->publish, size);
    } else if (packet->type == MQTT_PUBREL && receiver->unreleased) {
        set_unreleased(receiver, packet->ack.packet_id, false);
        acknowledge(receiver, MQTT_PUBCOMP, packet->ack.packet_id);
    } else if (packet->type == MQTT_SUBACK && !receiver->is_subscribed) {
        take_suback(receiver, packet->list.items);
    } else {
        return false;
    }
    return true;
}

static void lost(struct member *member, const char *why)
{
    struct receiver *receiver = receiver_of(member);
    timer_cancel(&receiver->leave);
    receiver->is_mute = false;
    receiver->audience->disconnects++;
    if (!receiver->audience->plan->may_be_disconnected)
        finding_add(&member->soak->findings[CHECK_CONNECTIONS], 1, member->client.caller.id,
                    "was disconnected: %s", why);
}

static bool receiver_init(struct receiver *receiver, struct audience *audience, struct soak *soak,
                          size_t index)
{
    static const struct member_ops ops = {connected, take, lost};
    const struct subscriber_group *plan = audience->plan;
    *receiver = (struct receiver){.audience = audience,
                                  .is_awaited = true,
                                  .leave.fire = leave,
                                  .stall.fire = toggle_stall,
                                  .sip.fire = sip};
    member_init(&receiver->member, soak, &ops, &plan->group, index);
    receiver->member.client.caller.is_persistent = plan->persistent;
    receiver->member.client.caller.policy = (const char *)audience->request.data;
    if (plan->policy.throttle || plan->policy.interval)
        receiver->member.ping_every = THROTTLED_PING_EVERY;
    if (plan->delivery_qos == 2)
        receiver->unreleased = arena_alloc(&soak->arena, MQTT_MAX_PACKET_ID / 8 + 1);
    return (plan->delivery_qos < 2 || receiver->unreleased) && audit_init(receiver, index);
}

bool audience_init(struct audience *audience, struct soak *soak,
                   const struct subscriber_group *plan)
{
    audience->plan = plan;
    audience->source = &soak->sources[plan->source];
    audience->receivers = arena_alloc(&soak->arena, plan->group.count * sizeof(struct receiver));
    if ((plan->policy.throttle || plan->policy.conflate) && !plan->policy.imposed)
        scenario_write_terms(&audience->request, &plan->policy, audience->source->root);
    bool is_ready = audience->receivers && !audience->request.failed;
    for (size_t i = 0; is_ready && i < plan->group.count; i++)
        is_ready = receiver_init(&audience->receivers[i], audience, soak, i);
    return is_ready;
}

void audience_fini(struct audience *audience)
{
    for (size_t i = 0; audience->receivers && i < audience->plan->group.count; i++) {
        client_fini(&audience->receivers[i].member.client);
        audit_fini(&audience->receivers[i].audit);
    }
    buf_fini(&audience->request);
}

void receiver_start(struct receiver *receiver)
{
    const struct subscriber_group *plan = receiver->audience->plan;
    struct soak *soak = receiver->member.soak;
    if (receiver->member.is_connected && receiver->is_subscribed)
        plan_next(receiver, &receiver->leave, &plan->reconnect);
    plan_next(receiver, &receiver->stall, &plan->stall);
    if (plan->read_bytes_per_second)
        timer_set(&soak->timers, &receiver->sip,
                  soak->started + dice_roll(&soak->dice) % SIP_EVERY);
    set_reading(receiver);
}

void receiver_stop(struct receiver *receiver)
{
    if (receiver->is_mute)
        leave(&receiver->leave, clock_now());
    timer_cancel(&receiver->leave);
    timer_cancel(&receiver->stall);
    timer_cancel(&receiver->sip);
    if (timer_is_set(&receiver->member.dial))
        member_dial_at(&receiver->member, clock_now());
    set_reading(receiver);
}

bool receiver_is_settled(const struct receiver *receiver)
{
    return receiver->member.is_connected && receiver->is_subscribed && audit_is_paid(receiver);
}

void receiver_end_session(struct receiver *receiver)
{
    struct caller *caller = &receiver->member.client.caller;
    member_hang_up(&receiver->member, true);
    if (!caller->is_persistent)
        return;
    caller->is_persistent = false;
    receiver->is_awaited = true;
    soak_call(&receiver->member);
}
