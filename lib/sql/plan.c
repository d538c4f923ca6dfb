/* Works out how much of a condition the ranks of a column can answer. */
#include "sql/predicate.h"

#include <stdlib.h>

static void allow_print(struct shortcut *shortcut, enum sql_type type, const struct value *value)
{
    if (type != SQL_STRING)
        return;
    uint32_t bit = block_print(value->text) % PRINT_BITS;
    shortcut->prints[bit / 64] |= UINT64_C(1) << bit % 64;
    shortcut->has_prints = true;
}

static void narrow(struct shortcut *shortcut, enum sql_type type, const struct bound *bound)
{
    int64_t rank;
    unsigned accepts = bound->accepts;
    bool is_exact = value_rank(type, &bound->operand.constant, &rank);
    if (accepts == (ACCEPT_LESS | ACCEPT_GREATER)) {
        shortcut->is_inverted = true;
        accepts = ACCEPT_EQUAL;
    }
    if (!is_exact && accepts == ACCEPT_EQUAL)
        allow_print(shortcut, type, &bound->operand.constant);
    if (!is_exact) {
        shortcut->doubts[shortcut->doubt_count++] = rank;
    } else if (!(accepts & ACCEPT_EQUAL) &&
               __builtin_add_overflow(rank, accepts == ACCEPT_LESS ? -1 : 1, &rank)) {
        shortcut->first = 1; /* nothing lies beyond the end */
        shortcut->last = 0;
        return;
    }
    if (!(accepts & ACCEPT_LESS))
        shortcut->first = rank;
    if (!(accepts & ACCEPT_GREATER))
        shortcut->last = rank;
}

static bool plan_comparison(struct predicate *condition)
{
    for (size_t i = 0; i < condition->bound_count; i++) {
        const struct operand *operand = &condition->bounds[i].operand;
        if (!operand->is_constant || operand->constant.kind == VALUE_NULL)
            return false;
        narrow(&condition->shortcut, condition->subject.type, &condition->bounds[i]);
    }
    return true;
}

static bool plan_choices(struct predicate *condition)
{
    struct shortcut *shortcut = &condition->shortcut;
    if (!condition->choice_count)
        return false;
    for (size_t i = 0; i < condition->choice_count; i++) {
        shortcut->doubts_all |=
            !value_rank(condition->subject.type, &condition->choices[i], &shortcut->ranks[i]);
        allow_print(shortcut, condition->subject.type, &condition->choices[i]);
    }
    shortcut->first = shortcut->ranks[0];
    shortcut->last = shortcut->ranks[condition->choice_count - 1];
    return true;
}

static void plan_match(struct predicate *condition)
{
    struct bytes prefix = pattern_prefix(condition->pattern);
    condition->shortcut.first = value_rank_text(prefix);
    condition->shortcut.last = value_last_rank_of_prefix(prefix);
    condition->shortcut.doubts_all = true;
}

static int order_values(const void *a, const void *b)
{
    return value_order(a, b);
}

void predicate_plan(struct predicate *condition)
{
    struct shortcut *shortcut = &condition->shortcut;
    if (condition->choice_count)
        qsort(condition->choices, condition->choice_count, sizeof(struct value), order_values);
    if (condition->subject.is_constant || condition->subject.type == SQL_JSON)
        return;
    shortcut->first = INT64_MIN;
    shortcut->last = INT64_MAX;
    if (condition->kind == PREDICATE_MATCH)
        plan_match(condition);
    shortcut->exists = condition->kind == PREDICATE_COMPARE ? plan_comparison(condition)
                       : condition->kind == PREDICATE_IN    ? plan_choices(condition)
                                                            : true;
}
