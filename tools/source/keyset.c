#include "tools/source/keyset.h"

#include "base/clock.h"
#include "base/hash.h"

struct keyset keyset_new(void)
{
    return (struct keyset){.seed = clock_wall()};
}

static uint64_t hash_of(const struct keyset *set, struct bytes key)
{
    return XXH3_64bits_withSeed(key.data, key.len, set->seed);
}

void keyset_add(struct keyset *set, struct bytes key)
{
    uint64_t hash = hash_of(set, key);
    buf_append(&set->hashes, bytes_of(&hash, sizeof hash));
}

size_t keyset_added(const struct keyset *set)
{
    return set->hashes.len / sizeof(uint64_t);
}

bool keyset_was_added(const struct keyset *set, struct bytes key)
{
    uint64_t hash = hash_of(set, key);
    return set->hashes.len && memmem(set->hashes.data, set->hashes.len, &hash, sizeof hash);
}

static int compare(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

bool keyset_seal(struct keyset *set)
{
    uint64_t *hashes = (uint64_t *)set->hashes.data;
    size_t added = keyset_added(set);
    if (added)
        qsort(hashes, added, sizeof *hashes, compare);
    for (size_t i = 0; i < added; i++)
        if (!set->count || hashes[i] != hashes[set->count - 1])
            hashes[set->count++] = hashes[i];
    return !set->hashes.failed;
}

bool keyset_has(const struct keyset *set, struct bytes key)
{
    uint64_t hash = hash_of(set, key);
    return set->count && bsearch(&hash, set->hashes.data, set->count, sizeof hash, compare);
}

void keyset_fini(struct keyset *set)
{
    buf_fini(&set->hashes);
}
