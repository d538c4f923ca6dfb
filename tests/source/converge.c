/*
 * Writers that commit late, and kill -9 of either process, at random. WEIR_TEST_STEPS lengthens it
 * and WEIR_TEST_SEED varies it.
 */
#include "tests/source/cases.h"

#include <stdlib.h>

enum { WRITERS = 3, FIRST_ROWS = 150 };

struct storm {
    struct rig *rig;
    struct process *source;
    unsigned seed;
    bool may_update, may_delete;
    int next_id, writer_count;
    struct db *writers[WRITERS];
    bool is_open[WRITERS];
};

static int setting(const char *name, int usual)
{
    return getenv(name) ? (int)strtol(getenv(name), NULL, 10) : usual;
}

static int roll(struct storm *storm, int sides)
{
    return rand_r(&storm->seed) % sides;
}

static void commit(struct storm *storm, int writer, const char *how)
{
    if (storm->is_open[writer])
        ask(storm->writers[writer], "%s", how);
    storm->is_open[writer] = false;
}

/* Each writer keeps to ids of its own, so none waits for another. A quantity only ever grows. */
static void write_something(struct storm *storm)
{
    int writer = roll(storm, storm->writer_count), choice = roll(storm, 10);
    int id = roll(storm, storm->next_id / WRITERS) * WRITERS + writer;
    struct db *db = storm->writers[writer];
    if (!storm->is_open[writer])
        ask(db, storm->writer_count > 1 ? "BEGIN" : "BEGIN IMMEDIATE");
    storm->is_open[writer] = true;
    if (choice < 5 && storm->may_update) {
        ask(db, "UPDATE orders SET quantity = quantity + 1, updated_at = %s WHERE id = %d",
            storm->rig->now, id);
    } else if (choice == 5 && storm->may_delete) {
        ask(db, "DELETE FROM orders WHERE id = %d", id);
    } else {
        storm->next_id += WRITERS;
        rig_insert_orders(db, storm->next_id + writer, storm->next_id + writer, storm->rig->now);
    }
    if (!roll(storm, 2 + 4 * writer))
        commit(storm, writer, roll(storm, 8) ? "COMMIT" : "ROLLBACK");
}

/* A reload would converge too, and so hide a lost cursor. */
static void end_source(struct storm *storm, int signal, int status)
{
    expect_status(process_end(storm->source, signal), status);
    cr_assert_null(strstr(storm->source->err, "loading the table again"), "%s", storm->source->err);
}

static void kill_source(struct storm *storm)
{
    end_source(storm, SIGKILL, 128 + SIGKILL);
    storm->source = rig_follow(storm->rig);
}

static void blow(struct storm *storm, const char *mode, const char *more)
{
    rig_configure(storm->rig, mode, textf("every: 20ms, %s", more));
    storm->source = rig_follow(storm->rig);
    for (int step = setting("WEIR_TEST_STEPS", 100); step > 0; step--) {
        write_something(storm);
        let_time_pass(roll(storm, 10) * MILLISECOND);
        if (!roll(storm, 30) || step == 70)
            kill_source(storm);
        if (!roll(storm, 100) || step == 30) {
            broker_kill(storm->rig->broker);
            broker_restart(storm->rig->broker);
        }
    }
    for (int writer = 0; writer < WRITERS; writer++)
        commit(storm, writer, "COMMIT");
    await_copy(storm->rig, storm->source);
    end_source(storm, SIGTERM, 0);
}

static void expect_no_repeat_or_step_back(struct rig *rig, const char *watermark)
{
    const char *body =
        textf("{\"watermark\": \"%s\", \"long_poll\": \"0s\", \"page_size\": 10000}", watermark);
    struct json_object *events = json_at(
        http(rig->broker, "POST", "/v1/tables/orders/changes", .body = body, .status = 200).json,
        "/events");
    cr_assert(json_object_array_length(events));
    for (size_t i = 0; i < json_object_array_length(events); i++) {
        struct json_object *event = json_object_array_get_idx(events, i);
        cr_assert(strcmp(json_text_at(event, "/type"), "updated") ||
                      json_int_at(event, "/entry/quantity") >
                          json_int_at(event, "/old_entry/quantity"),
                  "%s", json_object_to_json_string(event));
    }
}

static void run_storms(enum product product, const char *mode)
{
    struct rig *rig = rig_start(product);
    rig->weir = ", batch_size: 1KiB";
    rig_create_orders(rig, FIRST_ROWS, rig->now);
    struct storm storm = {rig, .seed = setting("WEIR_TEST_SEED", 1) * 31 + product + strlen(mode),
                          .next_id = FIRST_ROWS, .writer_count = product >= SQLITE ? 1 : WRITERS};
    for (int writer = 0; writer < storm.writer_count; writer++)
        storm.writers[writer] = rig_connect(rig);

    /* First the mode alone, on the changes that it promises to find. */
    storm.may_update = !is_mode(mode, "append_only");
    storm.may_delete = is_mode(mode, "full_load change_tracking logical_replication");
    blow(&storm, mode, "reconcile_every: unlimited");

    const char *watermark =
        json_text_at(http(rig->broker, "GET", "/v1/tables/orders").json, "/watermark");
    storm.may_update = storm.may_delete = true;
    blow(&storm, mode, "reconcile_every: 150ms, overlap: 1ms");
    expect_no_repeat_or_step_back(rig, watermark);
    broker_stop(rig->broker);
}

#define CONVERGE(name, product, mode) \
    Test(converge, mode##_on_##name)  \
    {                                 \
        run_storms(product, #mode);   \
    }
EACH_CASE(CONVERGE)

/* Kills come as soon as a batch has gone through, in the middle of a load or of one transaction. */
static void kill_until_ingested(struct rig *rig, int total)
{
    for (int kills = 0, seen = 0; kills < 3 && seen < total; kills++) {
        struct process *source = rig_follow(rig);
        int before = seen;
        for (mono_ns start = clock_now(); seen == before;) {
            cr_assert(keep_waiting(start));
            struct json_object *count = NULL;
            json_pointer_get(http(rig->broker, "GET", "/v1/tables/orders").json,
                             "/source_state/ingested", &count);
            seen = json_object_get_int(count);
        }
        process_end(source, SIGKILL);
    }
    struct process *source = rig_follow(rig);
    await_copy(rig, source);
    expect_status(process_end(source, SIGTERM), 0);
    cr_assert_eq(json_int_at(rig_state(rig), "/ingested"), total);
}

static void count_through_kills(enum product product, const char *mode)
{
    struct rig *rig = rig_start(product);
    rig->weir = ", batch_size: 2KiB";
    rig_create_orders(rig, 3000, "NULL");
    rig_configure(rig, mode, "");
    kill_until_ingested(rig, 3000);
    ask(rig->db, "UPDATE orders SET quantity = 1, updated_at = %s", rig->now);
    kill_until_ingested(rig, 6000);
}

Test(kills, count_each_row_once_by_timestamp)
{
    count_through_kills(MARIADB, "delta_timestamp");
}

Test(kills, count_each_row_once_by_xmin)
{
    count_through_kills(POSTGRES, "xmin");
}

Test(kills, count_each_row_once_by_change_tracking)
{
    count_through_kills(SQLSERVER, "change_tracking");
}

Test(kills, count_each_row_once_from_the_log)
{
    count_through_kills(POSTGRES, "logical_replication");
}
