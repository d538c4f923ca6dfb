#include "broker/table/rows.h"

#include "base/hash.h"

/* What malloc() adds to a row, on average. */
enum { ROW_OVERHEAD = 16 };

static size_t shelf_memory(const struct rows *rows)
{
    return sizeof(struct shelf) + block_size(rows->schema) + BLOCK_ROWS * sizeof(struct stamp);
}

bool rows_init(struct rows *rows, const struct schema *schema, size_t partition_count,
               size_t *account)
{
    *rows = (struct rows){.schema = schema, .account = account};
    rows->partitions = calloc(partition_count, sizeof *rows->partitions);
    rows->partition_count = rows->partitions ? partition_count : 0;
    return rows->partitions != NULL;
}

static void charge(struct rows *rows, const struct row *row, int sign)
{
    if (!row)
        return;
    uint64_t times = (uint64_t)(int64_t)sign;
    rows->count += times;
    rows->bytes += times * row_size(row);
    *rows->account += times * (row_size(row) + ROW_OVERHEAD);
}

bool rows_free_some(struct rows *rows)
{
    if (!rows->partition_count) {
        free(rows->partitions);
        rows->partitions = NULL;
        return false;
    }
    struct partition *last = &rows->partitions[rows->partition_count - 1];
    if (!last->shelf_count) {
        *rows->account -= last->index.capacity * sizeof(struct index_entry);
        free(last->index.entries);
        free(last->shelves);
        rows->partition_count--;
        return true;
    }
    struct shelf *shelf = &last->shelves[--last->shelf_count];
    EACH_SLOT (slot, &shelf->block->live) {
        charge(rows, shelf->block->rows[slot], -1);
        free((void *)shelf->block->rows[slot]);
    }
    *rows->account -= shelf_memory(rows);
    free(shelf->block);
    free(shelf->stamps);
    return true;
}

/* Users see partitions and the disk records them, so this hash never changes. */
static size_t partition_of(const struct rows *rows, struct bytes key)
{
    return (uint32_t)XXH3_64bits(key.data, key.len) % (uint32_t)rows->partition_count;
}

static uint32_t hash_of(struct bytes key)
{
    return hash_bytes(key.data, key.len) | UINT32_C(1) << 31;
}

row_place rows_find(const struct rows *rows, struct bytes key)
{
    size_t partition = partition_of(rows, key);
    const struct index *index = &rows->partitions[partition].index;
    const struct index_entry *entry;
    uint32_t hash = hash_of(key);
    for (uint32_t steps = 0; index->count && (entry = index_probe(index, hash, steps))->hash;
         steps++)
        if (entry->hash == hash &&
            bytes_equal(row_key(rows_at(rows, place_of(partition, entry->slot))), key))
            return place_of(partition, entry->slot);
    return NOWHERE;
}

static bool add_shelf(struct rows *rows, struct partition *partition)
{
    if (partition->shelf_count == partition->shelf_capacity) {
        uint32_t capacity = 2 * partition->shelf_capacity + 1;
        struct shelf *shelves = capacity < UINT32_MAX / BLOCK_ROWS
                                    ? reallocarray(partition->shelves, capacity, sizeof *shelves)
                                    : NULL;
        if (!shelves)
            return false;
        partition->shelves = shelves;
        partition->shelf_capacity = capacity;
    }
    struct shelf shelf = {.block = block_new(rows->schema),
                          .stamps = calloc(BLOCK_ROWS, sizeof(struct stamp))};
    if (!shelf.block || !shelf.stamps) {
        free(shelf.block);
        free(shelf.stamps);
        return false;
    }
    partition->shelves[partition->shelf_count++] = shelf;
    *rows->account += shelf_memory(rows);
    return true;
}

bool rows_make_room(struct rows *rows, row_place place)
{
    struct partition *partition = &rows->partitions[place_partition(place)];
    while (partition->shelf_count <= (uint32_t)place / BLOCK_ROWS)
        if (!add_shelf(rows, partition))
            return false;
    return index_make_room(&partition->index, rows->account);
}

row_place rows_claim(struct rows *rows, struct bytes key)
{
    size_t number = partition_of(rows, key);
    struct partition *partition = &rows->partitions[number];
    while (partition->first_open < partition->shelf_count &&
           partition->shelves[partition->first_open].count == BLOCK_ROWS)
        partition->first_open++;
    row_place place = place_of(number, (size_t)partition->first_open * BLOCK_ROWS);
    if (!rows_make_room(rows, place))
        return NOWHERE;
    struct mask vacant = rows_shelf(rows, place)->block->live;
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        vacant.words[i] = ~vacant.words[i];
    return place + mask_next(&vacant, 0);
}

static void reindex(struct partition *partition, uint32_t slot, const struct row *old,
                    const struct row *new)
{
    if (old && new &&bytes_equal(row_key(old), row_key(new)))
        return;
    if (old)
        index_remove(&partition->index, (struct index_entry){hash_of(row_key(old)), slot});
    if (new)
        index_add(&partition->index, (struct index_entry){hash_of(row_key(new)), slot});
    else
        partition->first_open = (uint32_t)min_u64(partition->first_open, slot / BLOCK_ROWS);
}

bool rows_swap(struct rows *rows, row_place place, struct row **row, struct misfit *misfit)
{
    struct shelf *shelf = rows_shelf(rows, place);
    struct row *old = (struct row *)rows_at(rows, place), *new = *row;
    reindex(&rows->partitions[place_partition(place)], (uint32_t)place, old, new);
    charge(rows, old, -1);
    charge(rows, new, 1);
    shelf->count = (uint16_t)(shelf->count + !old - !new);
    shelf->bytes = shelf->bytes + (new ? new->json_len : 0) - (old ? old->json_len : 0);
    shelf->is_unsaved = true;
    *row = old;
    if (new)
        return block_put(shelf->block, place_in_block(place), rows->schema, new, misfit);
    block_clear(shelf->block, place_in_block(place));
    return true;
}

struct shelf *rows_seek(const struct rows *rows, row_place *place)
{
    for (size_t i = place_partition(*place); i < rows->partition_count; *place = place_of(++i, 0))
        if ((uint32_t)*place / BLOCK_ROWS < rows->partitions[i].shelf_count)
            return rows_shelf(rows, *place);
    return NULL;
}
