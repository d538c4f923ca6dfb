#include "tools/source/reading.h"

#include "tools/source/key.h"
#include "tools/source/text.h"

/* A driver holds a page in memory, so each is sized by the rows of the one before. */
enum { FIRST_PAGE_ROWS = 100, MAX_PAGE_ROWS = 5000, PAGE_BYTES = 4 << 20 };

struct reading reading_new(struct source *source, struct buf *position, enum tally tally)
{
    struct query empty = {.dialect = source->db->dialect};
    return (struct reading){source->shape.key, position, empty, tally, .from = empty};
}

static void reading_fini(struct reading *reading)
{
    query_fini(&reading->filter);
    query_fini(&reading->from);
}

static const char *alias_of(const struct reading *reading, const struct column *column)
{
    return reading->from.text.len && order_has(&reading->order, column) ? "c" : "t";
}

static void add_comparison(struct query *query, const struct reading *reading,
                           struct bytes position, size_t index, const char *sign)
{
    const struct column *column = reading->order.columns[index];
    struct buf value = {0};
    query_add_column(query, column->type->order, alias_of(reading, column), column->name);
    query_add(query, " %s ", sign);
    query_add_value(query, column->type->bind, key_value(position, index, &value));
    query->text.failed |= value.failed;
    buf_fini(&value);
}

/* (a, b) > (x, y) as `a >= x AND (a > x OR b > y)`, which any database can find in an index. */
static void add_past(struct query *query, const struct reading *reading, struct bytes position,
                     size_t index)
{
    if (index + 1 == reading->order.count) {
        add_comparison(query, reading, position, index, ">");
        return;
    }
    add_comparison(query, reading, position, index, ">=");
    query_add(query, " AND (");
    add_comparison(query, reading, position, index, ">");
    query_add(query, " OR ");
    add_past(query, reading, position, index + 1);
    query_add(query, ")");
}

void reading_add_past(struct reading *reading, struct bytes position, bool is_past)
{
    query_add(&reading->filter, is_past ? " AND (" : " AND NOT (");
    add_past(&reading->filter, reading, position, 0);
    query_add(&reading->filter, ")");
}

static const char *how_to_read(const struct source *source, const struct db_type *type)
{
    const char *cast = source->config->odbc ? source->db->dialect->odbc_read : NULL;
    return cast && !type->is_verbatim ? cast : type->read;
}

static void add_selection(struct query *query, struct source *source, const struct reading *reading)
{
    const struct shape *shape = &source->shape;
    for (size_t i = 0; i < shape->read_count; i++) {
        const struct column *column = shape->read[i];
        query_add(query, i ? ", " : "SELECT ");
        if (reading->tally == TALLY_NONE && !order_has(&reading->order, column))
            query_add(query, "NULL");
        else
            query_add_column(query, how_to_read(source, column->type), alias_of(reading, column),
                             column->name);
    }
    if (reading->from.text.len) {
        query_add(query, ", CASE WHEN t.%n IS NOT NULL THEN 1 END", shape->key.columns[0]->name);
        query_append(query, &reading->from);
        query_add(query, " WHERE 1 = 1");
    } else {
        /* The line break ends any comment in the condition. */
        query_add(query, " FROM %s AS t WHERE (%s\n)", shape->table,
                  source->config->where ? source->config->where : "1 = 1");
    }
}

static void start(struct source *source, const struct reading *reading, const char *direction,
                  uint64_t limit)
{
    struct query query = {.dialect = source->db->dialect};
    add_selection(&query, source, reading);
    query_append(&query, &reading->filter);
    if (reading->position->len) {
        query_add(&query, " AND ");
        add_past(&query, reading, buf_bytes(reading->position), 0);
    }
    for (size_t i = 0; i < reading->order.count; i++) {
        const struct column *column = reading->order.columns[i];
        query_add(&query, i ? ", " : " ORDER BY ");
        query_add_column(&query, column->type->order, alias_of(reading, column), column->name);
        query_add(&query, "%s", direction);
    }
    if (limit)
        query_add(&query, query.dialect->limit, limit);
    db_start(source->db, &query);
}

static bool take(struct source *source, struct reading *reading, const struct bytes *row)
{
    struct bytes key = sink_key(source, row);
    if (!source_is_well(source))
        return false;
    if (reading->seen)
        keyset_add(reading->seen, key);
    if (!reading->known || !keyset_has(reading->known, key)) {
        if (!sink_count(source))
            return false;
        bool is_gone = reading->from.text.len && !row[source->shape.read_count].data;
        sink_put(source, key, is_gone ? NULL : row, NULL);
    }
    key_write(reading->position, &reading->order, row);
    return fault_need_memory(&source->fault, !reading->position->failed) &&
           sink_send_if_full(source);
}

/* A limit of 0 is none. Returns the limit for the next page, or 0 if this was the last. */
static uint64_t copy_page(struct source *source, struct reading *reading, uint64_t limit)
{
    uint64_t count = 0, bytes = 1;
    struct buf before = {0};
    text_set(&before, buf_bytes(reading->position));
    start(source, reading, "", limit);
    for (const struct bytes *row; (row = db_next(source->db)) && take(source, reading, row);
         count++)
        for (size_t i = 0; limit && i < source->db->width; i++)
            bytes += row[i].len;
    if (limit && count == limit && bytes_equal(buf_bytes(&before), buf_bytes(reading->position)))
        fault_set(&source->fault, FAULT_REFUSED,
                  "cannot read past row %.*s, as its values do not compare as their columns' types "
                  "do; choose another key",
                  BYTES_ARG(log_brief(buf_bytes(&before))));
    buf_fini(&before);
    return limit && count == limit ? min_u64(1 + count * PAGE_BYTES / bytes, MAX_PAGE_ROWS) : 0;
}

bool reading_copy(struct source *source, struct reading *reading)
{
    uint64_t limit = source->db->dialect->is_paged ? FIRST_PAGE_ROWS : 0;
    sink_tally(source, reading->tally);
    do
        limit = copy_page(source, reading, limit);
    while (limit);
    sink_tally(source, TALLY_NONE);
    reading_fini(reading);
    return source_is_well(source);
}

bool reading_find_last(struct source *source, struct reading *reading)
{
    buf_clear(reading->position);
    start(source, reading, " DESC", 1);
    for (const struct bytes *row; (row = db_next(source->db));)
        if (key_write(reading->position, &reading->order, row))
            sink_key(source, row); /* which says what is wrong */
    reading_fini(reading);
    return fault_need_memory(&source->fault, !reading->position->failed);
}

/* With nothing in Weir to remove, and keys that cannot repeat, a load need remember nothing. */
static bool needs_keys(struct source *source)
{
    sink_commit(source);
    return source->config->key.count || target_count_rows(&source->sink.target);
}

static void sweep(struct source *source, struct keyset *seen)
{
    if (!fault_need_memory(&source->fault, keyset_seal(seen)))
        return;
    if (seen->count < keyset_added(seen))
        source_log(
            source, WARNING,
            "%zu rows have the key of another, and overwrite it; choose a key that is unique",
            keyset_added(seen) - seen->count);
    sink_sweep(source, seen);
}

bool reading_copy_all(struct source *source, enum tally tally)
{
    struct buf own_position = {0};
    struct buf *position = tally == TALLY_INGESTED ? &source->state.marks.after : &own_position;
    bool is_resumed = position->len;
    struct keyset seen = keyset_new();
    struct reading reading = reading_new(source, position, tally);
    reading.seen = !is_resumed && needs_keys(source) ? &seen : NULL;
    if (reading_copy(source, &reading) && reading.seen)
        sweep(source, &seen);
    /* One that was resumed has not seen every key, so it leaves removals to a comparison. */
    source->state.reconciled_at_ms = is_resumed ? 0 : wall_ms();
    buf_fini(position);
    keyset_fini(&seen);
    return source_is_well(source);
}
