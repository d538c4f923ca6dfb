#include "tools/source/db/dialect.h"

#define TEXT "CAST(@ AS CHAR)"
/* Compared with text, a number would go through a double. */
#define WHOLE "CAST(? AS DECIMAL(65))"

static const struct db_type types[] = {
    {"bit(1)", SQL_BOOLEAN, "CAST(@ + 0 AS CHAR)", .bind = WHOLE},
    {"bit(*", SQL_DECIMAL, "CAST(@ + 0 AS CHAR)", .bind = WHOLE},
    /* These sort by their place in the list, but compare as text. */
    {"enum(*", SQL_STRING, .order = TEXT},
    {"set(*", SQL_STRING, .order = TEXT},
    {"@(*point|*linestring|*polygon|geom*)", SQL_STRING, .read = "ST_AsText(@)"},
    {"bigint*unsigned*", SQL_DECIMAL, TEXT, .bind = WHOLE},
    {"?(tiny|small|medium|big)int*", SQL_BIGINT, TEXT, .bind = WHOLE},
    {"year*", SQL_BIGINT, TEXT, .bind = WHOLE},
    {"decimal(*,0)*", SQL_DECIMAL, TEXT, .bind = WHOLE},
    {"decimal*", SQL_DECIMAL, TEXT, .bind = "CAST(? AS DECIMAL(65, 30))"},
    {"float*", SQL_DOUBLE, TEXT, .order = TEXT},
    {"double*", SQL_DOUBLE, .read = TEXT},
    {"@(datetime|timestamp)*", SQL_TIMESTAMP, .read = TEXT},
    {"json", SQL_JSON, .read = TEXT},
    {"*@(binary|blob)*", SQL_STRING, "LOWER(HEX(@))", .bind = "UNHEX(?)"},
    {"*", SQL_STRING, .read = TEXT},
};

static const char *const session[] = {
    "SET time_zone = '+00:00'",
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    NULL,
};

/* Unless each is named by constants, the server opens every table that it has. */
#define THE_TABLE " WHERE TABLE_SCHEMA = COALESCE(NULLIF(%v, ''), DATABASE()) AND TABLE_NAME = %v"

static const char catalog[] =
    "SELECT COLUMN_NAME, COLUMN_TYPE, (SELECT SEQ_IN_INDEX FROM information_schema.STATISTICS AS "
    "k" THE_TABLE " AND INDEX_NAME = 'PRIMARY' AND k.COLUMN_NAME = c.COLUMN_NAME), ''%_"
    " FROM information_schema.COLUMNS AS c" THE_TABLE " ORDER BY ORDINAL_POSITION";

const struct dialect dialect_mysql = {
    .name = "MariaDB or MySQL",
    .open_quote = '`',
    .close_quote = '`',
    .types = types,
    .odbc_options = "CHARSET=utf8mb4",
    .session = session,
    .catalog = catalog,
    .limit = " LIMIT %u",
    .now = "NOW(6)",
    .day_ago = "NOW() - INTERVAL 1 DAY",
    .is_paged = true,
    .has_snapshots = true,
};
