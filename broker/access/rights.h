/* What a role lets one client do. In its filters, %c is the client id and %u the user. */
#pragma once

#include "broker/access/access.h"

struct rights {
    const struct role *role;
    struct bytes client_id, user;
};

/* Never true for $SYS. It runs for every message, and allocates nothing. */
bool rights_may_publish(const struct rights *rights, struct bytes topic);
/* Whether `subscribe` covers the whole of `filter`, and `deny_subscribe` does not. */
bool rights_may_subscribe(const struct rights *rights, struct bytes filter);
/* Appends the `deny_subscribe` filters as they apply to this client, each ending in NUL. */
void rights_list_denied(const struct rights *rights, struct buf *filters);
