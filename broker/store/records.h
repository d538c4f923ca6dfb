/* What a group is made of, and how it is applied to the map. */
#pragma once

#include "base/buf.h"
#include "broker/store/txn.h"

enum record_kind {
    RECORD_PUT,
    RECORD_DELETE,
    RECORD_DELETE_RANGE, /* its value is the last key */
    RECORD_BACKLOG,      /* see backlog.h */
};

/* Appends a record whose value is the `count` parts, joined. */
void records_append(struct buf *group, enum record_kind kind, struct store_key key,
                    const struct bytes *parts, size_t count);
/* Leaves `group` as it is, so that it can be tried again. */
void records_apply(struct view *view, struct bytes group);
