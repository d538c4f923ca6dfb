#include "tools/source/mode/lane.h"

#include "tools/source/key.h"
#include "tools/source/reading.h"
#include "tools/source/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FIRST_OVERLAP_VALUES = 10000, /* how far behind a counter's highest value the floor starts */
    REREAD_REST = 9,              /* re-reading takes a tenth of the time at most */
};

/* Any user may read pg_locks, and every transaction is there, even one that has yet to write. */
#define OPEN_TRANSACTIONS                                                                  \
    " FROM pg_locks l JOIN pg_stat_activity a USING (pid) WHERE l.locktype = 'virtualxid'" \
    " AND l.granted AND a.datname = current_database() AND a.usesysid IS NOT NULL"         \
    " AND l.pid <> pg_backend_pid()"

static struct reading lane_reading(struct source *source, struct lane lane, struct buf *position,
                                   enum tally tally)
{
    struct reading reading = reading_new(source, position, tally);
    reading.order.count = 0;
    order_add(&reading.order, lane.column);
    order_add(&reading.order, lane.tie_break);
    for (size_t i = 0; i < source->shape.key.count; i++)
        order_add(&reading.order, source->shape.key.columns[i]);
    query_add(&reading.filter, " AND t.%n IS NOT NULL", lane.column->name);
    if (lane.tie_break)
        query_add(&reading.filter, " AND t.%n IS NOT NULL", lane.tie_break->name);
    if (lane.unset)
        query_add(&reading.filter, " AND t.%n IS NULL", lane.unset->name);
    return reading;
}

/* The lane's own column in a position, itself a position of one value. */
static struct bytes first_of(const struct buf *position)
{
    const uint8_t *slash = position->len ? memchr(position->data, '/', position->len) : NULL;
    return bytes_of(position->data, slash ? (size_t)(slash - position->data) : position->len);
}

static bool is_on_postgres(const struct source *source)
{
    return source->db->dialect == &dialect_postgres;
}

static void note_next_floor(struct source *source, struct lane lane)
{
    struct lane_marks *marks = &source->state.marks.lanes[lane.number];
    struct reading reading = lane_reading(source, lane, &marks->next_floor, TALLY_NONE);
    /* One row dated in the future must not lift the floor over all that come before then. */
    if (lane.column->type->kind != SQL_BIGINT && !lane.only_appends)
        query_add(&reading.filter, " AND t.%n <= %s", lane.column->name, source->db->dialect->now);
    reading_find_last(source, &reading);
    marks->next_floor.len = first_of(&marks->next_floor).len;
    marks->next_floor_at_ms = wall_ms();
    if (is_on_postgres(source))
        text_set(
            &marks->awaited,
            bytes_str(db_ask(
                source->db,
                "SELECT string_agg(virtualxid, ' ') FROM (SELECT l.virtualxid" OPEN_TRANSACTIONS
                " ORDER BY a.backend_xid IS NULL LIMIT 200) AS open")));
}

static bool has_settled(struct source *source, struct lane_marks *marks)
{
    if (wall_ms() < marks->next_floor_at_ms + source->config->overlap / MILLISECOND)
        return false;
    return !marks->awaited.len || !*db_ask(source->db,
                                           "SELECT 1" OPEN_TRANSACTIONS
                                           " AND l.virtualxid = ANY (string_to_array(%v, ' '))",
                                           text_of(&marks->awaited));
}

/* Nothing has settled yet, so go by the values. Failing that, the floor is below every row. */
static void guess_first_floor(struct source *source, struct lane lane, struct lane_marks *marks)
{
    const char *highest = text_of(&marks->next_floor);
    struct tm time = {0};
    char stamp[32];
    const char *rest = strptime(highest, "%F %T", &time);
    const char *form = rest ? "%F %T" : "%FT%T";
    rest = rest ? rest : strptime(highest, form, &time);
    if (rest) {
        time_t seconds = timegm(&time) - (time_t)(source->config->overlap / SECOND) - 1;
        strftime(stamp, sizeof stamp, form, gmtime_r(&seconds, &time));
        if (seconds > 0)
            buf_printf(&marks->floor, "%s%s", stamp, rest);
    } else if (lane.only_appends && strtoll(highest, NULL, 10) > FIRST_OVERLAP_VALUES) {
        buf_printf(&marks->floor, "%lld", strtoll(highest, NULL, 10) - FIRST_OVERLAP_VALUES);
    }
}

void lane_mark(struct source *source, struct lane lane)
{
    struct lane_marks *marks = &source->state.marks.lanes[lane.number];
    struct reading reading = lane_reading(source, lane, &marks->position, TALLY_NONE);
    reading_find_last(source, &reading);
    note_next_floor(source, lane);
    buf_clear(&marks->floor);
    bool has_open_writer =
        is_on_postgres(source) &&
        *db_ask(
            source->db,
            "SELECT 1 FROM pg_locks WHERE relation = to_regclass(%v) AND mode = 'RowExclusiveLock'",
            source->shape.table);
    if (!has_open_writer)
        guess_first_floor(source, lane, marks);
}

static void add_known(void *known, const char *key, struct bytes row)
{
    (void)row;
    keyset_add(known, bytes_str(key));
}

static void list_known(struct source *source, struct lane lane, struct buf *floor,
                       struct keyset *known)
{
    struct buf where = {0};
    if (floor->len && lane.column->is_copied) {
        text_append_quoted(&where, bytes_str(lane.column->name), '"');
        buf_printf(&where, " > %lld", strtoll(text_of(floor), NULL, 10));
    }
    sink_tally(source, TALLY_REREAD);
    target_scan(&source->sink.target, where.len ? text_of(&where) : NULL, true, add_known, known);
    fault_need_memory(&source->fault, keyset_seal(known) && !where.failed);
    buf_fini(&where);
}

static void reread(struct source *source, struct lane lane, struct lane_marks *marks)
{
    mono_ns started = clock_now();
    struct buf position = {0}, floor = {0};
    struct keyset known = keyset_new();
    struct reading reading = lane_reading(source, lane, &position, TALLY_REREAD);
    reading_add_past(&reading, buf_bytes(&marks->position), false);
    if (marks->floor.len) {
        query_add(&reading.filter, " AND t.%n > ", lane.column->name);
        query_add_value(&reading.filter, lane.column->type->bind,
                        key_value(buf_bytes(&marks->floor), 0, &floor));
    }
    if (lane.only_appends) {
        list_known(source, lane, &marks->floor, &known);
        reading.known = &known;
    }
    reading_copy(source, &reading);
    keyset_fini(&known);
    buf_fini(&position);
    buf_fini(&floor);
    source->reread_after[lane.number] = clock_now() + REREAD_REST * (clock_now() - started);
}

void lane_follow(struct source *source, struct lane lane)
{
    struct lane_marks *marks = &source->state.marks.lanes[lane.number];
    bool is_settled = has_settled(source, marks);
    bool has_overlap =
        marks->position.len && !bytes_equal(first_of(&marks->position), buf_bytes(&marks->floor));
    if (has_overlap && (is_settled || clock_now() >= source->reread_after[lane.number]))
        reread(source, lane, marks);
    struct reading reading = lane_reading(source, lane, &marks->position, TALLY_INGESTED);
    if (!reading_copy(source, &reading) || !is_settled)
        return;
    if (marks->next_floor.len)
        text_set(&marks->floor, buf_bytes(&marks->next_floor));
    note_next_floor(source, lane);
}
