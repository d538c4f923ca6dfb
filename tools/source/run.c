#include "tools/source/run.h"

#include "base/escape.h"
#include "base/units.h"
#include "tools/source/plan.h"
#include "tools/source/quota.h"
#include "tools/source/reading.h"
#include "tools/source/text.h"

#include <inttypes.h>

#define FIRST_BACKOFF (100 * MILLISECOND)
#define LONGEST_BACKOFF (30 * SECOND)

/* Reads the catalog; checks the mode if this is the start, or if the table has changed. */
static bool look(struct source *source, bool is_new)
{
    if (!source_look(source))
        return false;
    if (!is_new && text_is(&source->state.fingerprint, source->shape.fingerprint))
        return true;
    return plan_approve(source);
}

static void log_columns(struct source *source)
{
    struct buf list = {0};
    for (size_t i = 0; i < source->shape.copied_count; i++) {
        const struct column *column = source->shape.read[i];
        buf_printf(&list, "%s%s %s", i ? ", " : "", column->name,
                   sql_type_names[column->type->kind]);
    }
    source_log(source, INFO, "copying %s by %s: %s", source->shape.table,
               mode_names[source->config->mode], text_of(&list));
    buf_fini(&list);
}

/* A new default or type changes rows without a trace in any mode, so a new shape means a reload. */
static void adopt_shape(struct source *source)
{
    struct state *state = &source->state;
    if (text_is(&state->fingerprint, source->shape.fingerprint))
        return;
    if (state->fingerprint.len) {
        source_log(source, INFO, "loading the table again, as %s",
                   "its columns or settings have changed");
        state->phase = PHASE_RELOAD;
        state_clear_marks(state);
    }
    target_define(&source->sink.target, &source->shape, state->phase == PHASE_RELOAD);
    text_set(&state->fingerprint, bytes_str(source->shape.fingerprint));
}

static void load(struct source *source, const struct mode *mode)
{
    struct state *state = &source->state;
    text_set(&state->status, BYTES("loading"));
    mode->load(source, state->phase == PHASE_LOAD ? TALLY_INGESTED : TALLY_RECONCILED);
    if (!state->reconciled_at_ms)
        reading_copy_all(source, TALLY_RECONCILED);
    if (state->phase == PHASE_RELOAD && sink_commit(source))
        target_define(&source->sink.target, &source->shape, false);
    state->phase = PHASE_FOLLOW;
}

static void reconcile_if_due(struct source *source, const struct mode *mode, bool is_forced)
{
    uint64_t last_ms = source->state.reconciled_at_ms, span = source->config->reconcile_every;
    bool is_due = !last_ms || (span != UNLIMITED && wall_ms() - last_ms >= span / MILLISECOND);
    if (!source_is_well(source) || source->state.phase != PHASE_FOLLOW || !(is_due || is_forced) ||
        clock_now() < source->reconcile_after)
        return;
    text_set(&source->state.status, BYTES("reconciling"));
    if (mode->reconcile)
        mode->reconcile(source);
    else
        reading_copy_all(source, TALLY_RECONCILED);
}

static void start_run(struct source *source)
{
    struct state *state = &source->state;
    if (text_is(&state->mode, mode_names[MODE_LOGICAL_REPLICATION]) &&
        source->config->mode != MODE_LOGICAL_REPLICATION)
        source_log(source, WARNING,
                   "the slot of its former mode keeps the server's log, and can fill the disk; run "
                   "`weir-source drop-slot --config FILE --table %s`",
                   source->config->table);
    state->runs++;
    state->run = (struct counts){0};
    state->every_ms = source->config->every / MILLISECOND;
    text_set(&state->mode, bytes_str(mode_names[source->config->mode]));
    text_set(&state->status, BYTES("following"));
    buf_clear(&state->error);
    quota_renew(source);
}

static void run_once(struct source *source, bool must_reconcile)
{
    const struct mode *mode = modes[source->config->mode];
    struct state *state = &source->state;
    bool is_new = !source->db;
    source->run_started = clock_now();
    if (!look(source, is_new) || !sink_open(source))
        return;
    if (is_new && !text_is(&state->status, "paused"))
        log_columns(source);
    start_run(source);
    adopt_shape(source);
    source->has_fitted |= source_is_well(source);
    if (!quota_left(source) && !quota_pause(source))
        return;
    if (state->phase == PHASE_FOLLOW) {
        mode->follow(source);
        /* The mode may have stopped at a change of columns. */
        if (state->phase != PHASE_FOLLOW && look(source, false))
            adopt_shape(source);
    }
    if (state->phase != PHASE_FOLLOW && source_is_well(source))
        load(source, mode);
    reconcile_if_due(source, mode, must_reconcile);
    text_set(&state->status, BYTES("following"));
    sink_conclude(source);
}

static void print_run(struct source *source)
{
    const struct counts *run = &source->state.run;
    if (!source->errand->is_once && !run->ingested && !run->changed)
        return;
    struct buf line = {0};
    buf_append(&line, BYTES("{\"table\": "));
    escape_quoted(&line, bytes_str(source->config->table));
    buf_printf(&line, ", \"ingested\": %" PRIu64 ", \"changed\": %" PRIu64, run->ingested,
               run->changed);
    if (run->reread)
        buf_printf(&line, ", \"reread\": %" PRIu64, run->reread);
    if (run->reconciled)
        buf_printf(&line, ", \"reconciled\": %" PRIu64, run->reconciled);
    if (source->fault.kind == FAULT_QUOTA)
        buf_append(&line, BYTES(", \"paused\": true"));
    printf("%s}\n", text_of(&line));
    fflush(stdout);
    buf_fini(&line);
}

/* For the dashboard, if Weir can be reached and has the table. */
static void store_failure(struct source *source, const struct fault *fault)
{
    if (sink_open(source) && source->state.fingerprint.len) {
        text_set(&source->state.status, BYTES("failing"));
        text_set(&source->state.error, bytes_str(fault->message));
        sink_commit(source);
    }
    source_disconnect(source);
    source->fault.kind = FAULT_NONE;
}

/* Returns the fault that ended the run, and leaves the source ready for another. */
static struct fault end_run(struct source *source)
{
    if (!source->fault.kind || source->fault.kind == FAULT_QUOTA)
        print_run(source);
    struct fault fault = source->fault;
    fault_hide(&fault, bytes_str(source->config->password));
    if (fault.kind)
        source_disconnect(source);
    source->fault.kind = FAULT_NONE;
    if (fault.kind == FAULT_OUTAGE || fault.kind == FAULT_REFUSED)
        store_failure(source, &fault);
    return fault;
}

static uint64_t rest_after(const struct source *source, enum fault_kind outcome)
{
    uint64_t every = source->config->every, spent = clock_now() - source->run_started;
    return !outcome && modes[source->config->mode]->is_streaming ? 0
                                                                 : every - min_u64(every, spent);
}

bool run_source(struct source *source)
{
    bool must_reconcile = source->errand->must_reconcile, has_failed = false;
    enum fault_kind previous = FAULT_NONE;
    for (uint64_t backoff = FIRST_BACKOFF, rest = 0; source_wait(source, -1, rest);) {
        run_once(source, must_reconcile);
        struct fault fault = end_run(source);
        has_failed = fault.kind == FAULT_OUTAGE || fault.kind == FAULT_REFUSED;
        bool is_last =
            source->errand->is_once || (fault.kind == FAULT_REFUSED && !source->has_fitted);
        if (has_failed && is_last)
            source_log(source, ERROR, "%s", fault.message);
        else if (has_failed)
            source_log(source, WARNING, "%s; trying again in %s", fault.message,
                       units_format(UNIT_DURATION, backoff).text);
        else if (fault.kind == FAULT_QUOTA && previous != FAULT_QUOTA)
            source_log(source, WARNING, "%s", fault.message);
        if (is_last)
            break;
        rest = has_failed ? backoff : rest_after(source, fault.kind);
        backoff = has_failed ? min_u64(2 * backoff, LONGEST_BACKOFF) : FIRST_BACKOFF;
        must_reconcile &= fault.kind != FAULT_NONE;
        previous = fault.kind;
        has_failed = false;
    }
    source_disconnect(source);
    return !has_failed;
}
