/* A listening socket, with its TLS settings. It lives as long as the broker. */
#pragma once

#include "broker/config/config.h"
#include "broker/net/conn.h"

struct ssl_ctx_st;

/* Sets the handler of a new connection. Returns false if memory runs out. */
typedef bool listener_welcome(void *context, struct conn *conn);

struct listener {
    const struct listener_config *config; /* a reload replaces it, and `limits` */
    const struct limits *limits;
    struct ssl_ctx_st *tls; /* NULL for none */
    struct loop *loop;
    listener_welcome *welcome;
    void *context;
    char address[CONN_ADDRESS_SIZE]; /* as bound, with the real port */
    ev_io io;
    struct timer retry;
};

/* Binds and listens. The caller has set every member above `address`. */
bool listener_open(struct listener *listener, struct buf *error);
void listener_close(struct listener *listener);
/* Whether a new connection is one too many, and should be told so and closed. */
bool listener_is_over_limit(const struct listener *listener);
