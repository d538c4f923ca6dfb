/* A scan that is always out of time shows how little it can do in one slice. */
#include "broker/table/scan.h"
#include "broker/table/tables.h"
#include "sql/statement.h"
#include "tests/support/table.h"

enum { ROWS = 600 };

static const struct column columns[] = {{{(const uint8_t *)"doc", 3}, SQL_JSON}};
static const struct schema schema = {columns, COUNT_OF(columns)};

struct visits {
    size_t of_place[ROWS];
    size_t in_slice;
};

static bool visit(void *context, const struct block *block, row_place place)
{
    (void)block;
    struct visits *visits = context;
    visits->of_place[place]++;
    visits->in_slice++;
    return true;
}

static bool is_gap(size_t place)
{
    return place % 7 == 0 || (place > 200 && place < 300);
}

static void fill(struct rows *rows, size_t padding)
{
    struct bytes json =
        bytes_str(quoted(textf("{`doc`: {`a`: 1, `b`: `%s`}}", text_repeat("x", padding))));
    for (size_t place = 0; place < ROWS; place++) {
        if (is_gap(place))
            continue;
        struct bytes key = bytes_str(textf("%zu", place));
        struct row *row = row_write(malloc(row_size_for(key.len + json.len)), key, json, BYTES(""));
        cr_assert(rows_make_room(rows, place) && rows_swap(rows, place, &row, &(struct misfit){0}));
    }
}

/* Also checks that each row comes once. */
static size_t most_rows_in_a_slice(size_t padding, const char *where, struct scan scan)
{
    struct tables tables = {0};
    struct table table = {.tables = &tables};
    crew_init(&tables.crew);
    cr_assert(rows_init(&table.rows, &schema, 1, &tables.memory));
    fill(&table.rows, padding);
    struct statement *statement =
        statement_compose(&schema, NULL, 0, where, &(struct sql_error){0});
    scan.where = statement->where;

    struct reach reach = {&table, .is_whole = true};
    struct visits visits = {0};
    size_t most = 0;
    for (; scan_run(&scan, &reach, 0, SIZE_MAX, visit, &visits) != SCAN_ENDED; visits.in_slice = 0)
        most = max_u64(most, visits.in_slice);
    for (size_t place = 0; place < ROWS; place++)
        cr_assert_eq(visits.of_place[place], !is_gap(place), "at %zu", place);

    statement_free(statement);
    while (rows_free_some(&table.rows))
        continue;
    crew_fini(&tables.crew);
    sieve_fini(&tables.sieve);
    return most;
}

Test(table_scan, small_rows_and_ranks_go_a_block_at_a_time)
{
    cr_assert_gt(most_rows_in_a_slice(0, "doc.a = 1", (struct scan){0}), 150);
    cr_assert_gt(most_rows_in_a_slice(20000, "_key != ''", (struct scan){0}), 150);
}

Test(table_scan, large_rows_and_long_predicates_go_in_pieces)
{
    const char *many = textf("%s doc.a = 1", text_repeat("doc.a = 0 OR ", 1000));
    cr_assert_lt(most_rows_in_a_slice(20000, "doc.a = 1", (struct scan){0}), 16);
    cr_assert_lt(most_rows_in_a_slice(20000, NULL, (struct scan){.readings = 1}), 16);
    cr_assert_eq(most_rows_in_a_slice(300, many, (struct scan){0}), 1);
    cr_assert_leq(most_rows_in_a_slice(300, many, (struct scan){.executor = EXECUTOR_PARALLEL}),
                  1 + CREW_MAX_HELPERS);
}
