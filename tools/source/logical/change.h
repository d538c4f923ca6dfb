/* pgoutput's messages about rows (protocol version 1), applied to the sink. */
#pragma once

#include "mqtt/wire.h"
#include "tools/source/source.h"

/* How the log's tuples map to the shape. */
struct relation {
    uint32_t oid;
    size_t width;
    size_t
        *places; /* for each of the log's columns, its index in the shape's `read`, or SIZE_MAX */
    struct bytes *old, *new, *json; /* each as wide as `read` */
    struct buf old_key, stored;
};

/* Each takes a message after its first byte. */

/* False if the table in the log lacks a column of the shape. Other tables are passed over. */
bool change_describe(struct source *source, struct relation *relation, struct wire_reader *in);
/* Whether an Insert, Update, Delete or Truncate is about this relation. */
bool change_concerns(const struct relation *relation, uint8_t type, struct wire_reader *in);
/* Then this applies it. False if it builds on a row that Weir lacks. */
bool change_apply(struct source *source, struct relation *relation, uint8_t type,
                  struct wire_reader *in);

void relation_fini(struct relation *relation);
