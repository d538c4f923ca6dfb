/* An ODBC driver in front of engine.c, for tests only: Driver=THIS_FILE;Database=PATH */
#include "tests/sqlserver/engine.h"

#include <sql.h>
#include <sqlext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { MAX_VALUES = 64 };

/* Serves as every kind of handle. */
struct handle {
    struct engine *engine, own_engine;
    sqlite3_stmt *statement;
    const char *values[MAX_VALUES];
    int step;      /* the outcome of a step that no fetch has taken yet, or 0 */
    int column;    /* that SQLGetData last read */
    size_t offset; /* and how far */
    char error[512];
};

static SQLRETURN outcome(struct handle *handle, bool is_good)
{
    snprintf(handle->error, sizeof handle->error, "%s",
             is_good ? "" : sqlite3_errmsg(handle->engine->db));
    return is_good ? SQL_SUCCESS : SQL_ERROR;
}

SQLRETURN SQLAllocHandle(SQLSMALLINT type, SQLHANDLE parent, SQLHANDLE *out)
{
    struct handle *handle = *out = calloc(1, sizeof *handle);
    handle->engine =
        type == SQL_HANDLE_STMT ? ((struct handle *)parent)->engine : &handle->own_engine;
    return SQL_SUCCESS;
}

SQLRETURN SQLFreeHandle(SQLSMALLINT type, SQLHANDLE handle)
{
    sqlite3_finalize(((struct handle *)handle)->statement);
    sqlite3_close(((struct handle *)handle)->own_engine.db);
    free(handle);
    return SQL_SUCCESS;
}

SQLRETURN SQLSetEnvAttr(SQLHENV environment, SQLINTEGER attribute, SQLPOINTER value, SQLINTEGER len)
{
    return SQL_SUCCESS;
}

SQLRETURN SQLSetConnectAttr(SQLHDBC connection, SQLINTEGER attribute, SQLPOINTER value,
                            SQLINTEGER len)
{
    if (attribute == SQL_ATTR_AUTOCOMMIT)
        ((struct handle *)connection)->engine->is_manual_commit = !value;
    return SQL_SUCCESS;
}

SQLRETURN SQLDriverConnect(SQLHDBC connection, SQLHWND window, SQLCHAR *string, SQLSMALLINT len,
                           SQLCHAR *out, SQLSMALLINT room, SQLSMALLINT *out_len,
                           SQLUSMALLINT prompt)
{
    const char *path = strstr((const char *)string, "Database=") + strlen("Database=");
    return outcome(connection, engine_open(((struct handle *)connection)->engine, path));
}

SQLRETURN SQLDisconnect(SQLHDBC connection)
{
    return SQL_SUCCESS;
}

SQLRETURN SQLGetInfo(SQLHDBC connection, SQLUSMALLINT what, SQLPOINTER out, SQLSMALLINT room,
                     SQLSMALLINT *len)
{
    if (what == SQL_CURSOR_COMMIT_BEHAVIOR || what == SQL_CURSOR_ROLLBACK_BEHAVIOR)
        *(SQLUSMALLINT *)out = SQL_CB_CLOSE;
    else
        snprintf(out, room, "%s", what == SQL_DBMS_NAME ? "Microsoft SQL Server" : "03.52");
    return SQL_SUCCESS;
}

SQLRETURN SQLEndTran(SQLSMALLINT type, SQLHANDLE connection, SQLSMALLINT how)
{
    sqlite3 *db = ((struct handle *)connection)->engine->db;
    return outcome(connection, sqlite3_get_autocommit(db) ||
                                   !sqlite3_exec(db, how == SQL_COMMIT ? "COMMIT" : "ROLLBACK",
                                                 NULL, NULL, NULL));
}

SQLRETURN SQLBindParameter(SQLHSTMT statement, SQLUSMALLINT number, SQLSMALLINT direction,
                           SQLSMALLINT c_type, SQLSMALLINT sql_type, SQLULEN size,
                           SQLSMALLINT digits, SQLPOINTER value, SQLLEN room, SQLLEN *len)
{
    ((struct handle *)statement)->values[number] = value;
    return SQL_SUCCESS;
}

SQLRETURN SQLExecDirect(SQLHSTMT statement, SQLCHAR *text, SQLINTEGER len)
{
    struct handle *self = statement;
    self->statement = engine_prepare(self->engine, (const char *)text);
    if (!self->statement)
        return outcome(self, false);
    for (int i = 1; i < MAX_VALUES && self->values[i]; i++)
        sqlite3_bind_text(self->statement, i, self->values[i], -1, SQLITE_TRANSIENT);
    self->step = sqlite3_step(self->statement);
    return outcome(self, self->step == SQLITE_ROW || self->step == SQLITE_DONE);
}

SQLRETURN SQLNumResultCols(SQLHSTMT statement, SQLSMALLINT *count)
{
    *count = sqlite3_column_count(((struct handle *)statement)->statement);
    return SQL_SUCCESS;
}

SQLRETURN SQLFetch(SQLHSTMT statement)
{
    struct handle *self = statement;
    int step = self->step ? self->step : sqlite3_step(self->statement);
    self->step = self->column = 0;
    return step == SQLITE_DONE ? SQL_NO_DATA : outcome(self, step == SQLITE_ROW);
}

/* As for varchar(max), the length of a value that does not fit is unknown. */
SQLRETURN SQLGetData(SQLHSTMT statement, SQLUSMALLINT column, SQLSMALLINT type, SQLPOINTER out,
                     SQLLEN room, SQLLEN *len)
{
    struct handle *self = statement;
    self->offset = column == self->column ? self->offset : 0;
    self->column = column;
    const char *text = (const char *)sqlite3_column_text(self->statement, column - 1);
    *len = text ? snprintf(out, room, "%s", text + self->offset) : SQL_NULL_DATA;
    if (*len < room)
        return SQL_SUCCESS;
    self->offset += room - 1;
    *len = SQL_NO_TOTAL;
    return SQL_SUCCESS_WITH_INFO;
}

SQLRETURN SQLGetDiagRec(SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT number, SQLCHAR *state,
                        SQLINTEGER *code, SQLCHAR *message, SQLSMALLINT room, SQLSMALLINT *len)
{
    const char *error = ((struct handle *)handle)->error;
    if (number > 1 || !*error)
        return SQL_NO_DATA;
    memcpy(state, "42000", sizeof "42000");
    *code = 0;
    *len = snprintf((char *)message, room, "%s", error);
    return SQL_SUCCESS;
}

/* The driver manager asks for diagnostics only of a driver that has this too. */
SQLRETURN SQLGetDiagField(SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT number, SQLSMALLINT field,
                          SQLPOINTER out, SQLSMALLINT room, SQLSMALLINT *len)
{
    return SQL_NO_DATA;
}
