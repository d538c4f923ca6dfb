/* Many clients of one broker, on one thread. The first fault is logged and fails them all. */
#pragma once

#include "base/log.h"
#include "client/link.h"
#include "tools/load/dialect.h"

struct client;

struct client_ops {
    /* Gets each read first, and returns how many bytes it has dealt with. May be NULL. */
    size_t (*skim)(struct client *client, struct bytes in);
    /* Gets each message, ack and reply in the rest. */
    void (*handle)(struct client *client, const struct event *event);
    /* Hears that the connection has ended, which then fails nobody. May be NULL. */
    void (*lose)(struct client *client, const char *why);
};

struct client {
    struct swarm *swarm; /* NULL unless it has joined */
    const struct client_ops *ops;
    struct caller caller;
    struct link link;
    struct buf partial;    /* the start of a frame */
    dialect_request *then; /* to be sent once the greeting is answered */
    bool is_waiting, is_leaving, is_paused, watches_write;
};

struct swarm {
    const struct endpoint *endpoint;
    const struct dialect *dialect;
    struct log *log;
    uint64_t timeout; /* ns without progress */
    int epoll_fd;
    struct buf input;
    size_t waiting; /* clients that await a reply, or the end of their connection */
    mono_ns now;    /* of the latest read or wake-up */
    mono_ns progressed;
    bool has_failed;
    char failure[512];
};

/* The caller sets the first four members. */
void swarm_init(struct swarm *swarm);
void swarm_fini(struct swarm *swarm);
const struct dialect *swarm_dialect(const struct endpoint *endpoint);
/* `client` may be NULL. */
void swarm_fail(struct swarm *swarm, const struct client *client, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Waits for input, at most until the given time, and handles it. */
void swarm_poll(struct swarm *swarm, mono_ns until);
bool swarm_is_stalled(const struct swarm *swarm);
/* Runs until no client is waiting. */
void swarm_settle(struct swarm *swarm);

/* These three start a step that swarm_settle() finishes. */

/* Connects and greets, and then makes a request unless `then` is NULL. */
void client_join(struct client *client, struct swarm *swarm, dialect_request *then);
void client_ask(struct client *client, dialect_request *request);
void client_leave(struct client *client);

/* Connects and greets at once, however many others are doing so. */
void client_dial(struct client *client, struct swarm *swarm, const struct endpoint *endpoint);
/* A paused client is read only by client_sip(), which takes at most so many bytes. */
void client_pause(struct client *client, bool is_paused);
void client_sip(struct client *client, size_t max_bytes);
/* Closes the connection without a word. */
void client_cut(struct client *client);

/* For a request that draws no reply. NULL is no request. */
void client_tell(struct client *client, dialect_request *request);
void client_flush(struct client *client);
/* Says goodbye if it can, but does not wait. */
void client_fini(struct client *client);
