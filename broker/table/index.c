#include "broker/table/index.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 16 };

void index_add(struct index *index, struct index_entry entry)
{
    uint32_t steps = 0;
    while (index_probe(index, entry.hash, steps)->hash)
        steps++;
    *index_probe(index, entry.hash, steps) = entry;
    index->count++;
}

bool index_make_room(struct index *index, size_t *account)
{
    if (LIKELY(index->count < index->capacity / 4 * 3))
        return true;
    struct index larger = {.capacity = index->capacity ? index->capacity * 2 : FIRST_CAPACITY};
    if (!larger.capacity || !(larger.entries = calloc(larger.capacity, sizeof *larger.entries)))
        return false;
    for (uint32_t i = 0; i < index->capacity; i++)
        if (index->entries[i].hash)
            index_add(&larger, index->entries[i]);
    *account += (larger.capacity - index->capacity) * sizeof *larger.entries;
    free(index->entries);
    *index = larger;
    return true;
}

void index_remove(struct index *index, struct index_entry entry)
{
    const uint32_t mask = index->capacity - 1;
    struct index_entry *entries = index->entries;
    uint32_t gap = entry.hash & mask;
    while (entries[gap].hash != entry.hash || entries[gap].slot != entry.slot)
        gap = (gap + 1) & mask;
    /* Whatever had to pass the gap moves back into it, so that no search is cut short. */
    for (uint32_t at = (gap + 1) & mask; entries[at].hash; at = (at + 1) & mask)
        if (((at - entries[at].hash) & mask) >= ((at - gap) & mask)) {
            entries[gap] = entries[at];
            gap = at;
        }
    entries[gap].hash = 0;
    index->count--;
}
