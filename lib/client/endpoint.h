/* Where a broker is and how to reach it, from a URL such as wss://example.com:8443/mqtt. */
#pragma once

#include "base/buf.h"

#include <netdb.h>
#include <openssl/types.h>

enum endpoint_protocol { ENDPOINT_MQTT, ENDPOINT_NATS, ENDPOINT_REDIS };

struct scheme {
    const char *name, *default_port;
    enum endpoint_protocol protocol;
    bool tls, websocket;
};

struct endpoint {
    const struct scheme *scheme;
    char host[NI_MAXHOST];
    char port[sizeof "65535"];
    struct bytes authority; /* host and port, as written */
    const char *path;       /* of the WebSocket */
    struct addrinfo *address;
    SSL_CTX *tls;
};

/* Each of these returns false on failure, and appends the cause to `error`. */

/* The endpoint borrows from `url`. */
bool endpoint_parse(struct endpoint *endpoint, const char *url, struct buf *error);
/* Looks the host up and prepares TLS. A NULL `ca_file` trusts the system's authorities. */
bool endpoint_resolve(struct endpoint *endpoint, const char *ca_file, struct buf *error);
void endpoint_fini(struct endpoint *endpoint);
