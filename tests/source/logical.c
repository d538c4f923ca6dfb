/* logical_replication. */
#include "tests/source/rig.h"
#include "tests/support/dialogue.h"

#define OWN_SLOT " FROM pg_replication_slots WHERE database = current_database()"

static struct rig *start_replicating(const char *first, const char *more)
{
    struct rig *rig = rig_start(POSTGRES);
    rig_create_orders(rig, 10, "NULL");
    ask(rig->db, "%s", first ? first : "SELECT 1");
    rig_configure(rig, "logical_replication", more);
    expect_run(rig, 10, 10);
    return rig;
}

static void await_answer(struct rig *rig, const char *question, const char *wanted)
{
    for (mono_ns start = clock_now(); strcmp(ask(rig->db, "%s", question), wanted);)
        cr_assert(keep_waiting(start), "%s never gave %s", question, wanted);
}

Test(logical, an_update_reaches_a_subscriber_without_a_poll)
{
    struct rig *rig = start_replicating(NULL, "every: 1h, columns: [id, status]");
    struct client *reader = client_connect(rig->broker, "reader");
    subscribe(reader, "orders/3");
    receive(reader);
    struct process *source = rig_follow(rig);
    ask(rig->db, "UPDATE orders SET quantity = 1 WHERE id = 3");
    ask(rig->db, "UPDATE orders SET status = 'paid' WHERE id = 3");
    expect_message(reader, "orders/3", "{\"id\":3,\"status\":\"paid\"}");
    expect_status(process_end(source, SIGTERM), 0);
    expect_nothing(reader);
}

static void keep_large_values(const char *identity)
{
    struct rig *rig = start_replicating(
        textf("ALTER TABLE orders ALTER status SET STORAGE EXTERNAL, REPLICA IDENTITY %s;"
              "UPDATE orders SET status = repeat('é\"' || id, 2000)",
              identity),
        "");
    ask(rig->db, "UPDATE orders SET quantity = 1 WHERE id = 1");
    ask(rig->db, "UPDATE orders SET id = 20 WHERE id = 2");
    ask(rig->db, "UPDATE orders SET status = repeat('x', 7000) WHERE id = 3;"
                 "UPDATE orders SET quantity = 1 WHERE id = 3");
    expect_run(rig, 4, 5);
    expect_reconciled(rig, 0);
}

Test(logical, untouched_large_values_come_from_the_stored_row)
{
    keep_large_values("DEFAULT");
}

Test(logical, untouched_large_values_come_from_the_old_tuple)
{
    keep_large_values("FULL");
}

Test(logical, truncate_removes_what_came_before_it)
{
    struct rig *rig = start_replicating(NULL, "");
    ask(rig->db, "INSERT INTO orders VALUES (11); TRUNCATE orders; INSERT INTO orders VALUES (12)");
    expect_run(rig, 3, 13);
    expect_copy(rig);
}

Test(logical, rows_enter_and_leave_a_filter)
{
    struct rig *rig =
        start_replicating("ALTER TABLE orders REPLICA IDENTITY FULL", "where: quantity = 0");
    ask(rig->db, "UPDATE orders SET quantity = 1 WHERE id <= 2");
    ask(rig->db, "UPDATE orders SET quantity = 0 WHERE id = 1");
    expect_run(rig, 3, 3);
    cr_assert_eq(json_object_object_length(rig_rows(rig)), 9);
}

Test(logical, partitions_are_one_table)
{
    struct rig *rig = start_replicating(
        "ALTER TABLE orders RENAME TO low;"
        "CREATE TABLE orders (LIKE low, PRIMARY KEY (id)) PARTITION BY RANGE (id);"
        "ALTER TABLE orders ATTACH PARTITION low FOR VALUES FROM (0) TO (100);"
        "CREATE TABLE high PARTITION OF orders DEFAULT",
        "");
    ask(rig->db, "UPDATE orders SET id = 100 WHERE id = 1");
    expect_run(rig, 2, 2);
    expect_copy(rig);
}

Test(logical, a_given_publication_is_used_and_left_alone)
{
    struct rig *rig =
        start_replicating("CREATE TABLE other (a text); CREATE PUBLICATION \"it's\" FOR ALL TABLES",
                          "publication: \"it's\"");
    ask(rig->db, "INSERT INTO other VALUES ('1'); TRUNCATE other; DELETE FROM orders WHERE id = 1");
    expect_run(rig, 1, 1);
    expect_contains(rig_run(rig, "drop-slot", "--table", "orders")->out, "dropped the slot");
    cr_assert_str_eq(ask(rig->db, "SELECT string_agg(pubname, '') FROM pg_publication"), "it's");
}

Test(logical, a_stream_that_would_differ_from_the_snapshot_is_refused)
{
    struct rig *rig = rig_start(POSTGRES);
    rig_create_orders(rig, 10, "NULL");
    ask(rig->db, "CREATE PUBLICATION few FOR TABLE orders WHERE (id < 5);"
                 "CREATE PUBLICATION narrow FOR TABLE orders (id, status)");
    rig_configure(rig, "logical_replication", "publication: few");
    expect_refusal(rig, WORDS("leaves out rows or columns"));
    rig_configure(rig, "logical_replication", "publication: narrow");
    expect_refusal(rig, WORDS("leaves out rows or columns"));
    rig_configure(rig, "logical_replication", "publication: narrow, columns: [id, status]");
    expect_run(rig, 10, 10);

    ask(rig->db, "CREATE USER %s REPLICATION; ALTER TABLE orders ENABLE ROW LEVEL SECURITY",
        rig->name);
    rig->login.postgres = textf("%s user=%s", rig->login.postgres, rig->name);
    rig_configure(rig, "logical_replication", "publication: narrow, columns: [id, status]");
    expect_refusal(rig, WORDS("row security hides rows"));
}

Test(logical, a_table_without_an_identity_is_refused_and_stays_writable)
{
    struct rig *rig = rig_start(POSTGRES);
    ask(rig->db, "CREATE TABLE orders AS SELECT 1 AS id");
    rig_configure(rig, "logical_replication", "key: id");
    expect_refusal(rig, WORDS("REPLICA IDENTITY FULL", "mode: xmin"));
    ask(rig->db, "UPDATE orders SET id = 2");
    ask(rig->db, "ALTER TABLE orders ADD PRIMARY KEY (id), ADD twice int GENERATED ALWAYS AS (2 * "
                 "id) STORED");
    expect_refusal(rig, WORDS("generated column \"twice\""));
    rig_configure(rig, "logical_replication", "columns: id, where: id > 0");
    expect_refusal(rig, WORDS("where needs whole old rows"));
    cr_assert_str_eq(ask(rig->db, "SELECT count(*) FROM pg_publication"), "0");
}

Test(logical, a_slot_that_has_moved_on_or_gone_means_a_reload)
{
    struct rig *rig = start_replicating(NULL, "");
    ask(rig->db, "DELETE FROM orders WHERE id = 1");
    ask(rig->db, "SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn())" OWN_SLOT);
    expect_contains(expect_run(rig, 0, 1), "no longer has the changes");

    expect_contains(rig_run(rig, "drop-slot", "--table", "orders")->out, "dropped the slot");
    cr_assert_str_eq(
        ask(rig->db, "SELECT count(*) + (SELECT count(*) FROM pg_publication)" OWN_SLOT), "0");
    ask(rig->db, "DELETE FROM orders WHERE id = 2");
    expect_run(rig, 0, 1);
    expect_copy(rig);
}

Test(logical, an_idle_slot_lets_the_log_go_and_still_resumes)
{
    struct rig *rig = start_replicating(NULL, "every: 20ms");
    struct process *source = rig_follow(rig);
    ask(rig->db, "CREATE TABLE other AS SELECT generate_series(1, 1000)");
    await_answer(rig,
                 textf("SELECT confirmed_flush_lsn >= '%s'" OWN_SLOT,
                       ask(rig->db, "SELECT pg_current_wal_lsn()")),
                 "t");
    process_end(source, SIGKILL);
    ask(rig->db, "DELETE FROM orders WHERE id = 1");
    expect_run(rig, 1, 1);
}

Test(logical, follows_through_a_new_column_and_a_lost_connection)
{
    struct rig *rig = start_replicating(NULL, "every: 1h");
    struct process *source = rig_follow(rig);
    await_answer(rig, "SELECT active" OWN_SLOT, "t");
    ask(rig->db,
        "ALTER TABLE orders ADD region text DEFAULT 'north'; DELETE FROM orders WHERE id = 1");
    /* The removal may arrive before the reload that brings the column. */
    for (mono_ns start = clock_now(); json_pointer_get(rig_rows(rig), "/7/region", NULL);)
        cr_assert(keep_waiting(start), "the new column never came");
    await_copy(rig, source);
    expect_json(rig_rows(rig), "/7/region", "'north'");
    ask(rig->db, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                 " WHERE datname = current_database() AND pid <> pg_backend_pid()");
    process_await(source, source->err_path, "trying again", 1);
    ask(rig->db, "DELETE FROM orders WHERE id = 2");
    await_copy(rig, source);
    expect_status(process_end(source, SIGTERM), 0);
}

Test(logical, a_change_of_mode_warns_of_the_slot_left_behind)
{
    struct rig *rig = start_replicating(NULL, "");
    rig_configure(rig, "xmin", "");
    expect_contains(expect_run(rig, 0, 0), "weir-source drop-slot");
    expect_contains(rig_run(rig, "drop-slot", "--table", "orders")->out, "dropped the slot");
}
