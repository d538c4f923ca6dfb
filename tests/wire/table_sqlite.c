/* Seeded random predicates, on both executors and in ORDER BY, against SQLite. */
#include "tests/support/table.h"

#include <sqlite3.h>

enum { ROWS = 400, PREDICATES = 1000 };

#define PICK(words) (words)[rand_r(seed) % COUNT_OF(words)]

/* Each of these reads the same in JSON and in SQL, but for the quotes of a text. */
static const char *const integers[] = {"null",
                                       "0",
                                       "1",
                                       "-1",
                                       "2",
                                       "7",
                                       "100",
                                       "9007199254740992",
                                       "9007199254740993",
                                       "9223372036854775806",
                                       "9223372036854775807",
                                       "-9223372036854775807",
                                       "-9223372036854775808"};
static const char *const reals[] = {"null",    "0.0",   "-0.0",   "1.0",
                                    "1.5",     "-1.5",  "0.1",    "1e2",
                                    "-2.5e-3", "1e300", "-1e300", "9007199254740992.0",
                                    "1e19",    "-1e19"};
static const char *const texts[] = {"",        "a",        "A",        "ab",        "a_b", "é",
                                    "abcdefg", "abcdefgh", "abcdefgi", "abcdefghi", "zé%"};
static const char *const patterns[] = {"%",         "",   "a%",  "%b",  "_",    "a_b", "%c%h",
                                       "abcdefgh%", "A%", "__%", "%é%", "a!_%", "%!%"};
static const char *const truths[] = {"null", "true", "false"};
static const char *const operators[] = {"=", "!=", "<>", "<", "<=", ">", ">="};
static const char *const negations[] = {"", "NOT "};

enum family { NUMBERS, TEXTS, TRUTHS };

static const char *constant(unsigned *seed, enum family family)
{
    if (family == NUMBERS)
        return rand_r(seed) % 2 ? PICK(integers) : PICK(reals);
    if (family == TRUTHS)
        return PICK(truths);
    return rand_r(seed) % 10 ? textf("'%s'", PICK(texts)) : "null";
}

static const char *column(unsigned *seed, enum family family)
{
    static const char *const numbers[] = {"i", "j", "d", "m", "doc.x"}, *const words[] = {"s", "t"};
    return family == NUMBERS ? PICK(numbers) : family == TEXTS ? PICK(words) : "b";
}

static const char *condition(unsigned *seed)
{
    enum family family = (enum family)(rand_r(seed) % 8 * 2 / 7);
    const char *subject = column(seed, family), *not = PICK(negations);
    const char *a = constant(seed, family), *b = constant(seed, family), *op = PICK(operators);
    switch (rand_r(seed) % 8) {
    case 0:
        return textf("%s IS %sNULL", subject, not );
    case 1:
        return textf("%s %sBETWEEN %s AND %s", subject, not, a, b);
    case 2:
        for (int more = rand_r(seed) % 12; more; more--)
            a = textf("%s, %s", a, constant(seed, family));
        return textf("%s %sIN (%s)", subject, not, a);
    case 3:
        return textf("%s %s %s", subject, op, column(seed, family));
    case 4:
        return textf("%s %s %s", a, op, subject);
    case 5:
        return family == TRUTHS ? "b" : textf("s %sLIKE '%s' ESCAPE '!'", not, PICK(patterns));
    default:
        return textf("%s %s %s", subject, op, a);
    }
}

static const char *predicate(unsigned *seed, int depth)
{
    int shape = depth ? rand_r(seed) % 6 : 0;
    if (shape < 2)
        return condition(seed);
    const char *left = predicate(seed, depth - 1), *right = predicate(seed, depth - 1);
    return shape == 2   ? textf("NOT (%s)", left)
           : shape == 3 ? textf("(%s OR %s)", left, right)
                        : textf("%s %s %s", left, shape == 4 ? "AND" : "OR", right);
}

static sqlite3 *fill(struct broker *broker, unsigned *seed)
{
    sqlite3 *database;
    struct buf lines = {0}, sql = {0};
    buf_printf(&sql, "PRAGMA case_sensitive_like = ON; CREATE TABLE doc"
                     " (key INT, i INT, j INT, m INT, x INT, d REAL, s TEXT, t TEXT, b INT);");
    for (int key = 0; key < ROWS; key++) {
        const char *i = PICK(integers), *j = PICK(integers), *m = PICK(integers);
        const char *x = PICK(integers), *d = PICK(reals), *b = PICK(truths);
        const char *s = constant(seed, TEXTS), *t = constant(seed, TEXTS);
        buf_printf(&sql, "INSERT INTO doc VALUES (%d,%s,%s,%s,%s,%s,%s,%s,%s);", key, i, j, m, x, d,
                   s, t, b);
        buf_printf(&lines,
                   "{`key`:`%03d`,`row`:{`i`:%s,`j`:%s,`m`:%s,`doc`:{`x`:%s},`d`:%s,`s`:%s,`t`:%s,`"
                   "b`:%s}}\n",
                   key, i, j, m, x, d, s, t, b);
    }
    for (size_t i = 0; i < lines.len; i++)
        lines.data[i] = lines.data[i] == '\'' ? '`' : lines.data[i];
    table_post(broker, "doc/rows", (const char *)scratch_take(&lines).data, 200);
    cr_assert(!sqlite3_open(":memory:", &database));
    cr_assert(!sqlite3_exec(database, (const char *)scratch_take(&sql).data, NULL, NULL, NULL));
    return database;
}

static int add_key(void *keys, int count, char **values, char **names)
{
    (void)count, (void)names;
    buf_printf(keys, "%s ", values[0]);
    return 0;
}

static const char *keys_in_sqlite(sqlite3 *database, const char *sql)
{
    struct buf keys = {0};
    cr_assert(!sqlite3_exec(database, sql, add_key, &keys, NULL), "%s: %s", sql,
              sqlite3_errmsg(database));
    return (const char *)scratch_take(&keys).data;
}

static const char *keys_in_answer(const char *answer, bool sorts)
{
    struct buf keys = {0};
    int times[ROWS] = {0};
    while ((answer = strstr(answer, "\"key\":\""))) {
        long key = strtol(answer += strlen("\"key\":\""), NULL, 10);
        times[key]++;
        if (!sorts)
            buf_printf(&keys, "%ld ", key);
    }
    for (int key = 0; sorts && key < ROWS; key++)
        while (times[key]--)
            buf_printf(&keys, "%d ", key);
    return (const char *)scratch_take(&keys).data;
}

static void expect_same_order(struct broker *broker, sqlite3 *database, const char *where,
                              unsigned *seed)
{
    static const char *const ways[] = {"", "DESC", "ASC NULLS LAST", "DESC NULLS FIRST"};
    const char *first = column(seed, TEXTS), *way = PICK(ways), *second = column(seed, NUMBERS);
    const char *rest =
        textf("FROM doc WHERE %s ORDER BY %s %s, %s %s", where, first, way, second, PICK(ways));
    int limit = rand_r(seed) % ROWS;
    const char *body = textf("{\"sql\": \"SELECT b %s LIMIT %d\"}", rest, limit);
    cr_assert_str_eq(
        keys_in_answer(http(broker, "POST", "/v1/query", body, .status = 200).body, false),
        keys_in_sqlite(database, textf("SELECT key %s, key LIMIT %d", rest, limit)), "%s", body);
}

static void agree(unsigned seed)
{
    struct broker *broker = broker_start(
        "tables: [{name: doc, partitions: 3, columns: {i: BIGINT, j: BIGINT, m: DECIMAL, doc: JSON,"
        " d: DOUBLE, s: STRING, t: STRING, b: BOOLEAN}}]");
    sqlite3 *database = fill(broker, &seed);
    for (int i = 0; i < PREDICATES; i++) {
        const char *where = predicate(&seed, i % 4);
        const char *wanted = keys_in_sqlite(database, textf("SELECT key FROM doc WHERE %s", where));
        for (const char *const *executor = WORDS("caller_runs", "parallel"); *executor;
             executor++) {
            const char *body =
                quoted(textf("{`where`: `%s`, `columns`: [], `executor`: `%s`}", where, *executor));
            const char *answer =
                http(broker, "POST", "/v1/tables/doc/scan", body, .status = 200).body;
            cr_assert_str_eq(keys_in_answer(answer, true), wanted, "%s", body);
        }
        if (i % 10 == 0)
            expect_same_order(broker, database, where, &seed);
    }
    sqlite3_close(database);
    broker_stop(broker);
}

Test(table_sqlite, agrees_with_seed_1)
{
    agree(1);
}

Test(table_sqlite, agrees_with_seed_2)
{
    agree(2);
}

Test(table_sqlite, agrees_with_seed_3)
{
    agree(3);
}
