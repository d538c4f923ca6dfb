/*
 * Every PostgreSQL row names the transaction that wrote it. The cursor is the last run's snapshot:
 * transactions before its `oldest` had ended, those from its `unborn` on had not, and those between
 * may have gone either way, so their rows are read again.
 */
#include "tools/source/mode/mode.h"
#include "tools/source/reading.h"
#include "tools/source/text.h"

#include <inttypes.h>
#include <stdlib.h>

/* A row has only 32 bits of the id, and age() can compare no more than half of those. */
#define MAX_DISTANCE (UINT64_C(1) << 30)

struct snapshot {
    uint64_t oldest, unborn;
};

static struct snapshot snapshot_of(struct buf *mark)
{
    char *rest;
    uint64_t oldest = strtoull(text_of(mark), &rest, 10);
    return (struct snapshot){oldest, strtoull(rest, NULL, 10)};
}

static void take_snapshot(struct source *source, struct buf *mark)
{
    text_set(mark, bytes_str(db_ask(source->db,
                                    "SELECT concat(pg_snapshot_xmin(s), ' ', pg_snapshot_xmax(s))"
                                    " FROM pg_current_snapshot() AS s")));
}

static void mark(struct source *source)
{
    take_snapshot(source, &source->state.marks.cursor);
}

static void load(struct source *source, enum tally tally)
{
    mode_mark_and_load(source, tally, mark);
}

/* The rows of transactions `from` up to, but without, `to`. */
static void copy(struct source *source, uint64_t from, uint64_t to, struct buf *position,
                 enum tally tally)
{
    if (from == to)
        return;
    struct reading reading = reading_new(source, position, tally);
    query_add(&reading.filter,
              " AND age(t.xmin) <= age('%u'::xid) AND age(t.xmin) > age('%u'::xid)",
              from & UINT32_MAX, to & UINT32_MAX);
    reading_copy(source, &reading);
}

static void follow(struct source *source)
{
    struct marks *marks = &source->state.marks;
    struct buf present = {0}, position = {0};
    db_begin(source->db);
    take_snapshot(source, &present);
    if (!marks->after.len)
        text_set(&marks->next, buf_bytes(&present));
    struct snapshot last = snapshot_of(&marks->cursor), now = snapshot_of(&present);
    if (now.unborn < last.unborn || now.unborn - last.oldest > MAX_DISTANCE) {
        mode_reload(source, "its last transaction id is too far from the server's");
    } else {
        copy(source, last.oldest, last.unborn, &position, TALLY_REREAD);
        copy(source, last.unborn, snapshot_of(&marks->next).unborn, &marks->after, TALLY_INGESTED);
        mode_advance(source);
    }
    db_end(source->db);
    buf_fini(&present);
    buf_fini(&position);
}

static void check(struct source *source, struct buf *why)
{
    if (source->db->dialect != &dialect_postgres)
        buf_printf(why, "it is for PostgreSQL, and this is %s", source->db->dialect->name);
    else if (!*db_ask(source->db,
                      "SELECT 1 FROM pg_class WHERE oid = to_regclass(%v) AND relkind IN ('r', "
                      "'p', 'm')",
                      source->shape.table))
        buf_printf(why, "a view or a foreign table has no xmin");
}

const struct mode mode_xmin = {
    check, load, follow,
    .summary =
        "finds inserts and updates by a scan in the database; deletes wait for reconciliation"};
