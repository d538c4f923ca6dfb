#include "broker/table/history.h"

#include "base/clock.h"

enum {
    TAIL_BYTES = 4 << 20,
    LEAST_EXCERPT_BYTES = 32 << 10, /* about what its blocks take */
    KEPT_OPEN_BYTES = 1 << 20,
    SPANS_IN_LIMIT = 64, /* so trimming takes no more than this part of a limit too much */
};

static struct span *span_at(const struct history *history, size_t index)
{
    return (struct span *)history->spans.data + index;
}

static size_t span_count(const struct history *history)
{
    return history->spans.len / sizeof(struct span);
}

static uint64_t span_bytes(const struct history *history)
{
    return min_u64(history->limits->max_bytes / SPANS_IN_LIMIT + 1, 4 * HISTORY_RECORD_BYTES);
}

void history_note_record(struct history *history, struct span record)
{
    size_t count = span_count(history);
    struct span *newest = count ? span_at(history, count - 1) : NULL;
    history->bytes += record.bytes;
    if (!newest || newest->bytes + record.bytes > span_bytes(history) ||
        record.last_time - newest->first_time > history->limits->max_age / SPANS_IN_LIMIT) {
        buf_append(&history->spans, bytes_of(&record, sizeof record));
        if (!history->spans.failed)
            return;
        history->spans.failed = false; /* a longer span is only coarser */
    }
    if (newest)
        *newest = (struct span){record.last, newest->bytes + record.bytes, newest->first_time,
                                record.last_time};
    else
        history->bytes = 0;
}

static size_t tail_cost(const struct excerpt *excerpt)
{
    return max_u64(excerpt->size, LEAST_EXCERPT_BYTES);
}

static void shorten_tail(struct history *history, size_t max_bytes)
{
    while (history->tail_bytes > max_bytes) {
        struct excerpt *oldest = CONTAINER_OF(list_shift(&history->tail), struct excerpt, link);
        history->tail_bytes -= tail_cost(oldest);
        excerpt_unref(oldest);
    }
}

/* What the tail lacks, for want of room or of memory, is read from the disk. */
static void add_to_tail(struct history *history, struct bytes changes, uint64_t first)
{
    struct excerpt *excerpt = excerpt_new(changes, first);
    if (!excerpt)
        return;
    list_append(&history->tail, &excerpt->link);
    history->tail_bytes += tail_cost(excerpt);
    shorten_tail(history, TAIL_BYTES);
}

static void write_open(struct store_writer *writer)
{
    struct history *history = CONTAINER_OF(writer, struct history, writer);
    history_durable(history); /* a group is sealed only when the one before is on disk */
    size_t most = min_u64(span_bytes(history), HISTORY_RECORD_BYTES);
    for (struct bytes rest = buf_bytes(&history->open); rest.len;) {
        size_t count;
        const struct change *last = NULL, *first = (const struct change *)rest.data;
        struct bytes record = changes_take(&rest, most, &count, &last);
        if (rest.len < TAIL_BYTES && history->has_readers)
            add_to_tail(history, record, history->sealed + 1);
        history->sealed += count;
        store_put(history->store,
                  (struct store_key){SPACE_CHANGES, history->table_id, history->sealed, 0}, record);
        history_note_record(history,
                            (struct span){history->sealed, record.len, first->time, last->time});
    }
    history->sealed_ticket = store_open_ticket(history->store);
    buf_clear(&history->open);
}

void history_init(struct history *history, struct store *store, uint64_t table_id,
                  const struct history_config *limits)
{
    *history = (struct history){
        .store = store, .table_id = table_id, .limits = limits, .writer.write = write_open};
    list_init(&history->tail);
}

void history_fini(struct history *history)
{
    list_remove(&history->writer.link);
    shorten_tail(history, 0);
    buf_fini(&history->open);
    buf_fini(&history->spans);
}

static uint8_t *put_row(uint8_t *at, const struct row *row, struct bytes key)
{
    if (row)
        return mempcpy(at, row, row_size(row));
    return at + row_size(row_write(at, key, BYTES(""), BYTES("")));
}

bool history_draft(struct history *history, struct change change, const struct row *after,
                   const struct row *before)
{
    struct bytes key = row_key(after ? after : before);
    size_t size = sizeof change + (after ? row_size(after) : row_size_for(key.len)) +
                  (before ? row_size(before) : row_size_for(0));
    uint8_t *at = buf_reserve(&history->open, size);
    history->open.failed = false;
    if (!at)
        return false;
    change.time = history->last_time = max_u64(change.time, history->last_time);
    put_row(put_row(mempcpy(at, &change, sizeof change), after, key), before, BYTES(""));
    history->open.len += size;
    return true;
}

void history_confirm(struct history *history, size_t count, size_t bytes)
{
    history->last += count;
    store_touch(history->store, &history->writer);
    store_expect(history->store, bytes);
}

uint64_t history_durable(struct history *history)
{
    if (history->sealed_ticket <= store_durable_ticket(history->store))
        history->durable = history->sealed;
    return history->durable;
}

struct excerpt *history_recent(const struct history *history, uint64_t number)
{
    for (struct list *link = history->tail.prev; link != &history->tail; link = link->prev) {
        struct excerpt *excerpt = CONTAINER_OF(link, struct excerpt, link);
        if (excerpt->first <= number)
            return number <= excerpt->last ? excerpt : NULL;
    }
    return NULL;
}

bool history_seek(const struct history *history, uint64_t time, uint64_t *after)
{
    *after = history->floor;
    for (size_t i = 0; i < span_count(history) && span_at(history, i)->last_time < time; i++)
        *after = span_at(history, i)->last;
    return !history->floor || time > history->floor_time;
}

void history_trim(struct history *history)
{
    uint64_t now = clock_wall(), durable = history_durable(history);
    size_t count = span_count(history), gone = 0;
    for (; gone < count && span_at(history, gone)->last <= durable; gone++) {
        const struct span *oldest = span_at(history, gone);
        bool is_old = now - min_u64(now, oldest->last_time) > history->limits->max_age;
        if (!is_old && (history->bytes <= history->limits->max_bytes || gone + 1 == count))
            break;
        history->bytes -= oldest->bytes;
        history->floor = oldest->last;
        history->floor_time = oldest->last_time;
    }
    buf_consume(&history->spans, gone * sizeof(struct span));
}

void history_rest(struct history *history)
{
    shorten_tail(history, 0);
    if (!history->open.len && history->open.capacity > KEPT_OPEN_BYTES)
        buf_fini(&history->open);
}
