/* What SQLite cannot be asked about: exact types, paths, patterns, limits and errors. */
#include "sql/statement.h"
#include "tests/support/table.h"

static const struct column columns[] = {
    {{(const uint8_t *)"amount", 6}, SQL_DECIMAL},
    {{(const uint8_t *)"timestamp", 9}, SQL_TIMESTAMP},
    {{(const uint8_t *)"Name", 4}, SQL_STRING},
    {{(const uint8_t *)"doc", 3}, SQL_JSON},
};
static const struct schema schema = {columns, COUNT_OF(columns)};

enum verdict { NO, YES, UNKNOWN, TOO_COSTLY };

static enum verdict holds(const struct block *block, const char *where)
{
    struct sql_error error;
    struct statement *statement = statement_compose(&schema, NULL, 0, quoted(where), &error);
    cr_assert(statement, "%s: %s", where, error.message);
    struct sieve sieve = {0};
    struct mask rows = block->live;
    bool is_done = predicate_sift(statement->where, block, &rows, &sieve);
    sieve_fini(&sieve);
    statement_free(statement);
    return !is_done ? TOO_COSTLY : mask_is_empty(&rows) ? NO : YES;
}

static void expect(const char *json, enum verdict wanted, const char *const *predicates)
{
    struct block *block = block_new(&schema);
    struct row *row = row_write(scratch_alloc(row_size_for(strlen(json) + 1)), BYTES("k"),
                                bytes_str(quoted(json)), BYTES(""));
    cr_assert(block_put(block, 70, &schema, row, &(struct misfit){0}));
    for (; *predicates; predicates++) {
        enum verdict verdict = holds(block, *predicates);
        if (verdict == NO && holds(block, textf("NOT (%s)", *predicates)) == NO)
            verdict = UNKNOWN;
        cr_assert_eq(verdict, wanted, "%s gave %d", *predicates, verdict);
    }
    free(block);
}

static void expect_error(const char *where, const char *part)
{
    struct sql_error error;
    cr_assert(!statement_compose(&schema, NULL, 0, quoted(where), &error), "%s", where);
    expect_contains(error.message, part);
}

Test(sql, decimals_compare_to_their_last_digit)
{
    const char *row = "{`amount`: 0.10000000000000000000000000010}";
    expect(row, YES,
           WORDS("amount > 0.1", "amount = 1.000000000000000000000000001e-1",
                 "amount < .10000000000000000000000000011"));
    expect(row, NO, WORDS("amount = 0.1", "amount IN (0.1, 2)", "amount BETWEEN -1e400 AND 0.1"));
    expect("{`amount`: `-1e400`}", YES, WORDS("amount < -9e399", "amount = -10e399"));
}

Test(sql, timestamps_compare_across_zones_and_below_a_microsecond)
{
    const char *row = "{`timestamp`: `2024-03-01T01:00:00.0000001\\u002b02:00`}";
    expect(row, YES,
           WORDS("timestamp = '2024-02-29 23:00:00.000000100'",
                 "timestamp > TIMESTAMP '2024-02-29T23:00:00Z'",
                 "timestamp < '2024-02-29T18:00:00.0000002-05'", "timestamp < '2024-03-01'"));
    expect_error("timestamp = '2023-02-29'", "cannot be compared");
    struct instant instant;
    cr_assert(instant_parse(BYTES("2001-09-09T01:46:40Z"), &instant) &&
              instant.seconds == 1000000000);
}

Test(sql, paths_reach_into_json)
{
    const char *row = "{`doc`: {`a`: [{`b`: 1}, {`b`: 9, `Cc`: `x`}], `none`: [], `s`: `1`}}";
    expect(row, YES,
           WORDS("doc.a[0].b = 1", "doc.a[any].b > 8", "9 = doc.a[any].b", "DOC.a[1].cc = 'x'",
                 "doc.a[2] IS NULL", "doc.a IS NOT NULL", "doc.a[any].cc LIKE 'x'"));
    expect(row, NO, WORDS("doc.a[any].b BETWEEN 2 AND 8", "doc.none[any] = 1"));
    expect(row, UNKNOWN,
           WORDS("doc.s = 1", "doc.a[1].`cc` = 'x'", "doc.x[any] = 1", "doc.s IN (1)"));
}

Test(sql, patterns_see_characters_and_not_escapes)
{
    const char *row = "{`N\\u0061me`: `\\u00c9t\\u00e9 \\ud83d\\ude00`}";
    expect(row, YES,
           WORDS("name = 'Été 😀'", "name ILIKE 'éTÉ _'", "name REGEX 't. .$'", "_key = 'k'"));
    expect(row, NO, WORDS("name LIKE 'é%'", "name REGEX '^t'"));
    expect("{}", UNKNOWN, WORDS("name NOT REGEX ''"));
}

Test(sql, work_on_patterns_is_bounded)
{
    const char *row = textf("{`Name`: `%sb!`}", text_repeat("a", 50000));
    expect(row, TOO_COSTLY,
           WORDS("name REGEX '^(a+)+$'", "name REGEX '[ac]a*+b[cd]'",
                 textf("name LIKE '%%%s_!_'", text_repeat("a", 500))));
    expect(row, YES, WORDS("name REGEX '^(a|b)*!'", "name LIKE '%a%a%a%b_'"));
}

Test(sql, errors_say_where_and_what_was_meant)
{
    expect_error("name = 'é' AND amont > 1",
                 "at position 16: there is no column \"amont\"; did you mean \"amount\"?");
    expect_error("`name` = 'a'", "did you mean \"Name\"?");
    expect_error("amount = 'a'", "amount is DECIMAL");
    expect_error("name = 'a", "at position 8: this quote is never closed");
    expect_error("name REGEX '('", "missing closing parenthesis");
    expect_error("amount >", "the text ends");
    expect_error("amount.x = 1", "only a JSON column has paths");
    expect_error(text_repeat("(", 1000), "nested at most 64");
    expect_error(text_repeat("NOT ", 1000), "nested at most 64");
    expect_error(text_repeat("amount = 1 OR ", 2000), "at most 1024 conditions");
    expect_error(text_repeat(" ", SQL_MAX_BYTES + 1), "the most is 65536");
}
