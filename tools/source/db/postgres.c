#include "tools/source/db/postgres.h"

#include <stdlib.h>

struct postgres {
    struct db db;
    PGconn *connection;
    PGresult *result; /* holds the current row */
};

static struct postgres *postgres_of(struct db *db)
{
    return CONTAINER_OF(db, struct postgres, db);
}

PGconn *postgres_connection(struct db *db)
{
    return postgres_of(db)->connection;
}

bool postgres_fail(struct db *db)
{
    return fault_set(db->fault, FAULT_OUTAGE, "PostgreSQL: %s",
                     PQerrorMessage(postgres_connection(db)));
}

static bool postgres_start(struct db *db, const char *text, const char *const *values, size_t count)
{
    PGconn *connection = postgres_connection(db);
    int is_sent = count
                      ? PQsendQueryParams(connection, text, (int)count, NULL, values, NULL, NULL, 0)
                      : PQsendQuery(connection, text);
    return (is_sent && PQsetSingleRowMode(connection)) || postgres_fail(db);
}

static bool postgres_next(struct db *db)
{
    struct postgres *self = postgres_of(db);
    ExecStatusType status;
    do {
        PQclear(self->result);
        self->result = PQgetResult(self->connection);
        if (!self->result)
            return false;
        status = PQresultStatus(self->result);
    } while (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK);
    if (status == PGRES_COPY_BOTH)
        return false;
    if (status != PGRES_SINGLE_TUPLE)
        return postgres_fail(db);
    int width = PQnfields(self->result);
    if (!db_set_width(db, width))
        return false;
    for (int i = 0; i < width; i++) {
        int len = PQgetlength(self->result, 0, i);
        bool is_null = !len && PQgetisnull(self->result, 0, i);
        db->row[i] = bytes_of(is_null ? NULL : PQgetvalue(self->result, 0, i), len);
    }
    return true;
}

static void postgres_set_transaction(struct db *db, bool is_open)
{
    db_ask(db, is_open ? "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ" : "COMMIT");
}

static void postgres_close(struct db *db)
{
    PQclear(postgres_of(db)->result);
    PQfinish(postgres_connection(db));
}

static const struct db_driver driver = {true, postgres_start, postgres_next,
                                        postgres_set_transaction, postgres_close};

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

struct db *postgres_open(const struct source_config *config, bool is_for_replication,
                         struct fault *fault)
{
    struct postgres *self = calloc(1, sizeof *self);
    if (!fault_need_memory(fault, self)) {
        free(self);
        return NULL;
    }
    self->db = (struct db){.driver = &driver, .dialect = &dialect_postgres, .fault = fault};
    /* The user's string, as `dbname`, overrides what stands before it. */
    const char *const keys[] = {"fallback_application_name",
                                "connect_timeout",
                                "keepalives_idle",
                                "keepalives_interval",
                                "tcp_user_timeout",
                                "dbname",
                                "password",
                                "replication",
                                NULL};
    const char *const values[] = {"weir-source",
                                  "10",
                                  "30",
                                  "10",
                                  "60000",
                                  config->postgres,
                                  config->password,
                                  is_for_replication ? "database" : "false",
                                  NULL};
    self->connection = PQconnectdbParams(keys, values, true);
    if (PQstatus(self->connection) != CONNECTION_OK)
        postgres_fail(&self->db);
    PQsetNoticeProcessor(self->connection, ignore_notice, NULL);
    return db_prepare_session(&self->db);
}
