#include "broker/table/write.h"

#include "broker/table/row_replay.h"
#include "broker/table/tables.h"
#include "mqtt/topic.h"

struct undo {
    row_place place;
    struct row *old;
    struct stamp stamp;
};

struct write write_begin(struct table *table)
{
    struct tables *tables = table->tables;
    struct write write = {.table = table,
                          .time = clock_wall(),
                          .log_start = table->history.open.len,
                          .memory_before = tables->memory,
                          .undo = tables->spare_undo};
    tables->spare_undo = (struct buf){0};
    return write;
}

static struct undo *undo_at(const struct write *write, size_t index)
{
    return (struct undo *)write->undo.data + index;
}

static enum write_outcome apply(struct write *write, row_place place, struct row *row)
{
    struct table *table = write->table;
    const struct row *old = rows_at(&table->rows, place);
    struct stamp *stamp = rows_stamp(&table->rows, place);
    uint64_t number = table->history.last + write->count + 1, born = old ? stamp->born : number;
    if (!buf_reserve(&write->undo, sizeof(struct undo)) ||
        !history_draft(&table->history, (struct change){write->time, place, born}, row, old)) {
        free(row);
        return WRITE_NO_MEMORY;
    }
    bool fits = rows_swap(&table->rows, place, &row, &write->misfit);
    *undo_at(write, write->count++) = (struct undo){place, row, *stamp};
    write->undo.len += sizeof(struct undo);
    *stamp = (struct stamp){born, number};

    size_t most = max_u64(table->tables->hub->config->limits.max_table_bytes, write->memory_before);
    return !fits ? WRITE_MISFIT : table->tables->memory > most ? WRITE_NO_ROOM : WRITE_DONE;
}

enum write_outcome write_put(struct write *write, struct bytes key, struct bytes json,
                             struct bytes note)
{
    struct rows *rows = &write->table->rows;
    row_place place = rows_find(rows, key);
    if (!json.len)
        return place == NOWHERE ? WRITE_DONE : apply(write, place, NULL);
    if (place == NOWHERE)
        place = rows_claim(rows, key);
    else if (write->skips_unchanged && bytes_equal(row_json(rows_at(rows, place)), json))
        return WRITE_DONE;
    void *row = place == NOWHERE ? NULL : malloc(row_size_for(key.len + json.len + note.len));
    return row ? apply(write, place, row_write(row, key, json, note)) : WRITE_NO_MEMORY;
}

void write_explain(const struct write *write, enum write_outcome outcome, struct buf *out)
{
    if (outcome == WRITE_MISFIT)
        misfit_explain(&write->misfit, out);
    else
        buf_printf(out, outcome == WRITE_NO_ROOM ? "tables are at limits.max_table_bytes"
                                                 : "out of memory");
}

static void finish(struct write *write)
{
    struct tables *tables = write->table->tables;
    buf_clear(&write->undo);
    buf_fini(&tables->spare_undo);
    tables->spare_undo = write->undo;
}

void write_abort(struct write *write)
{
    struct table *table = write->table;
    while (write->count) {
        struct undo *undo = undo_at(write, --write->count);
        rows_swap(&table->rows, undo->place, &undo->old, &write->misfit);
        *rows_stamp(&table->rows, undo->place) = undo->stamp;
        free(undo->old);
    }
    table->history.open.len = write->log_start;
    finish(write);
}

static struct bytes drafts_of(const struct write *write)
{
    return bytes_skip(buf_bytes(&write->table->history.open), write->log_start);
}

void write_commit(struct write *write)
{
    struct table *table = write->table;
    for (size_t i = 0; i < write->count; i++)
        free(undo_at(write, i)->old);
    if (write->count) {
        table->checkpoint.logged_bytes += drafts_of(write).len;
        table->written_at = table->tables->hub->loop->now;
        history_confirm(&table->history, write->count, drafts_of(write).len);
        table_commit_soon(table);
    }
    finish(write);
}

/* A quick look, which spares a bulk load the making of messages that nobody is due. */
static bool may_have_subscribers(const struct table *table)
{
    const struct tree_node *root = table->tables->hub->router.filters.root;
    struct bytes first;
    topic_next_level(&(struct topic_levels){.rest = table->prefix}, &first);
    return root->has_hash || root->has_plus || tree_child(root, first);
}

void write_publish(struct write *write)
{
    struct table *table = write->table;
    struct hub *hub = table->tables->hub;
    struct bytes drafts = drafts_of(write);
    bool is_heard = may_have_subscribers(table), has_failed = false;
    for (size_t i = 0; i < write->count; i++) {
        const struct change *change = change_take(&drafts);
        const struct row *row = change_after(change);
        hub->counters.messages_in++;
        hub->counters.message_bytes_in += table->prefix.len + row->key_len + row->json_len;
        if (!is_heard)
            continue;
        struct msg *msg = row_message(table, row);
        if (msg)
            row_replay_make_way(table, change, undo_at(write, i)->stamp.written, msg, NULL);
        has_failed |= !msg || !router_publish(&hub->router, msg, NULL);
        msg_unref(msg);
    }
    if (has_failed)
        log_error(hub->loop->log, "rows_unpublished",
                  "memory ran out, so some subscribers missed rows of the table %s",
                  table->config->name);
}

static uint8_t refuse(struct write *write, enum write_outcome outcome, const char **why)
{
    struct buf *text = &write->table->tables->scratch;
    buf_clear(text);
    write_explain(write, outcome, text);
    buf_append_byte(text, '\0');
    write_abort(write);
    *why = text->failed ? "out of memory" : (const char *)text->data;
    return outcome == WRITE_MISFIT    ? MQTT_PAYLOAD_FORMAT_INVALID
           : outcome == WRITE_NO_ROOM ? MQTT_QUOTA_EXCEEDED
                                      : MQTT_UNSPECIFIED_ERROR;
}

static uint8_t take_message(struct table *table, struct msg *msg, struct subscriber *origin,
                            const char **why)
{
    struct tables *tables = table->tables;
    struct bytes key = bytes_skip(msg_topic(msg), table->prefix.len + 1);
    if (table->config->source || !key.len) {
        *why = key.len ? "a source owns that table" : "a row needs a key after the table's topic";
        return key.len ? MQTT_NOT_AUTHORIZED : MQTT_PAYLOAD_FORMAT_INVALID;
    }
    if ((*why = store_fault(tables->store)))
        return MQTT_QUOTA_EXCEEDED;

    struct write write = write_begin(table);
    row_note_of(msg, &tables->scratch);
    enum write_outcome outcome = tables->scratch.failed ? WRITE_NO_MEMORY
                                                        : write_put(&write, key, msg_payload(msg),
                                                                    buf_bytes(&tables->scratch));
    if (outcome != WRITE_DONE)
        return refuse(&write, outcome, why);
    msg->retain = true;
    if (write.count)
        row_replay_make_way(table, (const struct change *)drafts_of(&write).data,
                            undo_at(&write, 0)->stamp.written, msg, origin ? &origin->flow : NULL);
    write_commit(&write);
    keeper_owe_sync(&tables->hub->keeper);
    *why = "out of memory";
    return router_publish(&tables->hub->router, msg, origin) ? MQTT_SUCCESS
                                                             : MQTT_UNSPECIFIED_ERROR;
}

bool write_message(struct annex *annex, struct msg *msg, struct subscriber *origin, uint8_t *reason,
                   const char **why)
{
    struct table *table = tables_match(CONTAINER_OF(annex, struct tables, annex), msg_topic(msg));
    if (table)
        *reason = take_message(table, msg, origin, why);
    return table != NULL;
}
