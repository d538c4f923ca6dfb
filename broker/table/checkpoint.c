#include "broker/table/checkpoint.h"

#include "broker/store/pack.h"
#include "broker/table/tables.h"

enum {
    /* Above this, a checkpoint waits until the log is twice the rows: that adds little to what
     * is written, and bounds what start-up must replay. */
    LEAST_LOGGED_BYTES = 64 << 20,
    MOST_PENDING_BYTES = 4 << 20,
};

/* How long trimmed history may stay on disk for want of a checkpoint. */
#define PATIENCE (60 * SECOND)

/* It comes before the definition's JSON. */
struct progress {
    uint64_t saved, floor, floor_time, reshaped_before;
};

static struct store_key key_of(const struct table *table, enum space space, uint64_t b)
{
    return (struct store_key){space, table->id, b, 0};
}

void checkpoint_save_definition(const struct table *table)
{
    struct buf *value = &table->tables->scratch;
    struct progress progress = {table->checkpoint.saved, table->history.floor,
                                table->history.floor_time, table->reshaped_before};
    buf_clear(value);
    PACK(value, progress);
    table_config_write(table->config, value);
    store_put_built(table->tables->store, key_of(table, SPACE_TABLES, 0), value);
}

void checkpoint_save_source(const struct table *table)
{
    struct buf *value = &table->tables->scratch;
    buf_clear(value);
    PACK(value, table->source_version);
    buf_append(value, table->source_state);
    store_put_built(table->tables->store, key_of(table, SPACE_SOURCES, 0), value);
}

void checkpoint_erase(const struct table *table)
{
    for (enum space space = SPACE_TABLES; space <= SPACE_ROWS; space++)
        store_delete_range(table->tables->store, store_range_of(space, table->id));
}

static void save_shelf(struct table *table, struct shelf *shelf, row_place place)
{
    struct buf *value = &table->tables->scratch;
    const struct block *block = shelf->block;
    buf_clear(value);
    PACK(value, block->live);
    EACH_SLOT (slot, &block->live)
        __builtin_prefetch(block->rows[slot]);
    EACH_SLOT (slot, &block->live)
        buf_append(value, bytes_of(block->rows[slot], row_size(block->rows[slot])));
    table->checkpoint.pending_bytes += value->len;
    store_put_built(table->tables->store, key_of(table, SPACE_ROWS, place), value);
    shelf->is_unsaved = false;
}

static void save_some(struct errand *errand, mono_ns deadline)
{
    struct table *table = CONTAINER_OF(errand, struct table, checkpoint.errand);
    struct checkpoint *checkpoint = &table->checkpoint;
    EACH_SHELF (shelf, checkpoint->place, &table->rows) {
        if (!shelf->is_unsaved)
            continue;
        if (checkpoint->pending_bytes >= MOST_PENDING_BYTES) {
            store_wait(table->tables->store, &checkpoint->pause);
            return;
        }
        save_shelf(table, shelf, checkpoint->place);
        if (clock_now() >= deadline) {
            checkpoint->place = place_after_block(checkpoint->place);
            errand_wake(errand);
            return;
        }
    }
    checkpoint->is_running = false;
    checkpoint->saved = checkpoint->goal;
    checkpoint_save_definition(table);
    checkpoint_review(table);
}

static void after_pause(struct store_waiter *waiter, const char *fault)
{
    struct checkpoint *checkpoint = CONTAINER_OF(waiter, struct checkpoint, pause);
    checkpoint->pending_bytes = 0;
    if (fault)
        checkpoint->is_running = false;
    else
        errand_wake(&checkpoint->errand);
}

void checkpoint_init(struct table *table)
{
    struct errands *errands = &table->tables->errands;
    table->checkpoint = (struct checkpoint){.began = errands->loop->now,
                                            .errand = {.errands = errands, .run = save_some},
                                            .pause.done = after_pause};
}

void checkpoint_fini(struct table *table)
{
    errand_cancel(&table->checkpoint.errand);
    list_remove(&table->checkpoint.pause.link);
}

void checkpoint_review(struct table *table)
{
    struct checkpoint *checkpoint = &table->checkpoint;
    struct store *store = table->tables->store;
    mono_ns now = table->tables->errands.loop->now;
    history_trim(&table->history);
    uint64_t needless = min_u64(table->history.floor, checkpoint->saved);
    if (needless > checkpoint->erased) {
        checkpoint->erased = needless;
        checkpoint_save_definition(table);
        store_delete_range(store, (struct store_range){key_of(table, SPACE_CHANGES, 0),
                                                       key_of(table, SPACE_CHANGES, needless)});
    }
    bool is_due = checkpoint->logged_bytes > max_u64(LEAST_LOGGED_BYTES, 2 * table->rows.bytes) ||
                  (table->history.floor > checkpoint->saved && now - checkpoint->began > PATIENCE);
    if (!is_due || checkpoint->is_running || store_fault(store))
        return;
    checkpoint->is_running = true;
    checkpoint->began = now;
    checkpoint->logged_bytes = checkpoint->place = 0;
    checkpoint->goal = table->history.last;
    errand_wake(&checkpoint->errand);
}

struct loading {
    struct table *table;
    struct buf aligned; /* a copy of the value at hand */
    bool has_failed;
};

static bool align(struct loading *loading, struct bytes *value)
{
    buf_clear(&loading->aligned);
    buf_append(&loading->aligned, *value);
    *value = buf_bytes(&loading->aligned);
    return !(loading->has_failed |= loading->aligned.failed);
}

/* An old row need not fit today's columns, as a later change has replaced it. */
static bool put_back(struct loading *loading, row_place place, const struct row *stored)
{
    struct rows *rows = &loading->table->rows;
    struct row *row = NULL;
    loading->has_failed |= place_partition(place) >= rows->partition_count ||
                           !rows_make_room(rows, place) ||
                           (stored->json_len && !(row = malloc(row_size(stored))));
    if (loading->has_failed) {
        free(row);
        return false;
    }
    if (row)
        memcpy(row, stored, row_size(stored));
    rows_swap(rows, place, &row, &(struct misfit){0});
    free(row);
    return true;
}

static bool load_shelf(void *context, struct store_key key, struct bytes value)
{
    struct loading *loading = context;
    struct unpacker in = {.rest = value};
    struct mask live;
    UNPACK(&in, live);
    if (!align(loading, &in.rest))
        return false;
    EACH_SLOT (slot, &live) {
        const struct row *row = (const struct row *)in.rest.data;
        if (!put_back(loading, key.b + slot, row))
            return false;
        unpack_raw(&in, row_size(row));
    }
    if (!mask_is_empty(&live))
        rows_shelf(&loading->table->rows, key.b)->is_unsaved = false;
    return true;
}

static bool load_record(void *context, struct store_key key, struct bytes value)
{
    struct loading *loading = context;
    struct table *table = loading->table;
    if (!align(loading, &value))
        return false;
    size_t count;
    const struct change *last = NULL, *first = (const struct change *)value.data;
    changes_take(&(struct bytes){value.data, value.len}, SIZE_MAX, &count, &last);
    if (key.b > table->history.floor)
        history_note_record(&table->history,
                            (struct span){key.b, value.len, first->time, last->time});
    table->history.last_time = last->time;
    if (key.b <= table->history.last)
        return true;
    table->checkpoint.logged_bytes += value.len;
    for (uint64_t number = key.b - count + 1; value.len; number++) {
        const struct change *change = change_take(&value);
        loading->has_failed |= number > table->history.last + 1;
        if (number > table->history.last && !put_back(loading, change->place, change_after(change)))
            return false;
        table->history.last = max_u64(table->history.last, number);
    }
    return true;
}

static bool load_source(struct table *table, struct view *view)
{
    struct unpacker in = {0};
    if (!view_get(view, key_of(table, SPACE_SOURCES, 0), &in.rest))
        return true;
    UNPACK(&in, table->source_version);
    table->source_state = bytes_of(bytes_dup(in.rest), in.rest.len);
    return table->source_state.data != NULL;
}

struct table *checkpoint_load(struct tables *tables, struct view *view, uint64_t id,
                              struct bytes definition, struct buf *error)
{
    struct unpacker in = {.rest = definition};
    struct progress progress;
    UNPACK(&in, progress);
    struct table_config *config = table_config_parse(in.rest, NULL, error);
    struct table *table = config ? table_new(tables, id, config) : NULL;
    if (!table)
        return NULL;
    struct history *history = &table->history;
    history->last = table->checkpoint.saved = progress.saved;
    history->floor = progress.floor;
    history->last_time = history->floor_time = progress.floor_time;
    table->reshaped_before = progress.reshaped_before;

    struct loading loading = {.table = table, .has_failed = !load_source(table, view)};
    view_scan(view, store_range_of(SPACE_ROWS, id), load_shelf, &loading);
    view_scan(view, store_range_of(SPACE_CHANGES, id), load_record, &loading);
    buf_fini(&loading.aligned);
    history->sealed = history->last;
    if (!loading.has_failed && !view_has_failed(view))
        return table;
    buf_printf(error, "\"%s\" is damaged, or memory ran out", config->name);
    table_close(table);
    table_free(table);
    return NULL;
}
