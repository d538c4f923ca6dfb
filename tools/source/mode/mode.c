#include "tools/source/mode/mode.h"

#include "tools/source/reading.h"
#include "tools/source/text.h"

const struct mode *const modes[MODE_COUNT] = {
    [MODE_FULL_LOAD] = &mode_full_load,
    [MODE_APPEND_ONLY] = &mode_append_only,
    [MODE_DELTA_TIMESTAMP] = &mode_delta_timestamp,
    [MODE_CHANGE_DATA_CAPTURE] = &mode_change_data_capture,
    [MODE_XMIN] = &mode_xmin,
    [MODE_CHANGE_TRACKING] = &mode_change_tracking,
    [MODE_LOGICAL_REPLICATION] = &mode_logical_replication,
};

bool mode_fits(struct source *source, enum mode_id mode, struct buf *why)
{
    buf_clear(why);
    if (modes[mode]->check)
        modes[mode]->check(source, why);
    return fault_need_memory(&source->fault, !why->failed) && !why->len;
}

void mode_reload(struct source *source, const char *why)
{
    if (!source_is_well(source))
        return;
    source_log(source, WARNING, "loading the table again, as %s", why);
    sink_commit(source); /* rows that wait belong with the old marks */
    source->state.phase = PHASE_RELOAD;
    state_clear_marks(&source->state);
}

void mode_mark_and_load(struct source *source, enum tally tally, void (*mark)(struct source *))
{
    bool in_one_transaction = source->db->dialect->has_snapshots;
    if (in_one_transaction)
        db_begin(source->db);
    if (!source->state.marks.after.len)
        mark(source);
    reading_copy_all(source, tally);
    if (in_one_transaction)
        db_end(source->db);
}

void mode_advance(struct source *source)
{
    struct marks *marks = &source->state.marks;
    text_set(&marks->cursor, buf_bytes(&marks->next));
    buf_clear(&marks->next);
    buf_clear(&marks->after);
}
