#include "tools/source/field.h"

#include "base/escape.h"
#include "sql/jtext.h"

#include <ctype.h>
#include <time.h>

enum { DATE_LEN = sizeof "2000-01-01" - 1, STAMP_LEN = sizeof "2000-01-01T00:00:00" - 1 };

static bool write_boolean(struct buf *out, struct bytes text)
{
    static const char *const words[] = {"f", "t", "0", "1", "false", "true"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strlen(words[i]) == text.len &&
            !strncasecmp(words[i], (const char *)text.data, text.len)) {
            buf_append(out, i % 2 ? BYTES("true") : BYTES("false"));
            return true;
        }
    return false;
}

/* JSON is stricter than SQL: it takes neither 007 nor .5 */
static bool write_number(struct buf *out, enum sql_type type, struct bytes text)
{
    size_t start = out->len;
    if (bytes_start_with(text, BYTES("-"))) {
        buf_append_byte(out, '-');
        text = bytes_skip(text, 1);
    }
    while (text.len > 1 && text.data[0] == '0' && isdigit(text.data[1]))
        text = bytes_skip(text, 1);
    if (bytes_start_with(text, BYTES(".")))
        buf_append_byte(out, '0');
    buf_append(out, text);
    struct bytes json = bytes_skip(buf_bytes(out), start);
    int64_t rank;
    return jtext_is_number(json) && (type == SQL_DECIMAL || value_rank_json(type, json, &rank));
}

/* SQLite's other way of keeping a time: seconds since 1970. */
static bool write_seconds(struct buf *out, struct bytes text)
{
    time_t seconds = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (!isdigit(text.data[i]) || i > 10)
            return false;
        seconds = seconds * 10 + text.data[i] - '0';
    }
    struct tm utc;
    char stamp[32];
    buf_append(out, bytes_of(stamp, strftime(stamp, sizeof stamp, "\"%FT%TZ\"",
                                             gmtime_r(&seconds, &utc))));
    return text.len;
}

/* As RFC 3339. A time with no zone is taken as UTC. */
static bool write_timestamp(struct buf *out, struct bytes text)
{
    struct instant instant;
    if (!instant_parse(text, &instant))
        return write_seconds(out, text);
    size_t len = DATE_LEN;
    while (len < text.len && !strchr("+-Zz", text.data[len]))
        len++;
    struct bytes zone = bytes_skip(text, len);
    char stamp[] = "\"0000-00-00T00:00:00";
    memcpy(stamp + 1, text.data, min_u64(len, STAMP_LEN));
    stamp[1 + DATE_LEN] = 'T';
    buf_append(out, BYTES(stamp));
    if (len > STAMP_LEN)
        buf_append(out, bytes_of(text.data + STAMP_LEN, len - STAMP_LEN));
    if (zone.len <= 1 || bytes_start_with(BYTES("+00:00"), zone))
        buf_append(out, BYTES("Z\""));
    else
        buf_printf(out, "%.3s:%.2s\"", zone.data,
                   zone.len > 3 ? (const char *)zone.data + zone.len - 2 : "00");
    return true;
}

/* PostgreSQL nests deeper than Weir, which also needs a few levels for what surrounds a value. */
static bool write_json(struct buf *out, struct bytes text)
{
    enum { SURROUNDING_DEPTH = 4 };
    while (text.len && isspace(text.data[0]))
        text = bytes_skip(text, 1);
    struct jtext_walk walk = {text.data, text.data + text.len, .depth = SURROUNDING_DEPTH};
    struct bytes value;
    if (!jtext_take(&walk, &value))
        return false;
    jtext_append_on_one_line(out, value);
    return true;
}

static bool write_typed(struct buf *out, enum sql_type type, struct bytes text)
{
    switch (type) {
    case SQL_BOOLEAN:
        return write_boolean(out, text);
    case SQL_TIMESTAMP:
        return write_timestamp(out, text);
    case SQL_JSON:
        return write_json(out, text);
    case SQL_STRING:
        escape_quoted(out, text);
        return true;
    default:
        return write_number(out, type, text);
    }
}

bool field_write(struct buf *out, enum sql_type type, struct bytes text)
{
    size_t start = out->len;
    if (text.data && write_typed(out, type, text))
        return true;
    out->len = start;
    buf_append(out, BYTES("null"));
    return !text.data;
}
