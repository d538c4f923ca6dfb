/* uthash as Weir uses it. Include this rather than uthash.h. */
#pragma once

#include "base/bytes.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Peers choose keys, so the seed is an address that changes with every run of the program. */
static inline unsigned hash_bytes(const void *data, size_t len)
{
    return (unsigned)XXH3_64bits_withSeed(data, len, (uintptr_t)check_fail);
}

#define HASH_FUNCTION(key, len, hash) ((hash) = hash_bytes(key, len))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* After HASH_ADD: whether there was memory for it. */
#define HASH_ADDED(item) ((item)->hh.tbl != NULL)
