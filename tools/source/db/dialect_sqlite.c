#include "tools/source/db/dialect.h"

/* Any column may hold any value. A plain cast would round a real to 15 digits. */
#define TEXT                                                                                  \
    "CASE typeof(@) WHEN 'real' THEN quote(@) WHEN 'blob' THEN lower(hex(@)) ELSE CAST(@ AS " \
    "TEXT) END"

/* In the order of SQLite's rules for a column's affinity. */
static const struct db_type types[] = {
    {"*int*", SQL_BIGINT, .read = TEXT},
    {"*@(char|clob|text)*", SQL_STRING, .read = TEXT},
    {"?(*blob*|*binary*|uuid|guid|any)", SQL_STRING, TEXT, .order = TEXT},
    {"*@(real|floa|doub)*", SQL_DOUBLE, .read = TEXT},
    {"bool*", SQL_BOOLEAN, .read = TEXT},
    {"@(dec|num)*", SQL_DECIMAL, .read = TEXT},
    {"@(datetime|timestamp)*", SQL_TIMESTAMP, .read = TEXT},
    {"json", SQL_JSON,
     .read = "CASE WHEN @ IS NULL OR json_valid(@) THEN " TEXT " ELSE json_quote(" TEXT ") END"},
    {"*", SQL_STRING, .read = TEXT},
};

static const char *const session[] = {"PRAGMA query_only = 1", NULL};

const struct dialect dialect_sqlite = {
    .name = "SQLite",
    .open_quote = '"',
    .close_quote = '"',
    .types = types,
    .session = session,
    .catalog = "SELECT c.name, c.type, c.pk, '' FROM (SELECT %v AS s, %v AS t) AS wanted,"
               " pragma_table_xinfo(wanted.t, coalesce(nullif(wanted.s, ''), 'main')) AS c"
               " WHERE c.hidden <> 1 ORDER BY c.cid",
    .limit = " LIMIT %u",
    .now = "strftime('%Y-%m-%d %H:%M:%f', 'now')",
    .day_ago = "datetime('now', '-1 day')",
    .is_paged = true,
    .is_file = true,
    .has_text_times = true,
};
