#include "tools/source/sink.h"

#include "tools/source/field.h"
#include "tools/source/key.h"
#include "tools/source/quota.h"
#include "tools/source/text.h"

#include <inttypes.h>

#define PROGRESS_INTERVAL (5 * SECOND)
#define COUNT(state, member, events) \
    ((state)->run.member += (events), (state)->total.member += (events))

bool sink_open(struct source *source)
{
    struct sink *sink = &source->sink;
    if (!sink->target.config) {
        struct target_found found =
            target_open(&sink->target, source->errand->weir, source->config, &source->fault);
        fault_need_memory(&source->fault, state_read(&source->state, found.state));
        source->state.total.changed = found.changes;
    }
    return source_is_well(source);
}

void sink_fini(struct sink *sink)
{
    target_close(&sink->target);
    keyset_fini(&sink->batch_keys);
    buf_fini(&sink->key);
    buf_fini(&sink->row);
    buf_fini(&sink->unfit);
    *sink = (struct sink){0};
}

size_t sink_batch_bytes(const struct source *source)
{
    return weir_batch_bytes(source->sink.target.batch);
}

/* Only Weir knows which rows changed, so those figures are stored by the commit after theirs. */
static void finish_commit(struct source *source)
{
    uint64_t changed = target_finish_commit(&source->sink.target);
    COUNT(&source->state, changed, changed);
    if (source->sink.tally == TALLY_REREAD) {
        COUNT(&source->state, ingested, changed);
        quota_spend(source, changed);
    }
}

static void start_commit(struct source *source)
{
    struct sink *sink = &source->sink;
    finish_commit(source);
    source->state.updated_at_ms = wall_ms();
    source->state.run_ms = (clock_now() - source->run_started) / MILLISECOND;
    struct buf state = {0};
    state_write(&source->state, &state);
    const char *json = text_of(&state);
    if (fault_need_memory(&source->fault, !state.failed))
        target_start_commit(&sink->target, json);
    buf_clear(&sink->batch_keys.hashes);
    buf_fini(&state);
}

bool sink_commit(struct source *source)
{
    start_commit(source);
    finish_commit(source);
    return source_is_well(source);
}

/* Afterwards Weir has every row that was put. */
static void drain(struct source *source)
{
    if (sink_batch_bytes(source))
        start_commit(source);
    finish_commit(source);
}

void sink_conclude(struct source *source)
{
    drain(source);
    sink_commit(source);
}

static void report_progress(struct source *source)
{
    mono_ns now = clock_now();
    if (now < max_u64(source->sink.reported, source->run_started) + PROGRESS_INTERVAL)
        return;
    source->sink.reported = now;
    const struct counts *run = &source->state.run;
    uint64_t rows = run->ingested + run->reread + run->reconciled;
    source_log(source, INFO, "%" PRIu64 " rows read so far, %" PRIu64 " a second", rows,
               rows / ((now - source->run_started) / SECOND));
}

bool sink_send_if_full(struct source *source)
{
    if (sink_batch_bytes(source) >= source->errand->weir->batch_size &&
        source_wait(source, -1, 0)) {
        start_commit(source);
        report_progress(source);
    }
    return source_is_well(source);
}

void sink_tally(struct source *source, enum tally tally)
{
    if ((tally == TALLY_REREAD) != (source->sink.tally == TALLY_REREAD))
        drain(source);
    source->sink.tally = tally;
}

/* Any re-read row may prove to be news, so no more are on their way than the quota has left. */
static bool has_quota(struct source *source)
{
    struct sink *sink = &source->sink;
    if (quota_left(source) == UNLIMITED)
        return true;
    if (sink->tally == TALLY_REREAD) {
        finish_commit(source);
        if (keyset_added(&sink->batch_keys) >= quota_left(source))
            drain(source);
    }
    return quota_left(source) || quota_pause(source);
}

bool sink_count(struct source *source)
{
    enum tally tally = source->sink.tally;
    if (tally <= TALLY_REREAD && !has_quota(source))
        return false;
    COUNT(&source->state, ingested, tally == TALLY_INGESTED);
    COUNT(&source->state, reread, tally == TALLY_REREAD);
    COUNT(&source->state, reconciled, tally == TALLY_RECONCILED);
    if (tally == TALLY_INGESTED)
        quota_spend(source, 1);
    return source_is_well(source);
}

struct bytes sink_key(struct source *source, const struct bytes *row)
{
    const struct column *unset = key_write(&source->sink.key, &source->shape.key, row);
    if (unset)
        fault_set(&source->fault, FAULT_REFUSED,
                  "a row has NULL in the key column \"%s\"; choose another key, or leave such rows "
                  "out with where",
                  unset->name);
    text_of(&source->sink.key);
    fault_need_memory(&source->fault, !source->sink.key.failed);
    return buf_bytes(&source->sink.key);
}

static void warn_of_unfit(struct source *source, const struct column *column, struct bytes key)
{
    struct buf *warned = &source->sink.unfit;
    if (warned->len && memmem(warned->data, warned->len, column->label.data, column->label.len))
        return;
    buf_append(warned, column->label);
    source_log(source, WARNING,
               "in row %.*s, \"%s\" has a value that a %s cannot hold; such values become NULL",
               BYTES_ARG(log_brief(key)), column->name, sql_type_names[column->type->kind]);
}

void sink_put(struct source *source, struct bytes key, const struct bytes *row,
              const struct bytes *json)
{
    struct buf *out = &source->sink.row;
    buf_clear(out);
    for (size_t i = 0; row && i < source->shape.copied_count; i++) {
        const struct column *column = source->shape.read[i];
        buf_append_byte(out, i ? ',' : '{');
        buf_append(out, column->label);
        if (json && json[i].len)
            buf_append(out, json[i]);
        else if (!field_write(out, column->type->kind, row[i]))
            warn_of_unfit(source, column, key);
    }
    if (row)
        buf_append_byte(out, '}');
    keyset_add(&source->sink.batch_keys, key);
    if (fault_need_memory(&source->fault, !out->failed && !source->sink.batch_keys.hashes.failed))
        target_put(&source->sink.target, (const char *)key.data, buf_bytes(out));
}

static void keep_row(void *context, const char *key, struct bytes row)
{
    (void)key;
    text_set(context, row);
}

bool sink_recall(struct source *source, struct bytes key, struct buf *row)
{
    if (keyset_was_added(&source->sink.batch_keys, key))
        start_commit(source);
    finish_commit(source);
    struct buf where = {0};
    buf_append(&where, BYTES("_key = "));
    text_append_quoted(&where, key, '\'');
    buf_clear(row);
    target_scan(&source->sink.target, text_of(&where), false, keep_row, row);
    fault_need_memory(&source->fault, !where.failed && !row->failed);
    buf_fini(&where);
    return source_is_well(source) && row->len;
}

struct sweep {
    struct source *source;
    const struct keyset *kept;
};

static void remove_unless_kept(void *context, const char *key, struct bytes row)
{
    (void)row;
    struct sweep *sweep = context;
    if (keyset_has(sweep->kept, bytes_str(key)))
        return;
    sink_put(sweep->source, bytes_str(key), NULL, NULL);
    sink_send_if_full(sweep->source);
    finish_commit(sweep->source);
}

void sink_sweep(struct source *source, const struct keyset *kept)
{
    drain(source);
    /* Weir has all of `kept` by now, so with the same count it has nothing else. */
    if (target_count_rows(&source->sink.target) != kept->count)
        target_scan(&source->sink.target, NULL, true, remove_unless_kept,
                    &(struct sweep){source, kept});
}
