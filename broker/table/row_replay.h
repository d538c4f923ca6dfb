/* Rows as the retained messages that answer a SUBSCRIBE: read as they are sent, as any others are.
 */
#pragma once

#include "broker/route/router.h"
#include "broker/table/table.h"

/* A row's note holds the rest of its message: the QoS, in a byte, and then the properties. */
void row_note_of(const struct msg *msg, struct buf *note);
/* A row, or its removal, as a retained message; NULL if memory runs out. */
struct msg *row_message(const struct table *table, const struct row *row);

/* The `replay` of a struct annex. */
bool row_replay_start(struct annex *annex, struct flow *flow, struct bytes filter,
                      struct grant grant, struct feed **handle);
/*
 * Before a live message is routed: replays that have yet to reach the row that it replaced, which
 * was `written` by that change, queue the row now, as it must not follow a newer one.
 */
void row_replay_make_way(struct table *table, const struct change *change, uint64_t written,
                         const struct msg *live, const struct flow *origin);
/* The table is going. */
void row_replay_forget(struct table *table);
