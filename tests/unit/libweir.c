/* libweir's values, and what it makes of answers that no sound broker would give. */
#include "tests/support/allocation.h"
#include "tests/support/shop.h"

#include <criterion/criterion.h>

static struct weir_value value_of(const char *json)
{
    return (struct weir_value){requoted(json), strlen(json)};
}

Test(libweir_value, integers_are_exact_or_refused)
{
    const struct {
        const char *json;
        int64_t value;
    } whole[] = {{"9223372036854775807", INT64_MAX},
                 {"-9223372036854775808", INT64_MIN},
                 {"9007199254740993", 9007199254740993},
                 {"-0", 0},
                 {"1e3", 1000},
                 {"12.500E+2", 1250},
                 {"1200e-2", 12},
                 {"0.0e99999999999999999999", 0},
                 {"0.001e3", 1}};
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        cr_assert_eq(int_of(value_of(whole[i].json)), whole[i].value, "%s", whole[i].json);
    int64_t number = 7;
    for (const char *const *json =
             WORDS("9223372036854775808", "-9223372036854775809", "0.5", "1e19", "1e-1",
                   "1.0000000000000000000001", "'1'", "null", "");
         *json; json++)
        cr_assert_not(weir_value_int64(value_of(*json), &number), "%s", *json);
    cr_assert_eq(number, 7);
}

Test(libweir_value, doubles_and_booleans)
{
    double number;
    bool flag = false;
    cr_assert(weir_value_double((struct weir_value){"0.15", 3}, &number) && number == 0.1);
    cr_assert_not(weir_value_double(value_of("1e999"), &number));
    cr_assert(weir_value_bool(value_of("true"), &flag) && flag);
    cr_assert_not(weir_value_bool(value_of("0"), &flag));
}

Test(libweir_value, text_is_cut_to_any_size_and_reports_its_whole_length)
{
    const char *wanted = "a\né😀\uFFFD\\z";
    for (size_t size = 0; size < 32; size++) {
        char *out = size ? scratch_alloc(size) : NULL;
        struct weir_value value = value_of("'a\\n\\u00e9\\ud83d\\ude00\\ud83d\\\\z'");
        cr_assert_eq(weir_value_text(value, out, size), strlen(wanted));
        cr_assert(!size || !strcmp(out, textf("%.*s", (int)size - 1, wanted)));
    }
}

Test(libweir_value, members_and_elements)
{
    struct weir_value object = value_of("{ 'a' : 1, 'caf\\u00e9': [true, {'b': null} ], 'a': 2}");
    cr_assert_eq(int_of(weir_value_member(object, "a")), 2);
    cr_assert_eq(weir_value_member(object, "caf").len, 0);
    struct weir_value array = weir_value_member(object, "café"), name, value;
    size_t position = 0;
    cr_assert(weir_value_next(array, &position, &name, &value) && !name.len);
    cr_assert(weir_value_next(array, &position, NULL, &value));
    cr_assert_str_eq(text_of(value), "{\"b\": null}");
    cr_assert_not(weir_value_next(array, &position, NULL, &value));
    cr_assert(weir_value_next(object, &(size_t){0}, &name, &value));
    cr_assert_str_eq(text_of(name), "a");
}

Test(libweir_batch, a_bad_row_leaves_it_as_it_was)
{
    struct weir_batch *batch = weir_batch_new();
    expect_ok(weir_batch_put(batch, "a", "{\n}\n", 4, &error));
    size_t bytes = weir_batch_bytes(batch);
    for (const char *const *row = WORDS("", "null", "[]", "{", "{}}\n{\"key\":\"b\",\"row\":{}");
         *row; row++)
        expect_weir(WEIR_MISUSE, weir_batch_put(batch, "a", *row, strlen(*row), &error));
    expect_weir(WEIR_MISUSE, weir_batch_remove(batch, "\xff", &error));
    cr_assert(weir_batch_count(batch) == 1 && weir_batch_bytes(batch) == bytes);
    expect_ok(weir_batch_remove(batch, "line\nbreak", &error));
    weir_batch_truncate(batch, 1);
    cr_assert(weir_batch_count(batch) == 1 && weir_batch_bytes(batch) == bytes);
    weir_batch_free(batch);
}

Test(libweir_client, refuses_a_url_that_is_not_plain_http)
{
    struct weir_client *client;
    for (const char *const *url = WORDS("ftp://127.0.0.1", "http://a:b@127.0.0.1", "127.0.0.1/?a");
         *url; url++)
        expect_weir(WEIR_MISUSE,
                    weir_client_new(&(struct weir_client_options){.url = *url}, &client, &error));
}

/* With no length and no chunks, so that a cut looks like any other end to HTTP. */
#define OK "HTTP/1.1 200 OK\r\n\r\n"
#define HEADER OK "{'query_id':null,'column_names':['n'],'column_types':['BIGINT']}\n"
#define ROWS "{'key':'a','row':[1]}\n\n{'key':'complete','row':[{'complete':true}]}\n"
#define PAGE OK "{'rows':[{'key':'a','row':{}}],'events':[],'cursor':null,'watermark':'w'}"

struct play {
    struct tap *tap;
    struct weir_client *client;
};

static struct play play_start(const char *script)
{
    struct tap *tap = tap_start(0);
    tap->script = requoted(script);
    return (struct play){tap, client_of((struct weir_client_options){.url = tap->url})};
}

static enum weir_status read_query(struct weir_client *client, size_t *rows,
                                   struct weir_error *error)
{
    struct weir_result *result;
    struct weir_row row;
    enum weir_status status = weir_query(client, "q", NULL, &result, error);
    for (*rows = 0; status == WEIR_OK; *rows += status == WEIR_OK)
        status = weir_result_poll(result, 0, &row, error);
    ASSERT(!result || weir_result_is_complete(result) == (status == WEIR_END));
    ASSERT(!result || weir_result_is_failed(result, NULL) == (status != WEIR_END));
    weir_result_free(result);
    return status;
}

Test(libweir_answer, a_stream_cut_at_any_byte_is_not_complete)
{
    struct play play = play_start(HEADER ROWS "{'complete':true}\n");
    const char *whole = play.tap->script;
    size_t rows;
    expect_weir(WEIR_END, read_query(play.client, &rows, &error));
    cr_assert_eq(rows, 2);
    for (size_t len = 0; len < strlen(whole); len++) {
        play.tap->script = textf("%.*s", (int)len, whole);
        cr_assert_neq(read_query(play.client, &rows, NULL), WEIR_END, "%zu", len);
    }
    weir_client_free(play.client);
}

Test(libweir_answer, rows_before_an_error_line_are_delivered)
{
    struct play play = play_start(HEADER ROWS "{'error':{'code':'slow_consumer','message':'m'}}\n");
    struct weir_error error;
    size_t rows;
    cr_assert_eq(read_query(play.client, &rows, &error), WEIR_REFUSED);
    cr_assert_eq(rows, 2);
    cr_assert_str_eq(error.code, "slow_consumer");
    weir_client_free(play.client);
}

Test(libweir_answer, a_damaged_line_is_never_skipped)
{
    struct play play = play_start("");
    for (const char *const *line = WORDS("{'row':[1,2,3]}", "{'row':[]}", "{'row':1}", "{'row':[1",
                                         "<p>", "{'row':nul}", "{'key':'a','row':[1]}x");
         *line; line++) {
        play.tap->script = requoted(textf(HEADER "%s\n" ROWS "{'complete':true}\n", *line));
        size_t rows;
        expect_weir(WEIR_BAD_ANSWER, read_query(play.client, &rows, &error));
        cr_assert_eq(rows, 0);
    }
    weir_client_free(play.client);
}

Test(libweir_answer, a_page_cut_at_any_byte_is_a_transient_failure)
{
    struct play play = play_start("");
    for (size_t len = 0; len <= strlen(PAGE); len++) {
        play.tap->script = requoted(textf("%.*s", (int)len, PAGE));
        struct weir_scan *scan;
        struct weir_error error = {0};
        enum weir_status status = weir_scan_open(play.client, "t", NULL, &scan, &error);
        cr_expect_eq(status, len == strlen(PAGE) ? WEIR_OK : WEIR_UNREACHABLE, "%zu: %s", len,
                     error.message);
        weir_scan_free(scan);
    }
    weir_client_free(play.client);
}

Test(libweir_answer, a_proxy_s_bad_gateway_is_transient_and_its_not_found_is_not)
{
    struct play play = play_start("HTTP/1.1 502 Bad Gateway\r\n\r\n<html>");
    struct weir_error error;
    weir_table_get(play.client, "t", NULL, &error);
    cr_assert(error.is_transient && error.http_status == 502);
    play.tap->script = "HTTP/1.1 404 Not Found\r\n\r\n<html>";
    cr_assert_eq(weir_table_get(play.client, "t", NULL, &error), WEIR_BAD_ANSWER);
    cr_assert_not(error.is_transient);
    weir_client_free(play.client);
}

static enum weir_status use_everything(struct tap *tap, const char *page, const char *lines)
{
    struct weir_client *client;
    struct weir_scan *scan = NULL;
    struct weir_changes *changes = NULL;
    struct weir_batch *batch = NULL;
    tap->script = page;
    enum weir_status status =
        weir_client_new(&(struct weir_client_options){.url = tap->url}, &client, NULL);
    if (!status)
        status =
            (batch = weir_batch_new()) ? weir_batch_put(batch, "a", "{}", 2, NULL) : WEIR_NO_MEMORY;
    status =
        status ? status : weir_table_define(client, "t", &(struct weir_definition){0}, NULL, NULL);
    status =
        status ? status : weir_write(client, "t", batch, NULL, &(struct weir_written){0}, NULL);
    status = status ? status : weir_scan_open(client, "t", NULL, &scan, NULL);
    status = status ? status : weir_changes_open(client, "t", NULL, &changes, NULL);
    tap->script = lines;
    status = status ? status : read_query(client, &(size_t){0}, NULL);
    weir_batch_free(batch);
    weir_scan_free(scan);
    weir_changes_free(changes);
    weir_client_free(client);
    return status;
}

Test(libweir_client, any_failed_allocation_is_reported)
{
    struct tap *tap = tap_start(0);
    const char *page = requoted(PAGE), *lines = requoted(HEADER ROWS "{'complete':true}\n");
    size_t count = 0;
    for (bool has_failed = true; has_failed;) {
        allocation_fail_at(++count);
        enum weir_status status = use_everything(tap, page, lines);
        has_failed = !allocation_fail_at(0);
        cr_assert_eq(status, has_failed ? WEIR_NO_MEMORY : WEIR_END, "%zu gave %d", count, status);
    }
    cr_assert_gt(count, 20);
}
