/*
 * Several values as one string that is good as a topic: a row's key, or a place in a sorted table.
 * Values are joined by "/". In each, % / + #, control characters and bytes that are not UTF-8
 * are written as %XX, and an empty one is a lone "%". So different values never give the same key.
 */
#pragma once

#include "tools/source/shape.h"

/* Replaces `key` with the values of `order` in `row`. Returns a column that is NULL, if any. */
const struct column *key_write(struct buf *key, const struct order *order, const struct bytes *row);
/* Replaces `value` with the key's value at `index`, and returns it as a string. */
const char *key_value(struct bytes key, size_t index, struct buf *value);
