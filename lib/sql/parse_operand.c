#include "sql/parser.h"

#include <strings.h>

bool parse_bind(struct parser *parser, const uint8_t *where, struct bytes name, bool is_quoted,
                struct operand *operand)
{
    const struct schema *schema = parser->schema;
    const struct column key = {BYTES(SCHEMA_KEY), SQL_STRING};
    struct suggestion suggestion = {.word = (const char *)name.data};
    size_t alike = 0;
    operand->type = SQL_JSON;
    if (!schema)
        return true;
    for (size_t i = 0; i <= schema->count; i++) {
        const struct column *column = i ? &schema->columns[i - 1] : &key;
        bool is_exact = bytes_equal(column->name, name);
        if (!is_exact &&
            (is_quoted || strcasecmp((const char *)column->name.data, suggestion.word) != 0))
            continue;
        operand->vector = i;
        operand->type = column->type;
        operand->text = column->name;
        alike++;
        if (is_exact)
            return true;
    }
    if (alike)
        return alike == 1 ||
               parser_fail(parser, where, "%s fits more than one column; write it in its own case",
                           suggestion.word);
    for (size_t i = 0; i < schema->count; i++)
        suggest_offer(&suggestion, (const char *)schema->columns[i].name.data);
    suggest_offer(&suggestion, SCHEMA_KEY);
    return parser_refuse_name(parser, where, "column", &suggestion);
}

static bool parse_step(struct parser *parser, struct step *step)
{
    if (parser_take(parser, ".")) {
        step->kind = parser->token.kind == TOKEN_QUOTED ? STEP_QUOTED_MEMBER : STEP_MEMBER;
        return parser_take_name(parser, "a member's name", &step->name);
    }
    parser_advance(parser);
    step->kind = parser_take(parser, "ANY") ? STEP_ANY : STEP_INDEX;
    return (step->kind == STEP_ANY || parser_take_count(parser, &step->index)) &&
           parser_need(parser, "]");
}

static void note_text(const struct parser *parser, const uint8_t *start, struct operand *operand)
{
    operand->text = bytes_of(start, (size_t)(parser->taken_end - start));
}

bool parse_column(struct parser *parser, struct operand *operand)
{
    struct token first = parser->token;
    struct bytes name;
    if (!parser_is_at_name(parser))
        return parser_expected(parser, "a column");
    if (!parser_take_name(parser, "a column", &name))
        return false;
    if (parser_is_at(parser, "("))
        return parser_fail(parser, first.text.data,
                           "the only function is COUNT(*), alone after SELECT");
    if (!parse_bind(parser, first.text.data, name, first.kind == TOKEN_QUOTED, operand))
        return false;
    struct step **end = &operand->path;
    for (unsigned depth = 0; parser_is_at(parser, ".") || parser_is_at(parser, "["); depth++) {
        if (operand->type != SQL_JSON)
            return parser_fail(parser, parser->token.text.data,
                               "%s is %s, and only a JSON column has paths", name.data,
                               sql_type_names[operand->type]);
        if (depth == SQL_MAX_DEPTH)
            return parser_fail(parser, first.text.data, "a path has at most %d steps", depth);
        if (!(*end = parser_alloc(parser, sizeof **end)) || !parse_step(parser, *end))
            return false;
        operand->has_any |= (*end)->kind == STEP_ANY;
        end = &(*end)->next;
        note_text(parser, first.text.data, operand);
    }
    return true;
}

static bool parse_number(struct parser *parser, struct value *value)
{
    bool is_negative = parser_take(parser, "-");
    if (!is_negative)
        parser_take(parser, "+");
    if (parser->token.kind != TOKEN_NUMBER)
        return parser_expected(parser, "a column or a value");
    *value = (struct value){VALUE_NUMBER, .number = decimal_of(parser->token.text)};
    value->number.is_negative = is_negative && value->number.digits.len;
    parser_advance(parser);
    return true;
}

/* TIMESTAMP is a keyword only before a string, so that a column can have that name. */
static bool take_timestamp_keyword(struct parser *parser)
{
    struct parser ahead = *parser;
    return parser_take(&ahead, "TIMESTAMP") && ahead.token.kind == TOKEN_STRING &&
           parser_take(parser, "TIMESTAMP");
}

bool parse_operand(struct parser *parser, struct operand *operand)
{
    const uint8_t *start = parser->token.text.data;
    struct value *value = &operand->constant;
    bool is_timestamp = take_timestamp_keyword(parser);
    if (parser_is_at_name(parser))
        return parse_column(parser, operand);
    operand->is_constant = true;
    operand->type = SQL_JSON;
    if (parser->token.kind == TOKEN_STRING)
        *value = (struct value){VALUE_TEXT, .text = parser_take_quoted(parser)};
    else if (parser_is_at(parser, "TRUE") || parser_is_at(parser, "FALSE"))
        *value = (struct value){VALUE_TRUTH, .truth = parser_take(parser, "TRUE") ||
                                                      !parser_take(parser, "FALSE")};
    else if (!parser_take(parser, "NULL") && !parse_number(parser, value))
        return false;
    if (is_timestamp && !value_adapt(value, SQL_TIMESTAMP))
        return parser_fail(parser, start, "expected a timestamp such as '2030-01-31T12:00:00Z'");
    note_text(parser, start, operand);
    return parser_is_fine(parser);
}
