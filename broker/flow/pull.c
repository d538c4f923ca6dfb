#include "broker/flow/pull.h"

#include "broker/flow/gate.h"
#include "broker/flow/overflow.h"

/* Entries parked, expired or skipped in one peek, before other clients get their turn. */
enum { MOST_STEPS = 4096 };

static bool throttlers_admit(struct flow *flow, size_t bytes, mono_ns now)
{
    struct shaping *shaping = flow->shaping;
    mono_ns wake_at = 0;
    for (size_t i = 0; shaping && i < FLOW_THROTTLES; i++) {
        const struct throttle *throttle = shaping->throttles[i];
        mono_ns ready_at = throttle ? throttle_ready_at(throttle, bytes, now) : now;
        if (ready_at > now)
            wake_at = max_u64(wake_at, throttle_wake_at(throttle, ready_at, now));
    }
    if (!wake_at)
        return true;
    flow->state = FLOW_THROTTLED;
    timer_set(flow->flows->timers, &shaping->timer, wake_at);
    return false;
}

bool pull_admit(struct pull *pull, size_t bytes)
{
    return throttlers_admit(pull->flow, bytes, pull->now);
}

void pull_charge(struct pull *pull, size_t bytes)
{
    struct shaping *shaping = pull->flow->shaping;
    for (size_t i = 0; shaping && i < FLOW_THROTTLES; i++)
        if (shaping->throttles[i])
            throttle_charge(shaping->throttles[i], bytes, pull->now);
}

static bool is_feeds_turn(struct flow *flow)
{
    struct feed *feed = flow->feeds;
    if (!feed)
        return false;
    feed->has_started |= !flow->queue.len || (int32_t)(flow->queue.head - feed->starts_at) >= 0;
    return feed->has_started && (flow->is_feeds_turn || !flow->queue.len);
}

/* Puts the feed's next message at the front of the queue. Returns false to stop for now. */
static bool read_feed(struct flow *flow, mono_ns now)
{
    if (!throttlers_admit(flow, 1, now))
        return false; /* read it when it can go, so that it is the newest */
    struct feed *feed = flow->feeds;
    struct ring_entry entry = {.grant = feed->grant, .tag = ENTRY_TAG_FED};
    if (!feed->read(feed, &entry.msg, now)) {
        flow_remove_feed(flow, feed);
        return true;
    }
    flow->is_feeds_turn = false;
    if (!entry.msg) {
        flow_wake(flow);
        return flow->queue.len > 0;
    }
    struct treatment treatment = rules_treat(flow->rules, msg_topic(entry.msg));
    struct ring *ring = spill_lane(flow, treatment.is_priority);
    bool has_room = ring_make_room(ring, &flow->flows->memory);
    if (has_room && !treatment.is_denied) {
        ledger_enter(flow, &entry);
        flow->counters.matched++;
        ring_prepend(ring, entry);
    }
    msg_unref(entry.msg);
    if (!has_room)
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
    return has_room;
}

static struct delivery delivery_of(const struct ring_entry *entry)
{
    if (entry->kind == ENTRY_MESSAGE)
        return pull_delivery_of(entry->msg, entry->grant, entry_share(entry));
    struct grant grant = entry->grant;
    grant.id = 0;
    return pull_delivery_of(entry->owes_reliable ? entry->cell->reliable : entry->cell->newest,
                            grant, 0);
}

/* Removes the message that delivery_of() names. A slot may have a second one. */
static void consume(struct flow *flow, struct ring *ring, uint64_t *outcome)
{
    struct ring_entry *entry = ring_at(ring, 0);
    flow->is_feeds_turn = !entry_is_fed(entry);
    if (ledger_owed(entry) < 2) {
        ledger_strike(flow, entry, outcome);
        ring_shift(ring);
        return;
    }
    entry->owes_reliable = false;
    flow->queued--;
    ++*outcome;
    if (spill_keeps_slot(flow, entry))
        flow->disk->ops->slot_changed(flow, entry, 0);
    /* An open slot could be refilled for ever. Nothing on its topic is behind it to overtake. */
    if (entry->cell->is_open && flow->feeds) {
        ledger_pin(flow, entry); /* a retained message may be newer, and is waiting its turn */
    } else if (entry->cell->is_open) {
        struct ring_entry slot = *entry;
        ring_shift(ring);
        ring_append(ring, slot);
    }
}

static void lose(struct flow *flow, struct ring *ring, uint64_t *outcome)
{
    consume(flow, ring, outcome);
    flow->ops->report(flow, FLOW_LOST_MESSAGE);
}

/* Returns the ring whose first entry can be sent, or NULL after clearing something out of the way.
 */
static struct ring *examine(struct flow *flow, struct ring *ring, mono_ns now)
{
    struct ring_entry *entry = ring_at(ring, 0);
    bool has_ticket = entry->kind == ENTRY_TICKET;
    if (has_ticket) {
        if (entry_is_hole(entry) || !gate_redeem(entry->gate)) {
            ring_shift(ring);
            return NULL;
        }
        ring = &entry->gate->parked;
        entry = ring_at(ring, 0);
    }
    if (entry->kind == ENTRY_SLOT)
        ledger_settle(flow, entry);
    if (msg_has_expired(delivery_of(entry).msg, now)) {
        lose(flow, ring, &flow->counters.expired);
        return NULL;
    }
    bool may_park = !has_ticket && flow->shaping && flow->shaping->gates && !entry_share(entry);
    return may_park && gate_park(flow, ring) ? NULL : ring;
}

bool pull_peek(struct pull *pull, struct delivery *delivery)
{
    struct flow *flow = pull->flow;
    mono_ns now = pull->now;
    for (int step = 0; step < MOST_STEPS; step++) {
        struct ring *ring = &flow->queue;
        if (flow->shaping && flow->shaping->urgent.len) {
            ring = &flow->shaping->urgent;
        } else if (is_feeds_turn(flow)) {
            if (!read_feed(flow, now))
                return false;
            continue;
        } else if (!ring->len) {
            flow->state = FLOW_IDLE;
            return false;
        }
        if (ring_at(ring, 0)->kind == ENTRY_RUN) {
            flow->state = FLOW_AWAITS_DISK;
            spill_fetch(flow);
            return false;
        }
        if ((pull->ring = examine(flow, ring, now))) {
            *delivery = delivery_of(ring_at(pull->ring, 0));
            return true;
        }
    }
    flow_wake(flow);
    return false;
}

static void record_burst(struct pull *pull)
{
    if (pull->burst_length)
        histogram_add(pull->waits, pull->now - min_u64(pull->now, pull->burst_arrived),
                      pull->burst_length);
    pull->burst_length = 0;
}

void pull_note_wait(struct pull *pull, mono_ns arrived, size_t count)
{
    if (arrived != pull->burst_arrived)
        record_burst(pull);
    pull->burst_arrived = arrived;
    pull->burst_length += count;
}

void pull_take(struct pull *pull, struct delivery delivery, size_t bytes)
{
    struct flow *flow = pull->flow;
    struct msg *msg = msg_ref(delivery.msg);
    pull_note_wait(pull, entry_is_fed(ring_at(pull->ring, 0)) ? pull->now : msg->arrived, 1);
    if (bytes)
        pull_charge(pull, bytes);
    if (rules_have_intervals(flow->rules) && msg->may_conflate && !delivery.share)
        gate_shut(flow, msg_topic(msg), pull->now);
    consume(flow, pull->ring, &flow->counters.sent);
}

void pull_skip(struct pull *pull)
{
    lose(pull->flow, pull->ring, &pull->flow->counters.dropped);
}

size_t pull_span(const struct pull *pull, const struct ring_entry **first)
{
    const struct flow *flow = pull->flow;
    const struct ring *queue = &flow->queue;
    const struct shaping *shaping = flow->shaping;
    if (!queue->len || flow->feeds ||
        (shaping && (shaping->urgent.len || shaping->gates || shaping->throttles[FLOW_OPERATORS] ||
                     shaping->throttles[FLOW_CLIENTS] || rules_have_intervals(flow->rules))))
        return 0;
    *first = ring_at(queue, 0);
    return min_u64(queue->len, (size_t)(queue->entries + queue->capacity - *first));
}

void pull_take_span(struct pull *pull, size_t count, size_t bytes)
{
    struct flow *flow = pull->flow;
    flow->counters.sent += count;
    flow->queued -= (uint32_t)count;
    flow->bytes -= bytes;
    flow->queue.len -= (uint32_t)count;
    /* Starting over keeps a busy queue in the part of its ring that is in the cache. */
    flow->queue.head = flow->queue.len ? flow->queue.head + (uint32_t)count : 0;
}

struct pull pull_begin(struct flow *flow, struct histogram *waits, mono_ns now)
{
    flow->state = FLOW_READY;
    return (struct pull){.flow = flow, .now = now, .waits = waits};
}

void pull_end(struct pull *pull)
{
    struct flow *flow = pull->flow;
    record_burst(pull);
    ledger_review(flow);
    if (flow->is_unjudged && flow->state != FLOW_READY && !flow->is_cut) {
        overflow_enforce(flow);
        ledger_set_quick_room(flow);
    }
    flow->is_unjudged = false;
}
