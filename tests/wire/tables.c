#include "tests/support/credentials.h"
#include "tests/support/scenario.h"
#include "tests/support/table.h"

static struct json_object *show(struct broker *broker)
{
    return http(broker, "GET", "/v1/tables/orders", .status = 200).json;
}

static struct json_object *changes_after(struct broker *broker, const char *watermark,
                                         const char *more, int status)
{
    return table_post(broker, "orders/changes",
                      textf("{`watermark`: `%s`, `long_poll`: `0s`%s}", watermark, more), status);
}

Test(tables, rows_are_retained_messages_whichever_way_they_come)
{
    struct broker *broker = broker_start(ORDERS);
    struct client *live = client_connect(broker, "live"), *feed = client_connect(broker, "feed");
    subscribe(live, "orders/#", .qos = 1);
    put_order(broker, "eu/1", "{`n`:9223372036854775807,`extra`:1.10}");
    expect_message(live, "orders/eu/1", quoted("{`n`:9223372036854775807,`extra`:1.10}"), .qos = 1);
    publish(feed, "orders/2", "{}", .qos = 1, .props = PROPS(NUMBER(MESSAGE_EXPIRY, 60)));
    publish(feed, "orders/3", "{}", .qos = 1);
    publish(feed, "orders/3", "", .qos = 1);
    publish(feed, "orders", "not a row", .qos = 1);
    broker_kill(broker);
    broker_restart(broker);

    expect_contains(http(broker, "GET", "/metrics").body, "weir_table_rows{table=\"orders\"} 2\n");
    struct client *late = client_connect(broker, "late");
    subscribe(late, "orders/2", .qos = 1);
    cr_assert(!expect_message(late, "orders/2", "{}", .qos = 1, .retain = true).props.raw.len);
    subscribe(late, "+/eu/+");
    expect_message(late, "orders/eu/1", quoted("{`n`:9223372036854775807,`extra`:1.10}"),
                   .retain = true);
    expect_nothing(late);
    broker_stop(broker);
}

Test(tables, a_will_writes_a_row)
{
    struct broker *broker = broker_start(ORDERS);
    hang_up(client_connect(broker, "a", .will = {"orders/a", quoted("{`status`:`gone`}")}));
    expect_json(table_post(broker, "orders/scan", "{}", 200), "/rows/0/row/status", "'gone'");
    broker_stop(broker);
}

Test(tables, no_retained_row_follows_a_newer_live_one)
{
    enum { COUNT = 300 };
    struct broker *broker = broker_start(ORDERS);
    put_orders(broker, 0, COUNT - 1, 1, 0);
    struct client *reader = client_connect(broker, "reader", ONE_AT_A_TIME);
    subscribe(reader, "orders/#", .qos = 1);
    put_orders(broker, 0, COUNT - 1, 2, 0);
    int seen[COUNT] = {0};
    for (int i = 0; i < 2 * COUNT; i++) {
        struct message message = receive(reader);
        acknowledge(reader, message);
        int n = ++seen[strtol(message.topic + strlen("orders/"), NULL, 10)];
        cr_assert_eq(json_int_at(json_of(message.payload), "/n"), n);
        cr_assert_eq(message.retain, n == 1);
    }
    expect_nothing(reader);
    broker_stop(broker);
}

Test(tables, a_bad_row_refuses_the_whole_write_and_names_its_column)
{
    struct broker *broker = broker_start(ORDERS);
    const char *watermark = put_order(broker, "1", "{`n`:1}");
    struct client *client = client_connect(broker, "a");
    subscribe(client, "orders/#", .retain_handling = MQTT_RETAINED_NEVER);
    for (const char *const *bad = WORDS(
             "{`key`:`3`,`row`:{`n`:1.5}}", "{`key`:`3`,`row`:{`n`:9223372036854775808}}",
             "{`key`:`3`,`row`:{`status`:1}}", "{`key`:`3`,`row`:[]}", "{`key`:`3`,`row`:{`n`:01}}",
             "{`key`:``,`row`:{}}", "{`key`:`a+`,`row`:{}}", "{`key`:`\\u0000`,`row`:{}}",
             "{`key`:3,`row`:{}}", "{`key`:`3`}", "{`key`:`3`,`row`:{`a`:`\xff`}}", "{`key`");
         *bad; bad++) {
        const char *body = textf("{`key`:`1`,`row`:null}\n{`key`:`2`,`row`:{}}\n%s", *bad);
        expect_contains(
            json_text_at(table_post(broker, "orders/rows", body, 400), "/error/message"), "line 3");
    }
    struct http_answer answer =
        http(broker, "POST", "/v1/publish/orders/1", quoted("{`n`:`x`}"), .status = 400);
    expect_contains(json_text_at(answer.json, "/error/message"), "column \"n\" is BIGINT");
    cr_assert_eq(try_publish(client, "orders/1", "1", .qos = 1), MQTT_PAYLOAD_FORMAT_INVALID);
    expect_nothing(client);
    expect_json(
        table_post(broker, "orders/scan", "{`where`: `n = 1`}", 200), "",
        textf("{'rows':[{'key':'1','row':{'n':1}}],'cursor':null,'watermark':'%s'}", watermark));
    broker_stop(broker);
}

Test(tables, writes_stop_at_max_table_bytes_and_removals_do_not)
{
    struct broker *broker = broker_start(ORDERS "limits: {max_table_bytes: 1MiB}");
    put_order(broker, "1", "{}");
    table_post(broker, "orders/rows",
               textf("{`key`:`2`,`row`:{`a`:`%s`}}", text_repeat("x", 1 << 20)), 507);
    put_order(broker, "1", "null");
    expect_json(show(broker), "/rows", "0");
    broker_stop(broker);
}

Test(tables, a_definition_must_fit_the_rows_and_the_other_tables)
{
    struct broker *broker = broker_start("");
    struct client *feed = client_connect(broker, "feed");
    publish(feed, "orders/1", quoted("{`n`:1,`m`:`x`}"), .qos = 1, .retain = true);
    publish(feed, "orders/2", "junk", .qos = 1, .retain = true);
    expect_contains(json_text_at(table_define(broker, "orders", "{}", 409), "/error/message"),
                    "orders/2");
    publish(feed, "orders/2", "", .qos = 1, .retain = true);
    expect_json(table_define(broker, "orders", "{}", 200), "/rows", "1");
    table_define(broker, "inner", "{`topic`: `orders/eu`}", 409);
    table_define(broker, "orders2", "{}", 200);
    table_define(broker, "ORDERS", "{}", 409);
    table_define(broker, "orders", "{`partitions`: 4}", 409);
    table_define(broker, "orders", "{`columns`: {`m`: `BIGINT`}}", 409);
    table_define(broker, "orders", "{`columns`: {`m`: `BIGNT`}}", 400);
    const char *old = json_text_at(
        table_define(broker, "orders", "{`columns`: {`n`: `DECIMAL`}}", 200), "/watermark");
    expect_json(pull_query(broker, "SELECT n FROM orders WHERE n = 1.0"), "/1/row", "[1]");

    http(broker, "DELETE", "/v1/tables/orders", .status = 200);
    broker_kill(broker);
    broker_restart(broker);
    expect_json(table_define(broker, "orders", "{}", 200), "/rows", "0");
    changes_after(broker, old, "", 409);
    broker_stop(broker);
}

Test(tables, a_reload_takes_every_definition_or_none)
{
    struct broker *broker = broker_start(ORDERS);
    broker_allow_error(broker, "reload changed nothing");
    put_order(broker, "1", "{`n`:1}");
    http(broker, "DELETE", "/v1/tables/orders", .status = 409);
    broker_configure(broker, "tables: [{name: a}, {name: orders, columns: {n: STRING}}]");
    cr_assert_geq(http(broker, "POST", "/v1/reload").status, 400);
    http(broker, "GET", "/v1/tables/a", .status = 404);
    broker_configure(broker, "tables: [{name: a}]");
    http(broker, "POST", "/v1/reload", .status = 200);
    http(broker, "GET", "/v1/tables/a", .status = 200);
    expect_json(show(broker), "/rows", "1");
    broker_stop(broker);
}

Test(tables, changes_follow_the_where_and_resume_exactly_once)
{
    struct broker *broker = broker_start(ORDERS);
    const char *mark = json_text_at(show(broker), "/watermark"), *last = NULL;
    for (const char *const *row = WORDS("{`n`:1}", "{`n`:5}", "{`n`:6}", "{`n`:2}", "null"); *row;
         row++)
        last = put_order(broker, "1", *row);
    broker_kill(broker);
    broker_restart(broker);
    struct json_object *page = changes_after(broker, mark, ", `event_types`: [`removed`]", 200);
    expect_json(page, "/events/0/old_entry", "{'n':2}");
    const char *filter = ", `where`: `n > 4`, `columns`: [`_key`, `n`], `page_size`: 1";
    for (const char *const *type = WORDS("created", "updated", "removed"); *type; type++) {
        page = changes_after(broker, mark, filter, 200);
        cr_assert_str_eq(json_text_at(page, "/events/0/type"), *type);
        mark = json_text_at(page, "/watermark");
    }
    expect_json(page, "/events/0/entry", "null");
    expect_json(page, "/events/0/old_entry", "{'_key':'1','n':6}");
    expect_json(changes_after(broker, mark, filter, 200), "",
                textf("{'events':[],'watermark':'%s'}", last));
    page = table_post(broker, "orders/changes", "{`since`: `2020-01-01T00:00:00Z`}", 200);
    cr_assert_eq(json_count_at(page, "/events"), 5);
    page = table_post(broker, "orders/changes", "{`since`: `2999-01-01`, `long_poll`: `1ms`}", 200);
    expect_json(page, "/events", "[]");
    changes_after(broker, textf("%.32sf", last), "", 400);
    changes_after(broker, "junk", "", 400);
    broker_stop(broker);
}

Test(tables, a_long_poll_returns_when_something_matches)
{
    struct broker *broker = broker_start(ORDERS);
    const char *body = quoted(textf("{`watermark`: `%s`, `where`: `n = 2`, `long_poll`: `1h`}",
                                    put_order(broker, "0", "{}")));
    struct stream poll = stream_open(broker, (struct stream_options){.listener = LISTENER_HTTP});
    stream_write(&poll, bytes_str(textf("POST /v1/tables/orders/changes HTTP/1.0\r\nHost: localhost"
                                        "\r\nContent-Length: %zu\r\n\r\n%s",
                                        strlen(body), body)));
    put_order(broker, "1", "{`n`:1}");
    put_order(broker, "2", "{`n`:2}");
    expect_contains(stream_read_all(&poll), quoted("{`events`:[{`type`:`created`,`key`:`2`"));
    broker_stop(broker);
}

Test(tables, rows_outlive_their_history_through_a_checkpoint)
{
    struct broker *broker =
        broker_start("tables: [{name: orders, columns: {n: BIGINT}, history: {max_bytes: 1MiB}}]");
    const char *first = put_order(broker, "first", "{`n`:-1}");
    for (int round = 1; round <= 12; round++)
        put_orders(broker, 0, 999, round, 4000);
    const char *recent = put_order(broker, "7", "null");
    put_order(broker, "8", "null");
    for (int life = 0; life < 2; life++) {
        expect_json(changes_after(broker, first, "", 410), "/error/code", "'watermark_too_old'");
        table_post(broker, "orders/changes", "{`since`: `2020-01-01T00:00:00Z`}", 410);
        expect_json(changes_after(broker, recent, "", 200), "/events/0/key", "'8'");
        expect_json(pull_query(broker, "SELECT COUNT(*) FROM orders WHERE n IN (12, -1)"), "/1/row",
                    "[999]");
        struct json_object *whole =
            table_post(broker, "orders/scan", "{`fetch_size`: `unlimited`}", 200);
        cr_assert_eq(json_count_at(whole, "/rows"), 999);
        broker_kill(broker);
        broker_restart(broker);
    }
    broker_stop(broker);
}

Test(tables, partitions_divide_the_rows)
{
    struct broker *broker = broker_start("tables: [{name: orders, partitions: 3}]");
    put_orders(broker, 1, 900, 0, 0);
    size_t some =
        json_count_at(table_post(broker, "orders/scan", "{`partitions`: [1]}", 200), "/rows");
    size_t rest =
        json_count_at(table_post(broker, "orders/scan", "{`partitions`: [2, 0]}", 200), "/rows");
    cr_assert(some > 200 && some < 400 && some + rest == 900);
    table_post(broker, "orders/scan", "{`partitions`: [3]}", 400);
    table_post(broker, "orders/scan", "{`cursor`: `x.1`}", 400);
    broker_stop(broker);
}

Test(tables, a_source_commits_its_state_with_its_rows_and_has_them_to_itself)
{
    struct broker *broker = broker_start("tables: [{name: orders, source: shop}]");
    const char *body = "{`key`:`1`,`row`:{`n`:1}}\n{`source_state`:{`at`:7}}";
    table_post(broker, "orders/rows", "", 403);
    table_post(broker, "orders/rows?source=other", "", 403);
    cr_assert_eq(try_publish(client_connect(broker, "a"), "orders/1", "{}", .qos = 1),
                 MQTT_NOT_AUTHORIZED);
    table_post(broker, "orders/rows?source=shop", body, 400);
    expect_json(table_post(broker, "orders/rows?source=shop&source_version=0", body, 200),
                "/changed", "1");
    table_post(broker, "orders/rows?source=shop&source_version=0", body, 409);
    table_post(broker, "orders/rows?source=shop&source_version=1", "{`source_state`:8}\n{", 400);
    broker_kill(broker);
    broker_restart(broker);
    expect_json(show(broker), "/source_state", "{'at':7}");
    struct json_object *again = table_post(
        broker, "orders/rows?source=shop&source_version=1&skip_unchanged=true", body, 200);
    expect_json(again, "/changed", "0");
    expect_json(again, "/source_version", "2");
    expect_json(show(broker), "/changes", "1");
    broker_stop(broker);
}

Test(tables, rights_apply_row_by_row_in_every_read)
{
    struct broker *broker =
        broker_start(textf("tables: [{name: orders}, {name: secret}]\n"
                           "anonymous: {publish: ['orders/eu/+'], subscribe: ['orders/eu/#'],"
                           " deny_subscribe: [orders/eu/vip]}\n"
                           "roles: [{name: boss, publish: ['#']}]\n"
                           "users: [{name: root, role: boss, password_hash: '%s'}]\n",
                           quick_hash("secret")));
    struct client *root = client_connect(broker, "root", .user = "root", .password = "secret");
    struct answer *push = ask(broker, "SELECT _key FROM orders EMIT CHANGES");
    skip_to(push, "snapshot_end");
    for (const char *const *key = WORDS("us/1", "eu/vip", "eu/1"); *key; key++)
        publish(root, textf("orders/%s", *key), "{}", .qos = 1);
    expect_line(push, "{'key':'eu/1','row':['eu/1']}");
    expect_json(table_post(broker, "orders/scan", "{}", 200), "/rows", "[{'key':'eu/1','row':{}}]");
    struct json_object *page = table_post(broker, "orders/changes", "{`since`: `2020-01-01`}", 200);
    cr_assert_eq(json_count_at(page, "/events"), 1);
    expect_json(pull_query(broker, "SELECT COUNT(*) FROM orders"), "/1/row", "[1]");
    cr_assert_eq(json_count_at(pull_query(broker, "SELECT * FROM orders ORDER BY _key"), ""), 3);

    table_post(broker, "orders/rows", "{`key`:`eu/2`,`row`:{}}\n{`key`:`us/2`,`row`:{}}", 403);
    put_order(broker, "eu/2", "{}");
    table_post(broker, "secret/scan", "{}", 403);
    expect_json(pull_query(broker, "SELECT nothing FROM secret"), "/0/error/code", "'forbidden'");
    cr_assert(!strstr(json_text_at(pull_query(broker, "SELECT * FROM secre"), "/0"), "secret"));
    cr_assert_geq(http(broker, "PUT", "/v1/tables/mine", "{}").status, 401);
    broker_stop(broker);
}

Test(tables, changes_are_refused_under_an_operators_interval)
{
    struct broker *broker =
        broker_start(ORDERS POLICY("conflate: [{filter: orders/1, interval: 1h}]"));
    table_post(broker, "orders/changes", "{}", 403);
    put_order(broker, "1", "{`n`:1}");
    struct answer *push = ask(broker, "SELECT n FROM orders EMIT CHANGES", .is_events = true);
    skip_to(push, "snapshot_end");
    const char *before = textf("%s", push->last_id);
    put_order(broker, "1", "{`n`:2}");
    put_order(broker, "2", "{`n`:3}");
    expect_line(push, "{'key':'2','row':[3]}");
    cr_assert_str_eq(push->last_id, before, "row 1 is still owed");
    broker_stop(broker);
}

Test(tables, history_ages_out_and_the_newest_watermark_stays_good)
{
    struct broker *broker = broker_start("tables: [{name: orders, history: {max_age: 20ms}}]");
    const char *old = put_order(broker, "1", "{}"), *newest = put_order(broker, "2", "{}");
    let_time_pass(50 * MILLISECOND);
    changes_after(broker, old, "", 410);
    expect_json(changes_after(broker, newest, "", 200), "/events", "[]");
    struct answer *push =
        ask(broker, "SELECT * FROM orders EMIT CHANGES", .is_events = true, .last_id = old);
    cr_assert_eq(skip_to(push, "reset"), 1);
    cr_assert_eq(skip_to(push, "snapshot_end"), 2);
    broker_stop(broker);
}
