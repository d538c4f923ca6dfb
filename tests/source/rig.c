#include "tests/source/rig.h"

#include "base/escape.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void close_at_exit(int status, void *db)
{
    (void)status;
    db_close(db);
}

struct db *rig_connect(struct rig *rig)
{
    struct fault *fault = scratch_alloc(sizeof *fault);
    struct db *db = db_open(&rig->login, fault);
    cr_assert(db, "%s", fault->message);
    on_exit(close_at_exit, db);
    if (db->dialect == &dialect_sqlite)
        ask(db, "PRAGMA query_only = 0");
    if (db->dialect == &dialect_sqlite)
        ask(db, "PRAGMA synchronous = OFF");
    if (db->dialect == &dialect_mysql)
        ask(db, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    return db;
}

const char *ask(struct db *db, const char *format, ...)
{
    char *text;
    va_list values;
    va_start(values, format);
    cr_assert(vasprintf(&text, format, values) >= 0);
    va_end(values);
    const char *answer = textf("%s", db_ask(db, "%s", text));
    cr_assert(!db->fault->kind, "%.500s: %s", text, db->fault->message);
    free(text);
    return answer;
}

static void use_database(struct rig *rig, const char *name)
{
    const char *servers = getenv("WEIR_DATABASES");
    const char *old = rig->product == POSTGRES_OLD ? "-old" : "";
    if (rig->product == MARIADB)
        rig->login.odbc = textf(
            "Driver=MariaDB Unicode;Socket=%s/mariadb/socket;User=root;Database=%s", servers, name);
    else if (rig->product == POSTGRES_ODBC)
        rig->login.odbc =
            textf("Driver=PostgreSQL Unicode;Server=%s/postgres;UID=weir;CommLog=0;Database=%s",
                  servers, name);
    else
        rig->login.postgres = textf("host=%s/postgres%s user=weir dbname=%s", servers, old, name);
}

static void create_database(struct rig *rig)
{
    bool is_mariadb = rig->product == MARIADB;
    use_database(rig, is_mariadb ? "information_schema" : "postgres");
    struct db *db = rig_connect(rig);
    ask(db, "CREATE DATABASE %s %s", rig->name, is_mariadb ? "" : "STRATEGY FILE_COPY");
    use_database(rig, rig->name);
    /* MariaDB's timestamps are whole seconds here, so that many rows share one. */
    rig->stamp_type = is_mariadb ? "timestamp NULL" : "timestamptz";
}

struct rig *rig_start(enum product product)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    struct rig *rig = scratch_alloc(sizeof *rig);
    *rig = (struct rig){product,
                        .name = textf("test_%d", getpid()),
                        .now = "CURRENT_TIMESTAMP",
                        .stamp_type = "datetime",
                        .weir = "",
                        .folder = scratch_folder()};
    if (product == REAL_SQLSERVER && !(rig->login.odbc = getenv("WEIR_TEST_SQLSERVER")))
        cr_skip_test("WEIR_TEST_SQLSERVER is not set");
    if (product == SQLITE)
        file_write(rig->folder, "shop.db", "");
    if (product == SQLITE || product == SQLSERVER)
        rig->login.odbc =
            textf("Driver=%s;Database=%s/shop.db",
                  product == SQLITE ? "SQLite3" : program("tests/sqlserver.so"), rig->folder);
    else if (product != REAL_SQLSERVER)
        create_database(rig);
    rig->db = rig_connect(rig);
    if (product == SQLITE)
        ask(rig->db, "PRAGMA journal_mode = WAL");
    rig->broker = broker_start("");
    broker_pin_ports(rig->broker);
    return rig;
}

void rig_insert_orders(struct db *db, int first, int last, const char *stamp)
{
    struct buf rows = {0};
    for (int id = first; id <= last; id++)
        buf_printf(&rows, "%s(%d, 'open', 0, %s)", id > first ? ", " : "", id, stamp);
    if (first <= last)
        ask(db, "INSERT INTO orders (id, status, quantity, updated_at) VALUES %s",
            scratch_take(&rows).data);
}

void rig_create_orders(struct rig *rig, int count, const char *stamp)
{
    ask(rig->db, "DROP TABLE IF EXISTS orders");
    ask(rig->db,
        "CREATE TABLE orders (id bigint PRIMARY KEY, status varchar(8000), quantity int, "
        "updated_at %s)",
        rig->stamp_type);
    rig_insert_orders(rig->db, 1, count, stamp);
    if (rig->db->dialect == &dialect_sqlserver)
        ask(rig->db, "ALTER TABLE orders ENABLE CHANGE_TRACKING");
}

void rig_configure(struct rig *rig, const char *mode, const char *more)
{
    bool has_both = !strcmp(mode, "change_data_capture");
    struct buf login = {0};
    escape_quoted(&login, bytes_str(rig->login.odbc ? rig->login.odbc : rig->login.postgres));
    rig->config_path = file_write(
        rig->folder, "sources.yaml",
        textf("weir: {url: \"%s\"%s}\nsources:\n  - {table: orders, %s: %s, mode: %s, %s%s%s}\n",
              broker_url(rig->broker, ""), rig->weir, rig->login.odbc ? "odbc" : "postgres",
              scratch_take(&login).data, mode,
              has_both || !strcmp(mode, "delta_timestamp") ? "timestamp_column: updated_at, " : "",
              has_both || !strcmp(mode, "append_only") ? "incrementing_column: id, " : "", more));
}

struct process *rig_launch(struct rig *rig, const char *const *arguments)
{
    const char *command[8] = {program("weir-source"), "--config", rig->config_path};
    for (size_t i = 0; arguments[i]; i++)
        command[3 + i] = arguments[i];
    return process_start(command);
}

static const char *expect_figures(struct process *run, int ingested, int changed)
{
    expect_status(run, 0);
    cr_assert_eq(text_count(run->out, "\n"), 1, "%s", run->out);
    struct json_object *line = json_of(run->out);
    expect_json(line, "/table", "'orders'");
    cr_assert(json_int_at(line, "/ingested") == ingested &&
                  json_int_at(line, "/changed") == changed,
              "expected %d ingested and %d changed: %s%s", ingested, changed, run->out, run->err);
    return run->err;
}

const char *expect_run(struct rig *rig, int ingested, int changed)
{
    return expect_figures(rig_run(rig, "--once"), ingested, changed);
}

void expect_reconciled(struct rig *rig, int changed)
{
    expect_figures(rig_run(rig, "--once", "--reconcile"), 0, changed);
    expect_copy(rig);
}

void expect_refusal(struct rig *rig, const char *const *words)
{
    struct process *run = rig_run(rig, "--once");
    expect_status(run, 1);
    for (; *words; words++)
        expect_contains(run->err, *words);
}

static struct http_answer scan(struct rig *rig)
{
    return http(rig->broker, "POST", "/v1/tables/orders/scan",
                .body = "{\"fetch_size\": \"unlimited\"}");
}

const char *rig_scan(struct rig *rig)
{
    return scan(rig).body;
}

struct json_object *rig_rows(struct rig *rig)
{
    struct http_answer answer = scan(rig);
    struct json_object *by_key = json_of("{}");
    struct json_object *rows = answer.status == 200 ? json_at(answer.json, "/rows") : json_of("[]");
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        struct json_object *entry = json_object_array_get_idx(rows, i);
        json_object_object_add(by_key, json_object_get_string(json_object_object_get(entry, "key")),
                               json_object_get(json_object_object_get(entry, "row")));
    }
    return by_key;
}

struct json_object *rig_state(struct rig *rig)
{
    return json_at(http(rig->broker, "GET", "/v1/tables/orders", .status = 200).json,
                   "/source_state");
}

static bool has_value(struct json_object *row, const char *name, struct bytes wanted)
{
    return bytes_equal(bytes_str(json_object_get_string(json_object_object_get(row, name))),
                       wanted);
}

/* NULL if there is none. */
static const char *find_difference(struct rig *rig)
{
    struct json_object *rows = rig_rows(rig);
    struct query query = {.dialect = rig->db->dialect};
    query_add(&query, "SELECT id, status, quantity FROM orders");
    db_start(rig->db, &query);
    const char *difference = NULL;
    int count = 0;
    for (const struct bytes *values; (values = db_next(rig->db)); count++) {
        struct json_object *row = json_object_object_get(rows, (const char *)values[0].data);
        if (!difference &&
            !(has_value(row, "id", values[0]) && has_value(row, "status", values[1]) &&
              has_value(row, "quantity", values[2])))
            difference = textf("row %s has %.50s and %s, but in Weir is %.200s", values[0].data,
                               values[1].data, values[2].data, json_object_to_json_string(row));
    }
    cr_assert(!rig->db->fault->kind, "%s", rig->db->fault->message);
    if (!difference && count != json_object_object_length(rows))
        difference = textf("%d rows, but %d in Weir", count, json_object_object_length(rows));
    return difference;
}

void expect_copy(struct rig *rig)
{
    const char *difference = find_difference(rig);
    cr_assert_null(difference, "%s", difference);
}

void await_copy(struct rig *rig, struct process *source)
{
    mono_ns start = clock_now();
    for (const char *difference; (difference = find_difference(rig));
         let_time_pass(20 * MILLISECOND)) {
        cr_assert(process_is_running(source), "weir-source ended: %s", source->err);
        cr_assert(keep_waiting(start), "%s", difference);
    }
}
