/* PostgreSQL's log, through pgoutput: a snapshot, then each change from exactly that point. */
#include "tools/source/logical/stream.h"
#include "tools/source/mode/mode.h"
#include "tools/source/reading.h"
#include "tools/source/text.h"

/* The catalog is read between runs, and the server must hear from us in that time too. */
#define LONGEST_RUN (10 * SECOND)
#define RECONCILE_RETRY (60 * SECOND)

/* Copies the table as `snapshot` sees it. The stream goes on from `start`. */
static void copy_snapshot(struct source *source, struct db *snapshot, lsn start, enum tally tally)
{
    struct db *usual = source->db;
    source->db = snapshot;
    reading_copy_all(source, tally);
    source->db = usual;
    /* The stream may have passed `start` by way of other tables' changes, and cannot go back. */
    start = max_u64(start, lsn_parse(text_of(&source->state.marks.cursor)));
    state_clear_marks(&source->state);
    text_set(&source->state.marks.cursor, bytes_str(lsn_format(start).text));
}

/* A snapshot cannot be resumed, so its rows are counted at its end; never against the quota. */
static void load(struct source *source, enum tally tally)
{
    stream_close(source);
    slot_prepare(source);
    if (source_is_well(source))
        source_log(source, INFO, "creating the slot %s, which waits for open transactions to end",
                   slot_name(source).text);
    lsn start;
    struct db *snapshot = slot_create(source, false, &start);
    if (!snapshot)
        return;
    struct state *state = &source->state;
    copy_snapshot(source, snapshot, start, TALLY_RECONCILED);
    db_close(snapshot);
    if (tally == TALLY_INGESTED) {
        state->total.ingested += state->run.ingested = state->run.reconciled;
        state->total.reconciled = state->run.reconciled = 0;
    }
}

static void follow(struct source *source)
{
    if (source->errand->is_once)
        stream_follow(source, lsn_parse(db_ask(source->db, "SELECT pg_current_wal_flush_lsn()")),
                      NEVER);
    else
        stream_follow(source, UINT64_MAX,
                      clock_now() + min_u64(source->config->every, LONGEST_RUN));
}

/* The stream stops exactly where a new snapshot stands, so that no row goes back in time. */
static void reconcile(struct source *source)
{
    lsn start;
    struct db *snapshot = slot_create(source, true, &start);
    if (!snapshot && source->fault.kind == FAULT_OUTAGE && !source->errand->is_once) {
        source_log(source, WARNING, "putting off the comparison for a minute: %s",
                   source->fault.message);
        source->fault.kind = FAULT_NONE;
        source->reconcile_after = clock_now() + RECONCILE_RETRY;
    }
    if (!snapshot)
        return;
    stream_follow(source, start, NEVER);
    stream_close(source);
    if (source->state.phase == PHASE_FOLLOW)
        copy_snapshot(source, snapshot, start, TALLY_RECONCILED);
    db_close(snapshot);
}

const struct mode mode_logical_replication = {
    slot_check,
    load,
    follow,
    reconcile,
    .is_streaming = true,
    .summary = "gets inserts, updates and deletes as they commit"};
