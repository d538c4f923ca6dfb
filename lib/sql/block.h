/*
 * Up to 256 rows, with a vector for each column: what a predicate runs over.
 *
 *     rows      [ * | * |   | * ]      * -> [ lengths | key | JSON | note ]
 *     vector 0    ranks of the keys                           ^
 *     vector 1  [ present bits | ranks | starts ]  -----------'
 */
#pragma once

#include "sql/value.h"

enum {
    BLOCK_ROWS = 256,
    BLOCK_WORDS = BLOCK_ROWS / 64,
    SCHEMA_MAX_COLUMNS = 256,
    SCHEMA_MAX_NAME = 128,
};

#define SCHEMA_KEY "_key"

struct column {
    struct bytes name; /* followed by a NUL */
    enum sql_type type;
};

/* The declared columns. Vector 0 is that of `_key`, so column i has vector i + 1. */
struct schema {
    const struct column *columns;
    size_t count;
};

/* Flat, so that it is copied and stored as it stands. */
struct row {
    uint32_t json_len; /* 0 stands for no row */
    uint32_t note_len; /* of whatever else its owner keeps with it */
    uint16_t key_len;
    uint8_t data[];
};

struct mask {
    uint64_t words[BLOCK_WORDS];
};

struct vector {
    struct mask present; /* not NULL */
    int64_t ranks[BLOCK_ROWS];
    uint32_t starts[BLOCK_ROWS]; /* of each value, in its row's JSON */
    uint32_t prints[BLOCK_ROWS]; /* of a STRING, see block_print() */
};

/* It borrows its rows. */
struct block {
    struct mask live;
    const struct row *rows[BLOCK_ROWS];
    struct vector vectors[];
};

/* Why JSON is not a row. */
struct misfit {
    const struct column *column; /* NULL if it is not even an object */
    struct bytes value;
};

size_t block_size(const struct schema *schema);
/* An empty one, for free(); NULL if memory runs out. */
struct block *block_new(const struct schema *schema);
/* Puts a row in a slot whether or not it fits, with NULL for each value that does not. */
bool block_put(struct block *block, size_t slot, const struct schema *schema, const struct row *row,
               struct misfit *misfit);
void block_clear(struct block *block, size_t slot);
/* A declared column's value as JSON, by its vector. */
struct bytes block_json(const struct block *block, size_t slot, size_t vector);
/*
 * A text's length in the upper half and a hash in the lower, which tell apart most texts that share
 * a rank. It is 0 for one that is empty, too long, or stored with escapes.
 */
uint32_t block_print(struct bytes text);
void misfit_explain(const struct misfit *misfit, struct buf *out);

static inline size_t print_length(uint32_t print)
{
    return print >> 16;
}

static inline size_t row_size_for(size_t data_len)
{
    return (offsetof(struct row, data) + data_len + 3) & ~(size_t)3;
}

/* With padding, so that rows can lie end to end. */
static inline size_t row_size(const struct row *row)
{
    return row_size_for((size_t)row->key_len + row->json_len + row->note_len);
}

static inline struct bytes row_key(const struct row *row)
{
    return bytes_of(row->data, row->key_len);
}

static inline struct bytes row_json(const struct row *row)
{
    return bytes_of(row->data + row->key_len, row->json_len);
}

static inline struct bytes row_note(const struct row *row)
{
    return bytes_of(row->data + row->key_len + row->json_len, row->note_len);
}

/* `to` has room for row_size_for() the three. */
struct row *row_write(void *to, struct bytes key, struct bytes json, struct bytes note);

static inline bool mask_has(const struct mask *mask, size_t slot)
{
    return mask->words[slot / 64] >> slot % 64 & 1;
}

static inline void mask_set(struct mask *mask, size_t slot, bool is_set)
{
    uint64_t *word = &mask->words[slot / 64];
    *word = (*word & ~(UINT64_C(1) << slot % 64)) | (uint64_t)is_set << slot % 64;
}

/* The first slot in the mask from `slot` on, or BLOCK_ROWS. */
static inline size_t mask_next(const struct mask *mask, size_t slot)
{
    for (; slot < BLOCK_ROWS; slot = (slot | 63) + 1) {
        uint64_t rest = mask->words[slot / 64] >> slot % 64;
        if (rest)
            return slot + (size_t)__builtin_ctzll(rest);
    }
    return BLOCK_ROWS;
}

#define EACH_SLOT(slot, mask) \
    for (size_t slot = mask_next(mask, 0); slot < BLOCK_ROWS; slot = mask_next(mask, slot + 1))

static inline struct mask mask_both(struct mask a, struct mask b)
{
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        a.words[i] &= b.words[i];
    return a;
}

static inline struct mask mask_either(struct mask a, struct mask b)
{
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        a.words[i] |= b.words[i];
    return a;
}

static inline struct mask mask_without(struct mask a, struct mask b)
{
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        a.words[i] &= ~b.words[i];
    return a;
}

/* The slots from `first` up to, but without, `end`. */
static inline struct mask mask_between(size_t first, size_t end)
{
    struct mask mask = {0};
    for (size_t slot = first; slot < end; slot++)
        mask_set(&mask, slot, true);
    return mask;
}

static inline bool mask_is_empty(const struct mask *mask)
{
    return mask_next(mask, 0) == BLOCK_ROWS;
}

static inline size_t mask_count(const struct mask *mask)
{
    size_t count = 0;
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        count += mask->words[i] ? (size_t)__builtin_popcountll(mask->words[i]) : 0;
    return count;
}
