/* Calls on tables and queries. In a body that these take, a backtick stands for a double quote. */
#pragma once

#include "tests/support/dialogue.h"
#include "tests/support/http.h"

#define ORDERS "tables: [{name: orders, columns: {status: STRING, n: BIGINT}}]\n"

const char *quoted(const char *text);
/* table_post(broker, "orders/scan", "{}", 200) */
struct json_object *table_post(struct broker *broker, const char *path, const char *body,
                               int status);
struct json_object *table_define(struct broker *broker, const char *name, const char *body,
                                 int status);
/* Sets a row of `orders`, or with "null" removes it. Returns the watermark. */
const char *put_order(struct broker *broker, const char *key, const char *row);
/* Sets the rows `first` to `last` of `orders` to {"n": n, "pad": ...}. */
void put_orders(struct broker *broker, int first, int last, int n, size_t padding);
/* Every line of the answer to a pull query, as an array. */
struct json_object *pull_query(struct broker *broker, const char *sql);
size_t json_count_at(struct json_object *json, const char *pointer);

/* A streamed answer, read a line or an event at a time. */
struct answer {
    struct stream stream;
    struct buf in;
    size_t used;
    char last_id[80];
};

struct asking {
    const char *sql, *policy;
    bool is_events;
    const char *last_id, *headers;
};

/* Returns before the first line. */
#define ask(broker, ...) ask_with(broker, (struct asking){.sql = __VA_ARGS__})
struct answer *ask_with(struct broker *broker, struct asking asking);
/* NULL at the end of the stream. The caller puts it. */
struct json_object *answer_take(struct answer *answer);
/* The same for a line that must come, and that lasts until the test ends. */
struct json_object *answer_next(struct answer *answer);
void expect_line(struct answer *answer, const char *wanted);
/* Returns how many lines came before the one with this key. */
size_t skip_to(struct answer *answer, const char *key);
void answer_close(struct answer *answer);
