/* libweir's definitions, writes, scans and credentials, what it exports, and its examples. */
#include "tests/support/credentials.h"
#include "tests/support/shop.h"

#include <criterion/criterion.h>

static int64_t row_count(struct shop *shop, const char *name)
{
    struct weir_value table;
    expect_ok(weir_table_get(shop->client, name, &table, &error));
    return int_of(weir_value_member(table, "rows"));
}

Test(libweir, defines_lists_and_drops_tables)
{
    struct shop shop = shop_open();
    struct weir_definition definition = {"a/b", &(struct weir_column){"x y", "JSON"}, 1, 4,
                                         .history_max_age = "2h"};
    struct weir_value table, tables;
    expect_ok(weir_table_define(shop.client, "u.v", &definition, &table, &error));
    cr_assert_str_eq(text_of(weir_value_member(table, "topic")), "a/b");
    cr_assert_eq(int_of(weir_value_member(table, "partitions")), 4);
    expect_ok(weir_table_list(shop.client, &tables, &error));
    expect_contains(text_of(tables), "{\"x y\":\"JSON\"}");
    expect_ok(weir_table_drop(shop.client, "u.v", &error));
    for (const char *const *name = WORDS("u.v", "..", "t/rows", "t?"); *name; name++)
        expect_weir(WEIR_REFUSED, weir_table_get(shop.client, *name, NULL, &error));
    expect_weir(WEIR_MISUSE, weir_table_drop(shop.client, "", &error));
    shop_close(&shop);
}

Test(libweir, a_write_is_all_or_nothing_and_names_its_bad_line)
{
    struct shop shop = shop_open();
    struct weir_batch *batch = weir_batch_new();
    for (const char *const *row = WORDS("{\n\"n\": 1\n}", "{\"n\": \"one\"}"); *row; row++)
        expect_ok(weir_batch_put(batch, "a", *row, strlen(*row), &error));
    struct weir_error why;
    cr_assert_eq(weir_write(shop.client, "t", batch, NULL, NULL, &why), WEIR_REFUSED);
    cr_assert(why.line == 2 && !why.is_transient, "%s", why.message);
    cr_assert_eq(row_count(&shop, "t"), 0);

    weir_batch_truncate(batch, why.line - 1);
    expect_ok(weir_write_start(shop.client, "t", batch, NULL, &error));
    weir_batch_free(batch);
    expect_weir(WEIR_MISUSE, weir_table_list(shop.client, NULL, &error));
    expect_ok(weir_write_finish(shop.client, NULL, &error));
    expect_weir(WEIR_MISUSE, weir_write_finish(shop.client, NULL, &error));
    cr_assert_eq(row_count(&shop, "t"), 1);
    shop_close(&shop);
}

Test(libweir, a_source_commits_its_state_with_its_rows)
{
    struct shop shop = shop_open();
    expect_ok(weir_table_define(shop.client, "u", &(struct weir_definition){.source = "db 1"}, NULL,
                                &error));
    struct weir_batch *batch = weir_batch_new();
    expect_ok(weir_batch_put(batch, "a", "{}", 2, &error));
    expect_weir(WEIR_REFUSED, weir_write(shop.client, "u", batch, NULL, NULL, &error));
    struct weir_written written = {0};
    for (int round = 0; round < 3; round++) {
        const char *state = textf("{\"lsn\":1844674407370955161%d}", round);
        struct weir_write_options options = {"db 1", state, written.source_version,
                                             .skip_unchanged = true};
        expect_ok(weir_write(shop.client, "u", batch, &options, &written, &error));
        cr_assert_eq(written.changed, round == 0);
        struct weir_value table;
        expect_ok(weir_table_get(shop.client, "u", &table, &error));
        cr_assert_str_eq(text_of(weir_value_member(table, "source_state")), state);
        if (round)
            weir_batch_clear(batch);
    }
    struct weir_write_options stale = {"db 1", "{}", .source_version = written.source_version - 1};
    expect_weir(WEIR_REFUSED, weir_write(shop.client, "u", batch, &stale, NULL, &error));
    weir_batch_free(batch);
    shop_close(&shop);
}

/* Marks each row's n in `seen`, and lets the tap cut every few kilobytes. */
static size_t scan_through_cuts(struct shop *shop, struct weir_scan_options options, bool *seen)
{
    struct weir_scan *scan;
    shop->tap->budget = SIZE_MAX;
    expect_ok(weir_scan_open(shop->tapped, "t", &options, &scan, &error));
    size_t count = 0;
    struct weir_entry entry;
    for (struct weir_error error = {0}; error.status != WEIR_END;) {
        if (weir_scan_next(scan, &entry, &error) != WEIR_OK) {
            cr_assert(error.is_transient || error.status == WEIR_END, "%s", error.message);
            continue;
        }
        int64_t n = int_of(weir_value_member(entry.row, "n"));
        cr_assert(!seen[n] && !weir_value_member(entry.row, "s").len);
        seen[n] = true;
        if (++count % 100 == 0)
            shop->tap->budget = 300;
    }
    weir_scan_free(scan);
    return count;
}

Test(libweir, a_scan_gives_each_row_once_through_cuts)
{
    struct shop shop = shop_open();
    shop_fill(&shop, 0, 3000, 1);
    unsigned partitions[16];
    for (unsigned i = 0; i < 16; i++)
        partitions[i] = i;
    bool seen[3000] = {0};
    struct weir_scan_options options = {"n >= 1000", WORDS("n"), partitions, 9, .fetch_size = 50};
    size_t count = scan_through_cuts(&shop, options, seen);
    cr_assert(count < 2000 && shop.tap->cuts > 0);
    options = (struct weir_scan_options){"n >= 1000", WORDS("n"),     partitions + 9,
                                         7,           WEIR_UNLIMITED, "parallel"};
    cr_assert_eq(count + scan_through_cuts(&shop, options, seen), 2000);
    shop_close(&shop);
}

Test(libweir, a_silent_broker_times_out)
{
    struct shop shop = shop_open();
    shop.tap->is_mute = true;
    struct weir_client *client =
        client_of((struct weir_client_options){.url = shop.tap->url, .timeout_ms = 50});
    struct weir_error error;
    cr_assert_eq(weir_table_list(client, NULL, &error), WEIR_UNREACHABLE);
    expect_contains(error.message, "timed out");
    weir_client_free(client);
    shop_close(&shop);
}

static enum weir_status try_scan(struct weir_client_options options, struct weir_error *error)
{
    struct weir_client *client = client_of(options);
    struct weir_scan *scan;
    enum weir_status status = weir_scan_open(client, "t", NULL, &scan, error);
    weir_scan_free(scan);
    weir_client_free(client);
    return status;
}

Test(libweir, checks_the_broker_and_presents_each_kind_of_credential)
{
    struct issuer issuer = issuer_make("HS256");
    struct broker *broker = broker_start(
        textf(SHOP_TABLE
              "listeners: [{protocol: http, address: '127.0.0.1:0', "
              "tls: {cert: server.pem, key: server.key, client_ca: ca.pem}}]\n"
              "roles: [{name: r, subscribe: ['#']}]\ntokens: {%s}\n"
              "users: [{name: ada, role: r, password_hash: '%s'}, {name: client, role: r}]",
              issuer.yaml, quick_hash("p:w")),
        .tls = true);
    struct weir_client_options options = {
        .url = textf("https://127.0.0.1:%s", broker_port(broker, 0))};
    expect_weir(WEIR_TLS, try_scan(options, &error));
    options.ca = broker_path(broker, "ca.pem");
    struct weir_client_options with = options;
    with.user = "ada";
    with.password = "wrong";
    expect_weir(WEIR_REFUSED, try_scan(with, &error));
    with.password = "p:w";
    expect_ok(try_scan(with, &error));
    with = options;
    with.token =
        issuer_sign(issuer, textf("{'sub':'bo','role':'r','exp':%.0f}", seconds_from_now(600)));
    expect_ok(try_scan(with, &error));
    options.cert = broker_path(broker, "client.pem");
    options.key = broker_path(broker, "client.key");
    expect_ok(try_scan(options, &error));
    broker_stop(broker);
}

Test(libweir, exports_only_its_own_names)
{
    const char *listings[] = {
        run("nm", "-j", "--defined-only", "--extern-only", program("libweir.a"))->out,
        run("nm", "-j", "--defined-only", "--dynamic", program("libweir.so"))->out};
    for (size_t i = 0; i < COUNT_OF(listings); i++) {
        expect_contains(listings[i], "weir_result_poll\n");
        cr_assert_eq(text_count(textf("\n%s", listings[i]), "\nweir_"),
                     text_count(listings[i], "\n"), "%s", listings[i]);
    }
}

Test(libweir, the_header_stands_alone_in_c_and_cpp)
{
    const char *const ways[][2] = {{"c", "-std=c99"}, {"c++", "-std=c++11"}};
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        expect_status(run("gcc", "-x", ways[i][0], ways[i][1], "-Wall", "-Wextra", "-Wshadow",
                          "-pedantic", "-Werror", "-fsyntax-only", program("weir.h")),
                      0);
}

Test(libweir, the_examples_run)
{
    struct broker *broker = broker_start("");
    const char *url = broker_url(broker, "");
    expect_status(run(program("example-poll"), url), 1);
    expect_status(run(program("example-write"), url), 0);
    cr_assert_str_eq(run(program("example-poll"), url)->out,
                     "1: status=\"open\" amount=120.50\n"
                     "3: status=\"open\" amount=12345678901234567890.01\n");
    struct process *mirror = process_start(WORDS(program("example-mirror"), url));
    struct process *subscriber = process_start(WORDS(program("example-subscribe"), url));
    process_await(mirror, mirror->out_path, "found ", 3);
    process_await(subscriber, subscriber->out_path, "order ", 3);
    expect_status(
        process_wait(process_start(WORDS(program("weirctl"), "import", "orders", "--url", url),
                                   .input = "{\"key\":\"2\",\"row\":null}")),
        0);
    process_await(mirror, mirror->out_path, "removed 2 null\n", 1);
    expect_status(process_wait(subscriber), 0);
    expect_contains(subscriber->out, "order 2 is gone");
    process_end(mirror, SIGTERM);
    broker_stop(broker);
}
