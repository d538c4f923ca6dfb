/* Late commits, ties, clocks and transaction ids. */
#include "tests/source/rig.h"

#include <stdio.h>
#include <unistd.h>

#include <stdlib.h>

/* Row 11 takes its id and time first, and commits after row 12 has been copied. */
static void commit_late(enum product product, const char *mode, const char *more,
                        bool spans_the_load)
{
    struct rig *rig = rig_start(product);
    rig_create_orders(rig, 10, "'2020-01-01 00:00:00'");
    rig_configure(rig, mode, more);
    if (!spans_the_load)
        expect_run(rig, 10, 10);
    struct db *slow = rig_connect(rig);
    ask(slow, "BEGIN");
    ask(slow, "SAVEPOINT a_transaction_within");
    rig_insert_orders(slow, 11, 11, "'2020-01-01 01:00:00'");
    rig_insert_orders(rig->db, 12, 12,
                      product == MARIADB ? "'2020-01-01 01:00:30'" : "'2020-01-01 09:00:00'");
    expect_run(rig, spans_the_load ? 11 : 1, spans_the_load ? 11 : 1);
    expect_run(rig, 0, 0);
    expect_run(rig, 0, 0);
    ask(slow, "COMMIT");
    expect_run(rig, 1, 1);
    expect_run(rig, 0, 0);
    expect_copy(rig);
}

Test(late, a_commit_within_the_overlap_is_found)
{
    commit_late(MARIADB, "delta_timestamp", "", false);
}

Test(late, a_commit_across_the_load_is_found)
{
    commit_late(MARIADB, "change_data_capture", "", true);
}

Test(late, a_gap_in_the_counter_is_filled)
{
    commit_late(MARIADB, "append_only", "", false);
}

Test(late, postgres_waits_for_open_writers_past_the_overlap)
{
    commit_late(POSTGRES_ODBC, "delta_timestamp", "overlap: 1ms", false);
}

Test(late, postgres_waits_for_a_writer_that_was_open_during_the_load)
{
    commit_late(POSTGRES, "delta_timestamp", "overlap: 1ms", true);
}

Test(late, xmin_waits_for_open_transactions)
{
    commit_late(POSTGRES, "xmin", "", false);
}

Test(late, a_quiet_table_is_not_read_again)
{
    struct rig *rig = rig_start(SQLITE);
    rig_create_orders(rig, 10, rig->now);
    rig_configure(rig, "delta_timestamp", "overlap: 1ms");
    expect_run(rig, 10, 10);
    expect_contains(rig_run(rig, "--once")->out, "\"reread\": 10");
    cr_assert_str_eq(rig_run(rig, "--once")->out,
                     "{\"table\": \"orders\", \"ingested\": 0, \"changed\": 0}\n");
}

Test(clock, a_row_from_the_future_hides_no_others)
{
    struct rig *rig = rig_start(POSTGRES);
    rig_create_orders(rig, 10, rig->now);
    rig_insert_orders(rig->db, 11, 11, "'2999-01-01'");
    rig_configure(rig, "delta_timestamp", "overlap: 1ms");
    expect_run(rig, 11, 11);
    for (int id = 1; id <= 3; id++) {
        ask(rig->db, "UPDATE orders SET quantity = 1, updated_at = now() WHERE id = %d", id);
        expect_run(rig, 1, 1);
    }
}

static void page_through_ties(enum product product)
{
    struct rig *rig = rig_start(product);
    rig_create_orders(rig, 0, "");
    rig_configure(rig, "delta_timestamp", "");
    expect_run(rig, 0, 0);
    rig_insert_orders(rig->db, 1, 10001, "'2024-05-06 07:08:09'");
    expect_run(rig, 10001, 10001);
    expect_copy(rig);
}

Test(ties, span_pages_on_mariadb)
{
    page_through_ties(MARIADB);
}

Test(ties, span_pages_on_sqlite)
{
    page_through_ties(SQLITE);
}

Test(xmin, finds_rows_on_both_sides_of_a_wraparound)
{
    struct rig *rig = rig_start(POSTGRES_OLD);
    rig_create_orders(rig, 10, "NULL");
    rig_configure(rig, "xmin", "");
    expect_run(rig, 10, 10);
    ask(rig->db, "UPDATE orders SET quantity = 1 WHERE id = 1");
    ask(rig->db,
        "DO $$ BEGIN FOR i IN 1..8000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$");
    ask(rig->db, "UPDATE orders SET quantity = 1 WHERE id IN (2, 3)");
    cr_assert_lt(strtoull(ask(rig->db, "SELECT xmin FROM orders WHERE id = 2"), NULL, 10), 10000);
    expect_run(rig, 3, 3);
    expect_run(rig, 0, 0);
    ask(rig->db, "UPDATE orders SET quantity = 1 WHERE id = 4");
    expect_run(rig, 1, 1);
}

Test(reconcile, a_pass_that_fails_removes_nothing)
{
    struct rig *rig = rig_start(POSTGRES);
    rig->weir = ", batch_size: 1KiB";
    rig_create_orders(rig, 100, "NULL");
    rig_configure(rig, "full_load", "where: \"1 / (1 - quantity) = 1 -- fails on purpose\"");
    expect_run(rig, 100, 100);
    ask(rig->db, "UPDATE orders SET quantity = 1 WHERE id = 50");
    expect_refusal(rig, WORDS("division by zero"));
    cr_assert_eq(json_object_object_length(rig_rows(rig)), 100);
    expect_json(rig_state(rig), "/status", "'failing'");
}

static void alter_columns(enum product product, const char *mode)
{
    struct rig *rig = rig_start(product);
    rig_create_orders(rig, 10, rig->now);
    rig_configure(rig, mode, "");
    expect_run(rig, 10, 10);
    ask(rig->db, "ALTER TABLE orders ADD COLUMN region varchar(9) DEFAULT 'north'");
    expect_contains(expect_run(rig, 0, 10), "loading the table again");
    expect_json(rig_rows(rig), "/7/region", "'north'");
    ask(rig->db, product == MARIADB ? "ALTER TABLE orders MODIFY quantity char(1)"
                                    : "ALTER TABLE orders ALTER quantity TYPE text");
    expect_run(rig, 0, 10);
    expect_json(rig_rows(rig), "/7/quantity", "'0'");
    expect_json(http(rig->broker, "GET", "/v1/tables/orders").json, "/columns/quantity",
                "'STRING'");
    expect_run(rig, 0, 0);
}

Test(catalog, a_change_reloads_a_polled_table)
{
    alter_columns(MARIADB, "delta_timestamp");
}

Test(catalog, a_change_reloads_a_replicated_table)
{
    alter_columns(POSTGRES, "logical_replication");
}

Test(sqlite, a_replaced_file_is_followed_and_a_missing_one_is_not_created)
{
    struct rig *rig = rig_start(SQLITE);
    const char *path = textf("%s/shop.db", rig->folder), *next = textf("%s.next", path);
    ask(rig->db, "PRAGMA journal_mode = DELETE");
    rig_create_orders(rig, 5, "NULL");
    ask(rig->db, "VACUUM INTO '%s'", next);
    ask(rig->db, "DELETE FROM orders WHERE id > 3");
    rig_configure(rig, "full_load", "every: 20ms");
    struct process *source = rig_follow(rig);
    await_copy(rig, source);
    cr_assert_eq(rename(next, path), 0);
    process_await(source, source->out_path, "\"ingested\": 5, \"changed\": 2", 1);
    expect_status(process_end(source, SIGTERM), 0);

    cr_assert_eq(unlink(path), 0);
    expect_refusal(rig, WORDS("connect failed"));
    cr_assert_neq(access(path, F_OK), 0);
}

Test(pages, hold_fewer_rows_when_rows_are_wide)
{
    struct rig *rig = rig_start(SQLITE);
    /* The driver reads a page whole, so one that reached the faulty last row would give no row. */
    ask(rig->db, "CREATE VIEW orders AS SELECT id, hex(zeroblob(25000)) AS body,"
                 " abs(-9223372036854775807 - id / 200) AS fault FROM ids");
    ask(rig->db, "CREATE TABLE ids (id integer PRIMARY KEY)");
    ask(rig->db, "INSERT INTO ids WITH RECURSIVE n(id) AS"
                 " (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 200) SELECT id FROM n");
    rig_configure(rig, "full_load", "key: id");
    expect_refusal(rig, WORDS("integer overflow"));
    cr_assert_gt(json_int_at(http(rig->broker, "GET", "/v1/tables/orders").json, "/rows"), 100);
}

Test(pages, go_past_binary_and_very_long_keys)
{
    struct rig *rig = rig_start(MARIADB);
    ask(rig->db, "CREATE TABLE orders (id decimal(65) PRIMARY KEY)");
    ask(rig->db, "INSERT INTO orders SELECT %s + seq FROM seq_1_to_150", text_repeat("1", 40));
    rig_configure(rig, "full_load", "");
    expect_run(rig, 150, 150);

    rig = rig_start(SQLITE);
    ask(rig->db, "CREATE TABLE orders (id uuid PRIMARY KEY, mistyped text)");
    ask(rig->db, "INSERT INTO orders WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n"
                 " WHERE i < 5001) SELECT CAST(i AS blob), CAST(i AS blob) FROM n");
    rig_configure(rig, "full_load", "");
    expect_run(rig, 5001, 5001);
    rig_configure(rig, "full_load", "key: mistyped");
    expect_refusal(rig, WORDS("cannot read past row"));
}
