/*
 * From the hash of a key to the slots that may hold it. It is open addressing, as a node for each
 * of ten million rows would take more memory than the rows. All zeros is an empty index.
 */
#pragma once

#include "base/check.h"

struct index_entry {
    uint32_t hash; /* 0 marks a free entry */
    uint32_t slot;
};

struct index {
    struct index_entry *entries;
    uint32_t count, capacity;
};

/* For one more entry. Keeps *account in step with its memory. */
bool index_make_room(struct index *index, size_t *account);
void index_add(struct index *index, struct index_entry entry);
void index_remove(struct index *index, struct index_entry entry);

/* Where the search for `hash` is after so many steps. It ends at a free entry. */
static inline struct index_entry *index_probe(const struct index *index, uint32_t hash,
                                              uint32_t steps)
{
    return &index->entries[(hash + steps) & (index->capacity - 1)];
}
