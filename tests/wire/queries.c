#include "tests/support/scenario.h"
#include "tests/support/table.h"

#define PUSH "SELECT n FROM orders WHERE n > 0 EMIT CHANGES"

static const char *take_id(struct answer *push)
{
    return json_text_at(answer_next(push), "/query_id");
}

static void throttle(struct broker *broker, const char *id, const char *setting)
{
    http(broker, "PUT", textf("/v1/clients/%s/policy", id),
         quoted(textf("{`throttle`: %s}", setting)), .status = 200);
}

Test(queries, a_pull_query_sorts_counts_and_ends)
{
    struct broker *broker = broker_start(ORDERS "limits: {max_sort_bytes: 10KiB}");
    put_orders(broker, 1, 500, 1, 0);
    put_order(broker, "a", "{`n`:9223372036854775807,`status`:`\\u00e9\\n`}");
    put_order(broker, "b", "{}");
    expect_json(
        pull_query(broker, "select N as big, status from Orders order by big desc limit 2;"), "",
        "[{'query_id':null,'column_names':['big','status'],"
        "'column_types':['BIGINT','STRING']},"
        "{'key':'a','row':[9223372036854775807,'é\\n']},{'key':'1','row':[1,'']},"
        "{'complete':true}]");
    expect_json(pull_query(broker, "SELECT n FROM orders ORDER BY n LIMIT 1"), "/1/key", "'b'");
    expect_json(pull_query(broker, "SELECT COUNT(*) FROM orders WHERE n = 1"), "/1/row", "[500]");
    expect_json(pull_query(broker, "SELECT * FROM orders LIMIT 0"), "/1", "{'complete':true}");
    expect_json(pull_query(broker, "SELECT * FROM orders ORDER BY n"), "/1/error/code",
                "'sort_too_large'");
    struct json_object *error = json_at(pull_query(broker, "SELECT * FROM ordrs"), "/0/error");
    expect_json(error, "/position", "15");
    expect_contains(json_text_at(error, "/message"), "did you mean \"orders\"?");
    broker_stop(broker);
}

Test(queries, a_push_query_is_a_client_that_can_be_retuned_and_completed)
{
    struct broker *broker = broker_start(ORDERS);
    put_order(broker, "1", "{`n`:1}");
    struct answer *push = ask(broker, PUSH, "{`conflate`: true}");
    const char *id = take_id(push);
    expect_line(push, "{'key':'1','row':[1]}");
    expect_line(push, "{'snapshot_end':true}");
    throttle(broker, id, "{`message_interval`: `1h`}");
    put_order(broker, "2", "{`n`:1}");
    expect_line(push, "{'key':'2','row':[1]}");
    for (int n = 2; n >= 0; n--)
        put_orders(broker, 1, 1, n, 0);
    put_order(broker, "3", "{`n`:0}");
    await_client(broker, id, "/matched", "5");
    expect_counters(broker, id, .sent = 2, .conflated = 2, .queued = 1, .waiting_on = "throttle");
    http(broker, "DELETE", textf("/v1/clients/%s/policy", id), .status = 200);
    expect_line(push, "{'key':'1','row':null}");

    expect_json(http(broker, "GET", "/v1/queries").json, "/queries/0/sent", "3");
    http(broker, "DELETE", textf("/v1/queries/%s", id), .status = 200);
    expect_line(push, "{'complete':true}");
    cr_assert(!answer_take(push));
    http(broker, "GET", textf("/v1/clients/%s", id), .status = 404);
    broker_stop(broker);
}

Test(queries, a_slow_reader_is_told_and_not_buffered)
{
    struct broker *broker =
        broker_start(ORDERS POLICY("throttle: {message_interval: 1h}, queue: {max_messages: 10}"));
    struct answer *push = ask(broker, PUSH);
    skip_to(push, "snapshot_end");
    put_orders(broker, 1, 50, 1, 0);
    put_orders(broker, 1, 50, 2, 0);
    answer_next(push);
    expect_json(answer_next(push), "/error/code", "'slow_consumer'");
    cr_assert(!answer_take(push));
    broker_stop(broker);
}

Test(queries, an_answer_ends_with_an_error_when_its_table_or_broker_goes)
{
    struct broker *broker = broker_start("");
    table_define(broker, "orders", "{`columns`: {`n`: `BIGINT`}}", 200);
    struct answer *push = ask(broker, PUSH);
    skip_to(push, "snapshot_end");
    table_define(broker, "orders", "{`columns`: {`n`: `BIGINT`, `m`: `JSON`}}", 200);
    put_order(broker, "1", "{`n`:1}");
    expect_line(push, "{'key':'1','row':[1]}");
    table_define(broker, "orders", "{`columns`: {`n`: `DOUBLE`}}", 200);
    expect_json(answer_next(push), "/error/code", "'table_changed'");

    skip_to(push = ask(broker, PUSH), "snapshot_end");
    http(broker, "DELETE", "/v1/tables/orders", .status = 200);
    expect_json(answer_next(push), "/error/code", "'table_dropped'");

    table_define(broker, "orders", "{`columns`: {`n`: `BIGINT`}}", 200);
    skip_to(push = ask(broker, PUSH), "snapshot_end");
    broker_stop(broker);
    expect_json(answer_next(push), "/error/code", "'shutting_down'");
}

Test(queries, events_resume_after_a_crash_and_keep_count_of_their_limit)
{
    struct broker *broker = broker_start(ORDERS);
    put_order(broker, "1", "{`n`:1}");
    struct answer *first = ask(broker, PUSH " LIMIT 2", .is_events = true, .last_id = "start");
    answer_next(first);
    expect_line(first, "{'reset':true}");
    skip_to(first, "snapshot_end");
    put_order(broker, "2", "{`n`:2}");
    put_order(broker, "3", "{`n`:3}");
    broker_kill(broker);
    broker_restart(broker);

    struct answer *next =
        ask(broker, PUSH " LIMIT 2", .is_events = true, .last_id = first->last_id);
    answer_next(next);
    expect_line(next, "{'key':'2','row':[2]}");
    expect_line(next, "{'complete':true}");
    http(broker, "GET", "/v1/query?sql=x",
         .headers = WORDS(textf("Last-Event-ID: %s", next->last_id)), .status = 204);
    broker_stop(broker);
}

Test(queries, a_long_absence_does_not_overflow_the_queue)
{
    struct broker *broker = broker_start(ORDERS POLICY("queue: {max_messages: 10}"));
    const char *watermark = put_order(broker, "0", "{}");
    put_orders(broker, 1, 1000, 1, 0);
    struct answer *push = ask(broker, PUSH " LIMIT 1000", .is_events = true, .last_id = watermark);
    cr_assert_eq(skip_to(push, "complete"), 1 + 1000);
    broker_stop(broker);
}

Test(queries, a_drop_policy_says_what_was_lost_and_forbids_resuming)
{
    struct broker *broker = broker_start(ORDERS POLICY(
        "throttle: {message_interval: 1h}, queue: {max_messages: 10, overflow: drop_oldest}"));
    put_orders(broker, 0, 0, 1, 0);
    struct answer *push = ask(broker, PUSH, .is_events = true);
    const char *id = take_id(push);
    skip_to(push, "snapshot_end");
    put_orders(broker, 1, 50, 1, 0);
    await_client(broker, id, "/dropped", "40");
    throttle(broker, id, "`unthrottled`");
    expect_line(push, "{'dropped':40}");
    expect_line(push, "{'key':'41','row':[1]}");
    cr_assert_str_eq(push->last_id, "start");
    broker_stop(broker);
}

Test(queries, a_row_that_moves_during_the_snapshot_never_goes_backwards)
{
    struct broker *broker =
        broker_start("tables: [{name: orders, partitions: 1, columns: {n: BIGINT}}]\n" POLICY(
            "throttle: {message_interval: 1h}"));
    put_orders(broker, 1, 3, 1, 0);
    struct answer *push = ask(broker, PUSH);
    const char *id = take_id(push);
    expect_line(push, "{'key':'1','row':[1]}");
    put_order(broker, "1", "null");
    put_order(broker, "4", "{`n`:1}"); /* takes the place that row 1 had */
    put_order(broker, "1", "{`n`:2}");
    put_order(broker, "2", "{`n`:2}");
    put_order(broker, "3", "null");
    throttle(broker, id, "`unthrottled`");
    put_order(broker, "5", "{`n`:1}");
    for (const char *const *line =
             WORDS("{'key':'2','row':[2]}", "{'snapshot_end':true}", "{'key':'1','row':null}",
                   "{'key':'4','row':[1]}", "{'key':'1','row':[2]}", "{'key':'5','row':[1]}");
         *line; line++)
        expect_line(push, *line);
    broker_stop(broker);
}

Test(queries, a_large_value_cannot_be_multiplied_without_bound)
{
    struct broker *broker = broker_start(ORDERS);
    const char *select = textf("SELECT %s n FROM orders", text_repeat("status,", 500));
    const char *columns = textf("`columns`: [%s `n`]", text_repeat("`status`,", 500));
    struct answer *push = ask(broker, textf("%s EMIT CHANGES", select));
    skip_to(push, "snapshot_end");
    put_orders(broker, 1, 1, 1, 100000);
    expect_json(answer_next(push), "/error/code", "'query_too_costly'");
    expect_json(pull_query(broker, select), "/1/error/code", "'query_too_costly'");
    expect_json(pull_query(broker, textf("%s ORDER BY n", select)), "/1/error/code",
                "'query_too_costly'");
    table_post(broker, "orders/scan", textf("{%s}", columns), 400);
    table_post(broker, "orders/changes", textf("{%s, `since`: `2020-01-01`}", columns), 400);
    broker_stop(broker);
}

Test(queries, losing_access_ends_an_answer_with_an_error)
{
    for (const char *const *access = WORDS("roles: []", "anonymous: {subscribe: [other]}",
                                           "anonymous: {subscribe: ['#'], deny_subscribe: ['#']}");
         *access; access++) {
        struct broker *broker = broker_start(ORDERS "anonymous: {subscribe: ['#']}");
        struct answer *push = ask(broker, PUSH);
        skip_to(push, "snapshot_end");
        broker_configure(broker, textf(ORDERS "%s", *access));
        broker_signal(broker, SIGHUP);
        expect_json(answer_next(push), "/error/code", "'unauthorized'");
        broker_stop(broker);
    }
}

Test(queries, an_id_is_neither_a_likely_client_id_nor_used_again_after_a_restart)
{
    struct broker *broker = broker_start(ORDERS);
    struct answer *push = ask(broker, PUSH);
    const char *id = take_id(push);
    skip_to(push, "snapshot_end");
    client_connect(broker, "q1");
    put_order(broker, "1", "{`n`:1}");
    expect_line(push, "{'key':'1','row':[1]}");
    broker_kill(broker);
    broker_restart(broker);
    cr_assert_str_neq(take_id(ask(broker, PUSH)), id);
    broker_stop(broker);
}

Test(queries, events_do_not_resume_across_an_added_column)
{
    struct broker *broker = broker_start("");
    const char *sql = "SELECT * FROM orders EMIT CHANGES";
    table_define(broker, "orders", "{`columns`: {`n`: `BIGINT`}}", 200);
    struct answer *first = ask(broker, sql, .is_events = true);
    skip_to(first, "snapshot_end");
    table_define(broker, "orders", "{`columns`: {`n`: `BIGINT`, `m`: `BIGINT`}}", 200);
    put_order(broker, "1", "{`n`:1,`m`:2}");
    expect_line(first, "{'key':'1','row':[1]}");

    struct answer *next = ask(broker, sql, .is_events = true, .last_id = first->last_id);
    answer_next(next);
    expect_line(next, "{'reset':true}");
    expect_line(next, "{'key':'1','row':[1,2]}");
    broker_stop(broker);
}

Test(queries, sorted_rows_that_wait_count_against_the_brokers_memory)
{
    struct broker *broker = broker_start(
        ORDERS "limits: {max_queued_bytes: 3MiB}\n" POLICY("throttle: {message_interval: 1h}"));
    put_orders(broker, 1, 200, 1, 10000);
    struct answer *largest = ask(broker, "SELECT status FROM orders ORDER BY n");
    skip_to(largest, "row");
    struct answer *other = ask(broker, "SELECT status FROM orders ORDER BY n LIMIT 120");
    skip_to(other, "row");
    expect_json(answer_next(largest), "/error/code", "'slow_consumer'");
    broker_stop(broker);
}

Test(queries, a_costly_predicate_sees_each_change_once)
{
    struct broker *broker = broker_start(ORDERS);
    const char *where = textf("%s status LIKE '%%x'", text_repeat("status LIKE '%y' OR ", 30));
    struct answer *push = ask(broker, textf("SELECT n FROM orders WHERE %s EMIT CHANGES", where));
    skip_to(push, "snapshot_end");
    put_orders(broker, 1, 300, 1, 1000);
    put_orders(broker, 1, 300, 2, 0);
    struct json_object *page =
        table_post(broker, "orders/changes",
                   textf("{`where`: `%s`, `since`: `2020-01-01`, `columns`: []}", where), 200);
    cr_assert_eq(json_count_at(page, "/events"), 600);
    for (int i = 0; i < 600; i++) {
        expect_line(push, textf("{'key':'%d','row':%s}", i % 300 + 1, i < 300 ? "[1]" : "null"));
        expect_json(page, textf("/events/%d/key", i), textf("'%d'", i % 300 + 1));
    }
    broker_stop(broker);
}
