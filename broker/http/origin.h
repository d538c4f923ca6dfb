/* Which hosts and web origins a listener answers to. */
#pragma once

#include "broker/config/config.h"

/* The site that a request was for, and the page that it came from. */
struct visit {
    struct bytes host;
    const char *origin; /* NULL if it names none */
    bool is_secure;
};

/*
 * `host` is a Host header. A page can point a name of its own at 127.0.0.1, and would then be of
 * the same origin as the broker; only the name gives it away.
 */
bool origin_host_is_allowed(const struct listener_config *listener, struct bytes host);

/* `is_secure` says that the request is known to have left the browser as HTTPS. */
bool origin_is_allowed(const struct listener_config *listener, struct bytes origin,
                       struct bytes host, bool is_secure);

/* Both of the above. */
bool origin_allows_visit(const struct listener_config *listener, struct visit visit);
