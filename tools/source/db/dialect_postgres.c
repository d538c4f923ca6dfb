#include "tools/source/db/dialect.h"

static const struct db_type types[] = {
    {"bool", .kind = SQL_BOOLEAN},
    {"@(int[248]|oid)", SQL_BIGINT, .is_verbatim = true},
    {"float[48]", .kind = SQL_DOUBLE},
    {"numeric", SQL_DECIMAL, .is_verbatim = true},
    {"timestamp?(tz)", .kind = SQL_TIMESTAMP},
    {"json?(b)", .kind = SQL_JSON},
    {"bpchar", SQL_STRING, .is_verbatim = true}, /* a cast would drop its padding */
    {"*", .kind = SQL_STRING},
};

/* These also decide how the log's values are written. */
static const char *const session[] = {
    "SET client_encoding = 'UTF8'",
    "SET TimeZone = 'UTC'",
    "SET DateStyle = 'ISO'",
    "SET IntervalStyle = 'iso_8601'",
    "SET extra_float_digits = 3",
    "SET bytea_output = 'hex'",
    "SET default_transaction_isolation = 'repeatable read'",
    NULL,
};

/*
 * A domain counts as the type beneath it. The version tells a column from an earlier one of the
 * same name and type, and changes when ALTER TYPE rewrites its values.
 */
static const char catalog[] =
    "SELECT a.attname::text,"
    " (WITH RECURSIVE base AS (SELECT typname, typbasetype FROM pg_type WHERE oid = a.atttypid"
    "   UNION ALL SELECT p.typname, p.typbasetype FROM pg_type p"
    "   JOIN base ON p.oid = base.typbasetype)"
    "  SELECT typname::text FROM base WHERE typbasetype = 0),"
    " (SELECT k.rank FROM pg_index i, unnest(i.indkey::int2[]) WITH ORDINALITY k(attnum, rank)"
    "  WHERE i.indrelid = a.attrelid AND i.indisprimary AND k.attnum = a.attnum"
    "  AND k.rank <= i.indnkeyatts),"
    " concat_ws(' ', a.attrelid, a.attnum, a.xmin)"
    " FROM pg_attribute a WHERE a.attrelid = to_regclass(%_%_%v)"
    " AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum";

const struct dialect dialect_postgres = {
    .name = "PostgreSQL",
    .open_quote = '"',
    .close_quote = '"',
    .types = types,
    .odbc_read = "@::text",
    .odbc_options = "UseDeclareFetch=1;Fetch=1000;Protocol=7.4-1;LFConversion=0",
    .session = session,
    .catalog = catalog,
    .limit = " LIMIT %u",
    .now = "now()",
    .day_ago = "now() - interval '1 day'",
    .has_snapshots = true,
};
