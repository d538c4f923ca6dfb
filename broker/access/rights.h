/* What a role lets one client do. In its filters, %c is the client id and %u the user. */
#pragma once

#include "broker/access/access.h"

/* The role of every peer when there are no access rules, and that of one whose proof has lapsed. */
extern const struct role role_with_all_rights, role_with_no_rights;

/*
 * A name stands for part of one level. If it is empty or holds `/`, `+` or `#`, a filter that uses
 * it grants nothing, and denies everything from that level down.
 */
struct rights {
    const struct role *role;
    struct bytes client_id, user;
};

/* Never true for $SYS. It runs for every message, and allocates nothing. */
bool rights_may_publish(const struct rights *rights, struct bytes topic);
/* Whether `subscribe` covers the whole of `filter`, and `deny_subscribe` does not. */
bool rights_may_subscribe(const struct rights *rights, struct bytes filter);
/* Whether `subscribe` covers any topic that `filter` matches. */
bool rights_grant_some_of(const struct rights *rights, struct bytes filter);
/* Appends the `deny_subscribe` filters as they apply to this client, each ending in NUL. */
void rights_list_denied(const struct rights *rights, struct buf *filters);
