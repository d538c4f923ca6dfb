#include "broker/flow/gate.h"

#include "broker/flow/ledger.h"

size_t gate_memory(const struct gate *gate)
{
    return sizeof *gate + gate->hh.keylen;
}

static void gate_free(struct gate *gate)
{
    struct flow *flow = gate->flow;
    ASSERT(!gate->parked.len);
    timer_cancel(&gate->opening);
    ring_shrink(&gate->parked, &flow->flows->memory);
    flow->flows->memory -= gate_memory(gate);
    HASH_DEL(flow->shaping->gates, gate);
    free(gate);
}

static void open_gate(struct timer *timer, mono_ns now)
{
    (void)now;
    struct gate *gate = CONTAINER_OF(timer, struct gate, opening);
    struct flow *flow = gate->flow;
    if (gate->has_ticket)
        return;
    if (!gate->parked.len) {
        gate_free(gate);
        return;
    }
    bool is_urgent = rules_have(flow->rules, RULE_PRIORITY) &&
                     rules_treat(flow->rules, gate_topic(gate)).is_priority;
    struct ring *ring = spill_lane(flow, is_urgent);
    if (!ring_make_room(ring, &flow->flows->memory)) {
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
        return;
    }
    ring_append(ring, (struct ring_entry){.gate = gate, .kind = ENTRY_TICKET});
    gate->has_ticket = true;
    if (flow->state == FLOW_IDLE || is_urgent)
        flow_wake(flow);
}

static struct gate *find(const struct flow *flow, struct bytes topic)
{
    struct gate *gate;
    HASH_FIND(hh, flow->shaping->gates, topic.data, topic.len, gate);
    return gate;
}

static struct gate *gate_new(struct flow *flow, struct bytes topic)
{
    struct gate *gate = calloc(1, sizeof *gate + topic.len);
    if (!gate)
        return NULL;
    gate->opening.fire = open_gate;
    gate->flow = flow;
    bytes_copy(gate->topic, topic);
    HASH_ADD_KEYPTR(hh, flow->shaping->gates, gate->topic, topic.len, gate);
    if (!HASH_ADDED(gate)) {
        free(gate);
        return NULL;
    }
    flow->flows->memory += gate_memory(gate);
    return gate;
}

void gate_shut(struct flow *flow, struct bytes topic, mono_ns now)
{
    uint64_t interval_ns = rules_treat(flow->rules, topic).interval_ns;
    if (!interval_ns)
        return;
    struct gate *gate = find(flow, topic);
    if (!gate && !(gate = gate_new(flow, topic))) {
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
        return;
    }
    gate->last_sent = now;
    timer_set(flow->flows->timers, &gate->opening, now + interval_ns);
}

/* What cannot be conflated does not wait for the interval, only for values that came before it. */
static bool is_value(const struct ring_entry *entry)
{
    return entry->kind == ENTRY_SLOT || entry->msg->may_conflate;
}

/*
 * A retained message comes as a plain one even on a conflated topic, and a client can ask for it
 * again and again. It gives way to whichever value is parked next to it.
 */
static bool gives_way(const struct flow *flow, const struct ring_entry *entry,
                      const struct ring_entry *other)
{
    if (!entry_is_fed(entry) || !is_value(entry) || !is_value(other))
        return false;
    bool is_slot = other->kind == ENTRY_SLOT;
    const struct msg *msg = entry->msg, *rival = other->msg;
    if (is_slot) /* its cell may hold a newer QoS 0 value, which came while the client was away */
        rival = other->owes_casual ? other->cell->newest : other->cell->reliable;
    bool is_rival_reliable = is_slot ? other->owes_reliable : other->grant.qos && rival->qos;
    /* Messages of one pass have the same time, which then says nothing about their order. */
    return (rival == msg || rival->arrived > msg->arrived) &&
           (is_rival_reliable || !entry->grant.qos || !msg->qos) &&
           rules_treat(flow->rules, msg_topic(msg)).is_conflated;
}

bool gate_park(struct flow *flow, struct ring *ring)
{
    struct ring_entry *entry = ring_at(ring, 0);
    struct gate *gate = find(flow, ledger_topic(entry));
    if (!gate || (!gate->parked.len && !(timer_is_set(&gate->opening) && is_value(entry))))
        return false;

    struct ring *parked = &gate->parked;
    struct ring_entry *last = parked->len ? ring_at(parked, parked->len - 1) : NULL;
    if (last && gives_way(flow, last, entry)) {
        ledger_strike(flow, last, &flow->counters.conflated);
        *last = *entry;
    } else if (last && gives_way(flow, entry, last)) {
        ledger_strike(flow, entry, &flow->counters.conflated);
    } else if (ring_make_room(parked, &flow->flows->memory)) {
        last = last ? ring_at(parked, parked->len - 1) : NULL; /* the ring may have moved */
        if (last && last->kind == ENTRY_SLOT && last->cell->is_open)
            ledger_pin(flow, last);
        ring_append(parked, *entry);
    } else {
        ledger_strike(flow, entry, &flow->counters.dropped);
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
    }
    ring_shift(ring);
    return true;
}

bool gate_redeem(struct gate *gate)
{
    bool is_shut = timer_is_set(&gate->opening);
    if (gate->parked.len && !(is_shut && is_value(ring_at(&gate->parked, 0))))
        return true;
    gate->has_ticket = false;
    if (!is_shut)
        gate_free(gate);
    return false;
}

void gate_retime_all(struct flow *flow)
{
    for (struct gate *gate = flow->shaping->gates; gate; gate = gate->hh.next) {
        uint64_t interval_ns = rules_treat(flow->rules, gate_topic(gate)).interval_ns;
        timer_set(flow->flows->timers, &gate->opening, gate->last_sent + interval_ns);
    }
}

void gate_free_all(struct flow *flow)
{
    for (struct gate *gate = flow->shaping->gates, *next; gate; gate = next) {
        next = gate->hh.next;
        gate_free(gate);
    }
}
