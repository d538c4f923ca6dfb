/* Memory that is freed all at once; all zeros is an empty arena. */
#pragma once

#include "base/bytes.h"

struct arena {
    struct arena_block *blocks;
};

/* Zeroed memory, or NULL if it runs out. */
void *arena_alloc(struct arena *arena, size_t size);
void arena_fini(struct arena *arena);
