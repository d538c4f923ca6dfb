/*
 * Judges what one subscriber gets. Each of its topics has a lane. A session is owed every message
 * that is published after its SUBACK arrives; at QoS 0, only while it stays connected.
 */
#pragma once

#include "mqtt/packet.h"
#include "tools/load/order.h"
#include "tools/load/soak/pace.h"

struct receiver;

struct lane {
    uint64_t owed_from; /* UNLIMITED until it is subscribed */
    uint64_t seen;      /* bit N: the Nth message before the newest has come */
    mono_ns paid_at;    /* of its conflation interval */
};

struct audit {
    struct order order;
    struct lane *lanes;
    uint64_t first_topic, missing;
    struct pace pace;
    bool is_owed_retained;
};

/* Returns false if memory runs out. */
bool audit_init(struct receiver *receiver, size_t index);
void audit_fini(struct audit *audit);
uint64_t audit_topic(const struct receiver *receiver, size_t lane);

/* A new session; its SUBACK; a connection that finds the session kept. */
void audit_restart(struct receiver *receiver);
void audit_subscribed(struct receiver *receiver);
void audit_resume(struct receiver *receiver);

/* Every PUBLISH counts against the throttle, even one that is not a message to the application. */
void audit_pace(struct receiver *receiver, size_t bytes);
void audit_message(struct receiver *receiver, const struct mqtt_publish *message);

/* Once publishing has stopped: whether it has each last value that it is owed. */
bool audit_is_paid(const struct receiver *receiver);
/* Reports what never came. */
void audit_close(struct receiver *receiver);
