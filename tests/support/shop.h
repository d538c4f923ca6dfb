/* A broker with the table `t` (n BIGINT, price DECIMAL, s STRING), and libweir's client of it. */
#pragma once

#include "tests/support/broker.h"
#include "tests/support/tap.h"
#include "weir/weir.h"

#define SHOP_TABLE "tables: [{name: t, columns: {n: BIGINT, price: DECIMAL, s: STRING}}]\n"

struct shop {
    struct broker *broker;
    struct weir_client *client;
    struct tap *tap;
    struct weir_client *tapped; /* a client that goes through the tap */
};

struct shop shop_open(void);
void shop_close(struct shop *shop);
/* These return the watermark. A row may use single quotes, and NULL removes. */
const char *shop_put(struct shop *shop, const char *key, const char *row);
/* Rows {n: N, s: "xx..."} under the key N, for `count` values of N from `first`. */
const char *shop_fill(struct shop *shop, size_t first, size_t count, size_t text_len);

struct weir_client *client_of(struct weir_client_options options);
const char *text_of(struct weir_value value);
int64_t int_of(struct weir_value value);
/* With double quotes in place of single ones. */
const char *requoted(const char *text);

/* Expects a status of a call whose last argument is `&error`. */
#define expect_weir(wanted, call)                                               \
    do {                                                                        \
        struct weir_error error = {0};                                          \
        enum weir_status got = (call);                                          \
        cr_assert_eq(got, wanted, "%s gave %d: %s", #call, got, error.message); \
    } while (0)
#define expect_ok(call) expect_weir(WEIR_OK, call)
