#include "sql/parser.h"

#include "base/utf8.h"

static struct predicate *node_of(struct parser *parser, enum predicate_kind kind,
                                 struct predicate *first)
{
    struct predicate *node = parser_is_fine(parser) ? parser_alloc(parser, sizeof *node) : NULL;
    if (node)
        *node = (struct predicate){.kind = kind, .first = first};
    return node;
}

static bool is_numeric(enum sql_type type)
{
    return type == SQL_BIGINT || type == SQL_DOUBLE || type == SQL_DECIMAL;
}

static bool are_comparable(struct operand *a, struct operand *b)
{
    if (a->is_constant && !b->is_constant) {
        struct value adapted = a->constant; /* BETWEEN may compare it with two types */
        return value_adapt(&adapted, b->type);
    }
    if (b->is_constant)
        return value_adapt(&b->constant, a->type);
    return a->type == b->type || a->type == SQL_JSON || b->type == SQL_JSON ||
           (is_numeric(a->type) && is_numeric(b->type));
}

/* Parses what `subject` is compared with. */
static bool parse_counterpart(struct parser *parser, struct operand *subject, struct operand *other)
{
    const uint8_t *where = parser->token.text.data;
    if (!parse_operand(parser, other))
        return false;
    if (are_comparable(subject, other))
        return true;
    const struct operand *column = subject->is_constant ? other : subject;
    struct bytes rest = (subject->is_constant ? subject : other)->text;
    rest.len = min_u64(rest.len, SCHEMA_MAX_NAME);
    return parser_fail(parser, where, "%.*s is %s, and cannot be compared with %.*s%s",
                       BYTES_ARG(column->text), sql_type_names[column->type], BYTES_ARG(rest),
                       column->type == SQL_TIMESTAMP ? "; write '2030-01-31T12:00:00Z'" : "");
}

static bool parse_bound(struct parser *parser, struct predicate *condition, unsigned accepts)
{
    const uint8_t *where = parser->token.text.data;
    struct operand *subject = &condition->subject;
    struct bound *bound = &condition->bounds[condition->bound_count++];
    bool may_swap = condition->bound_count == 1 && condition->kind == PREDICATE_COMPARE;
    bound->accepts = accepts;
    if (!parse_counterpart(parser, subject, &bound->operand))
        return false;
    if (may_swap && !bound->operand.is_constant &&
        (subject->is_constant || bound->operand.has_any)) {
        struct bound mirrored = {*subject, (accepts & ACCEPT_EQUAL) |
                                               (accepts & ACCEPT_LESS ? ACCEPT_GREATER : 0) |
                                               (accepts & ACCEPT_GREATER ? ACCEPT_LESS : 0)};
        *subject = bound->operand;
        *bound = mirrored;
        are_comparable(subject, &bound->operand);
    }
    return !bound->operand.has_any ||
           parser_fail(parser, where, "[any] may stand on the left side only");
}

static unsigned take_operator(struct parser *parser)
{
    static const struct {
        const char *symbol;
        unsigned accepts;
    } operators[] = {
        {"=", ACCEPT_EQUAL},
        {"!=", ACCEPT_LESS | ACCEPT_GREATER},
        {"<>", ACCEPT_LESS | ACCEPT_GREATER},
        {"<", ACCEPT_LESS},
        {"<=", ACCEPT_LESS | ACCEPT_EQUAL},
        {">", ACCEPT_GREATER},
        {">=", ACCEPT_GREATER | ACCEPT_EQUAL},
    };
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (parser_take(parser, operators[i].symbol))
            return operators[i].accepts;
    return 0;
}

static void parse_between(struct parser *parser, struct predicate *condition)
{
    condition->kind = PREDICATE_AND; /* until both bounds are in, so that neither changes sides */
    if (parse_bound(parser, condition, ACCEPT_GREATER | ACCEPT_EQUAL) && parser_need(parser, "AND"))
        parse_bound(parser, condition, ACCEPT_LESS | ACCEPT_EQUAL);
    condition->kind = PREDICATE_COMPARE;
}

static void parse_choices(struct parser *parser, struct predicate *condition)
{
    struct buf choices = {0};
    condition->kind = PREDICATE_IN;
    parser_need(parser, "(");
    do {
        const uint8_t *where = parser->token.text.data;
        struct operand choice = {0};
        if (parse_counterpart(parser, &condition->subject, &choice) && !choice.is_constant)
            parser_fail(parser, where, "IN takes values, not columns; text goes in single quotes");
        if (choice.constant.kind == VALUE_NULL)
            condition->has_null_choice = true;
        else
            buf_append(&choices, bytes_of(&choice.constant, sizeof choice.constant));
    } while (parser_take(parser, ","));
    parser_need(parser, ")");
    if (choices.failed)
        parser_fail(parser, NULL, "out of memory");
    condition->choice_count = choices.len / sizeof(struct value);
    condition->shortcut.ranks = parser_alloc(parser, condition->choice_count * sizeof(int64_t));
    if ((condition->choices = parser_alloc(parser, choices.len)))
        bytes_copy(condition->choices, buf_bytes(&choices));
    buf_fini(&choices);
}

static struct bytes parse_string(struct parser *parser, const char *what)
{
    if (parser->token.kind == TOKEN_STRING)
        return parser_take_quoted(parser);
    parser_expected(parser, what);
    return BYTES("");
}

static void parse_match(struct parser *parser, struct predicate *condition, enum pattern_kind kind)
{
    const struct operand *subject = &condition->subject;
    const uint8_t *where = parser->token.text.data;
    struct bytes text = parse_string(parser, "a pattern in single quotes"), escape = BYTES("");
    if (kind != PATTERN_REGEX && parser_take(parser, "ESCAPE")) {
        escape = parse_string(parser, "a character in single quotes");
        if (!escape.len || utf8_char_len(escape) != escape.len)
            parser_fail(parser, where, "ESCAPE takes one character");
    }
    if (subject->type != SQL_STRING && subject->type != SQL_JSON)
        parser_fail(parser, where, "%.*s is %s, and a pattern needs a STRING",
                    BYTES_ARG(subject->text), sql_type_names[subject->type]);
    if (++parser->pattern_count > SQL_MAX_PATTERNS)
        parser_fail(parser, where, "a predicate has at most %d patterns", SQL_MAX_PATTERNS);
    if (!parser_is_fine(parser))
        return;
    char problem[256];
    condition->kind = PREDICATE_MATCH;
    if (!(condition->pattern = pattern_new(kind, text, escape, problem, sizeof problem)))
        parser_fail(parser, where, "this pattern will not do: %s", problem);
    condition->next_with_pattern = parser->statement->patterns;
    parser->statement->patterns = condition;
}

/* An operand alone is compared with TRUE. */
static void parse_truth(struct parser *parser, struct predicate *condition)
{
    const struct operand *subject = &condition->subject;
    if (subject->is_constant ? subject->constant.kind > VALUE_TRUTH
                             : subject->type != SQL_BOOLEAN && subject->type != SQL_JSON)
        parser_expected(parser, "a comparison, such as =, IN or LIKE");
    condition->bounds[condition->bound_count++] = (struct bound){
        {.is_constant = true, .constant = {VALUE_TRUTH, .truth = true}}, ACCEPT_EQUAL};
}

/* What follows the subject. Returns whether it is negated. */
static bool parse_test(struct parser *parser, struct predicate *condition)
{
    unsigned accepts = take_operator(parser);
    if (accepts) {
        parse_bound(parser, condition, accepts);
        return false;
    }
    bool asks_null = parser_take(parser, "IS"), is_negated = parser_take(parser, "NOT");
    if (asks_null) {
        condition->kind = PREDICATE_IS_NULL;
        parser_need(parser, "NULL");
    } else if (parser_take(parser, "BETWEEN")) {
        parse_between(parser, condition);
    } else if (parser_take(parser, "IN")) {
        parse_choices(parser, condition);
    } else if (parser_take(parser, "LIKE")) {
        parse_match(parser, condition, PATTERN_LIKE);
    } else if (parser_take(parser, "ILIKE")) {
        parse_match(parser, condition, PATTERN_ILIKE);
    } else if (parser_take(parser, "REGEX")) {
        parse_match(parser, condition, PATTERN_REGEX);
    } else if (is_negated) {
        parser_expected(parser, "BETWEEN, IN, LIKE, ILIKE or REGEX");
    } else {
        parse_truth(parser, condition);
    }
    return is_negated;
}

static struct predicate *parse_condition(struct parser *parser)
{
    if (++parser->condition_count > SQL_MAX_CONDITIONS)
        parser_fail(parser, parser->token.text.data,
                    "a predicate has at most %d conditions; IN counts as one", SQL_MAX_CONDITIONS);
    struct predicate *condition = node_of(parser, PREDICATE_COMPARE, NULL);
    if (!condition || !parse_operand(parser, &condition->subject))
        return NULL;
    bool is_negated = parse_test(parser, condition);
    if (!parser_is_fine(parser))
        return NULL;
    predicate_plan(condition);
    return is_negated ? node_of(parser, PREDICATE_NOT, condition) : condition;
}

static struct predicate *parse_factor(struct parser *parser)
{
    if (!parser_is_at(parser, "NOT") && !parser_is_at(parser, "("))
        return parse_condition(parser);
    if (++parser->depth > SQL_MAX_DEPTH)
        parser_fail(parser, parser->token.text.data, "a predicate is nested at most %d deep",
                    SQL_MAX_DEPTH);
    struct predicate *factor = NULL;
    if (parser_take(parser, "NOT")) {
        factor = node_of(parser, PREDICATE_NOT, parse_factor(parser));
    } else if (parser_take(parser, "(")) {
        factor = parse_predicate(parser);
        parser_need(parser, ")");
    }
    parser->depth--;
    return parser_is_fine(parser) ? factor : NULL;
}

static bool reads_text(const struct predicate *predicate)
{
    const struct shortcut *shortcut = &predicate->shortcut;
    return !shortcut->exists || predicate->kind == PREDICATE_MATCH ||
           (shortcut->doubt_count && predicate->subject.type == SQL_STRING &&
            !shortcut->has_prints);
}

/* Conditions that ranks can answer go first, so that the others see fewer rows. */
static struct predicate *parse_series(struct parser *parser, enum predicate_kind kind,
                                      struct predicate *(*parse_item)(struct parser *))
{
    struct predicate *lists[2] = {0}, **ends[2] = {&lists[0], &lists[1]};
    do {
        struct predicate *item = parse_item(parser);
        if (!item)
            return NULL;
        *ends[reads_text(item)] = item;
        ends[reads_text(item)] = &item->next;
    } while (parser_take(parser, kind == PREDICATE_AND ? "AND" : "OR"));
    *ends[0] = lists[1];
    return lists[0]->next ? node_of(parser, kind, lists[0]) : lists[0];
}

static struct predicate *parse_term(struct parser *parser)
{
    return parse_series(parser, PREDICATE_AND, parse_factor);
}

struct predicate *parse_predicate(struct parser *parser)
{
    return parse_series(parser, PREDICATE_OR, parse_term);
}
