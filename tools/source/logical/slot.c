#include "tools/source/logical/slot.h"

#include "base/hash.h"
#include "tools/source/db/postgres.h"
#include "tools/source/text.h"

#include <ctype.h>
#include <inttypes.h>

#define RELEASE_PATIENCE (5 * SECOND)

lsn lsn_parse(const char *text)
{
    char *rest;
    uint64_t high = strtoull(text, &rest, 16);
    return *rest == '/' ? high << 32 | strtoull(rest + 1, NULL, 16) : 0;
}

struct lsn_text lsn_format(lsn place)
{
    struct lsn_text out;
    snprintf(out.text, sizeof out.text, "%X/%X", (uint32_t)(place >> 32), (uint32_t)place);
    return out;
}

/* Slots belong to the whole server, so the name tells databases apart too. */
struct slot_name slot_name(struct source *source)
{
    const char *table = source->config->table, *database = PQdb(postgres_connection(source->db));
    uint64_t hash =
        XXH3_64bits_withSeed(table, strlen(table), XXH3_64bits(database, strlen(database)));
    struct slot_name name;
    if (source->config->slot)
        snprintf(name.text, sizeof name.text, "%s", source->config->slot);
    else
        snprintf(name.text, sizeof name.text, "weir_%.40s_%08x", table, (uint32_t)hash);
    for (char *at = name.text; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower(*at) : '_';
    return name;
}

static void check_server(struct db *db, struct buf *why)
{
    const char *level =
        db_ask(db, "SELECT current_setting('wal_level'), (rolreplication OR rolsuper)::int"
                   " FROM pg_roles WHERE rolname = current_user");
    if (strcmp(level, "logical"))
        buf_printf(why, "the server's wal_level is %s, not logical", level);
    else if (!db_number(db, 1))
        buf_printf(why, "the user lacks the REPLICATION attribute");
}

/* A table and its partitions, as `c`. */
#define TREE                                                                          \
    " FROM pg_class c WHERE (c.oid = to_regclass(%v) OR c.oid IN (SELECT relid FROM " \
    "pg_partition_tree(to_regclass(%v))))"

/* Whether the old row that the log gives for an update or a delete has this column. */
static bool is_in_identity(struct source *source, const struct column *column)
{
    const char *table = source->shape.table;
    return !*db_ask(
        source->db,
        "SELECT 1" TREE " AND c.relreplident <> 'f' AND NOT EXISTS ("
        "SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid"
        " AND a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])"
        " WHERE i.indrelid = c.oid AND i.indimmediate AND a.attname = %v AND"
        " CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END)",
        table, table, column->name);
}

/* Once published, a table without the right identity refuses its owner's updates and deletes. */
static void check_identity(struct source *source, struct buf *why)
{
    const struct shape *shape = &source->shape;
    const char *need = NULL;
    if (source->config->where && *db_ask(source->db, "SELECT 1" TREE " AND c.relreplident <> 'f'",
                                         shape->table, shape->table))
        need = "where needs whole old rows";
    for (size_t i = 0; i < shape->key.count && !need; i++)
        if (!is_in_identity(source, shape->key.columns[i]))
            need = "the table's replica identity does not hold the key";
    if (need)
        buf_printf(why, "%s; run ALTER TABLE %s REPLICA IDENTITY FULL", need, shape->table);
}

static void check_table(struct source *source, struct buf *why)
{
    struct db *db = source->db;
    const struct shape *shape = &source->shape;
    if (!*db_ask(db,
                 "SELECT 1 FROM pg_class c WHERE oid = to_regclass(%v) AND relpersistence = 'p' AND"
                 " (relkind = 'p' OR relkind = 'r' AND NOT EXISTS (SELECT FROM pg_inherits WHERE "
                 "inhparent = c.oid))",
                 shape->table)) {
        buf_printf(
            why,
            "a view, an unlogged table or a parent by inheritance cannot be followed in the log");
        return;
    }
    if (*db_ask(db, "SELECT 1 WHERE row_security_active(to_regclass(%v))", shape->table))
        buf_printf(why, "row security hides rows from this user, and the log would show them");
    struct query query = {.dialect = db->dialect};
    query_add(
        &query,
        "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(%v) AND attgenerated <> ''",
        shape->table);
    db_start(db, &query);
    for (const struct bytes *row; (row = db_next(db));)
        for (size_t i = 0; i < shape->read_count && !why->len; i++)
            if (bytes_equal(row[0], bytes_str(shape->read[i]->name)))
                buf_printf(why,
                           "the log omits the generated column \"%s\"; leave it out of columns",
                           shape->read[i]->name);
}

static bool is_published(struct source *source, const char *publication)
{
    return *db_ask(source->db,
                   "SELECT 1 FROM pg_publication p JOIN pg_publication_tables t USING (pubname)"
                   " WHERE pubname = %v AND pubinsert AND pubupdate AND pubdelete AND pubtruncate"
                   " AND (quote_ident(schemaname) || '.' || quote_ident(tablename))::regclass = "
                   "to_regclass(%v)",
                   publication, source->shape.table);
}

/* The snapshot and the stream must agree on rows and columns. Filters came with version 15. */
static void check_publication(struct source *source, const char *publication, struct buf *why)
{
    const struct shape *shape = &source->shape;
    const char *problem =
        is_published(source, publication) ? NULL : "does not publish every kind of change to";
    for (size_t i = 0; i < shape->read_count && !problem; i++)
        if (*db_ask(source->db,
                    "SELECT 1 FROM pg_publication_tables t, to_jsonb(t) AS j, pg_class c"
                    " JOIN pg_namespace n ON n.oid = c.relnamespace WHERE pubname = %v"
                    " AND c.oid = to_regclass(%v) AND (schemaname, tablename) = (nspname, relname)"
                    " AND (j->>'rowfilter' IS NOT NULL OR NOT j->'attnames' ? %v)",
                    publication, shape->table, shape->read[i]->name))
            problem = "leaves out rows or columns of";
    if (problem)
        buf_printf(why, "the publication \"%s\" %s %s", publication, problem, shape->table);
}

void slot_check(struct source *source, struct buf *why)
{
    const char *publication = source->config->publication;
    if (source->db->dialect != &dialect_postgres)
        buf_printf(why, "it is for PostgreSQL, and this is %s", source->db->dialect->name);
    else if (!source->config->postgres)
        buf_printf(why, "it needs a libpq string under postgres, in place of odbc");
    if (!why->len)
        check_server(source->db, why);
    if (!why->len)
        check_table(source, why);
    if (!why->len)
        check_identity(source, why);
    if (!why->len && publication)
        check_publication(source, publication, why);
}

/* The server takes a moment to notice that the last connection has gone. */
static bool await_release(struct source *source, const char *name)
{
    for (mono_ns started = clock_now(); source_is_well(source);
         source_wait(source, -1, 10 * MILLISECOND)) {
        db_ask(source->db,
               "SELECT confirmed_flush_lsn, active_pid, wal_status, slot_name FROM "
               "pg_replication_slots"
               " WHERE slot_name = %v AND database = current_database()",
               name);
        if (!db_number(source->db, 1))
            return *db_answer(source->db, 3);
        if (clock_now() > started + RELEASE_PATIENCE)
            fault_set(&source->fault, FAULT_OUTAGE,
                      "the slot %s is in use by server process %" PRIu64, name,
                      db_number(source->db, 1));
    }
    return false;
}

/* Asked for a place that the slot has passed, the server would skip ahead without a word. */
bool slot_reaches(struct source *source, lsn cursor)
{
    struct slot_name name = slot_name(source);
    return await_release(source, name.text) && strcmp(db_answer(source->db, 2), "lost") &&
           lsn_parse(db_answer(source->db, 0)) <= cursor &&
           cursor <= lsn_parse(db_ask(source->db, "SELECT pg_current_wal_insert_lsn()")) &&
           (source->config->publication || is_published(source, name.text));
}

bool slot_drop(struct source *source)
{
    struct slot_name name = slot_name(source);
    bool exists = await_release(source, name.text);
    if (exists)
        db_ask(source->db, "SELECT pg_drop_replication_slot(%v)", name.text);
    if (!source->config->publication)
        db_ask(source->db, "DROP PUBLICATION IF EXISTS %n", name.text);
    return exists;
}

void slot_prepare(struct source *source)
{
    const char *where = source->config->where;
    slot_drop(source);
    if (!source->config->publication)
        db_ask(source->db,
               where ? "CREATE PUBLICATION %n FOR TABLE %s WHERE (%s\n) WITH "
                       "(publish_via_partition_root)"
                     : "CREATE PUBLICATION %n FOR TABLE %s WITH (publish_via_partition_root)",
               slot_name(source).text, source->shape.table, where);
}

struct db *slot_create(struct source *source, bool is_temporary, lsn *start)
{
    struct db *db = postgres_open(source->config, true, &source->fault);
    if (!db)
        return NULL;
    struct slot_name name = slot_name(source);
    if (is_temporary) {
        snprintf(name.text, sizeof name.text, "weir_snapshot_%d",
                 PQbackendPID(postgres_connection(db)));
        if (!source->errand->is_once)
            db_ask(db, "SET lock_timeout = '1s'");
    }
    db_begin(db);
    db_ask(db, "CREATE_REPLICATION_SLOT %n %s LOGICAL pgoutput USE_SNAPSHOT", name.text,
           is_temporary ? "TEMPORARY" : "");
    *start = lsn_parse(db_answer(db, 1));
    if (source_is_well(source))
        return db;
    db_close(db);
    return NULL;
}
