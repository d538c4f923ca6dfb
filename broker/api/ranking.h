/* The first so many clients in some order, out of any number that are offered one at a time. */
#pragma once

#include "base/buf.h"

struct rank {
    uint64_t key;
    char *id;
};

/* Set the first two members, and leave the rest zero. */
struct ranking {
    size_t most;
    bool reverses_ids; /* the lowest key comes first, and equal keys go by id */
    struct buf heap;   /* of ranks, with the last in the order on top; mind `failed` */
};

/* Copies the id if it keeps it. */
void ranking_offer(struct ranking *ranking, uint64_t key, const char *id);
/* Removes the last in the order. The caller frees its id. */
struct rank ranking_pop(struct ranking *ranking);
/* Negative if `a` comes first, as for qsort_r(). */
int ranking_compare(const void *a, const void *b, void *ranking);
void ranking_fini(struct ranking *ranking);

static inline size_t ranking_count(const struct ranking *ranking)
{
    return ranking->heap.len / sizeof(struct rank);
}
