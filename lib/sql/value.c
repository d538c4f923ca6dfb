#include "sql/value.h"

#include "sql/jtext.h"

#include <math.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* A text's rank is its first seven bytes, and then its length up to eight. */
enum { RANKED_BYTES = 7, LONGEST_TIMESTAMP = 64 };

const char *const sql_type_names[] = {"BOOLEAN", "BIGINT",    "DOUBLE", "DECIMAL",
                                      "STRING",  "TIMESTAMP", "JSON",   NULL};

static bool is_number(struct bytes json)
{
    return json.data[0] == '-' || (json.data[0] >= '0' && json.data[0] <= '9');
}

static struct value number_of(struct bytes text)
{
    return (struct value){VALUE_NUMBER, .number = decimal_of(text)};
}

static struct value instant_of(struct bytes text)
{
    struct value value = {0};
    value.kind = instant_parse(text, &value.instant) ? VALUE_INSTANT : VALUE_NULL;
    return value;
}

static struct value read_string(enum sql_type type, struct bytes escaped, struct buf *scratch)
{
    uint8_t plain[LONGEST_TIMESTAMP];
    if (type == SQL_STRING || type == SQL_JSON)
        return (struct value){VALUE_TEXT, .text = jtext_plain(escaped, scratch)};
    if (type == SQL_TIMESTAMP)
        return instant_of(memchr(escaped.data, '\\', escaped.len)
                              ? bytes_of(plain, jtext_unescape(escaped, plain, sizeof plain))
                              : escaped);
    return type == SQL_DECIMAL && jtext_is_number(escaped) ? number_of(escaped) : (struct value){0};
}

struct value value_read(enum sql_type type, struct bytes json, struct buf *scratch)
{
    uint8_t first = json.data[0];
    if (first == '"')
        return read_string(type, jtext_unquote(json), scratch);
    if (is_number(json) && type == SQL_DOUBLE) {
        struct decimal number = decimal_of(json);
        double nearest = decimal_to_double(&number);
        return (struct value){isinf(nearest) ? VALUE_NULL : VALUE_REAL, .real = {nearest, 0}};
    }
    if (is_number(json) && (type == SQL_BIGINT || type == SQL_DECIMAL || type == SQL_JSON))
        return number_of(json);
    if ((first == 't' || first == 'f') && (type == SQL_BOOLEAN || type == SQL_JSON))
        return (struct value){VALUE_TRUTH, .truth = first == 't'};
    if ((first == '{' || first == '[') && type == SQL_JSON)
        return (struct value){VALUE_NESTED, .text = json};
    return (struct value){0};
}

/* Against a double, a 64-bit integer stays exact and any other number is rounded. */
static struct value real_of(const struct decimal *number)
{
    int64_t integer;
    double nearest = decimal_to_double(number);
    int64_t excess =
        decimal_to_integer(number, &integer) ? (int64_t)(integer - (__int128)nearest) : 0;
    return (struct value){VALUE_REAL, .real = {nearest, excess}};
}

static struct value convert(const struct value *value, enum value_kind kind)
{
    if (value->kind == VALUE_NUMBER && kind == VALUE_REAL)
        return real_of(&value->number);
    return value->kind == VALUE_TEXT && kind == VALUE_INSTANT ? instant_of(value->text) : *value;
}

bool value_adapt(struct value *value, enum sql_type type)
{
    static const enum value_kind kinds[] = {
        [SQL_BOOLEAN] = VALUE_TRUTH,  [SQL_BIGINT] = VALUE_NUMBER, [SQL_DOUBLE] = VALUE_REAL,
        [SQL_DECIMAL] = VALUE_NUMBER, [SQL_STRING] = VALUE_TEXT,   [SQL_TIMESTAMP] = VALUE_INSTANT,
    };
    if (type == SQL_JSON || value->kind == VALUE_NULL)
        return true;
    *value = convert(value, kinds[type]);
    return value->kind == kinds[type];
}

static int order_texts(struct bytes a, struct bytes b)
{
    int order = a.len && b.len ? memcmp(a.data, b.data, min_u64(a.len, b.len)) : 0;
    return order ? ORDER(order, 0) : ORDER(a.len, b.len);
}

int value_order(const struct value *a, const struct value *b)
{
    if (a->kind != b->kind)
        return ORDER(a->kind, b->kind);
    switch (a->kind) {
    case VALUE_TRUTH:
        return ORDER(a->truth, b->truth);
    case VALUE_NUMBER:
        return decimal_compare(&a->number, &b->number);
    case VALUE_REAL:
        return a->real.nearest != b->real.nearest ? ORDER(a->real.nearest, b->real.nearest)
                                                  : ORDER(a->real.excess, b->real.excess);
    case VALUE_INSTANT:
        return a->instant.seconds != b->instant.seconds
                   ? ORDER(a->instant.seconds, b->instant.seconds)
                   : ORDER(a->instant.ticks, b->instant.ticks);
    case VALUE_TEXT:
    case VALUE_NESTED:
        return order_texts(a->text, b->text);
    default:
        return 0;
    }
}

bool value_compare(const struct value *a, const struct value *b, int *order)
{
    struct value left = convert(a, b->kind), right = convert(b, a->kind);
    *order = value_order(&left, &right);
    return left.kind == right.kind && left.kind != VALUE_NULL && left.kind != VALUE_NESTED;
}

static int64_t rank_double(double number)
{
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
}

int64_t value_rank_text(struct bytes text)
{
    uint64_t bits = min_u64(text.len, RANKED_BYTES + 1);
    for (size_t i = 0; i < text.len && i < RANKED_BYTES; i++)
        bits |= (uint64_t)text.data[i] << (56 - 8 * i);
    return (int64_t)bits ^ INT64_MIN;
}

int64_t value_last_rank_of_prefix(struct bytes prefix)
{
    uint64_t rest = UINT64_MAX >> 8 * min_u64(prefix.len, RANKED_BYTES);
    return (int64_t)(((uint64_t)(value_rank_text(prefix) ^ INT64_MIN)) | rest) ^ INT64_MIN;
}

/* Twice the microseconds, and one more for anything finer. */
static bool rank_instant(struct instant instant, int64_t *rank)
{
    const uint64_t microsecond = INSTANT_TICKS_PER_SECOND / 1000000;
    bool is_finer = instant.ticks % microsecond;
    *rank = 2 * (instant.seconds * 1000000 + (int64_t)(instant.ticks / microsecond)) + is_finer;
    return !is_finer;
}

bool value_rank(enum sql_type type, const struct value *value, int64_t *rank)
{
    switch (type) {
    case SQL_BOOLEAN:
        *rank = value->truth;
        return true;
    case SQL_BIGINT:
        return decimal_to_integer(&value->number, rank);
    case SQL_DOUBLE:
        *rank = rank_double(value->real.nearest);
        return !value->real.excess;
    case SQL_DECIMAL:
        *rank = rank_double(decimal_to_double(&value->number));
        return false;
    case SQL_STRING:
        *rank = value_rank_text(value->text);
        return value->text.len <= RANKED_BYTES;
    case SQL_TIMESTAMP:
        return rank_instant(value->instant, rank);
    default:
        *rank = 0;
        return false;
    }
}

bool value_rank_json(enum sql_type type, struct bytes json, int64_t *rank)
{
    *rank = 0;
    if (type == SQL_JSON)
        return true;
    if (type == SQL_STRING) {
        uint8_t start[RANKED_BYTES + 1];
        if (json.data[0] != '"')
            return false;
        *rank = value_rank_text(
            bytes_of(start, jtext_unescape(jtext_unquote(json), start, sizeof start)));
        return true;
    }
    struct value value = value_read(type, json, NULL);
    return value.kind != VALUE_NULL && (value_rank(type, &value, rank) || type != SQL_BIGINT);
}
