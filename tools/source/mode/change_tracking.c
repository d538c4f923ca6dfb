/* SQL Server keeps, for a while, the key and version of each changed row. The cursor is a version.
 */
#include "tools/source/mode/mode.h"
#include "tools/source/reading.h"
#include "tools/source/text.h"

#include <stdlib.h>

static uint64_t version_of(struct buf *mark)
{
    return strtoull(text_of(mark), NULL, 10);
}

/* Where snapshots are allowed, versions and rows agree, and cleanup cannot come between them. */
static bool begin_snapshot(struct source *source)
{
    db_ask(source->db,
           "SELECT snapshot_isolation_state FROM sys.databases WHERE database_id = DB_ID()");
    if (db_number(source->db, 0) != 1)
        return false;
    db_ask(source->db, "SET TRANSACTION ISOLATION LEVEL SNAPSHOT");
    db_begin(source->db);
    return true;
}

static void end_snapshot(struct source *source, bool has_begun)
{
    if (!has_begun)
        return;
    db_end(source->db);
    db_ask(source->db, "SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
}

struct versions {
    uint64_t oldest, current;
};

static struct versions read_versions(struct source *source)
{
    struct db *db = source->db;
    if (!*db_ask(db, "SELECT CHANGE_TRACKING_MIN_VALID_VERSION(OBJECT_ID(%v))",
                 source->shape.table))
        fault_set(&source->fault, FAULT_REFUSED, "change tracking is off for %s",
                  source->shape.table);
    uint64_t oldest = db_number(db, 0);
    db_ask(db, "SELECT CHANGE_TRACKING_CURRENT_VERSION()");
    return (struct versions){oldest, db_number(db, 0)};
}

static void set_version(struct buf *mark, uint64_t version)
{
    buf_clear(mark);
    buf_printf(mark, "%llu", (unsigned long long)version);
}

static void mark(struct source *source)
{
    set_version(&source->state.marks.cursor, read_versions(source).current);
}

static void load(struct source *source, enum tally tally)
{
    bool has_begun = begin_snapshot(source);
    mode_mark_and_load(source, tally, mark);
    end_snapshot(source, has_begun);
}

static void copy_changes(struct source *source)
{
    struct marks *marks = &source->state.marks;
    const struct shape *shape = &source->shape;
    struct reading reading = reading_new(source, &marks->after, TALLY_INGESTED);
    query_add(&reading.from,
              " FROM CHANGETABLE(CHANGES %s, %u) AS c"
              " LEFT OUTER JOIN (SELECT * FROM %s WHERE (%s\n)) AS t ON ",
              shape->table, version_of(&marks->cursor), shape->table,
              source->config->where ? source->config->where : "1 = 1");
    for (size_t i = 0; i < shape->key.count; i++) {
        const char *name = shape->key.columns[i]->name;
        query_add(&reading.from, "%st.%n = c.%n", i ? " AND " : "", name, name);
    }
    /* A row that has changed again since is the next run's. */
    query_add(&reading.filter, " AND c.SYS_CHANGE_VERSION <= %u", version_of(&marks->next));
    reading_copy(source, &reading);
}

static void follow(struct source *source)
{
    struct marks *marks = &source->state.marks;
    uint64_t cursor = version_of(&marks->cursor);
    bool has_snapshot = begin_snapshot(source);
    struct versions versions = read_versions(source);
    if (!marks->after.len)
        set_version(&marks->next, versions.current);
    bool is_valid = versions.oldest <= cursor && cursor <= versions.current;
    if (is_valid)
        copy_changes(source);
    if (is_valid && (has_snapshot || read_versions(source).oldest <= cursor))
        mode_advance(source);
    else
        mode_reload(source, "SQL Server no longer has the changes since the last run");
    end_snapshot(source, has_snapshot);
}

static bool is_keyed_by_primary_key(const struct shape *shape)
{
    for (size_t i = 0; i < shape->count; i++)
        if (!shape->all[i].key_rank == order_has(&shape->key, &shape->all[i]))
            return false;
    return true;
}

static void check(struct source *source, struct buf *why)
{
    const char *table = source->shape.table;
    if (source->db->dialect != &dialect_sqlserver)
        buf_printf(why, "it is for SQL Server, and this is %s", source->db->dialect->name);
    else if (!is_keyed_by_primary_key(&source->shape))
        buf_printf(why, "SQL Server tracks rows by their primary key, and key names other columns");
    else if (!*db_ask(source->db, "SELECT CHANGE_TRACKING_MIN_VALID_VERSION(OBJECT_ID(%v))", table))
        buf_printf(why,
                   "it is off, or this user lacks VIEW CHANGE TRACKING; turn it on with ALTER "
                   "TABLE %s ENABLE CHANGE_TRACKING",
                   table);
}

const struct mode mode_change_tracking = {check, load, follow,
                                          .summary = "finds inserts, updates and deletes"};
