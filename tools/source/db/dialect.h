/* What differs between databases. A new one is a file like the others, and a row in odbc.c. */
#pragma once

#include "sql/value.h"

/*
 * In each expression `@` stands for the column and `?` for a value; NULL is that sign alone.
 * Reading a value and binding its text must compare equal to `order`, or paging would skip rows.
 */
struct db_type {
    const char *pattern; /* a glob on the catalog's name for the type; the first match wins */
    enum sql_type kind;
    const char *read; /* as text with nothing rounded away */
    const char *order;
    const char *bind;
    bool is_verbatim; /* the ODBC driver passes its text through, so `odbc_read` is not needed */
};

/* The values in each row that `catalog` gives. */
enum { CATALOG_NAME, CATALOG_TYPE, CATALOG_KEY_RANK, CATALOG_VERSION };

struct dialect {
    const char *name;
    char open_quote, close_quote;
    const struct db_type *types; /* ends with the pattern "*" */
    const char *odbc_read;       /* replaces each type's `read` if the driver is ODBC's */
    const char *odbc_options;    /* added to the connection string */
    const char *const *session;  /* statements for a new connection; ends in NULL */

    /* A format for query_add(), given the schema, the table, their quoted name, and the two again.
     */
    const char *catalog;
    const char *limit; /* a format, given a count */
    const char *now, *day_ago;

    bool is_paged;       /* its driver would hold a whole result in memory */
    bool has_snapshots;  /* a long read in one transaction holds up no writer */
    bool is_file;        /* which may be replaced, while a connection goes on reading the old one */
    bool has_text_times; /* timestamps are kept in columns of text */
};

extern const struct dialect dialect_postgres, dialect_mysql, dialect_sqlite, dialect_sqlserver;
