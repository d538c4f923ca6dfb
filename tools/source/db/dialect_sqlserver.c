#include "tools/source/db/dialect.h"

/* The last argument of CONVERT is a style: 2 and 3 keep every digit, 126 and 127 are ISO 8601. */
static const struct db_type types[] = {
    {"bit", .kind = SQL_BOOLEAN},
    {"?(tiny|small|big)int", .kind = SQL_BIGINT},
    {"@(decimal|numeric)", SQL_DECIMAL, .read = "CONVERT(varchar(50), @)"},
    {"?(small)money", SQL_DECIMAL, .read = "CONVERT(varchar(50), @, 2)"},
    {"@(float|real)", SQL_DOUBLE, .read = "CONVERT(varchar(50), @, 3)"},
    {"datetimeoffset", SQL_TIMESTAMP, .read = "CONVERT(varchar(50), @, 127)"},
    {"?(small)datetime?(2)", SQL_TIMESTAMP, .read = "CONVERT(varchar(50), @, 126)"},
    /* `timestamp` is the catalog's name for rowversion. */
    {"@(binary|varbinary|image|timestamp)", SQL_STRING,
     "LOWER(CONVERT(varchar(max), CONVERT(varbinary(max), @), 2))",
     .bind = "CONVERT(varbinary(max), ?, 2)"},
    {"*", SQL_STRING, .read = "CONVERT(nvarchar(max), @)"},
};

static const char *const session[] = {NULL};

static const char catalog[] =
    "SELECT c.name, TYPE_NAME(c.system_type_id), k.key_ordinal,"
    " CONCAT(c.object_id, ' ', c.column_id, ' ', c.max_length, ' ', c.scale)"
    " FROM sys.columns AS c"
    " LEFT JOIN sys.indexes AS i ON i.object_id = c.object_id AND i.is_primary_key = 1"
    " LEFT JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id"
    " AND k.column_id = c.column_id"
    " WHERE c.object_id = OBJECT_ID(%_%_%v) ORDER BY c.column_id";

const struct dialect dialect_sqlserver = {
    .name = "SQL Server",
    .open_quote = '[',
    .close_quote = ']',
    .types = types,
    .session = session,
    .catalog = catalog,
    .limit = " OFFSET 0 ROWS FETCH NEXT %u ROWS ONLY",
    .now = "SYSUTCDATETIME()",
    .day_ago = "DATEADD(day, -1, SYSUTCDATETIME())",
};
