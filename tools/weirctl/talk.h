/* One MQTT 5 connection, for pub and sub. An http URL stands for the WebSocket of that listener. */
#pragma once

#include "base/clock.h"
#include "client/link.h"
#include "mqtt/props.h"
#include "tools/weirctl/command.h"

struct talk {
    struct job *job;
    struct buf url;
    struct endpoint endpoint;
    struct link link;
    struct buf in;
    size_t used; /* of `in` */
    uint64_t timeout_ns, keepalive_ns;
    mono_ns pinged_at;
    uint32_t receive_maximum, max_packet_size; /* the broker's */
    bool is_connected;
};

/* --id and --qos */
extern const struct flag talk_flags[];

/* Returns after the CONNACK. `policy` may be NULL. Call talk_end() whether or not it succeeds. */
bool talk_begin(struct talk *talk, struct job *job, const char *policy);
void talk_end(struct talk *talk);

void talk_send(struct talk *talk, struct mqtt_packet packet);

enum heard { HEARD_PACKET, HEARD_INPUT, HEARD_FAILURE };

/*
 * Waits for a packet, which lasts until the next call; or, once all has been sent, until `input` is
 * readable, unless that is -1. It flushes standard output before it waits.
 */
enum heard talk_listen(struct talk *talk, int input, struct mqtt_packet *packet);
/* Fails the job with "WHAT SUBJECT: " and the broker's reason. */
bool talk_refused(struct talk *talk, const char *what, const char *subject, uint8_t reason,
                  struct mqtt_props props);
