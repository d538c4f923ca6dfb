/* An input is a query, a line break and a row. Whatever parses is run on that row. */
#include "sql/statement.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define COLUMN(name, type)                 \
    {                                      \
        {(const uint8_t *)(name), 1}, type \
    }

static const struct column columns[] = {
    COLUMN("b", SQL_BOOLEAN), COLUMN("i", SQL_BIGINT), COLUMN("d", SQL_DOUBLE),
    COLUMN("m", SQL_DECIMAL), COLUMN("s", SQL_STRING), COLUMN("t", SQL_TIMESTAMP),
    COLUMN("j", SQL_JSON),
};
static const struct schema schema = {columns, COUNT_OF(columns)};

static const struct schema *find(void *context, const char *name, bool is_quoted,
                                 struct suggestion *suggestion)
{
    (void)context, (void)is_quoted;
    suggest_offer(suggestion, "x");
    return strcmp(name, "x") ? NULL : &schema;
}

static void drop_shortcuts(struct predicate *predicate)
{
    for (; predicate; predicate = predicate->next) {
        predicate->shortcut.exists = false;
        drop_shortcuts(predicate->first);
    }
}

/* Ranks must give the same answer as the row's text. */
static void run(const struct statement *statement, const struct block *block)
{
    struct sieve sieve = {0};
    struct buf out = {0};
    struct mask by_rank = block->live, by_text = block->live;
    bool is_done = predicate_sift(statement->where, block, &by_rank, &sieve);
    drop_shortcuts(statement->where);
    if (predicate_sift(statement->where, block, &by_text, &sieve) && is_done)
        ASSERT(mask_has(&by_rank, 0) == mask_has(&by_text, 0));
    statement_append_array(statement, block, 0, &out);
    ASSERT(!memchr(out.data, '\n', out.len));
    buf_fini(&out);
    sieve_fini(&sieve);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = size ? memchr(data, '\n', size) : NULL;
    struct bytes sql = bytes_of(data, end ? (size_t)(end - data) : size);
    struct bytes json = bytes_skip(bytes_of(data, size), sql.len);
    struct sql_error error;
    struct statement *statement = statement_parse(sql, &(struct catalog){find, NULL}, &error);
    ASSERT(statement ? !error.fault : error.message[0] && error.position <= sql.len + 1);

    struct row *row = row_write(malloc(row_size_for(1 + json.len)), BYTES("k"), json, BYTES(""));
    struct block *block = block_new(&schema);
    if (block_put(block, 0, &schema, row, &(struct misfit){0}) && statement)
        run(statement, block);
    free(block);
    free(row);
    statement_free(statement);
    return 0;
}
