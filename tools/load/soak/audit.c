#include "tools/load/soak/audit.h"

#include "base/log.h"
#include "tools/load/soak/payload.h"
#include "tools/load/soak/soak.h"

#include <inttypes.h>

enum { SEEN_BITS = 64 };

#define FAULT(receiver, check, count, ...)                        \
    finding_add(&(receiver)->member.soak->findings[check], count, \
                (receiver)->member.client.caller.id, __VA_ARGS__)

static void examine(const struct receiver *receiver, enum check check)
{
    receiver->member.soak->findings[check].examined++;
}

static const struct subscriber_group *plan_of(const struct receiver *receiver)
{
    return receiver->audience->plan;
}

static bool is_owed_everything(const struct receiver *receiver)
{
    return !plan_of(receiver)->may_skip && !plan_of(receiver)->may_lose;
}

bool audit_init(struct receiver *receiver, size_t index)
{
    struct audit *audit = &receiver->audit;
    uint64_t topics = plan_of(receiver)->topics;
    audit->first_topic = index * topics % receiver->audience->source->plan->topics;
    audit->lanes = arena_alloc(&receiver->member.soak->arena, topics * sizeof *audit->lanes);
    struct shape shape = {.mode = MODE_THINNED, .publishers = 1, .topics = topics};
    return audit->lanes && order_init(&audit->order, &shape, 0);
}

void audit_fini(struct audit *audit)
{
    order_fini(&audit->order);
}

uint64_t audit_topic(const struct receiver *receiver, size_t lane)
{
    return (receiver->audit.first_topic + lane) % receiver->audience->source->plan->topics;
}

static uint64_t published_in(const struct receiver *receiver, size_t lane)
{
    return receiver->audience->source->published[audit_topic(receiver, lane)];
}

void audit_restart(struct receiver *receiver)
{
    struct audit *audit = &receiver->audit;
    audit->pace = (struct pace){0};
    for (size_t i = 0; i < audit->order.lane_count; i++) {
        audit->lanes[i] = (struct lane){.owed_from = UNLIMITED};
        audit->order.passed[i] = 0;
    }
}

static void owe_from_now(struct receiver *receiver, bool is_owed_retained)
{
    struct audit *audit = &receiver->audit;
    audit->is_owed_retained = is_owed_retained;
    for (size_t i = 0; i < audit->order.lane_count; i++)
        audit->lanes[i].owed_from = published_in(receiver, i);
}

void audit_subscribed(struct receiver *receiver)
{
    owe_from_now(receiver, receiver->audience->source->plan->retain);
}

void audit_resume(struct receiver *receiver)
{
    if (!plan_of(receiver)->delivery_qos)
        owe_from_now(receiver, false);
}

static struct sending sending_of(const struct receiver *receiver)
{
    return (struct sending){receiver->member.fence, receiver->member.soak->swarm.now};
}

void audit_pace(struct receiver *receiver, size_t bytes)
{
    const struct rates *rates = plan_of(receiver)->policy.throttle;
    if (!rates)
        return;
    examine(receiver, CHECK_THROTTLE);
    const char *limit = pace_take(&receiver->audit.pace, rates, bytes, sending_of(receiver));
    if (limit)
        FAULT(receiver, CHECK_THROTTLE, 1, "was sent more than its %s allows", limit);
}

static void check_interval(struct receiver *receiver, struct lane *lane, struct payload got)
{
    uint64_t interval = plan_of(receiver)->policy.interval;
    if (!interval || receiver->audience->source->plan->group.qos == 2)
        return;
    examine(receiver, CHECK_THROTTLE);
    if (!pace_allows(&lane->paid_at, (double)interval, 0, sending_of(receiver)))
        FAULT(receiver, CHECK_THROTTLE, 1, "got topic %" PRIu64 " more often than its interval",
              got.topic);
}

/* The messages from `next` up to `end` have not come. */
static void note_gap(struct receiver *receiver, size_t lane, uint64_t next, uint64_t end)
{
    uint64_t first = max_u64(next, receiver->audit.lanes[lane].owed_from);
    if (first >= end)
        return;
    if (!is_owed_everything(receiver)) {
        receiver->audience->skipped += end - first;
        return;
    }
    receiver->audit.missing += end - first;
    FAULT(receiver, CHECK_LOSS, end - first,
          "missed %" PRIu64 " of topic %" PRIu64 ", from message %" PRIu64, end - first,
          audit_topic(receiver, lane), first);
}

static void count_delivery(struct receiver *receiver, const struct mqtt_publish *message,
                           struct payload got)
{
    struct soak *soak = receiver->member.soak;
    receiver->audience->delivered++;
    soak->progress++;
    if (message->retain) /* it was never meant to come sooner */
        return;
    mono_ns due = soak->started + got.due_us * MICROSECOND;
    uint64_t latency = soak->swarm.now - min_u64(due, soak->swarm.now);
    histogram_record(&receiver->audience->latency, latency, 1);
    histogram_record(&receiver->audience->recent_latency, latency, 1);
}

/* For a message that is `back` places before the newest that has come. */
static void take_old(struct receiver *receiver, struct lane *lane,
                     const struct mqtt_publish *message, struct payload got, uint64_t back)
{
    uint64_t bit = back < SEEN_BITS ? UINT64_C(1) << back : 0;
    bool is_late = bit & ~lane->seen;
    if (!is_late && message->dup && message->qos == 1) {
        receiver->audience->resent++;
    } else if (bit & lane->seen) {
        FAULT(receiver, CHECK_DUPLICATES, 1, "got message %" PRIu64 " of topic %" PRIu64 " twice%s",
              got.number, got.topic, message->qos == 1 ? ", not marked as re-sent" : "");
    } else {
        FAULT(receiver, CHECK_ORDER, 1,
              "got message %" PRIu64 " of topic %" PRIu64 " after message %" PRIu64, got.number,
              got.topic, got.number + back);
    }
    lane->seen |= bit;
    if (is_late && got.number >= lane->owed_from && receiver->audit.missing) {
        receiver->audit.missing--;
        finding_retract(&receiver->member.soak->findings[CHECK_LOSS]);
    }
}

/* Returns what is wrong with the message, or NULL. */
static const char *identify(const struct receiver *receiver, const struct mqtt_publish *message,
                            struct payload *got, size_t *lane)
{
    const struct source *source = receiver->audience->source;
    struct bytes root = bytes_str(source->root), topic = message->topic;
    uint64_t topics = source->plan->topics;
    bool is_ours =
        topic.len > root.len && bytes_start_with(topic, root) && topic.data[root.len] == '/';
    got->topic = is_ours ? payload_number(bytes_skip(topic, root.len + 1)) : UNLIMITED;
    *lane = (got->topic + topics - receiver->audit.first_topic) % topics;
    if (got->topic >= topics || *lane >= receiver->audit.order.lane_count)
        return "was not subscribed to";
    if (!payload_read(message->payload, source->plan, got, &receiver->member.soak->payload) ||
        got->number >= source->published[got->topic])
        return "is damaged";
    return message->qos == plan_of(receiver)->delivery_qos ? NULL : "came at the wrong QoS";
}

void audit_message(struct receiver *receiver, const struct mqtt_publish *message)
{
    struct audit *audit = &receiver->audit;
    struct payload got;
    size_t index;
    examine(receiver, CHECK_INTEGRITY);
    const char *problem = identify(receiver, message, &got, &index);
    if (problem) {
        FAULT(receiver, CHECK_INTEGRITY, 1, "a message on %.*s %s",
              BYTES_ARG(log_brief(message->topic)), problem);
        return;
    }
    examine(receiver, CHECK_ORDER);
    examine(receiver, CHECK_DUPLICATES);
    if (is_owed_everything(receiver))
        examine(receiver, CHECK_LOSS);
    struct lane *lane = &audit->lanes[index];
    uint64_t next = audit->order.passed[index];
    if (order_take(&audit->order, got.number * audit->order.lane_count + index) != ORDER_OK) {
        take_old(receiver, lane, message, got, next - 1 - got.number);
        return;
    }
    uint64_t step = got.number + 1 - next;
    lane->seen = (step < SEEN_BITS ? lane->seen << step : 0) | 1;
    note_gap(receiver, index, next, got.number);
    if (!message->dup)
        check_interval(receiver, lane, got);
    count_delivery(receiver, message, got);
}

static bool is_owed_last_value(const struct receiver *receiver, size_t lane)
{
    const struct audit *audit = &receiver->audit;
    return !plan_of(receiver)->may_lose &&
           published_in(receiver, lane) >
               (audit->is_owed_retained ? 0 : audit->lanes[lane].owed_from);
}

bool audit_is_paid(const struct receiver *receiver)
{
    const struct order *order = &receiver->audit.order;
    for (size_t i = 0; i < order->lane_count; i++)
        if (order->passed[i] < published_in(receiver, i) && is_owed_last_value(receiver, i))
            return false;
    return true;
}

void audit_close(struct receiver *receiver)
{
    const struct order *order = &receiver->audit.order;
    if (!receiver->member.is_connected || !receiver->is_subscribed) {
        FAULT(receiver, CHECK_CONNECTIONS, 1, "could not connect and subscribe again");
        return;
    }
    for (size_t i = 0; i < order->lane_count; i++) {
        uint64_t published = published_in(receiver, i);
        if (!is_owed_last_value(receiver, i))
            continue;
        examine(receiver, CHECK_LAST_VALUE);
        if (order->passed[i] == published)
            continue;
        FAULT(receiver, CHECK_LAST_VALUE, 1,
              "ended %" PRIu64 " short of message %" PRIu64 ", the last of topic %" PRIu64,
              published - order->passed[i], published - 1, audit_topic(receiver, i));
        note_gap(receiver, i, order->passed[i], published);
    }
}
