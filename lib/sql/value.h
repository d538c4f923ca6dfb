/*
 * Column types and their values.
 *
 * Every value of a column also has a rank: 64 bits that sort as the values do, though unequal
 * values may share one. Comparing ranks settles nearly every row, and only a tie reads its text.
 */
#pragma once

#include "base/buf.h"
#include "sql/decimal.h"
#include "sql/instant.h"

enum sql_type {
    SQL_BOOLEAN,
    SQL_BIGINT,
    SQL_DOUBLE,
    SQL_DECIMAL,
    SQL_STRING,
    SQL_TIMESTAMP,
    SQL_JSON
};

/* By type, and then NULL. */
extern const char *const sql_type_names[];

enum value_kind {
    VALUE_NULL,
    VALUE_TRUTH,
    VALUE_NUMBER,
    VALUE_REAL,
    VALUE_TEXT,
    VALUE_INSTANT,
    VALUE_NESTED, /* a JSON object or array */
};

/* It borrows its bytes. */
struct value {
    enum value_kind kind;
    union {
        bool truth;
        struct decimal number;
        struct {
            double nearest;
            int64_t excess; /* what a 64-bit integer lost in becoming `nearest` */
        } real;
        struct bytes text;
        struct instant instant;
    };
};

/* Reads well-formed JSON as `type`; NULL if it is none. Text may be left in `scratch`. */
struct value value_read(enum sql_type type, struct bytes json, struct buf *scratch);
/* Gives a constant the form in which it compares with `type`. Returns false if it has none. */
bool value_adapt(struct value *value, enum sql_type type);

/* Returns false if the two cannot be compared, which in SQL is unknown. */
bool value_compare(const struct value *a, const struct value *b, int *order);
/* An order for sorting, in which everything has a place and NULL is first. */
int value_order(const struct value *a, const struct value *b);

/* Ranks JSON that is not null. Returns false if it is no value of `type`. */
bool value_rank_json(enum sql_type type, struct bytes json, int64_t *rank);
/* Ranks an adapted constant. Returns whether any value of that rank is equal to it. */
bool value_rank(enum sql_type type, const struct value *value, int64_t *rank);
int64_t value_rank_text(struct bytes text);
/* The highest rank of a text that starts with `prefix`. */
int64_t value_last_rank_of_prefix(struct bytes prefix);
