#include "tools/source/db/odbc.h"

#include "tools/source/text.h"

#include <sql.h>
#include <sqlext.h>
#include <stdlib.h>

enum { LOGIN_SECONDS = 10, PIECE_SIZE = 4096 };

static const struct product {
    const char *name; /* as in SQL_DBMS_NAME */
    const struct dialect *dialect;
} products[] = {
    {"PostgreSQL", &dialect_postgres},  {"MariaDB", &dialect_mysql},
    {"MySQL", &dialect_mysql},          {"SQLite", &dialect_sqlite},
    {"SQL Server", &dialect_sqlserver},
};

struct odbc {
    struct db db;
    SQLHANDLE environment, connection, statement;
    struct buf values; /* the current row's */
};

static struct odbc *odbc_of(struct db *db)
{
    return CONTAINER_OF(db, struct odbc, db);
}

static bool check(struct odbc *self, SQLRETURN outcome, SQLSMALLINT type)
{
    if (SQL_SUCCEEDED(outcome))
        return true;
    SQLCHAR state[6] = "", message[SQL_MAX_MESSAGE_LENGTH] = "the driver gave no reason";
    SQLINTEGER code;
    SQLSMALLINT len;
    SQLGetDiagRec(type, type == SQL_HANDLE_STMT ? self->statement : self->connection, 1, state,
                  &code, message, sizeof message, &len);
    return fault_set(self->db.fault, FAULT_OUTAGE, "ODBC %s: %s", state, message);
}

static bool end_statement(struct odbc *self)
{
    if (self->statement)
        SQLFreeHandle(SQL_HANDLE_STMT, self->statement);
    self->statement = NULL;
    return false;
}

static bool odbc_start(struct db *db, const char *text, const char *const *values, size_t count)
{
    struct odbc *self = odbc_of(db);
    if (!check(self, SQLAllocHandle(SQL_HANDLE_STMT, self->connection, &self->statement),
               SQL_HANDLE_DBC))
        return false;
    /* SQL Server would squeeze a narrow value into the database's code page. */
    SQLSMALLINT type = db->dialect == &dialect_sqlserver ? SQL_WVARCHAR : SQL_VARCHAR;
    SQLRETURN outcome = SQL_SUCCESS;
    for (size_t i = 0; i < count && SQL_SUCCEEDED(outcome); i++) {
        size_t size = strlen(values[i]) + 1;
        outcome = SQLBindParameter(self->statement, i + 1, SQL_PARAM_INPUT, SQL_C_CHAR, type, size,
                                   0, (SQLPOINTER)values[i], (SQLLEN)size, NULL);
    }
    if (SQL_SUCCEEDED(outcome))
        outcome = SQLExecDirect(self->statement, (SQLCHAR *)text, SQL_NTS);
    SQLSMALLINT width = 0;
    if (SQL_SUCCEEDED(outcome))
        outcome = SQLNumResultCols(self->statement, &width);
    return (outcome == SQL_NO_DATA || check(self, outcome, SQL_HANDLE_STMT)) &&
           db_set_width(db, width);
}

/* Appends a whole value and a NUL. Leaves in `value` its length, and whether it is NULL. */
static bool read_value(struct odbc *self, SQLUSMALLINT number, struct bytes *value)
{
    size_t start = self->values.len;
    SQLLEN left = 0;
    for (SQLLEN room = PIECE_SIZE;;) {
        char *at = (char *)buf_reserve(&self->values, room);
        if (!fault_need_memory(self->db.fault, at))
            return false;
        SQLRETURN outcome = SQLGetData(self->statement, number, SQL_C_CHAR, at, room, &left);
        if (outcome == SQL_NO_DATA || (SQL_SUCCEEDED(outcome) && left == SQL_NULL_DATA))
            break;
        if (!check(self, outcome, SQL_HANDLE_STMT))
            return false;
        if (left != SQL_NO_TOTAL && left < room) {
            self->values.len += left;
            break;
        }
        /* A driver may stop a few bytes short, rather than split a character. */
        self->values.len += room - 4 + strnlen(at + room - 4, 3);
        room = left == SQL_NO_TOTAL ? 2 * room : left + 1;
    }
    *value = bytes_of(left == SQL_NULL_DATA ? NULL : "", self->values.len - start);
    buf_append_byte(&self->values, '\0');
    return fault_need_memory(self->db.fault, !self->values.failed);
}

static bool odbc_next(struct db *db)
{
    struct odbc *self = odbc_of(db);
    SQLRETURN outcome = db->width ? SQLFetch(self->statement) : SQL_NO_DATA;
    if (outcome == SQL_NO_DATA || !check(self, outcome, SQL_HANDLE_STMT))
        return end_statement(self);
    buf_clear(&self->values);
    for (size_t i = 0; i < db->width; i++)
        if (!read_value(self, i + 1, &db->row[i]))
            return end_statement(self);
    const uint8_t *at = self->values.data; /* only now has the buffer stopped moving */
    for (size_t i = 0; i < db->width; at += db->row[i++].len + 1)
        db->row[i].data = db->row[i].data ? at : NULL;
    return true;
}

static void odbc_set_transaction(struct db *db, bool is_open)
{
    struct odbc *self = odbc_of(db);
    if (!is_open)
        check(self, SQLEndTran(SQL_HANDLE_DBC, self->connection, SQL_COMMIT), SQL_HANDLE_DBC);
    SQLPOINTER mode = is_open ? (SQLPOINTER)SQL_AUTOCOMMIT_OFF : (SQLPOINTER)SQL_AUTOCOMMIT_ON;
    check(self, SQLSetConnectAttr(self->connection, SQL_ATTR_AUTOCOMMIT, mode, 0), SQL_HANDLE_DBC);
}

static void odbc_close(struct db *db)
{
    struct odbc *self = odbc_of(db);
    end_statement(self);
    SQLEndTran(SQL_HANDLE_DBC, self->connection, SQL_ROLLBACK);
    SQLDisconnect(self->connection);
    SQLFreeHandle(SQL_HANDLE_DBC, self->connection);
    SQLFreeHandle(SQL_HANDLE_ENV, self->environment);
    buf_fini(&self->values);
}

static const struct db_driver driver = {false, odbc_start, odbc_next, odbc_set_transaction,
                                        odbc_close};

/* A driver may quote a string that it cannot make sense of. */
static void hide_passwords(struct fault *fault, const char *string)
{
    static const char *const keys[] = {"PWD=", "Password="};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        for (const char *at = string; (at = strcasestr(at, keys[i]));) {
            at += strlen(keys[i]);
            bool is_braced = *at == '{';
            fault_hide(fault,
                       bytes_of(at + is_braced, strcspn(at + is_braced, is_braced ? "}" : ";")));
        }
}

static bool log_in(struct odbc *self, const struct source_config *config, const char *options)
{
    struct buf string = {0};
    buf_append(&string, bytes_str(config->odbc));
    while (string.len && strchr("; \n", string.data[string.len - 1]))
        string.len--;
    if (options)
        buf_printf(&string, ";%s", options);
    if (config->password) {
        buf_append(&string, BYTES(";PWD={"));
        for (const char *at = config->password; *at; at++)
            buf_append(&string, *at == '}' ? BYTES("}}") : bytes_of(at, 1));
        buf_append_byte(&string, '}');
    }
    const char *text = text_of(&string);
    if (fault_need_memory(self->db.fault, !string.failed))
        check(self,
              SQLDriverConnect(self->connection, NULL, (SQLCHAR *)text, SQL_NTS, NULL, 0, NULL,
                               SQL_DRIVER_NOPROMPT),
              SQL_HANDLE_DBC);
    hide_passwords(self->db.fault, text);
    buf_fini(&string);
    return !self->db.fault->kind;
}

static bool pick_dialect(struct odbc *self)
{
    char name[128] = "";
    SQLSMALLINT len;
    SQLGetInfo(self->connection, SQL_DBMS_NAME, name, sizeof name, &len);
    for (size_t i = 0; i < COUNT_OF(products); i++)
        if (strcasestr(name, products[i].name))
            self->db.dialect = products[i].dialect;
    return self->db.dialect ||
           fault_set(self->db.fault, FAULT_REFUSED,
                     "the database is \"%s\"; PostgreSQL, MariaDB, MySQL, SQLite and SQL Server "
                     "are supported",
                     name);
}

struct db *odbc_open(const struct source_config *config, struct fault *fault)
{
    struct odbc *self = calloc(1, sizeof *self);
    if (!fault_need_memory(fault, self)) {
        free(self);
        return NULL;
    }
    self->db = (struct db){.driver = &driver, .fault = fault};
    SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &self->environment);
    SQLSetEnvAttr(self->environment, SQL_ATTR_ODBC_VERSION, (SQLPOINTER)SQL_OV_ODBC3, 0);
    SQLAllocHandle(SQL_HANDLE_DBC, self->environment, &self->connection);
    SQLSetConnectAttr(self->connection, SQL_ATTR_LOGIN_TIMEOUT, (SQLPOINTER)LOGIN_SECONDS, 0);
    /* SQLite's driver would create a missing file. */
    const char *first_options = strcasestr(config->odbc, "Driver=SQLite") ? "NoCreat=1" : NULL;
    /* Which other options to give is only known once the database has answered. */
    if (log_in(self, config, first_options) && pick_dialect(self) &&
        self->db.dialect->odbc_options) {
        SQLDisconnect(self->connection);
        log_in(self, config, self->db.dialect->odbc_options);
    }
    return db_prepare_session(&self->db);
}
