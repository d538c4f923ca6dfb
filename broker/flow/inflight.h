/*
 * The QoS 1 and 2 messages that were sent and are not yet acknowledged. Packet ids are given out
 * in order, so a message's place in the ring is its id, and an ack finds it without a search.
 *
 *     first_id ->  [ PUBACK? | done | PUBREC? | PUBCOMP? ]  <- len
 */
#pragma once

#include "broker/flow/pull.h"

enum flight_stage {
    FLIGHT_DONE,
    FLIGHT_AWAITS_PUBACK,
    FLIGHT_AWAITS_PUBREC,
    FLIGHT_AWAITS_PUBCOMP, /* the message itself is no longer kept */
};

struct flight {
    union {
        struct msg *msg;
        uint64_t serial; /* once the message is released, or is on disk only */
    };
    struct grant grant;
    uint32_t share : ENTRY_TAG_BITS;
    uint32_t stage : 2;
    uint32_t is_airborne : 1; /* sent on this connection, and so counted in flow.in_flight */
    uint32_t has_msg : 1;
};

struct inflight {
    uint32_t head, len, capacity;
    uint32_t grounded; /* the last this many have not been looked at on this connection */
    uint32_t unsent;   /* the last this many were never sent: their ids wait for the disk */
    uint16_t first_id;
    uint16_t most_unsent; /* small under a throttle, so that little is decided early */
    struct flight flights[];
};

/* Whether there is, or can be made, room for one more. If memory runs out, the flow is cut. */
bool inflight_grow(struct inflight **inflight, struct flow *flow);
/* At start-up, oldest first: adds a flight that is to be sent again. False if memory runs out. */
bool inflight_restore(struct inflight **inflight, struct flow *flow, uint16_t packet_id,
                      struct flight flight);
/* The connection has gone: all is to be sent again, from disk if it is there. These four accept
 * NULL. */
void inflight_ground(struct inflight *inflight, struct flow *flow);
size_t inflight_bytes(const struct inflight *inflight);
void inflight_tidy(struct inflight **inflight, struct flow *flow);
void inflight_free(struct inflight *inflight, struct flow *flow);

static inline struct flight *inflight_at(const struct inflight *inflight, uint32_t index)
{
    return (struct flight *)&inflight->flights[(inflight->head + index) & (inflight->capacity - 1)];
}

static inline uint16_t inflight_id_at(const struct inflight *inflight, uint32_t index)
{
    uint32_t id = inflight->first_id + index;
    return (uint16_t)(id > MQTT_MAX_PACKET_ID ? id - MQTT_MAX_PACKET_ID : id);
}

/* How many can be added as it is. */
static inline size_t inflight_room(const struct inflight *inflight, const struct flow *flow)
{
    if (!inflight || flow->in_flight >= flow->max_in_flight)
        return 0;
    return min_u64(flow->max_in_flight - flow->in_flight, inflight->capacity - 1 - inflight->len);
}

static inline bool inflight_make_room(struct inflight **inflight, struct flow *flow)
{
    return inflight_room(*inflight, flow) ||
           (flow->in_flight < flow->max_in_flight && inflight_grow(inflight, flow));
}

/* Takes the caller's reference to the message, whose id is inflight_id_at() the old length. */
static inline void inflight_add(struct inflight *inflight, struct flow *flow,
                                struct delivery delivery)
{
    *inflight_at(inflight, inflight->len++) = (struct flight){
        .msg = delivery.msg,
        .grant = delivery.grant,
        .share = delivery.share & ENTRY_TAG_MASK,
        .stage = delivery.grant.qos == 1 ? FLIGHT_AWAITS_PUBACK : FLIGHT_AWAITS_PUBREC,
        .is_airborne = true,
        .has_msg = true,
    };
    flow->in_flight++;
}

/* NULL unless a message is in flight under that id. */
static inline struct flight *inflight_find(const struct inflight *inflight, uint16_t packet_id)
{
    if (!inflight)
        return NULL;
    uint32_t index =
        packet_id - inflight->first_id + (packet_id < inflight->first_id ? MQTT_MAX_PACKET_ID : 0);
    struct flight *flight = index < inflight->len ? inflight_at(inflight, index) : NULL;
    return flight && flight->stage != FLIGHT_DONE ? flight : NULL;
}

static inline uint64_t inflight_serial(const struct flight *flight)
{
    return flight->has_msg ? flight->msg->serial : flight->serial;
}

static inline bool inflight_needs_msg(const struct flight *flight)
{
    return !flight->has_msg &&
           (flight->stage == FLIGHT_AWAITS_PUBACK || flight->stage == FLIGHT_AWAITS_PUBREC);
}

static inline void inflight_let_go(struct flight *flight)
{
    uint64_t serial = inflight_serial(flight);
    if (flight->has_msg)
        msg_unref(flight->msg);
    flight->serial = serial;
    flight->has_msg = false;
}

/* The client has the QoS 2 message, and only its id is left to settle. */
static inline void inflight_release(struct flight *flight)
{
    inflight_let_go(flight);
    flight->stage = FLIGHT_AWAITS_PUBCOMP;
}

static inline void inflight_finish(struct inflight *inflight, struct flow *flow,
                                   struct flight *flight)
{
    if (flight->has_msg)
        msg_unref(flight->msg);
    flow->in_flight -= flight->is_airborne;
    *flight = (struct flight){.stage = FLIGHT_DONE};
    while (inflight->len && inflight_at(inflight, 0)->stage == FLIGHT_DONE) {
        inflight->first_id = inflight_id_at(inflight, 1);
        inflight->head++;
        inflight->len--;
    }
    if (inflight->grounded > inflight->len)
        inflight->grounded = inflight->len;
    if (inflight->unsent > inflight->len)
        inflight->unsent = inflight->len;
}
