#include "broker/flow/inflight.h"

#include <stdlib.h>

/* One place always stays empty, so the largest ring holds exactly one flight for each id. */
enum { FIRST_CAPACITY = 4, LAST_CAPACITY = MQTT_MAX_PACKET_ID + 1 };

static size_t memory_for(uint32_t capacity)
{
    return sizeof(struct inflight) + capacity * sizeof(struct flight);
}

static bool resize(struct inflight **inflight, struct flow *flow, uint32_t capacity)
{
    struct inflight *old = *inflight, *resized = malloc(memory_for(capacity));
    if (!resized)
        return false;
    *resized = old ? *old : (struct inflight){.first_id = 1};
    resized->head = 0;
    resized->capacity = capacity;
    for (uint32_t i = 0; old && i < old->len; i++)
        resized->flights[i] = *inflight_at(old, i);
    flow->flows->memory += memory_for(capacity) - (old ? memory_for(old->capacity) : 0);
    free(old);
    *inflight = resized;
    return true;
}

bool inflight_grow(struct inflight **inflight, struct flow *flow)
{
    uint32_t capacity = *inflight ? 2 * (*inflight)->capacity : FIRST_CAPACITY;
    if (capacity > LAST_CAPACITY)
        return false;
    if (resize(inflight, flow, capacity))
        return true;
    flow_cut(flow, FLOW_OUT_OF_MEMORY);
    return false;
}

bool inflight_restore(struct inflight **inflight, struct flow *flow, uint16_t packet_id,
                      struct flight flight)
{
    for (;;) {
        if ((!*inflight || (*inflight)->len == (*inflight)->capacity - 1) &&
            !inflight_grow(inflight, flow))
            return false;
        struct inflight *ring = *inflight;
        if (!ring->len)
            ring->first_id = packet_id;
        bool is_its_place = inflight_id_at(ring, ring->len) == packet_id;
        *inflight_at(ring, ring->len++) =
            is_its_place ? flight : (struct flight){.stage = FLIGHT_DONE};
        ring->grounded = ring->len;
        if (is_its_place)
            return true;
    }
}

void inflight_ground(struct inflight *inflight, struct flow *flow)
{
    if (!inflight)
        return;
    for (uint32_t i = 0; i < inflight->len; i++) {
        inflight_at(inflight, i)->is_airborne = false;
        if (flow->disk)
            inflight_let_go(inflight_at(inflight, i));
    }
    inflight->grounded = inflight->len;
    flow->in_flight = 0;
}

size_t inflight_bytes(const struct inflight *inflight)
{
    size_t bytes = 0;
    for (uint32_t i = 0; inflight && i < inflight->len; i++) {
        const struct flight *flight = inflight_at(inflight, i);
        bytes += sizeof *flight + (flight->has_msg ? msg_memory(flight->msg) : 0);
    }
    return bytes;
}

void inflight_tidy(struct inflight **inflight, struct flow *flow)
{
    if (*inflight && !(*inflight)->len && (*inflight)->capacity > FIRST_CAPACITY)
        resize(inflight, flow, FIRST_CAPACITY);
}

void inflight_free(struct inflight *inflight, struct flow *flow)
{
    if (!inflight)
        return;
    for (uint32_t i = 0; i < inflight->len; i++)
        inflight_let_go(inflight_at(inflight, i));
    flow->flows->memory -= memory_for(inflight->capacity);
    free(inflight);
}
