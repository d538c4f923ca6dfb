#include "broker/table/table.h"

#include "broker/table/checkpoint.h"
#include "broker/table/row_replay.h"
#include "broker/table/tables.h"

const struct failure failure_no_memory = {503, "out_of_memory", "the broker is out of memory"};
const struct failure failure_too_costly = {400, "query_too_costly",
                                           "a pattern took more work than it may; make it simpler"};
const struct failure failure_too_wide = {
    400, "query_too_costly", "the columns repeat a large value too often; ask for it once"};
const struct failure failure_too_old = {
    410, "watermark_too_old",
    "some changes since then are beyond the table's history; start again from a scan"};
const struct failure failure_bad_watermark = {400, "bad_watermark", "that is not a watermark"};
const struct failure failure_dropped = {404, "table_dropped", "the table was dropped"};
const struct failure failure_redefined = {409, "table_changed",
                                          "the table's columns were changed; ask again"};
const struct failure failure_disk = {503, "unavailable",
                                     "the store is failing; the broker's log says why"};

static void on_commit(struct store_waiter *waiter, const char *fault)
{
    struct table *table = CONTAINER_OF(waiter, struct table, commit);
    LIST_EACH (reader, &table->readers, struct table_reader, link)
        errand_wake(&reader->errand);
    if (fault)
        return; /* housekeeping asks again */
    table_commit_soon(table);
    checkpoint_review(table);
}

void table_commit_soon(struct table *table)
{
    if (!list_is_linked(&table->commit.link) &&
        history_durable(&table->history) < table->history.last)
        store_wait(table->tables->store, &table->commit);
}

struct table *table_new(struct tables *tables, uint64_t id, struct table_config *config)
{
    struct table *table = malloc(sizeof *table);
    if (!table) {
        table_config_free(config);
        return NULL;
    }
    *table = (struct table){.tables = tables,
                            .id = id,
                            .config = config,
                            .prefix = bytes_str(config->topic),
                            .commit.done = on_commit};
    list_init(&table->readers);
    list_init(&table->replays);
    history_init(&table->history, tables->store, id, &config->history);
    checkpoint_init(table);
    if (rows_init(&table->rows, &config->columns, config->partitions, &tables->memory))
        return table;
    table_free(table);
    return NULL;
}

void table_close(struct table *table)
{
    table_end_readers(table, &failure_dropped);
    row_replay_forget(table);
    checkpoint_fini(table);
    history_fini(&table->history);
    list_remove(&table->commit.link);
    list_remove(&table->link);
}

void table_free(struct table *table)
{
    while (rows_free_some(&table->rows))
        continue;
    list_remove(&table->link);
    table_config_free(table->config);
    free((void *)table->source_state.data);
    free(table);
}

void table_set_source_state(struct table *table, struct bytes state)
{
    free((void *)table->source_state.data);
    table->source_state = state;
    table->source_version++;
    checkpoint_save_source(table);
}

struct bytes table_topic(const struct table *table, struct bytes key, struct buf *topic)
{
    buf_clear(topic);
    buf_append(topic, table->prefix);
    buf_append_byte(topic, '/');
    buf_append(topic, key);
    return buf_bytes(topic);
}

struct bytes table_filter(const struct table *table, struct buf *filter)
{
    return table_topic(table, BYTES("+/#"), filter);
}

void table_reader_start(struct table_reader *reader, struct table *table,
                        void (*run)(struct errand *errand, mono_ns deadline))
{
    *reader = (struct table_reader){.errand = {.errands = &table->tables->errands, .run = run},
                                    .table = table};
    list_append(&table->readers, &reader->link);
    errand_wake(&reader->errand);
}

void table_reader_stop(struct table_reader *reader)
{
    errand_cancel(&reader->errand);
    list_remove(&reader->link);
    reader->table = NULL;
}

void table_end_readers(struct table *table, const struct failure *failure)
{
    LIST_EACH (reader, &table->readers, struct table_reader, link) {
        table_reader_stop(reader);
        reader->failure = failure;
        errand_wake(&reader->errand);
    }
}

enum { HEX_DIGITS = 16 };

static void put_hex(char *at, uint64_t number)
{
    for (int i = HEX_DIGITS - 1; i >= 0; i--, number >>= 4)
        at[i] = "0123456789abcdef"[number & 15];
}

struct watermark watermark_of(const struct table *table, uint64_t number)
{
    struct watermark watermark = {0};
    put_hex(watermark.text, table->id);
    watermark.text[HEX_DIGITS] = '-';
    put_hex(watermark.text + HEX_DIGITS + 1, number);
    return watermark;
}

/* Takes `least` to 16 digits. */
static bool take_hex(const char **text, size_t least, uint64_t *number)
{
    size_t len = strspn(*text, "0123456789abcdef");
    *number = strtoull(*text, NULL, 16);
    *text += len;
    return len >= least && len <= HEX_DIGITS;
}

const struct failure *watermark_parse(struct table *table, const char *text, uint64_t *number,
                                      uint64_t *extra)
{
    static const struct failure foreign = {
        409, "watermark_of_another_table",
        "that comes from another table, or from one of this name that was dropped"};
    static const struct failure future = {400, "watermark_in_future",
                                          "the table has not yet reached that watermark"};
    uint64_t id;
    if (!take_hex(&text, HEX_DIGITS, &id) || *text++ != '-' || !take_hex(&text, HEX_DIGITS, number))
        return &failure_bad_watermark;
    if (extra)
        *extra = 0;
    if (*text && (!extra || *text++ != '.' || !take_hex(&text, 1, extra) || *text))
        return &failure_bad_watermark;
    if (id != table->id)
        return &foreign;
    return *number > history_durable(&table->history) ? &future : NULL;
}

bool table_remembers(struct table *table, uint64_t number)
{
    history_trim(&table->history);
    return number >= table->history.floor;
}
