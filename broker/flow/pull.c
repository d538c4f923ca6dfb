#include "broker/flow/pull.h"

#include "broker/flow/gate.h"

/* Entries parked, expired or skipped in one peek, before other clients get their turn. */
enum { MOST_STEPS = 4096 };

bool pull_throttlers_admit(struct flow *flow, size_t bytes, mono_ns now)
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

void pull_charge_throttlers(struct flow *flow, size_t bytes, mono_ns now)
{
    for (size_t i = 0; flow->shaping && i < FLOW_THROTTLES; i++)
        if (flow->shaping->throttles[i])
            throttle_charge(flow->shaping->throttles[i], bytes, now);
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
    if (!pull_throttlers_admit(flow, 1, now))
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
    if (entry->cell->is_open) {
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
        if (!gate_redeem(entry->gate)) {
            ring_shift(ring);
            return NULL;
        }
        ring = &entry->gate->parked;
        entry = ring_at(ring, 0);
    }
    if (entry->kind == ENTRY_SLOT)
        ledger_settle(flow, entry);
    if (!ledger_owed(entry)) { /* its QoS 0 value came while the client was away */
        consume(flow, ring, &flow->counters.dropped);
        return NULL;
    }
    if (msg_has_expired(delivery_of(entry).msg, now)) {
        lose(flow, ring, &flow->counters.expired);
        return NULL;
    }
    bool may_park = !has_ticket && flow->shaping && flow->shaping->gates && !entry_share(entry);
    return may_park && gate_park(flow, ring) ? NULL : ring;
}

bool pull_peek_any(struct flow *flow, mono_ns now, struct ring **found, struct delivery *delivery)
{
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
        if ((*found = examine(flow, ring, now))) {
            *delivery = delivery_of(ring_at(*found, 0));
            return true;
        }
    }
    flow_wake(flow);
    return false;
}

void pull_take_any(struct flow *flow, mono_ns now, struct ring *ring, size_t bytes)
{
    if (bytes)
        pull_charge_throttlers(flow, bytes, now);
    if (rules_have_intervals(flow->rules)) {
        struct delivery delivery = delivery_of(ring_at(ring, 0));
        if (delivery.msg->may_conflate && !delivery.share)
            gate_shut(flow, msg_topic(delivery.msg), now);
    }
    consume(flow, ring, &flow->counters.sent);
}

void pull_skip(struct flow *flow, struct ring *ring)
{
    lose(flow, ring ? ring : &flow->queue, &flow->counters.dropped);
}
