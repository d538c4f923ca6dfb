/* change_tracking, against the model of SQL Server. */
#include "tests/source/rig.h"

static struct rig *start_tracking(bool has_snapshots, const char *more)
{
    struct rig *rig = rig_start(SQLSERVER);
    if (has_snapshots)
        ask(rig->db, "ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION ON");
    rig_create_orders(rig, 10, rig->now);
    rig_configure(rig, "change_tracking", textf("from: dbo.orders, %s", more));
    expect_run(rig, 10, 10);
    ask(rig->db, "UPDATE orders SET quantity = 1 WHERE id = 1");
    ask(rig->db, "DELETE FROM orders WHERE id = 2");
    return rig;
}

Test(tracking, reloads_when_its_version_was_cleaned_up)
{
    struct rig *rig = start_tracking(true, "");
    ask(rig->db, "CLEAN UP");
    expect_contains(expect_run(rig, 0, 2), "no longer has the changes");
    ask(rig->db, "UPDATE orders SET id = 20 WHERE id = 3");
    expect_run(rig, 2, 2);
    expect_copy(rig);
}

Test(tracking, a_snapshot_keeps_cleanup_out)
{
    struct rig *rig = start_tracking(true, "");
    ask(rig->db, "CLEAN UP AT NEXT READ");
    expect_run(rig, 2, 2);
    expect_copy(rig);
}

Test(tracking, without_snapshots_it_checks_again_afterwards)
{
    struct rig *rig = start_tracking(false, "");
    ask(rig->db, "CLEAN UP AT NEXT READ");
    expect_contains(expect_run(rig, 0, 2), "no longer has the changes");
    expect_copy(rig);
}

Test(tracking, reloads_after_a_restore)
{
    struct rig *rig = start_tracking(true, "");
    expect_run(rig, 2, 2);
    ask(rig->db, "UPDATE orders SET quantity = 0");
    ask(rig->db, "UPDATE settings SET version = 0");
    expect_run(rig, 0, 1);
}

Test(tracking, a_row_that_leaves_the_filter_is_removed)
{
    struct rig *rig = start_tracking(true, "where: quantity = 0");
    expect_run(rig, 2, 2);
    cr_assert_eq(json_object_object_length(rig_rows(rig)), 8);
}

Test(tracking, an_untracked_table_is_refused)
{
    struct rig *rig = rig_start(SQLSERVER);
    ask(rig->db, "CREATE TABLE orders (id int PRIMARY KEY)");
    rig_configure(rig, "change_tracking", "");
    expect_refusal(rig, WORDS("ENABLE CHANGE_TRACKING", "mode: full_load"));
}
