/* Which hosts and web origins a listener answers to. */
#pragma once

#include "broker/config/config.h"

/*
 * `host` is a Host header. A page can point a name of its own at 127.0.0.1, and would then be of
 * the same origin as the broker; only the name gives it away.
 */
bool origin_host_is_allowed(const struct listener_config *listener, struct bytes host);

/* `is_secure` says that the request is known to have left the browser as HTTPS. */
bool origin_is_allowed(const struct listener_config *listener, struct bytes origin,
                       struct bytes host, bool is_secure);
