#include "sql/statement.h"

#include "sql/jtext.h"
#include "sql/parser.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* Appends an output to the list that *end is the end of. */
static struct output *add_output(struct parser *parser, struct output ***end)
{
    struct output *output = parser_alloc(parser, sizeof *output);
    if (output) {
        **end = output;
        *end = &output->next;
    }
    return output;
}

static void select_all(struct parser *parser)
{
    struct output **end = &parser->statement->outputs, *output;
    for (size_t i = 0; parser->schema && i < parser->schema->count; i++) {
        if (!(output = add_output(parser, &end)))
            return;
        output->operand =
            (struct operand){.vector = i + 1, .type = parser->schema->columns[i].type};
        output->name = parser_keep(parser, parser->schema->columns[i].name);
    }
}

static bool take_count_of_rows(struct parser *parser)
{
    struct parser ahead = *parser;
    return parser_take(&ahead, "COUNT") && parser_is_at(&ahead, "(") &&
           parser_take(parser, "COUNT") && parser_take(parser, "(") && parser_need(parser, "*") &&
           parser_need(parser, ")");
}

static bool parse_single_column(struct parser *parser, struct operand *operand)
{
    const uint8_t *where = parser->token.text.data;
    return parse_column(parser, operand) &&
           (!operand->has_any || parser_fail(parser, where, "[any] is only for a predicate"));
}

static void parse_outputs(struct parser *parser)
{
    struct statement *statement = parser->statement;
    struct output **end = &statement->outputs, *output;
    statement->is_count = take_count_of_rows(parser);
    for (size_t count = 1; (output = add_output(parser, &end)); count++) {
        if (count > SQL_MAX_OUTPUTS)
            parser_fail(parser, parser->token.text.data, "a query has at most %d columns",
                        SQL_MAX_OUTPUTS);
        if (statement->is_count)
            output->operand = (struct operand){.type = SQL_BIGINT, .text = BYTES("count")};
        else
            parse_single_column(parser, &output->operand);
        output->name = parser_keep(parser, output->operand.text);
        if (parser_take(parser, "AS"))
            parser_take_name(parser, "a name", &output->name);
        if (statement->is_count || !parser_take(parser, ","))
            return;
    }
}

/* The columns come before their table, so it is looked up first. */
static void find_table(struct parser *parser, const struct catalog *catalog)
{
    struct parser ahead = *parser;
    while (ahead.token.kind != TOKEN_END && !parser_take(&ahead, "FROM"))
        if (!parser_take(&ahead, ".") || ahead.token.kind != TOKEN_END)
            parser_advance(&ahead);
    struct token token = ahead.token;
    struct bytes name;
    if (!parser_is_at_name(&ahead) || !parser_take_name(&ahead, "a table", &name))
        return;
    struct suggestion suggestion = {.word = (const char *)name.data};
    parser->schema =
        catalog->find(catalog->context, suggestion.word, token.kind == TOKEN_QUOTED, &suggestion);
    if (parser->schema)
        return;
    parser_refuse_name(parser, token.text.data, "table", &suggestion);
    parser->error->fault = SQL_NO_SUCH_TABLE;
}

/* An output's name comes before a column's. */
static bool take_output(struct parser *parser, struct operand *operand)
{
    struct parser ahead = *parser;
    struct bytes name;
    if (!parser_is_at_name(&ahead) || !parser_take_name(&ahead, "a column", &name) ||
        parser_is_at(&ahead, ".") || parser_is_at(&ahead, "["))
        return false;
    const struct output *found = NULL;
    for (const struct output *output = parser->statement->outputs; output; output = output->next)
        if (bytes_equal(output->name, name) ||
            (!found && parser->token.kind == TOKEN_WORD &&
             !strcasecmp((const char *)output->name.data, (const char *)name.data)))
            found = output;
    if (found) {
        *operand = found->operand;
        *parser = ahead;
    }
    return found != NULL;
}

static void parse_orderings(struct parser *parser)
{
    struct statement *statement = parser->statement;
    statement->orderings = parser_alloc(parser, SQL_MAX_ORDERINGS * sizeof(struct ordering));
    if (!statement->orderings || !parser_need(parser, "BY"))
        return;
    do {
        if (statement->ordering_count == SQL_MAX_ORDERINGS) {
            parser_fail(parser, parser->token.text.data, "ORDER BY takes at most %d columns",
                        SQL_MAX_ORDERINGS);
            return;
        }
        struct ordering *ordering = &statement->orderings[statement->ordering_count++];
        if (!take_output(parser, &ordering->operand))
            parse_single_column(parser, &ordering->operand);
        ordering->is_descending = !parser_take(parser, "ASC") && parser_take(parser, "DESC");
        ordering->has_nulls_last = ordering->is_descending;
        if (parser_take(parser, "NULLS"))
            ordering->has_nulls_last = !parser_take(parser, "FIRST") && parser_need(parser, "LAST");
    } while (parser_take(parser, ","));
}

static void parse_select(struct parser *parser, const struct catalog *catalog)
{
    struct statement *statement = parser->statement;
    if (parser_need(parser, "SELECT"))
        find_table(parser, catalog);
    if (parser_take(parser, "*"))
        select_all(parser);
    else
        parse_outputs(parser);
    if (parser_need(parser, "FROM") && !parser_is_at_name(parser))
        parser_expected(parser, "a table");
    parser_advance(parser);
    if (parser_take(parser, "WHERE"))
        statement->where = parse_predicate(parser);
    if (parser_take(parser, "ORDER"))
        parse_orderings(parser);
    const uint8_t *where = parser->token.text.data;
    statement->emits_changes = parser_take(parser, "EMIT") && parser_need(parser, "CHANGES");
    if (statement->emits_changes && (statement->is_count || statement->ordering_count))
        parser_fail(parser, where, "EMIT CHANGES does not go with ORDER BY or COUNT(*)");
    if (parser_take(parser, "LIMIT"))
        parser_take_count(parser, &statement->limit);
    parser_take(parser, ";");
}

static bool begin(struct parser *parser, struct bytes text, struct sql_error *error)
{
    *error = (struct sql_error){0};
    *parser = (struct parser){.statement = calloc(1, sizeof(struct statement)), .error = error};
    if (!parser->statement) {
        *error = (struct sql_error){SQL_NO_MEMORY, 0, "out of memory"};
        return false;
    }
    parser->statement->limit = UNLIMITED;
    parser_start(parser, text);
    return true;
}

static struct statement *finish(struct parser *parser)
{
    if (parser->token.kind != TOKEN_END)
        parser_expected(parser, "the end");
    if (parser_is_fine(parser))
        return parser->statement;
    statement_free(parser->statement);
    return NULL;
}

struct statement *statement_parse(struct bytes text, const struct catalog *catalog,
                                  struct sql_error *error)
{
    struct parser parser;
    if (!begin(&parser, text, error))
        return NULL;
    parse_select(&parser, catalog);
    return finish(&parser);
}

struct statement *statement_compose(const struct schema *schema, const char *const *columns,
                                    size_t column_count, const char *where, struct sql_error *error)
{
    struct parser parser;
    if (!begin(&parser, bytes_str(where), error))
        return NULL;
    parser.schema = schema;
    if (column_count > SQL_MAX_OUTPUTS)
        parser_fail(&parser, NULL, "there may be at most %d columns", SQL_MAX_OUTPUTS);
    struct output **end = &parser.statement->outputs, *output;
    for (size_t i = 0; i < column_count && parser_is_fine(&parser); i++)
        if ((output = add_output(&parser, &end)) &&
            parse_bind(&parser, NULL, bytes_str(columns[i]), false, &output->operand))
            output->name = parser_keep(&parser, output->operand.text);
    if (where)
        parser.statement->where = parse_predicate(&parser);
    return finish(&parser);
}

void statement_free(struct statement *statement)
{
    if (!statement)
        return;
    for (struct predicate *at = statement->patterns; at; at = at->next_with_pattern)
        pattern_free(at->pattern);
    arena_fini(&statement->arena);
    free(statement);
}

static bool append_outputs(const struct statement *statement, const struct block *block,
                           size_t slot, bool has_names, struct buf *out)
{
    size_t most = out->len + 2 * (size_t)block->rows[slot]->json_len + SQL_MAX_EXTRA_OUTPUT;
    buf_append_byte(out, has_names ? '{' : '[');
    for (const struct output *output = statement->outputs; output; output = output->next) {
        if (has_names) {
            jtext_append_string(out, output->name);
            buf_append_byte(out, ':');
        }
        operand_append(&output->operand, block, slot, out);
        if (out->len > most)
            return false;
        if (output->next)
            buf_append_byte(out, ',');
    }
    buf_append_byte(out, has_names ? '}' : ']');
    return true;
}

bool statement_append_array(const struct statement *statement, const struct block *block,
                            size_t slot, struct buf *out)
{
    return append_outputs(statement, block, slot, false, out);
}

bool statement_append_object(const struct statement *statement, const struct block *block,
                             size_t slot, struct buf *out)
{
    return append_outputs(statement, block, slot, true, out);
}
