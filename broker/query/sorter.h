/*
 * The rows of an ORDER BY, in a heap whose top is the row that sorts last. So under a LIMIT it
 * holds no more than that many, and no step takes longer than one row does.
 */
#pragma once

#include "sql/statement.h"

struct sorter {
    const struct statement *statement;
    struct buf items; /* pointers: the heap, then those that are in their final place */
    size_t heap_count, taken_count;
    size_t memory;
    size_t *account; /* which is charged that memory too */
    bool has_cutoff; /* once the heap is full: the rank of its top in the first ordering */
    int64_t cutoff;
    struct buf texts[SQL_MAX_ORDERINGS];
};

/* Whether the row would be among those kept. Call it before sorter_add(), with the same `values`.
 */
bool sorter_wants(struct sorter *sorter, const struct block *block, size_t slot,
                  struct value *values);
/* Returns false if memory runs out. */
bool sorter_add(struct sorter *sorter, const struct value *values, struct bytes line);
/* After the last row: puts one more in its place. Returns false once all are. */
bool sorter_settle(struct sorter *sorter);
/* Then: the next row, whose key is in *key. Returns false at the end. */
bool sorter_peek(const struct sorter *sorter, struct bytes *key, struct bytes *line);
void sorter_take(struct sorter *sorter);
void sorter_fini(struct sorter *sorter);
