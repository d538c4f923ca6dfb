/* Which rows of a table a caller may read: those whose topics it may subscribe to. */
#pragma once

#include "broker/access/rights.h"
#include "broker/table/table.h"

/* It borrows the identity's role, so it must not be kept across a reload. */
struct reach {
    const struct table *table;
    struct rights rights;
    bool is_whole;
};

/* An HTTP caller has no client id, so %c grants it nothing. */
static inline struct rights reach_rights(const struct identity *identity)
{
    return (struct rights){.role = identity->role, .user = bytes_str(identity->user)};
}

struct reach reach_of(const struct table *table, const struct identity *identity);
/* Whether there could be a row that it may read. */
bool reach_has_any(const struct reach *reach);
bool reach_checks_key(const struct reach *reach, struct bytes key);

static inline bool reach_has(const struct reach *reach, const struct row *row)
{
    return reach->is_whole || reach_checks_key(reach, row_key(row));
}
