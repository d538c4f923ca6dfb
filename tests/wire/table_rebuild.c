/* While rows are written and the broker is killed, each kind of reader rebuilds the table. */
#include "tests/support/table.h"

/* The last round ends in a kill, so that no later write hides what that undid. */
enum { KEYS = 1500, ROUNDS = 36, WRITES = 300, END_KEY = KEYS, SEED = 20 };

#define WHERE "status = 'in'"

/* A row's n only goes up; 0 is no row. */
struct copy {
    int64_t n[KEYS + 1];
};

struct readers {
    struct broker *broker;
    struct copy scanned, pushed;
    const char *cursor, *watermark;
    int times_scanned[KEYS + 1];
    struct answer *push;
    const char *policy;
};

static int key_of(struct json_object *json)
{
    return (int)strtol(json_text_at(json, "/key"), NULL, 10);
}

/* Every tenth key is written once, so it exists throughout. Nothing waits for the disk. */
static void write_some(struct client *feed, unsigned *seed, int *n)
{
    for (int i = 0; i < WRITES; i++) {
        int key = rand_r(seed) % KEYS, kind = rand_r(seed) % 4;
        const char *row = textf("{\"n\":%d,\"status\":\"%s\"}", ++*n, kind == 1 ? "out" : "in");
        if (key % 10)
            send_publish(feed, textf("orders/%d", key), kind ? row : "");
    }
}

static struct json_object *scan_into(struct broker *broker, struct copy *copy, const char *more)
{
    struct json_object *page =
        table_post(broker, "orders/scan", textf("{`where`: `" WHERE "`, %s}", more), 200);
    for (size_t i = 0; i < json_count_at(page, "/rows"); i++) {
        struct json_object *row = json_object_array_get_idx(json_at(page, "/rows"), i);
        copy->n[key_of(row)] = json_int_at(row, "/row/n");
    }
    return page;
}

static void scan_page(struct readers *readers)
{
    const char *cursor = readers->cursor ? textf("`%s`", readers->cursor) : "null";
    struct json_object *page = scan_into(readers->broker, &readers->scanned,
                                         textf("`fetch_size`: 40, `cursor`: %s", cursor));
    for (size_t i = 0; i < json_count_at(page, "/rows"); i++)
        readers->times_scanned[key_of(json_object_array_get_idx(json_at(page, "/rows"), i))]++;
    readers->cursor = json_object_get_string(json_at(page, "/cursor"));
    if (readers->watermark)
        cr_assert_str_eq(json_text_at(page, "/watermark"), readers->watermark);
    readers->watermark = json_text_at(page, "/watermark");
}

static size_t apply_changes(struct readers *readers)
{
    struct json_object *page = table_post(
        readers->broker, "orders/changes",
        textf("{`where`: `" WHERE "`, `watermark`: `%s`, `long_poll`: `0s`}", readers->watermark),
        200);
    for (size_t i = 0; i < json_count_at(page, "/events"); i++) {
        struct json_object *event = json_object_array_get_idx(json_at(page, "/events"), i);
        cr_assert_gt(strcmp(json_text_at(event, "/watermark"), readers->watermark), 0);
        readers->scanned.n[key_of(event)] =
            json_at(event, "/entry") ? json_int_at(event, "/entry/n") : 0;
    }
    readers->watermark = json_text_at(page, "/watermark");
    return json_count_at(page, "/events");
}

static void connect_push(struct readers *readers)
{
    if (readers->push)
        answer_close(readers->push);
    readers->push = ask(readers->broker, "SELECT n FROM orders WHERE " WHERE " EMIT CHANGES",
                        readers->policy, true, readers->push ? readers->push->last_id : NULL);
}

static void read_push(struct readers *readers)
{
    struct json_object *line = answer_take(readers->push), *row;
    cr_assert(line && !json_object_object_get_ex(line, "error", NULL));
    if (json_object_object_get_ex(line, "reset", NULL))
        readers->pushed = (struct copy){0};
    if (json_object_object_get_ex(line, "row", &row))
        readers->pushed.n[key_of(line)] = row ? json_int_at(row, "/0") : 0;
    json_object_put(line);
}

static void expect_rebuilt(struct readers *readers)
{
    struct copy truth = {0};
    /* Only once the snapshot is over does a change come after all that went before it. */
    while (!strchr(readers->push->last_id, '-'))
        read_push(readers);
    const char *end = put_order(readers->broker, textf("%d", END_KEY), "{`n`:1,`status`:`in`}");
    scan_into(readers->broker, &truth, "`fetch_size`: `unlimited`");
    while (readers->cursor)
        scan_page(readers);
    while (apply_changes(readers))
        continue;
    while (strcmp(readers->push->last_id, end) != 0)
        read_push(readers);
    for (int key = 0; key <= KEYS; key++) {
        cr_assert_eq(readers->scanned.n[key], truth.n[key], "scan and changes, key %d", key);
        cr_assert_eq(readers->pushed.n[key], truth.n[key], "push query, key %d", key);
        cr_assert(key % 10 || key == END_KEY || readers->times_scanned[key] == 1, "key %d", key);
    }
}

static void rebuild(const char *policy, int rounds_between_kills)
{
    struct broker *broker = broker_start(ORDERS);
    struct readers readers = {.broker = broker, .policy = policy};
    struct client *feed = client_connect(broker, "feed");
    unsigned seed = SEED;
    int n = 1;
    for (int key = 0; key < KEYS; key++)
        send_publish(feed, textf("orders/%d", key), quoted("{`n`:1,`status`:`in`}"));
    ping(feed);
    scan_page(&readers);
    connect_push(&readers);
    for (int round = 1; round <= ROUNDS; round++) {
        write_some(feed, &seed, &n);
        if (readers.cursor)
            scan_page(&readers);
        else
            apply_changes(&readers);
        write_some(feed, &seed, &n);
        for (int i = 0; i < WRITES / 2; i++)
            read_push(&readers);
        write_some(feed, &seed, &n);
        if (round % rounds_between_kills)
            continue;
        broker_kill(broker);
        broker_restart(broker);
        feed = client_connect(broker, "feed");
        connect_push(&readers);
    }
    ping(feed);
    expect_rebuilt(&readers);
    broker_stop(broker);
}

Test(table_rebuild, under_writes)
{
    rebuild("{`throttle`: {`messages_per_second`: 30000}}", ROUNDS + 1);
}

Test(table_rebuild, under_writes_and_kills_with_conflation)
{
    rebuild("{`conflate`: true, `throttle`: {`messages_per_second`: 20000}}", 12);
}

Test(table_rebuild, under_kills_that_cut_the_snapshot)
{
    rebuild("{`conflate`: true, `throttle`: {`messages_per_second`: 20000}}", 6);
}
