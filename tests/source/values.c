/* Types, digits, long values, awkward keys and awkward names. */
#include "tests/source/rig.h"
#include "tools/source/field.h"

struct sample {
    const char *type, *literal, *weir_type, *json;
};

/* One column for each sample. In the log's mode the row comes through the stream. */
static void copy_samples(enum product product, const char *mode, const struct sample *samples,
                         size_t count)
{
    struct rig *rig = rig_start(product);
    const char *columns = "id int PRIMARY KEY", *values = "1";
    for (size_t i = 0; i < count; i++) {
        columns = textf("%s, c%c %s", columns, (char)('a' + i), samples[i].type);
        values = textf("%s, %s", values, samples[i].literal);
    }
    ask(rig->db, "CREATE TABLE orders (%s)", columns);
    rig_configure(rig, mode, "");
    expect_run(rig, 0, 0);
    ask(rig->db, "INSERT INTO orders VALUES (%s)", values);
    ask(rig->db, "INSERT INTO orders (id) VALUES (2)");
    expect_run(rig, 2, 2);
    const char *rows = rig_scan(rig);
    struct json_object *table = http(rig->broker, "GET", "/v1/tables/orders").json;
    for (size_t i = 0; i < count; i++) {
        const char *name = textf("c%c", (char)('a' + i));
        cr_assert_str_eq(json_text_at(table, textf("/columns/%s", name)), samples[i].weir_type,
                         "%s", samples[i].type);
        expect_contains(rows,
                        textf("\"%s\":%s%c", name, samples[i].json, i + 1 < count ? ',' : '}'));
        expect_contains(rows, textf("\"%s\":null", name));
    }
    expect_contains(rig_run(rig, "--once", "--reconcile")->out, "\"changed\": 0");
}

static struct sample long_text(const char *type)
{
    const char *text = text_repeat("aé😀", 3000);
    return (struct sample){type, textf("'%s'", text), "STRING", textf("\"%s\"", text)};
}

#define DIGITS "12345678901234567890123456789.000000001"

static void copy_postgres_samples(enum product product, const char *mode)
{
    const struct sample samples[] = {
        {"bigint", "-9223372036854775808", "BIGINT", "-9223372036854775808"},
        {"numeric", DIGITS, "DECIMAL", DIGITS},
        {"numeric", "'NaN'", "DECIMAL", "null"},
        {"float8", "0.1::float8 + 0.2", "DOUBLE", "0.30000000000000004"},
        {"float4", "'-Infinity'", "DOUBLE", "null"},
        {"bool", "true", "BOOLEAN", "true"},
        {"timestamptz", "'2024-03-01 01:02:03.000456+02'", "TIMESTAMP",
         "\"2024-02-29T23:02:03.000456Z\""},
        {"timestamp", "'2024-03-01 01:02:03'", "TIMESTAMP", "\"2024-03-01T01:02:03Z\""},
        {"timestamp", "'infinity'", "TIMESTAMP", "null"},
        {"date", "'2024-03-01'", "STRING", "\"2024-03-01\""},
        {"json", "E'{\"n\":\\n" DIGITS "}'", "JSON", "{\"n\": " DIGITS "}"},
        {"json", "' 7 '", "JSON", "7"},
        {"jsonb", "(repeat('[', 61) || repeat(']', 61))::jsonb", "JSON", "null"},
        {"bytea", "'\\x00ff'", "STRING", "\"\\\\x00ff\""},
        {"int[]", "'{1,2}'", "STRING", "\"{1,2}\""},
        {"information_schema.cardinal_number", "7", "BIGINT", "7"},
        {"text", "''", "STRING", "\"\""},
        {"text", "E'\"\\n'", "STRING", "\"\\\"\\u000a\""},
        long_text("text"),
    };
    copy_samples(product, mode, samples, COUNT_OF(samples));
}

Test(values, of_postgres_through_odbc)
{
    copy_postgres_samples(POSTGRES_ODBC, "full_load");
}

Test(values, of_postgres_through_its_log)
{
    copy_postgres_samples(POSTGRES, "logical_replication");
}

Test(values, of_mariadb)
{
    const struct sample samples[] = {
        {"bigint unsigned", "18446744073709551615", "DECIMAL", "18446744073709551615"},
        {"int(5) zerofill", "42", "BIGINT", "42"},
        {"decimal(38, 9)", DIGITS, "DECIMAL", DIGITS},
        {"double", "0.1e0 + 0.2e0", "DOUBLE", "0.30000000000000004"},
        {"bit(1)", "1", "BOOLEAN", "true"},
        {"timestamp(6) NULL", "FROM_UNIXTIME(86400.000001)", "TIMESTAMP",
         "\"1970-01-02T00:00:00.000001Z\""},
        {"datetime", "'0000-00-00 00:00:00'", "TIMESTAMP", "null"},
        {"varbinary(4)", "x'00ff'", "STRING", "\"00ff\""},
        {"enum('int', 'blob')", "'blob'", "STRING", "\"blob\""},
        {"point", "POINT(1, 2)", "STRING", "\"POINT(1 2)\""},
        long_text("mediumtext"),
    };
    copy_samples(MARIADB, "full_load", samples, COUNT_OF(samples));
}

Test(values, of_sqlite)
{
    const struct sample samples[] = {
        {"integer", "9223372036854775807", "BIGINT", "9223372036854775807"},
        {"integer", "'many'", "BIGINT", "null"},
        {"real", "0.1 + 0.2", "DOUBLE", "3.00000000000000044408e-01"},
        {"decimal(9, 2)", "12.5", "DECIMAL", "12.5"},
        {"boolean", "0", "BOOLEAN", "false"},
        {"datetime", "86400", "TIMESTAMP", "\"1970-01-02T00:00:00Z\""},
        {"blob", "x'00ff'", "STRING", "\"00ff\""},
        {"json", "'[1]'", "JSON", "[1]"},
        {"json", "'{oops'", "JSON", "\"{oops\""},
        {"", "5", "STRING", "\"5\""},
        long_text("text"),
    };
    copy_samples(SQLITE, "full_load", samples, COUNT_OF(samples));
}

Test(values, of_unknown_length_come_whole)
{
    const struct sample samples[] = {long_text("nvarchar(4000)")};
    copy_samples(SQLSERVER, "full_load", samples, COUNT_OF(samples));
}

Test(values, become_json_or_null)
{
    static const struct {
        enum sql_type type;
        const char *text, *json;
    } cases[] = {
        {SQL_DECIMAL, "-.50", "-0.50"},
        {SQL_DECIMAL, "", "null"},
        {SQL_DECIMAL, "1,\"x\":2", "null"},
        {SQL_DOUBLE, "1.5000000000000000e+000", "1.5000000000000000e+000"},
        {SQL_BIGINT, "9223372036854775808", "null"},
        {SQL_BIGINT, "1.5", "null"},
        {SQL_BOOLEAN, "2", "null"},
        {SQL_TIMESTAMP, "2024-03-01", "\"2024-03-01T00:00:00Z\""},
        {SQL_TIMESTAMP, "2024-03-01 10:30-0530", "\"2024-03-01T10:30:00-05:30\""},
        {SQL_TIMESTAMP, "2024-03-01 10:30:00.5+02", "\"2024-03-01T10:30:00.5+02:00\""},
        {SQL_TIMESTAMP, "0044-03-15 00:00:00+00 BC", "null"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf out = {0};
        bool fits = field_write(&out, cases[i].type, bytes_str(cases[i].text));
        cr_assert_str_eq((const char *)scratch_take(&out).data, cases[i].json);
        cr_assert_eq(fits, strcmp(cases[i].json, "null") != 0);
    }
}

/* The quota stops the load at every row, so each key also serves as a place to resume from. */
static void copy_awkward_keys(enum product product, const char *quote, const char *text_type)
{
    static const char *const rows[][3] = {
        {"", "", "%/%"},           {"", "/", "%/%2F"},
        {"/", "", "%2F/%"},        {"a/b", "c", "a%2Fb/c"},
        {"a", "b/c", "a/b%2Fc"},   {"+", "#", "%2B/%23"},
        {"%2F", "%", "%252F/%25"}, {"é''; --", "?\t", "é'; --/?%09"},
    };
    struct rig *rig = rig_start(product);
    const char *table = textf("%sor.der%s%s s%s", quote, quote, quote, quote);
    ask(rig->db, "CREATE TABLE %s (%sselect?%s %s, %sé%s %s, PRIMARY KEY (%sé%s, %sselect?%s))",
        table, quote, quote, text_type, quote, quote, text_type, quote, quote, quote, quote);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        ask(rig->db, "INSERT INTO %s VALUES ('%s', '%s')", table, rows[i][1], rows[i][0]);
    for (size_t i = 1; i <= COUNT_OF(rows); i++) {
        rig_configure(rig, "full_load",
                      textf("from: '\"or.der%s s\"', events_quota: {per_month: %zu}",
                            *quote == '"' ? "\"\"" : quote, i));
        expect_run(rig, 1, 1);
    }
    struct json_object *copy = rig_rows(rig);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        cr_assert(json_object_object_get(copy, rows[i][2]), "%s", json_object_to_json_string(copy));
}

Test(keys, and_names_may_be_awkward_in_postgres)
{
    copy_awkward_keys(POSTGRES_ODBC, "\"", "text");
}

Test(keys, and_names_may_be_awkward_in_mariadb)
{
    copy_awkward_keys(MARIADB, "`", "varchar(20)");
}

Test(keys, and_names_may_be_awkward_in_sqlite)
{
    copy_awkward_keys(SQLITE, "\"", "text");
}

Test(keys, that_are_missing_null_or_repeated_are_reported)
{
    struct rig *rig = rig_start(SQLITE);
    ask(rig->db, "CREATE TABLE orders AS SELECT 1 AS a, NULL AS b UNION SELECT 1, 2");
    rig_configure(rig, "full_load", "");
    expect_refusal(rig, WORDS("has no primary key"));
    rig_configure(rig, "full_load", "key: c");
    expect_refusal(rig, WORDS("key names \"c\"", "are a, b"));
    rig_configure(rig, "full_load", "key: b");
    expect_refusal(rig, WORDS("NULL in the key column \"b\""));
    rig_configure(rig, "full_load", "key: a, columns: b");
    expect_contains(expect_run(rig, 2, 2), "have the key of another");
}
