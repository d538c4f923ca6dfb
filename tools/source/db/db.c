#include "tools/source/db/db.h"

#include "tools/source/db/odbc.h"
#include "tools/source/db/postgres.h"
#include "tools/source/text.h"

#include <stdlib.h>

struct db *db_open(const struct source_config *config, struct fault *fault)
{
    if (fault->kind)
        return NULL;
    return config->odbc ? odbc_open(config, fault) : postgres_open(config, false, fault);
}

struct db *db_prepare_session(struct db *db)
{
    for (size_t i = 0; !db->fault->kind && db->dialect->session[i]; i++)
        db_ask(db, "%s", db->dialect->session[i]);
    if (!db->fault->kind)
        return db;
    db_close(db);
    return NULL;
}

void db_close(struct db *db)
{
    if (!db)
        return;
    db->driver->close(db);
    for (size_t i = 0; i < DB_MAX_ANSWERS; i++)
        buf_fini(&db->answers[i]);
    free(db->row);
    free(db);
}

bool db_set_width(struct db *db, size_t width)
{
    if (width == db->width)
        return true;
    free(db->row);
    db->row = calloc(width + 1, sizeof *db->row);
    db->width = db->row ? width : 0;
    return fault_need_memory(db->fault, db->row);
}

void db_start(struct db *db, struct query *query)
{
    struct buf text = {0}, values = {0};
    const char *value = (const char *)query->values.data;
    size_t count = 0;
    for (size_t i = 0; i < query->text.len && !query->values.failed; i++) {
        if (query->text.data[i]) {
            buf_append_byte(&text, query->text.data[i]);
            continue;
        }
        buf_append(&values, bytes_of(&value, sizeof value));
        value += strlen(value) + 1;
        count++;
        if (db->driver->numbers_values)
            buf_printf(&text, "$%zu", count);
        else
            buf_append_byte(&text, '?');
    }
    const char *statement = text_of(&text);
    bool failed = text.failed || values.failed || query->text.failed || query->values.failed;
    if (fault_need_memory(db->fault, !failed))
        db->driver->start(db, statement, (const char *const *)values.data, count);
    buf_fini(&text);
    buf_fini(&values);
    query_fini(query);
}

const struct bytes *db_next(struct db *db)
{
    return !db->fault->kind && db->driver->next(db) ? db->row : NULL;
}

const char *db_ask(struct db *db, const char *format, ...)
{
    struct query query = {.dialect = db->dialect};
    va_list arguments;
    va_start(arguments, format);
    query_add_list(&query, format, arguments);
    va_end(arguments);
    db_start(db, &query);
    const struct bytes *row = db_next(db);
    for (size_t i = 0; i < DB_MAX_ANSWERS; i++) {
        text_set(&db->answers[i], row && i < db->width ? row[i] : BYTES(""));
        fault_need_memory(db->fault, !db->answers[i].failed);
    }
    while (row)
        row = db_next(db);
    return db_answer(db, 0);
}

const char *db_answer(struct db *db, size_t index)
{
    return db->fault->kind ? "" : text_of(&db->answers[index]);
}

uint64_t db_number(struct db *db, size_t index)
{
    return strtoull(db_answer(db, index), NULL, 10);
}

void db_begin(struct db *db)
{
    if (!db->fault->kind)
        db->driver->set_transaction(db, true);
}

void db_end(struct db *db)
{
    if (!db->fault->kind)
        db->driver->set_transaction(db, false);
}
