#include "tools/source/plan.h"

#include "base/escape.h"
#include "base/units.h"
#include "tools/source/text.h"

#include <fnmatch.h>
#include <inttypes.h>

#define DAY (24 * 3600 * SECOND)
#define UNKNOWN UINT64_MAX

/* Those that miss least come first. append_only is never advised, as no catalog can vouch for it.
 */
static const enum mode_id by_merit[MODE_COUNT] = {
    MODE_LOGICAL_REPLICATION, MODE_CHANGE_TRACKING, MODE_XMIN,        MODE_CHANGE_DATA_CAPTURE,
    MODE_DELTA_TIMESTAMP,     MODE_FULL_LOAD,       MODE_APPEND_ONLY,
};

/* For the columns that the config does not name. */
static void guess_columns(struct source *source)
{
    struct shape *shape = &source->shape;
    for (const struct column *column = shape->all; column < shape->all + shape->count; column++) {
        enum sql_type kind = column->type->kind;
        bool is_time =
            kind == SQL_TIMESTAMP || (kind == SQL_STRING && source->db->dialect->has_text_times);
        if (!shape->timestamp && is_time &&
            !fnmatch(
                "*@(updated|modified|changed|update_*|last_update)?(?at|?on|?time|?date|at|time)",
                column->name, FNM_CASEFOLD | FNM_EXTMATCH))
            shape->timestamp = column;
    }
    if (!shape->incrementing && shape->key.count == 1 &&
        shape->key.columns[0]->type->kind == SQL_BIGINT)
        shape->incrementing = shape->key.columns[0];
}

/* Appends the best mode that fits, as it would be written in the config. */
static void write_advice(struct source *source, struct buf *out)
{
    struct buf why = {0};
    const enum mode_id *best = by_merit;
    while (*best != MODE_FULL_LOAD && !mode_fits(source, *best, &why))
        best++;
    buf_fini(&why);
    buf_printf(out, "mode: %s", mode_names[*best]);
    if (*best == MODE_CHANGE_DATA_CAPTURE || *best == MODE_DELTA_TIMESTAMP)
        buf_printf(out, ", timestamp_column: %s", source->shape.timestamp->name);
    if (*best == MODE_CHANGE_DATA_CAPTURE)
        buf_printf(out, ", incrementing_column: %s", source->shape.incrementing->name);
}

bool plan_approve(struct source *source)
{
    struct buf why = {0}, advice = {0};
    enum mode_id mode = source->config->mode;
    if (!mode_fits(source, mode, &why)) {
        guess_columns(source);
        write_advice(source, &advice);
        fault_set(&source->fault, FAULT_REFUSED, "%s cannot copy %s: %s. This would work: %s",
                  mode_names[mode], source->shape.table, text_of(&why), text_of(&advice));
    }
    buf_fini(&why);
    buf_fini(&advice);
    return source_is_well(source);
}

/* Each is for a day, or UNKNOWN. */
struct activity {
    uint64_t inserts, writes, all_changes; /* writes are inserts and updates */
    const char *basis;
};

static uint64_t count_rows(struct source *source, const struct column *stamped_today)
{
    const char *where = source->config->where ? source->config->where : "1 = 1";
    db_ask(source->db,
           stamped_today ? "SELECT COUNT(*) FROM %s AS t WHERE (%s\n) AND t.%n > %s"
                         : "SELECT COUNT(*) FROM %s AS t WHERE (%s\n)",
           source->shape.table, where, stamped_today ? stamped_today->name : "",
           source->db->dialect->day_ago);
    return db_number(source->db, 0);
}

static struct activity measure(struct source *source)
{
    struct db *db = source->db;
    const struct column *stamp = source->shape.timestamp;
    if (db->dialect == &dialect_postgres &&
        *db_ask(db,
                "SELECT ceil(n_tup_ins / days), ceil(n_tup_upd / days), ceil(n_tup_del / days)"
                " FROM pg_stat_user_tables, (SELECT greatest(1, extract(epoch FROM now() -"
                " coalesce(stats_reset, pg_postmaster_start_time())) / 86400) AS days"
                " FROM pg_stat_database WHERE datname = current_database()) AS span"
                " WHERE relid = to_regclass(%v) AND n_tup_ins + n_tup_upd + n_tup_del > 0",
                source->shape.table)) {
        uint64_t inserts = db_number(db, 0), writes = inserts + db_number(db, 1);
        return (struct activity){inserts, writes, writes + db_number(db, 2),
                                 "the server's statistics"};
    }
    if (!stamp || stamp->type->kind == SQL_BIGINT)
        return (struct activity){UNKNOWN, UNKNOWN, UNKNOWN, NULL};
    uint64_t stamped = count_rows(source, stamp);
    return (struct activity){UNKNOWN, stamped, stamped, "the rows stamped in the last 24 hours"};
}

static void write_mode(struct source *source, enum mode_id mode, uint64_t events, struct buf *out)
{
    struct buf why = {0};
    buf_printf(out, "  %-20s ", mode_names[mode]);
    if (!mode_fits(source, mode, &why)) {
        buf_printf(out, "%14s  does not fit: ", "-");
        escape_text(out, buf_bytes(&why));
    } else if (events == UNKNOWN) {
        buf_printf(out, "%14s  %s", mode == MODE_APPEND_ONLY ? "1 per insert" : "1 per change",
                   modes[mode]->summary);
    } else {
        buf_printf(out, "%14" PRIu64 "  %s", events, modes[mode]->summary);
    }
    buf_append_byte(out, '\n');
    buf_fini(&why);
}

bool plan_write(struct source *source, struct buf *out)
{
    if (!source_look(source))
        return false;
    guess_columns(source);
    uint64_t rows = count_rows(source, NULL), every = source->config->every;
    struct activity activity = measure(source);
    const uint64_t events[MODE_COUNT] = {
        [MODE_FULL_LOAD] = (uint64_t)((double)rows * DAY / (double)every),
        [MODE_APPEND_ONLY] = activity.inserts,
        [MODE_DELTA_TIMESTAMP] = activity.writes,
        [MODE_CHANGE_DATA_CAPTURE] = activity.writes,
        [MODE_XMIN] = activity.writes,
        [MODE_CHANGE_TRACKING] = activity.all_changes,
        [MODE_LOGICAL_REPLICATION] = activity.all_changes,
    };
    struct buf line = {0};
    buf_printf(&line, "%s: %s in %s has %" PRIu64 " rows; a run every %s", source->config->table,
               source->shape.table, source->db->dialect->name, rows,
               units_format(UNIT_DURATION, every).text);
    escape_text(out, buf_bytes(&line));
    buf_printf(out, "\n  %-20s %14s\n", "mode", "events a day");
    for (size_t i = 0; i < MODE_COUNT; i++)
        write_mode(source, by_merit[i], events[by_merit[i]], out);
    if (activity.basis)
        buf_printf(out, "  Changes are estimated from %s.\n", activity.basis);
    text_set(&line, BYTES("  Recommended: "));
    write_advice(source, &line);
    escape_text(out, buf_bytes(&line));
    buf_append_byte(out, '\n');
    buf_fini(&line);
    return fault_need_memory(&source->fault, !out->failed);
}
