/* The store is one ordered map. A key is a space, then up to three numbers, most significant first.
 */
#pragma once

#include "base/bytes.h"

/* These numbers are on disk. docs/storage.md gives the keys and values of each space. */
enum space {
    SPACE_META = 0,
    SPACE_RETAINED = 1,
    SPACE_OVERRIDES = 2,
    SPACE_SESSIONS = 3,
    SPACE_SUBSCRIPTIONS = 4,
    SPACE_RECEIPTS = 5,
    SPACE_THROTTLES = 6,
    SPACE_SLOTS = 7,
    SPACE_CELLS = 8,
    SPACE_BACKLOG = 9,
    SPACE_MESSAGES = 10,
    SPACE_LARGE_MESSAGES = 11,

    SPACE_TABLES = 32,
    SPACE_SOURCES = 33,
    SPACE_CHANGES = 34,
    SPACE_ROWS = 35,
};

/* Numbers that a space does not use are 0. */
struct store_key {
    enum space space;
    uint64_t a, b, c;
};

/* Both ends are included. */
struct store_range {
    struct store_key first, last;
};

static inline struct store_range store_range_of_space(enum space space)
{
    return (struct store_range){{space, 0, 0, 0}, {space, UINT64_MAX, UINT64_MAX, UINT64_MAX}};
}

/* Every key in the space whose first number is `a`. */
static inline struct store_range store_range_of(enum space space, uint64_t a)
{
    return (struct store_range){{space, a, 0, 0}, {space, a, UINT64_MAX, UINT64_MAX}};
}
