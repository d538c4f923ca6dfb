/* The command line, the config, quotas, secrets, outages and figures. */
#include "tests/source/rig.h"
#include "tests/support/credentials.h"
#include "tests/support/dialogue.h"

#include <stdlib.h>

Test(command, has_help_a_version_and_exit_codes)
{
    const char *source = program("weir-source");
    expect_contains(run(source, "--help")->out, "Usage: weir-source");
    expect_contains(run(source, "--version")->out, "weir-source 0");
    expect_status(run(source), 2);
    expect_status(run(source, "plot", "--config", "a"), 2);
    expect_status(run(source, "drop-slot", "--config", "a"), 2);
    expect_status(run(source, "--config", "absent.yaml"), 1);
    expect_status(process_wait(process_start(
                      WORDS(source, "--check", "-c", source_path("config/sources/shop.yaml")),
                      .env = WORDS("SHOP_PASSWORD=x"))),
                  0);
}

Test(command, is_left_out_of_a_build_without_the_database_libraries)
{
    const char *empty = scratch_folder();
    struct process *make = process_wait(process_start(
        WORDS("make", "--dry-run", "-C", source_path("."), textf("BUILD=%s", empty)),
        .env = WORDS("MAKEFLAGS=", "PKG_CONFIG_PATH=", textf("PKG_CONFIG_LIBDIR=%s", empty))));
    expect_status(make, 0);
    expect_contains(make->out, "Leaving out weir-source");
    expect_contains(make->out, textf("LD %s/weirctl", empty));
    cr_assert_null(strstr(make->out, "tools/source/"));
}

Test(command, says_what_is_wrong_with_a_config_but_no_secret)
{
    static const char *const cases[][2] = {
        {"odbc: DSN=a", "mode is missing"},
        {"odbc: DSN=a, mode: xmim", "did you mean \"xmin\""},
        {"odbc: DSN=a, mode: delta_timestamp", "needs timestamp_column"},
        {"odbc: DSN=a, mode: xmin, slot: a", "no use for slot"},
        {"mode: xmin", "one of odbc and postgres"},
        {"postgres: password=open sesame, mode: xmin", "must be a libpq string"},
        {"postgres: 'postgresql://ada:sesame/1@127.0.0.1/shop', mode: xmin", "write %40 or %2F"},
        {"postgres: 'postgres://ada:open@sesame@127.0.0.1', mode: xmin", "write %40 or %2F"},
        {"odbc: sesame, mode: xmin", "must be like"},
        {"odbc: DSN=a, mode: xmin, from: a.b.c", "expected table or schema.table"},
        {"odbc: DSN=a, mode: xmin, password_file: absent", "cannot read"},
        {"odbc: DSN=a, mode: xmin, events_quota: {}", "one of per_day and per_month"},
        {"odbc: DSN=a, mode: xmin}, {table: t, odbc: DSN=b, mode: xmin", "two sources fill"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *path =
            file_write(scratch_folder(), "s.yaml", textf("sources: [{table: t, %s}]", cases[i][0]));
        struct process *check = run(program("weir-source"), "--check", "--config", path);
        expect_status(check, 1);
        expect_contains(check->err, "s.yaml:1: ");
        expect_contains(check->err, cases[i][1]);
        cr_assert_null(strstr(check->err, "sesame"));
    }
}

Test(command, refuses_a_mode_that_does_not_fit_and_names_one_that_does)
{
    struct rig *rig = rig_start(MARIADB);
    rig_create_orders(rig, 10, rig->now);
    rig_configure(rig, "xmin", "");
    struct process *source = process_wait(rig_follow(rig));
    expect_status(source, 1);
    expect_contains(source->err, "it is for PostgreSQL");
    expect_contains(
        source->err,
        "mode: change_data_capture, timestamp_column: updated_at, incrementing_column: id");
    ask(rig->db, "ALTER TABLE orders MODIFY updated_at date");
    rig_configure(rig, "delta_timestamp", "");
    expect_refusal(rig, WORDS("\"updated_at\" is date", "mode: full_load"));
    http(rig->broker, "GET", "/v1/tables/orders", .status = 404);
}

Test(plan, gives_each_modes_cost_and_recommends_one)
{
    struct rig *rig = rig_start(SQLITE);
    rig_create_orders(rig, 100, "'2020-01-01 00:00:00'");
    rig_insert_orders(rig->db, 101, 107, rig->now);
    rig_configure(rig, "null", "every: 1h");
    const char *plan = rig_run(rig, "plan")->out;
    expect_contains(plan, "has 107 rows");
    expect_contains(plan, " 2568  reads every row");
    expect_contains(plan, " 7  finds rows whose timestamp");
    expect_contains(plan, "Recommended: mode: change_data_capture");

    rig = rig_start(POSTGRES);
    rig_create_orders(rig, 100, "NULL");
    ask(rig->db, "SELECT pg_stat_force_next_flush()");
    rig_configure(rig, "null", "");
    plan = rig_run(rig, "plan")->out;
    expect_contains(plan, " 100  gets inserts");
    expect_contains(plan, "Recommended: mode: logical_replication");
}

static void pause_at_the_quota(enum product product, const char *mode)
{
    struct rig *rig = rig_start(product);
    int loaded = strcmp(mode, "logical_replication") ? 20 : 0;
    rig_create_orders(rig, 20, rig->now);
    rig_configure(rig, mode, textf("events_quota: {per_month: %d}", loaded + 10));
    expect_run(rig, 20, 20);
    ask(rig->db, "UPDATE orders SET quantity = 1, updated_at = %s", rig->now);
    const char *log = expect_run(rig, 10, 10);
    expect_contains(log, "80% of the events_quota");
    expect_contains(log, "paused");
    expect_json(rig_state(rig), "/run_changed", "10");
    expect_contains(rig_run(rig, "--once")->out,
                    "\"ingested\": 0, \"changed\": 0, \"paused\": true");
    expect_json(rig_state(rig), "/status", "'paused'");
    /* A day is another period than a month. */
    rig_configure(rig, mode, "events_quota: {per_day: 11}");
    expect_run(rig, 10, 10);
    expect_copy(rig);
}

Test(quota, pauses_a_timestamp_and_loses_nothing)
{
    pause_at_the_quota(SQLITE, "delta_timestamp");
}

Test(quota, pauses_xmin_and_loses_nothing)
{
    pause_at_the_quota(POSTGRES, "xmin");
}

Test(quota, pauses_change_tracking_and_loses_nothing)
{
    pause_at_the_quota(SQLSERVER, "change_tracking");
}

Test(quota, pauses_within_a_transaction_and_spares_the_snapshot)
{
    pause_at_the_quota(POSTGRES, "logical_replication");
}

Test(secrets, come_from_a_file_and_are_never_logged)
{
    struct rig *rig = rig_start(POSTGRES_ODBC);
    rig_create_orders(rig, 3, "NULL");
    ask(rig->db, "CREATE USER guarded PASSWORD 'se;sa}me +%%'");
    ask(rig->db, "GRANT SELECT ON orders TO guarded");
    rig->login.odbc = textf("%s;UID=guarded", rig->login.odbc);
    rig_configure(rig, "xmin", "password_file: secret");
    file_write(rig->folder, "secret", "se;sa}me +%\r\n");
    expect_run(rig, 3, 3);
    rig->login = (struct source_config){.postgres = textf("host=%s/postgres user=guarded dbname=%s",
                                                          getenv("WEIR_DATABASES"), rig->name)};
    rig_configure(rig, "xmin", "password_file: secret");
    expect_run(rig, 0, 0);
    file_write(rig->folder, "secret", "sesame");
    expect_refusal(rig, WORDS("password authentication failed"));

    rig->login.odbc = "Driver=Absent PWD=sesame";
    rig_configure(rig, "xmin", "");
    expect_refusal(rig, WORDS("Absent PWD=******"));
}

static void log_in_over_tls(struct rig *rig, const char *keys)
{
    rig->config_path =
        file_write(rig->broker->folder, "sources.yaml",
                   textf("weir: {url: 'https://127.0.0.1:%s', %s}\n"
                         "sources: [{table: orders, odbc: '%s', mode: full_load}]",
                         broker_port(rig->broker, LISTENER_HTTP_TLS), keys, rig->login.odbc));
}

Test(secrets, reach_weir_over_tls_and_a_refusal_stops_the_process)
{
    struct rig *rig = rig_start(SQLITE);
    rig_create_orders(rig, 3, "NULL");
    const char *hash = quick_hash("open:sesame");
    rig->broker =
        broker_start(textf("roles: [{name: filler, admin: true, subscribe: ['orders/#']},\n"
                           "        {name: reader, subscribe: ['#']}]\n"
                           "users: [{name: ada, role: filler, password_hash: '%s'},\n"
                           "        {name: bob, role: reader, password_hash: '%s'}]",
                           hash, hash),
                     .tls = true);
    file_write(rig->broker->folder, "secret", "open:sesame\n");
    static const char *const refused[] = {"ca: ca.pem", "ca: ca.pem, user: ada, password: sesame",
                                          "ca: ca.pem, user: bob, password_file: secret"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        log_in_over_tls(rig, refused[i]);
        struct process *source = process_wait(rig_follow(rig));
        expect_status(source, 1);
        expect_contains(source->err, "error: orders: Weir: ");
        cr_assert_null(strstr(source->err, "sesame"));
    }
    log_in_over_tls(rig, "user: ada, password_file: secret");
    expect_refusal(rig, WORDS("certificate"));
    log_in_over_tls(rig, "ca: ca.pem, user: ada, password_file: secret");
    expect_run(rig, 3, 3);
    ask(rig->db, "DELETE FROM orders WHERE id = 2");
    expect_run(rig, 2, 1);
}

Test(ownership, others_cannot_write_and_a_source_takes_no_table_of_theirs)
{
    struct rig *rig = rig_start(SQLITE);
    rig_create_orders(rig, 3, "NULL");
    rig_configure(rig, "full_load", "");
    http(rig->broker, "PUT", "/v1/tables/orders", .body = "{\"columns\": {\"id\": \"BIGINT\"}}");
    expect_refusal(rig, WORDS("whose source is not weir-source"));
    http(rig->broker, "DELETE", "/v1/tables/orders");
    expect_run(rig, 3, 3);
    cr_assert_geq(try_publish(client_connect(rig->broker, "other"), "orders/1", "{}", .qos = 1),
                  0x80);
    cr_assert_geq(http(rig->broker, "POST", "/v1/tables/orders/rows",
                       .body = "{\"key\": \"1\", \"row\": null}")
                      .status,
                  400);
    expect_copy(rig);
}

Test(limits, a_row_too_large_for_weir_is_named)
{
    struct rig *rig = rig_start(SQLITE);
    rig->broker = broker_start("limits: {max_packet_size: 4KiB}");
    rig_create_orders(rig, 3, "NULL");
    ask(rig->db, "UPDATE orders SET status = hex(zeroblob(3000)) WHERE id = 2");
    rig_configure(rig, "full_load", "");
    expect_refusal(rig, WORDS("limits.max_packet_size", "The largest row is 2, of 60"));
}

Test(outages, are_outlasted_and_a_deleted_table_is_made_again)
{
    struct rig *rig = rig_start(SQLITE);
    rig_create_orders(rig, 3, rig->now);
    rig_configure(rig, "append_only", "every: 20ms");
    broker_stop(rig->broker);
    expect_refusal(rig, WORDS("Weir: "));
    struct process *source = rig_follow(rig);
    process_await(source, source->err_path, "trying again in 200ms", 1);
    broker_restart(rig->broker);
    await_copy(rig, source);
    http(rig->broker, "DELETE", "/v1/tables/orders");
    await_copy(rig, source);
    expect_status(process_end(source, SIGTERM), 0);
}

Test(outages, two_processes_for_one_source_count_each_row_once)
{
    struct rig *rig = rig_start(SQLITE);
    rig->weir = ", batch_size: 4KiB";
    rig_create_orders(rig, 2000, "NULL");
    rig_configure(rig, "append_only", "every: 20ms");
    struct process *first = rig_follow(rig), *second = rig_follow(rig);
    await_copy(rig, first);
    expect_status(process_end(first, SIGTERM), 0);
    process_end(second, SIGKILL);
    expect_json(rig_state(rig), "/ingested", "2000");
}

Test(figures, are_in_the_brokers_metrics)
{
    struct rig *rig = rig_start(SQLITE);
    rig_create_orders(rig, 7, "NULL");
    rig_configure(rig, "full_load", "events_quota: {per_month: 100}");
    expect_run(rig, 7, 7);
    expect_run(rig, 7, 0);
    const char *metrics = http(rig->broker, "GET", "/metrics", .status = 200).body;
    expect_contains(metrics, "weir_source_ingested_total{table=\"orders\"} 14\n");
    expect_contains(metrics, "weir_source_changed_total{table=\"orders\"} 7\n");
    expect_contains(metrics, "weir_source_run_ingested{table=\"orders\"} 7\n");
    expect_contains(metrics, "weir_source_quota_limit{table=\"orders\"} 100\n");
    expect_contains(metrics, "weir_source_status{table=\"orders\",status=\"following\"} 1\n");
}
