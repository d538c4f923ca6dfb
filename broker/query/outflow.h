/* A query's encoder: what is next goes into the response, as its throttlers allow. */
#pragma once

#include "broker/query/query.h"

/* Appends rows until `out` is `full` bytes long. Returns whether more could go at once. */
bool outflow_fill(struct query *query, struct buf *out, size_t full);
