/*
 * A table's rows in memory. A row keeps its place for as long as it exists, across restarts too,
 * so a place is all that a cursor needs.
 *
 *     partition --> shelves [ block of 256 rows and their vectors | ... ]
 *               \-> index   key -> slot
 */
#pragma once

#include "broker/table/index.h"
#include "sql/block.h"

/* A partition in the upper half, and a slot in the lower. */
typedef uint64_t row_place;
#define NOWHERE UINT64_MAX

/* The changes that created a row and last wrote it; 0 if they came before the broker started. */
struct stamp {
    uint64_t born, written;
};

struct shelf {
    struct block *block;
    struct stamp *stamps;
    uint64_t bytes; /* of its rows' JSON */
    uint16_t count;
    bool is_unsaved; /* the checkpoint lacks a change to it */
};

struct partition {
    struct shelf *shelves;
    uint32_t shelf_count, shelf_capacity;
    uint32_t first_open; /* no shelf before this one has room */
    struct index index;
};

struct rows {
    const struct schema *schema;
    struct partition *partitions;
    size_t partition_count;
    uint64_t count;
    uint64_t bytes;  /* of the rows alone */
    size_t *account; /* for all of the memory */
};

bool rows_init(struct rows *rows, const struct schema *schema, size_t partition_count,
               size_t *account);
/* Frees a block's worth, so that a large table can go in slices. Returns false once all is gone. */
bool rows_free_some(struct rows *rows);

row_place rows_find(const struct rows *rows, struct bytes key);
/* A free place for a new key, with room made for it; NOWHERE if memory runs out. */
row_place rows_claim(struct rows *rows, struct bytes key);
/* Makes room for a row at a given place. */
bool rows_make_room(struct rows *rows, row_place place);
/*
 * Swaps *row, which is from malloc() or NULL, with what is at the place. It does so even if the
 * row does not fit the columns, and then returns false.
 */
bool rows_swap(struct rows *rows, row_place place, struct row **row, struct misfit *misfit);

/* The first shelf that has a slot at or after *place, which moves there; NULL if there is none. */
struct shelf *rows_seek(const struct rows *rows, row_place *place);

#define EACH_SHELF(shelf, place, rows)                              \
    for (struct shelf * shelf; (shelf = rows_seek(rows, &(place))); \
         (place) = place_after_block(place))

static inline row_place place_of(size_t partition, size_t slot)
{
    return (uint64_t)partition << 32 | slot;
}

static inline size_t place_partition(row_place place)
{
    return place >> 32;
}

static inline size_t place_in_block(row_place place)
{
    return place % BLOCK_ROWS;
}

static inline row_place place_after_block(row_place place)
{
    return place - place_in_block(place) + BLOCK_ROWS;
}

static inline struct shelf *rows_shelf(const struct rows *rows, row_place place)
{
    return &rows->partitions[place_partition(place)].shelves[(uint32_t)place / BLOCK_ROWS];
}

static inline const struct row *rows_at(const struct rows *rows, row_place place)
{
    return rows_shelf(rows, place)->block->rows[place_in_block(place)];
}

static inline struct stamp *rows_stamp(const struct rows *rows, row_place place)
{
    return &rows_shelf(rows, place)->stamps[place_in_block(place)];
}
