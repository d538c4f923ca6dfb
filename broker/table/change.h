/*
 * One change in a table's log, in memory and on disk alike. Changes lie end to end, and are
 * numbered from 1 by their order alone.
 *
 *     [ struct change | the row after | the row before ]      a row with no JSON is none
 */
#pragma once

#include "base/list.h"
#include "broker/table/rows.h"
#include "sql/predicate.h"

struct __attribute__((packed, aligned(4))) change {
    uint64_t time; /* ns since 1970, and never less than that of the change before */
    row_place place;
    uint64_t born; /* see struct stamp */
};

/* Up to a block of consecutive changes, which every reader of them shares. */
struct excerpt {
    struct list link;
    uint32_t refs;
    uint64_t first, last;
    size_t size;
    const struct change *changes[BLOCK_ROWS];
    struct block *after, *before; /* made by the first reader */
    uint64_t columns_version;     /* that they were made for */
    uint32_t data[];
};

/* The changes whose row matches a predicate after them, and those whose row did before. */
struct matches {
    struct mask after, before;
    uint64_t last; /* the last change that was looked at */
};

/* Takes changes off the front of *log: as many as a block holds, until they reach `max_bytes`. */
struct bytes changes_take(struct bytes *log, size_t max_bytes, size_t *count,
                          const struct change **last);

/* Copies what changes_take() gave. The caller holds the one reference. NULL if memory runs out. */
struct excerpt *excerpt_new(struct bytes changes, uint64_t first);
void excerpt_unref(struct excerpt *excerpt);
/* Makes the two blocks, unless it has them. Returns false if memory runs out. */
bool excerpt_decode(struct excerpt *excerpt, const struct schema *schema, uint64_t columns_version);

static inline const struct row *change_after(const struct change *change)
{
    return (const struct row *)(change + 1);
}

static inline const struct row *change_before(const struct change *change)
{
    const struct row *after = change_after(change);
    return (const struct row *)((const uint8_t *)after + row_size(after));
}

static inline size_t change_size(const struct change *change)
{
    return sizeof *change + row_size(change_after(change)) + row_size(change_before(change));
}

/* NULL at the end. */
static inline const struct change *change_take(struct bytes *log)
{
    const struct change *change = log->len ? (const struct change *)log->data : NULL;
    *log = bytes_skip(*log, change ? change_size(change) : 0);
    return change;
}
