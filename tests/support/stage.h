/*
 * A broker inside the test's own process, on a virtual clock, with clients on socket pairs. It does
 * without Criterion, so that a fuzzer can use it too.
 */
#pragma once

#include "broker/session/session.h"
#include "mqtt/decode.h"
#include "tests/support/sockets.h"

struct stage {
    struct log log;
    struct loop loop;
    struct config *config;
    struct access *access;
    struct hub hub;
    struct listener listener;

    /* Faults that strike only while the broker runs. */
    size_t failing; /* allocations until one fails, or 0 */
    struct socket_trouble trouble;
};

/* A client's end of a connection. All zeros is one that is closed. */
struct actor {
    bool is_open;
    bool has_ended; /* the broker has closed its end */
    bool has_connack, has_goodbye;
    int fd;
    enum mqtt_version version;
    struct ssl_st *ssl;
    struct buf in, out;
    size_t used; /* of `in` */
};

void stage_init(struct stage *stage, const char *yaml);
void stage_fini(struct stage *stage);
void stage_reload(struct stage *stage, const char *yaml);
/* One pass of the loop. Returns whether it used a socket, or has more to do. */
bool stage_pass(struct stage *stage);
/* Aborts unless the counters of every session agree with each other and with its queue. */
void stage_check_counters(struct stage *stage);

/* On a socket so small that writes are often short. With a `tls` context, it speaks TLS. */
void actor_open(struct actor *actor, struct stage *stage, enum mqtt_version version,
                struct ssl_ctx_st *tls);
void actor_close(struct actor *actor);
void actor_queue(struct actor *actor, struct mqtt_packet packet);
/* Appends what a packet from the broker calls for, if anything. */
void actor_acknowledge(struct buf *out, const struct mqtt_packet *packet);
/* These return whether any bytes moved. */
bool actor_write(struct actor *actor, size_t most);
bool actor_read(struct actor *actor);
/* The next whole packet, which lasts until the next read. Aborts at a bad or untimely one. */
bool actor_next(struct actor *actor, struct mqtt_packet *packet, size_t max_bytes);
