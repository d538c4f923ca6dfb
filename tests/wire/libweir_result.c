/* Streamed results: polls, subscribers, and the two ways to end. */
#include "tests/support/http.h"
#include "tests/support/shop.h"

#include <criterion/criterion.h>

#define PULL "SELECT n, s FROM t"
#define PUSH PULL " EMIT CHANGES"

static struct weir_result *query(struct weir_client *client, const char *sql)
{
    struct weir_result *result;
    expect_ok(weir_query(client, sql, NULL, &result, &error));
    return result;
}

/* A subscriber or a poll on a thread of its own, and what it has seen. */
struct reader {
    struct weir_result *result;
    uint64_t first_request;
    size_t cancel_at;
    atomic_size_t subscribes, rows, completes, errors;
    enum weir_status status;
    pthread_t thread;
};

static void on_subscribe(void *context, struct weir_result *result)
{
    struct reader *reader = context;
    weir_result_request(result, reader->first_request);
    reader->subscribes++;
}

static void on_row(void *context, struct weir_result *result, const struct weir_row *row)
{
    struct reader *reader = context;
    ASSERT(row->key && !reader->completes && !reader->errors);
    if (++reader->rows == reader->cancel_at)
        weir_result_cancel(result);
}

static void on_complete(void *context)
{
    ((struct reader *)context)->completes++;
}

static void on_error(void *context, const struct weir_error *error)
{
    ((struct reader *)context)->errors += *error->message != '\0';
}

static void *subscribe(void *context)
{
    struct reader *reader = context;
    struct weir_subscriber subscriber = {on_subscribe, on_row, on_complete, on_error, reader};
    reader->status = weir_result_subscribe(reader->result, &subscriber, NULL);
    return NULL;
}

static void *poll_once(void *context)
{
    struct reader *reader = context;
    reader->subscribes++;
    reader->status = weir_result_poll(reader->result, -1, &(struct weir_row){0}, NULL);
    return NULL;
}

#define await(condition)                             \
    for (mono_ns start = clock_now(); !(condition);) \
    cr_assert(keep_waiting(start), "never: %s", #condition)

static void start(struct reader *reader, void *(*how)(void *))
{
    cr_assert(!pthread_create(&reader->thread, NULL, how, reader));
    await(reader->subscribes);
}

static void finish(struct reader *reader, enum weir_status status, size_t rows)
{
    pthread_join(reader->thread, NULL);
    cr_assert_eq(reader->status, status);
    cr_assert_eq(reader->rows, rows);
    cr_assert_eq(reader->completes, status == WEIR_END);
}

static void expect_refusals(struct weir_result *result)
{
    struct reader late = {.result = result, .first_request = 1};
    subscribe(&late);
    cr_assert(late.status == WEIR_MISUSE && !late.subscribes && !late.errors);
    expect_weir(WEIR_MISUSE, weir_result_poll(result, 1, &(struct weir_row){0}, &error));
}

Test(libweir_result, a_pull_query_has_columns_exact_values_and_no_id)
{
    struct shop shop = shop_open();
    shop_put(&shop, "é/\"",
             "{'n':-9223372036854775808,'price':12345678901234567890.10,'s':'a\\nb'}");
    struct weir_result *result = query(shop.client, "SELECT n AS least, price, s FROM t");
    size_t count;
    const struct weir_column *columns = weir_result_columns(result, &count);
    cr_assert_eq(count, 3);
    cr_assert_str_eq(columns[0].name, "least");
    cr_assert_str_eq(columns[1].type, "DECIMAL");
    cr_assert_null(weir_result_query_id(result));
    struct weir_row row;
    expect_ok(weir_result_poll(result, 0, &row, &error));
    await(weir_result_is_complete(result));
    cr_assert_str_eq(row.key, "é/\"");
    cr_assert_eq(int_of(row.values[0]), INT64_MIN);
    cr_assert_str_eq(text_of(row.values[1]), "12345678901234567890.10");
    cr_assert_str_eq(text_of(row.values[2]), "a\nb");
    for (int again = 0; again < 2; again++)
        expect_weir(WEIR_END, weir_result_poll(result, 0, &row, &error));
    weir_result_free(result);

    struct weir_error error;
    cr_assert_eq(weir_query(shop.client, "SELECT prise FROM t", NULL, &result, &error),
                 WEIR_REFUSED);
    cr_assert(!result && error.http_status == 400);
    expect_contains(error.message, "price");
    shop_close(&shop);
}

Test(libweir_result, a_poll_times_out_and_then_carries_on)
{
    struct shop shop = shop_open();
    struct weir_result *result;
    struct weir_query_options options = {"{\"conflate\": true}", .has_snapshot_end = true};
    expect_ok(weir_query(shop.client, PUSH, &options, &result, &error));
    struct weir_row row;
    expect_ok(weir_result_poll(result, 0, &row, &error));
    cr_assert_eq(row.type, WEIR_ROW_SNAPSHOT_END);
    mono_ns before = clock_now();
    expect_weir(WEIR_TIMEOUT, weir_result_poll(result, 50, &row, &error));
    cr_assert_geq(clock_now() - before, 50 * MILLISECOND);
    cr_assert(!weir_result_is_complete(result) && !weir_result_is_failed(result, NULL));
    shop_put(&shop, "a", "{'n':1}");
    expect_ok(weir_result_poll(result, INT64_MAX, &row, &error));
    cr_assert(row.type == WEIR_ROW_VALUES && weir_value_kind(row.values[1]) == WEIR_NULL);
    shop_put(&shop, "a", NULL);
    expect_ok(weir_result_poll(result, 0, &row, &error));
    cr_assert(row.type == WEIR_ROW_REMOVED && !strcmp(row.key, "a") && !row.values[0].len);

    struct reader late = {.result = result};
    subscribe(&late);
    cr_assert(late.status == WEIR_MISUSE && !late.subscribes);
    http(shop.broker, "DELETE", textf("/v1/queries/%s", weir_result_query_id(result)));
    expect_weir(WEIR_END, weir_result_poll(result, 0, &row, &error));
    weir_result_free(result);
    shop_close(&shop);
}

Test(libweir_result, a_complete_result_delivers_what_remains_as_it_is_requested)
{
    struct shop shop = shop_open();
    shop_fill(&shop, 0, 10, 1);
    struct reader reader = {.result = query(shop.client, PULL), .first_request = 3};
    start(&reader, subscribe);
    await(reader.rows == 3 && weir_result_is_complete(reader.result));
    expect_refusals(reader.result);
    cr_assert(reader.rows == 3 && !reader.completes);
    weir_result_request(reader.result, 7);
    finish(&reader, WEIR_END, 10);
    weir_result_free(reader.result);
    shop_close(&shop);
}

Test(libweir_result, unrequested_rows_hold_the_socket_back)
{
    enum { BATCHES = 8, ROWS = 1000, ROW_BYTES = 8000 };
    struct shop shop = shop_open();
    for (size_t i = 0; i < BATCHES; i++)
        shop_fill(&shop, i * ROWS, ROWS, ROW_BYTES);
    struct reader reader = {.result = query(shop.tapped, PULL), .first_request = 5};
    start(&reader, subscribe);
    await(reader.rows == 5);
    for (size_t seen = 0; seen != shop.tap->budget; let_time_pass(300 * MILLISECOND))
        seen = shop.tap->budget;
    /* What did pass lies in the kernel's buffers. */
    cr_assert_lt(SIZE_MAX - shop.tap->budget, (size_t)BATCHES * ROWS * ROW_BYTES / 3);
    cr_assert(reader.rows == 5 && !weir_result_is_complete(reader.result));
    weir_result_request(reader.result, WEIR_UNLIMITED - 1);
    weir_result_request(reader.result, 9);
    finish(&reader, WEIR_END, (size_t)BATCHES * ROWS);
    weir_result_free(reader.result);
    shop_close(&shop);
}

Test(libweir_result, a_cancel_closes_the_query_and_fires_nothing)
{
    struct shop shop = shop_open();
    shop_fill(&shop, 0, 10, 1);
    struct reader inside = {query(shop.client, PUSH), WEIR_UNLIMITED, .cancel_at = 4};
    struct reader outside = {.result = query(shop.client, PULL " WHERE n < 0 EMIT CHANGES")};
    start(&inside, subscribe);
    start(&outside, poll_once);
    weir_result_cancel(outside.result);
    finish(&inside, WEIR_CANCELLED, 4);
    finish(&outside, WEIR_CANCELLED, 0);
    cr_assert(!inside.errors && !weir_result_is_failed(inside.result, NULL));
    await(!strstr(http(shop.broker, "GET", "/v1/queries", .status = 200).body, "EMIT"));
    weir_result_free(inside.result);
    weir_result_free(outside.result);
    shop_close(&shop);
}

Test(libweir_result, a_failure_reaches_every_kind_of_reader)
{
    struct shop shop = shop_open();
    struct reader waiting = {.result = query(shop.client, PULL " WHERE n < 0 EMIT CHANGES")};
    shop_fill(&shop, 0, 10, 1);
    struct reader sated = {.result = query(shop.client, PUSH), .first_request = 2};
    struct weir_result *unread = query(shop.client, PUSH);
    start(&waiting, poll_once);
    start(&sated, subscribe);
    await(sated.rows == 2);
    broker_kill(shop.broker);
    finish(&waiting, WEIR_UNREACHABLE, 0);
    finish(&sated, WEIR_UNREACHABLE, 2);
    cr_assert_eq(sated.errors, 1);
    struct weir_result *results[] = {waiting.result, sated.result, unread};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        struct weir_error why;
        await(weir_result_is_failed(results[i], &why));
        expect_contains(why.message, "incomplete");
        cr_assert_not(weir_result_is_complete(results[i]));
        expect_refusals(results[i]);
        weir_result_free(results[i]);
    }
    broker_restart(shop.broker);
    shop_close(&shop);
}

Test(libweir_result, a_stream_that_a_relay_cuts_fails)
{
    struct shop shop = shop_open();
    shop_fill(&shop, 0, 5000, 100);
    for (size_t budget = 1000; budget < 500000; budget = budget * 3 + 1) {
        shop.tap->budget = budget;
        struct reader reader = {query(shop.tapped, PULL), .first_request = WEIR_UNLIMITED};
        subscribe(&reader);
        cr_assert(reader.status == WEIR_UNREACHABLE && reader.errors == 1 && !reader.completes);
        cr_assert(reader.rows > 0 && reader.rows < 5000);
        cr_assert_not(weir_result_is_complete(reader.result));
        weir_result_free(reader.result);
    }
    shop_close(&shop);
}
