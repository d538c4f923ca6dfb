#include "broker/api/ranking.h"

#include <stdlib.h>

static struct rank *ranks_of(const struct ranking *ranking)
{
    return (struct rank *)ranking->heap.data;
}

int ranking_compare(const void *a, const void *b, void *ranking)
{
    const struct rank *first = a, *second = b;
    if (first->key != second->key)
        return first->key < second->key ? -1 : 1;
    return ((const struct ranking *)ranking)->reverses_ids ? strcmp(second->id, first->id)
                                                           : strcmp(first->id, second->id);
}

static void push(struct ranking *ranking, struct rank rank)
{
    struct rank *ranks = ranks_of(ranking);
    size_t at = ranking_count(ranking);
    ranking->heap.len += sizeof rank;
    for (; at && ranking_compare(&ranks[(at - 1) / 2], &rank, ranking) < 0; at = (at - 1) / 2)
        ranks[at] = ranks[(at - 1) / 2];
    ranks[at] = rank;
}

struct rank ranking_pop(struct ranking *ranking)
{
    struct rank *ranks = ranks_of(ranking);
    ranking->heap.len -= sizeof *ranks;
    size_t count = ranking_count(ranking), at = 0;
    struct rank top = ranks[0], moved = ranks[count];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child +=
            child + 1 < count && ranking_compare(&ranks[child], &ranks[child + 1], ranking) < 0;
        if (ranking_compare(&moved, &ranks[child], ranking) >= 0)
            break;
        ranks[at] = ranks[child];
    }
    ranks[at] = moved;
    return top;
}

void ranking_offer(struct ranking *ranking, uint64_t key, const char *id)
{
    struct rank rank = {key, (char *)id};
    if (ranking_count(ranking) == ranking->most) {
        if (ranking_compare(&rank, ranks_of(ranking), ranking) >= 0)
            return;
        free(ranking_pop(ranking).id);
    }
    if (buf_reserve(&ranking->heap, sizeof rank) && (rank.id = strdup(id)))
        push(ranking, rank);
    else
        ranking->heap.failed = true;
}

void ranking_fini(struct ranking *ranking)
{
    for (size_t i = 0; i < ranking_count(ranking); i++)
        free(ranks_of(ranking)[i].id);
    buf_fini(&ranking->heap);
}
