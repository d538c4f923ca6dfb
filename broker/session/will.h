/* The message that is published for a client whose connection ends without a goodbye. */
#pragma once

#include "broker/session/session.h"

struct will {
    struct mqtt_publish publish; /* borrows from `data` */
    uint32_t delay_seconds;
    mono_ns due_at; /* while the session is offline */
    uint8_t data[];
};

/* Replaces the session's will with a copy. Returns false if memory runs out. */
bool will_set(struct session *session, const struct mqtt_publish *publish, uint32_t delay_seconds);
void will_discard(struct session *session);
/* Publishes the will, if there is one and the client still has the right to, and forgets it. */
void will_publish(struct session *session);
