/* Continuous queries. */
#include "tests/support/shop.h"

#include <criterion/criterion.h>

static struct weir_changes_options eager(void)
{
    struct weir_changes_options options = weir_changes_defaults();
    options.poll_interval_ms = 0;
    return options;
}

static struct weir_changes *follow(struct weir_client *client, struct weir_changes_options options)
{
    struct weir_changes *changes;
    expect_ok(weir_changes_open(client, "t", &options, &changes, &error));
    return changes;
}

static struct weir_page next_page(struct weir_changes *changes)
{
    struct weir_page page;
    expect_ok(weir_changes_next(changes, PATIENCE / MILLISECOND, &page, &error));
    return page;
}

static void expect_quiet(struct weir_changes *changes)
{
    expect_weir(WEIR_TIMEOUT, weir_changes_next(changes, 100, &(struct weir_page){0}, &error));
}

/* Reads the creation of the rows from *next up to at least `end`, in order. */
static void expect_created(struct weir_changes *changes, int64_t *next, int64_t end)
{
    while (*next < end) {
        struct weir_page page = next_page(changes);
        cr_assert_gt(page.count, 0);
        for (size_t i = 0; i < page.count; i++)
            cr_assert_eq(int_of(weir_value_member(page.events[i].entry, "n")), (*next)++);
    }
}

static void count_retry(void *count, const struct weir_error *error)
{
    *(size_t *)count += error->is_transient;
}

Test(libweir_changes, by_default_it_starts_now_and_waits_a_second_after_each_response)
{
    struct shop shop = shop_open();
    shop_put(&shop, "old", "{}");
    mono_ns start = clock_now();
    struct weir_changes *changes;
    expect_ok(weir_changes_open(shop.tapped, "t", NULL, &changes, &error));
    shop_fill(&shop, 0, 1001, 1);
    cr_assert_eq(next_page(changes).count, 1000);
    cr_assert_geq(clock_now() - start, SECOND);
    cr_assert_eq(next_page(changes).count, 1);
    cr_assert_geq(clock_now() - start, 2 * SECOND);
    cr_assert_eq(text_count(tap_heard(shop.tap), "\"long_poll\":\"10000ms\""), 2);
    weir_changes_free(changes);
    shop_close(&shop);
}

Test(libweir_changes, takes_a_watermark_columns_and_event_types)
{
    struct shop shop = shop_open();
    struct weir_changes_options options = eager();
    options.watermark = shop_put(&shop, "a", "{'n':1,'s':'x'}");
    shop_put(&shop, "b", "{'n':0}");
    shop_put(&shop, "a", "{'n':9223372036854775807,'s':'y'}");
    shop_put(&shop, "a", NULL);
    options.columns = WORDS("n");
    options.event_types = WEIR_UPDATED | WEIR_REMOVED;
    struct weir_changes *changes = follow(shop.client, options);
    struct weir_page page = next_page(changes);
    cr_assert(page.count == 2 && page.events[0].type == WEIR_UPDATED);
    cr_assert_str_eq(text_of(page.events[0].entry), "{\"n\":9223372036854775807}");
    cr_assert_str_eq(text_of(page.events[0].old_entry), "{\"n\":1}");

    options.watermark = page.events[0].watermark;
    struct weir_changes *resumed = follow(shop.client, options);
    page = next_page(resumed);
    cr_assert(page.count == 1 && page.events[0].type == WEIR_REMOVED);
    cr_assert_eq(weir_value_kind(page.events[0].entry), WEIR_NULL);
    weir_changes_free(resumed);

    options = eager();
    options.since = "2001-01-01T00:00:00Z";
    options.where = "n = 0";
    resumed = follow(shop.client, options);
    cr_assert_str_eq(next_page(resumed).events[0].key, "b");
    weir_changes_free(resumed);
    weir_changes_free(changes);
    shop_close(&shop);
}

Test(libweir_changes, empty_pages_carry_the_advancing_watermark_if_asked_for)
{
    struct shop shop = shop_open();
    struct weir_changes_options options = eager();
    options.event_types = WEIR_REMOVED;
    options.long_poll_ms = -1;
    options.poll_interval_ms = 10;
    struct weir_changes *without = follow(shop.client, options);
    options.has_empty_pages = true;
    struct weir_changes *with = follow(shop.tapped, options);
    cr_assert_eq(next_page(with).count, 0);
    const char *watermark = shop_put(&shop, "a", "{}");
    struct weir_page page = next_page(with);
    cr_assert_eq(page.count, 0);
    cr_assert_str_eq(page.watermark, watermark);
    cr_assert_eq(text_count(tap_heard(shop.tap), "\"long_poll\":\"0ms\""), 2);
    expect_quiet(without);
    weir_changes_free(with);
    weir_changes_free(without);
    shop_close(&shop);
}

Test(libweir_changes, a_long_poll_outlasts_the_timeouts_of_a_call_and_of_the_client)
{
    struct shop shop = shop_open();
    struct weir_client *hasty =
        client_of((struct weir_client_options){.url = shop.tap->url, .timeout_ms = 1000});
    struct weir_changes *changes = follow(hasty, eager());
    for (int i = 0; i < 12; i++)
        expect_quiet(changes);
    shop_put(&shop, "a", "{}");
    cr_assert_eq(next_page(changes).count, 1);
    cr_assert_eq(text_count(tap_heard(shop.tap), "POST"), 2);
    weir_changes_free(changes);
    weir_client_free(hasty);
    shop_close(&shop);
}

Test(libweir_changes, resumes_exactly_once_across_kill_9)
{
    struct shop shop = shop_open();
    size_t retries = 0;
    struct weir_changes_options options = eager();
    options.page_size = 7;
    options.on_retry = count_retry;
    options.context = &retries;
    struct weir_changes *changes = follow(shop.client, options);
    int64_t next = 0;
    for (int64_t round = 0; round < 4; round++) {
        shop_fill(&shop, (size_t)round * 100, 100, 1);
        /* In turn: killed with events unread, and killed during a long poll. */
        expect_created(changes, &next, round * 100 + (round % 2 ? 100 : 50));
        if (round % 2)
            expect_quiet(changes);
        broker_kill(shop.broker);
        for (size_t before = retries; retries == before;)
            expect_quiet(changes);
        broker_restart(shop.broker);
    }
    shop_fill(&shop, 400, 1, 1);
    expect_created(changes, &next, 401);
    expect_quiet(changes);
    weir_changes_free(changes);
    shop_close(&shop);
}

Test(libweir_changes, a_page_that_a_relay_cuts_is_read_again_whole)
{
    struct shop shop = shop_open();
    struct weir_changes_options options = eager();
    options.page_size = 20;
    struct weir_changes *changes = follow(shop.tapped, options);
    shop_fill(&shop, 0, 200, 10);
    for (int64_t next = 0; next < 200;) {
        shop.tap->budget = (size_t)next * 7;
        expect_created(changes, &next, next + 20);
    }
    cr_assert_eq(shop.tap->cuts, 10);
    expect_quiet(changes);
    weir_changes_free(changes);
    shop_close(&shop);
}

static void *cancel(void *changes)
{
    let_time_pass(20 * MILLISECOND);
    weir_changes_cancel(changes);
    return NULL;
}

Test(libweir_changes, ends_only_by_a_cancel_or_a_lasting_refusal)
{
    struct shop shop = shop_open();
    struct weir_changes *changes = follow(shop.client, eager());
    struct weir_page page;
    pthread_t thread;
    pthread_create(&thread, NULL, cancel, changes);
    expect_weir(WEIR_CANCELLED, weir_changes_next(changes, 0, &page, &error));
    pthread_join(thread, NULL);
    weir_changes_free(changes);

    expect_ok(weir_table_define(shop.client, "brief", NULL, NULL, &error));
    struct weir_changes_options options = eager();
    expect_ok(weir_changes_open(shop.client, "brief", &options, &changes, &error));
    expect_ok(weir_table_drop(shop.client, "brief", &error));
    expect_ok(weir_table_define(shop.client, "brief", NULL, NULL, &error));
    expect_weir(WEIR_REFUSED, weir_changes_next(changes, 0, &page, &error));
    weir_changes_free(changes);
    shop_close(&shop);
}
