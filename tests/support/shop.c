#include "tests/support/shop.h"

#include <criterion/criterion.h>
#include <stdio.h>

struct weir_client *client_of(struct weir_client_options options)
{
    struct weir_client *client;
    expect_ok(weir_client_new(&options, &client, &error));
    return client;
}

struct shop shop_open(void)
{
    struct shop shop = {.broker = broker_start(SHOP_TABLE)};
    broker_pin_ports(shop.broker);
    shop.client = client_of((struct weir_client_options){.url = broker_url(shop.broker, "/")});
    shop.tap = tap_start(shop.broker->ports[LISTENER_HTTP]);
    shop.tapped = client_of((struct weir_client_options){.url = shop.tap->url});
    return shop;
}

void shop_close(struct shop *shop)
{
    weir_client_free(shop->client);
    weir_client_free(shop->tapped);
    broker_stop(shop->broker);
}

const char *requoted(const char *text)
{
    char *copy = textf("%s", text);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    return copy;
}

static const char *write_and_free(struct shop *shop, struct weir_batch *batch)
{
    struct weir_written written;
    expect_ok(weir_write(shop->client, "t", batch, NULL, &written, &error));
    weir_batch_free(batch);
    return textf("%s", written.watermark);
}

const char *shop_put(struct shop *shop, const char *key, const char *row)
{
    struct weir_batch *batch = weir_batch_new();
    expect_ok(row ? weir_batch_put(batch, key, requoted(row), strlen(row), &error)
                  : weir_batch_remove(batch, key, &error));
    return write_and_free(shop, batch);
}

const char *shop_fill(struct shop *shop, size_t first, size_t count, size_t text_len)
{
    struct weir_batch *batch = weir_batch_new();
    const char *text = text_repeat("x", text_len);
    char key[32], *row = scratch_alloc(text_len + 64);
    for (size_t n = first; n < first + count; n++) {
        snprintf(key, sizeof key, "%zu", n);
        int len = snprintf(row, text_len + 64, "{\"n\":%zu,\"s\":\"%s\"}", n, text);
        ASSERT(weir_batch_put(batch, key, row, (size_t)len, NULL) == WEIR_OK);
    }
    return write_and_free(shop, batch);
}

const char *text_of(struct weir_value value)
{
    char *text = scratch_alloc(value.len + 1);
    weir_value_text(value, text, value.len + 1);
    return text;
}

int64_t int_of(struct weir_value value)
{
    int64_t number = 0;
    if (!weir_value_int64(value, &number))
        cr_assert_fail("%s is no integer", text_of(value));
    return number;
}
