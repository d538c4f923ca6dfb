/* A database of the test's own, a broker, and weir-source between them, copying `orders`. */
#pragma once

#include "tests/support/http.h"
#include "tools/source/db/db.h"

#include <criterion/criterion.h>

enum product {
    POSTGRES,
    POSTGRES_ODBC,
    POSTGRES_OLD, /* its transaction ids are about to wrap around */
    MARIADB,
    SQLITE,
    SQLSERVER,      /* the model in tests/sqlserver */
    REAL_SQLSERVER, /* skips the test unless WEIR_TEST_SQLSERVER holds a connection string */
};

struct rig {
    enum product product;
    struct source_config login;
    const char *name;             /* of the database */
    const char *now, *stamp_type; /* in its SQL */
    const char *weir;             /* more keys for `weir:`, each after a comma */
    const char *folder, *config_path;
    struct db *db;
    struct broker *broker;
};

struct rig *rig_start(enum product product);
/* Another session, which lasts until the test ends. */
struct db *rig_connect(struct rig *rig);
/* Runs a statement, which must succeed, and returns its first value. */
const char *ask(struct db *db, const char *format, ...) PRINTF_LIKE(2, 3);

/* Makes orders(id, status, quantity, updated_at), with the ids 1 to `count`. */
void rig_create_orders(struct rig *rig, int count, const char *stamp);
void rig_insert_orders(struct db *db, int first, int last, const char *stamp);

/* Writes the config. `more` is more keys of the source, as in "every: 1s, key: id". */
void rig_configure(struct rig *rig, const char *mode, const char *more);
/* rig_run(rig, "--once") */
#define rig_run(rig, ...) process_wait(rig_launch(rig, WORDS(__VA_ARGS__)))
struct process *rig_launch(struct rig *rig, const char *const *arguments);
#define rig_follow(rig) rig_launch(rig, WORDS(NULL))
/* One run, which must succeed with these figures. Returns what it logged. */
const char *expect_run(struct rig *rig, int ingested, int changed);
void expect_reconciled(struct rig *rig, int changed);
/* One run, which must fail with a message that holds each of the words. */
void expect_refusal(struct rig *rig, const char *const *words);

/* Weir's rows by key. */
struct json_object *rig_rows(struct rig *rig);
/* The same as text, in which numbers have every digit. */
const char *rig_scan(struct rig *rig);
struct json_object *rig_state(struct rig *rig);
/* Weir's table equals orders, now or in the end. */
void expect_copy(struct rig *rig);
void await_copy(struct rig *rig, struct process *source);
