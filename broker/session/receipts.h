/* The packet ids of the QoS 2 messages that a client has sent and not yet released. */
#pragma once

#include "broker/session/session.h"

struct receipts {
    uint32_t count;
    uint64_t ids[(MQTT_MAX_PACKET_ID + 1) / 64];
};

size_t receipts_count(const struct session *session);
bool receipts_have(const struct session *session, uint16_t packet_id);
/* Returns false if memory runs out. */
bool receipts_add(struct session *session, uint16_t packet_id);
/* Returns whether the id was there. */
bool receipts_remove(struct session *session, uint16_t packet_id);
