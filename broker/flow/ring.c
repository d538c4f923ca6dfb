#include "broker/flow/ring.h"

#include <stdlib.h>

_Static_assert(sizeof(struct ring_entry) == 16, "an entry is two words");

enum { FIRST_CAPACITY = 2, LAST_CAPACITY = 1 << 30 };

static bool resize(struct ring *ring, uint32_t capacity, size_t *account)
{
    struct ring resized = {.head = ring->head, .len = ring->len, .capacity = capacity};
    if (capacity && !(resized.entries = malloc(capacity * sizeof(struct ring_entry))))
        return false;
    for (uint32_t i = 0; capacity && i < ring->len; i++)
        *ring_at(&resized, i) = *ring_at(ring, i);
    *account += ((size_t)capacity - ring->capacity) * sizeof(struct ring_entry);
    free(ring->entries);
    *ring = resized;
    return true;
}

bool ring_reserve(struct ring *ring, size_t extra, size_t *account)
{
    size_t capacity = max_u64(ring->capacity, FIRST_CAPACITY);
    while (capacity < ring->len + extra)
        capacity *= 2;
    return capacity == ring->capacity ||
           (capacity <= LAST_CAPACITY && resize(ring, (uint32_t)capacity, account));
}

bool ring_make_room(struct ring *ring, size_t *account)
{
    return ring->len < ring->capacity || ring_reserve(ring, 1, account);
}

void ring_shrink(struct ring *ring, size_t *account)
{
    uint32_t capacity = ring->len ? ring->capacity : 0;
    while (capacity && ring->len <= capacity / 4)
        capacity /= 2;
    if (capacity != ring->capacity)
        resize(ring, capacity, account);
}

void ring_remove(struct ring *ring, uint32_t index)
{
    if (index <= ring->len / 2) {
        for (uint32_t i = index; i > 0; i--)
            *ring_at(ring, i) = *ring_at(ring, i - 1);
        ring->head++;
    } else {
        for (uint32_t i = index + 1; i < ring->len; i++)
            *ring_at(ring, i - 1) = *ring_at(ring, i);
    }
    ring->len--;
}
