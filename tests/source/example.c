/* 100 rows are loaded, then 4 are modified and 5 appended, and two more runs follow. */
#include "tests/source/cases.h"

static struct rig *load_and_change(enum product product, const char *mode, bool inserts_are_stamped)
{
    struct rig *rig = rig_start(product);
    const char *stamp = inserts_are_stamped ? rig->now : "NULL";
    rig_create_orders(rig, 100, stamp);
    rig_configure(rig, mode, "");
    expect_run(rig, 100, 100);
    expect_copy(rig);
    ask(rig->db, "UPDATE orders SET status = 'paid', updated_at = %s WHERE id <= 4", rig->now);
    rig_insert_orders(rig->db, 101, 105, stamp);
    return rig;
}

static void run_example(enum product product, const char *mode)
{
    struct rig *rig = load_and_change(product, mode, true);
    bool is_full = is_mode(mode, "full_load"), only_appends = is_mode(mode, "append_only");
    expect_run(rig, is_full ? 105 : only_appends ? 5 : 9, only_appends ? 5 : 9);
    expect_run(rig, is_full ? 105 : 0, 0);
    expect_json(rig_state(rig), "/ingested", is_full ? "310" : only_appends ? "105" : "109");
    if (only_appends)
        expect_reconciled(rig, 4);
    expect_copy(rig);

    ask(rig->db, "DELETE FROM orders WHERE id IN (1, 50, 105)");
    if (is_mode(mode, "full_load change_tracking logical_replication"))
        expect_run(rig, is_full ? 102 : 3, 3);
    else
        expect_reconciled(rig, 3);
    expect_copy(rig);
    broker_stop(rig->broker);
}

#define EXAMPLE(name, product, mode) \
    Test(example, mode##_on_##name)  \
    {                                \
        run_example(product, #mode); \
    }
EACH_CASE(EXAMPLE)
EXAMPLE(real_sqlserver, REAL_SQLSERVER, change_tracking)

static void run_unstamped(enum product product)
{
    struct rig *rig = load_and_change(product, "delta_timestamp", false);
    expect_run(rig, 4, 4);
    expect_run(rig, 0, 0);
    expect_reconciled(rig, 5);
}

Test(example, change_data_capture_finds_unstamped_inserts_by_the_counter)
{
    struct rig *rig = load_and_change(MARIADB, "change_data_capture", false);
    expect_run(rig, 9, 9);
    expect_run(rig, 0, 0);
    expect_copy(rig);
}

Test(example, only_updates_set_the_timestamp_on_postgres)
{
    run_unstamped(POSTGRES_ODBC);
}

Test(example, only_updates_set_the_timestamp_on_mariadb)
{
    run_unstamped(MARIADB);
}

Test(example, only_updates_set_the_timestamp_on_sqlite)
{
    run_unstamped(SQLITE);
}
