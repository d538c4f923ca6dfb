/*
 * Three-valued logic with one mask: each node is asked for the rows in which it is true, or for
 * those in which it is false. A row in which it is unknown is in neither.
 */
#include "sql/predicate.h"

/* What patterns may spend on a block, beyond what each match earns. */
enum { SPARE_STEPS = 100000 };

/* In this order AND is the least of its operands, and OR the greatest. */
enum truth { IS_FALSE, IS_UNKNOWN, IS_TRUE };

struct trial {
    const struct predicate *condition;
    const struct block *block;
    size_t slot;
    struct sieve *sieve;
    enum truth truth;
};

static enum truth truth_of(bool holds)
{
    return holds ? IS_TRUE : IS_FALSE;
}

static enum truth try_bounds(const struct trial *trial, const struct value *value)
{
    enum truth truth = IS_TRUE;
    for (size_t i = 0; i < trial->condition->bound_count; i++) {
        const struct bound *bound = &trial->condition->bounds[i];
        struct value other =
            operand_value(&bound->operand, trial->block, trial->slot, &trial->sieve->right);
        int order;
        if (!value_compare(value, &other, &order))
            truth = IS_UNKNOWN;
        else if (!(bound->accepts & 1U << (order + 1)))
            return IS_FALSE;
    }
    return truth;
}

static enum truth try_choices(const struct predicate *condition, const struct value *given)
{
    const struct value *choices = condition->choices;
    size_t count = condition->choice_count;
    struct value value = *given;
    if (!count || value.kind == VALUE_NULL ||
        (choices[0].kind == VALUE_INSTANT && !value_adapt(&value, SQL_TIMESTAMP)))
        return IS_UNKNOWN;
    for (size_t low = 0, high = count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = value_order(&value, &choices[middle]);
        if (!order)
            return IS_TRUE;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    bool were_comparable = choices[0].kind == value.kind && choices[count - 1].kind == value.kind;
    return were_comparable && !condition->has_null_choice ? IS_FALSE : IS_UNKNOWN;
}

static enum truth try_one(const struct trial *trial, const struct value *value)
{
    const struct predicate *condition = trial->condition;
    switch (condition->kind) {
    case PREDICATE_COMPARE:
        return try_bounds(trial, value);
    case PREDICATE_IN:
        return try_choices(condition, value);
    case PREDICATE_MATCH:
        return value->kind == VALUE_TEXT ? truth_of(pattern_matches(condition->pattern, value->text,
                                                                    &trial->sieve->matcher))
                                         : IS_UNKNOWN;
    default:
        return truth_of(value->kind == VALUE_NULL);
    }
}

/* The values of an [any] are joined by OR. */
static bool try_value(void *context, const struct value *value)
{
    struct trial *trial = context;
    enum truth truth = try_one(trial, value);
    trial->truth = truth > trial->truth ? truth : trial->truth;
    return trial->truth != IS_TRUE;
}

static struct mask sift_by_text(const struct predicate *condition, const struct block *block,
                                struct mask rows, bool sense, struct sieve *sieve)
{
    const struct vector *vector = &block->vectors[condition->subject.vector];
    EACH_SLOT (slot, &rows) {
        __builtin_prefetch(block->rows[slot]);
        __builtin_prefetch(block->rows[slot]->data + vector->starts[slot] + 16);
    }
    struct mask found = {0};
    EACH_SLOT (slot, &rows) {
        struct trial trial = {condition, block, slot, sieve, IS_FALSE};
        operand_each(&condition->subject, block, slot, &sieve->left, try_value, &trial);
        mask_set(&found, slot, trial.truth == truth_of(sense));
    }
    return found;
}

/* The loop that a scan spends its time in. */
static struct mask in_range(const int64_t *ranks, struct mask rows, int64_t first, int64_t last)
{
    enum { FEW = 12 };
    const uint64_t span = (uint64_t)last - (uint64_t)first;
    for (size_t i = 0; i < BLOCK_WORDS; i++, ranks += 64) {
        uint64_t wanted = first <= last ? rows.words[i] : 0, found = 0;
        if (wanted == UINT64_MAX || __builtin_popcountll(wanted) > FEW) {
#pragma GCC unroll 64
            for (int bit = 63; bit >= 0; bit--)
                found = 2 * found + ((uint64_t)ranks[bit] - (uint64_t)first > span);
            found = ~found;
        } else {
            for (uint64_t rest = wanted; rest; rest &= rest - 1)
                if ((uint64_t)ranks[__builtin_ctzll(rest)] - (uint64_t)first <= span)
                    found |= rest & -rest;
        }
        rows.words[i] = wanted & found;
    }
    return rows;
}

static struct mask among(const int64_t *ranks, struct mask rows, const int64_t *choices,
                         size_t count)
{
    enum { FEW = 8 };
    struct mask found = {0};
    for (size_t i = 0; count <= FEW && i < count; i++)
        found = mask_either(found, in_range(ranks, rows, choices[i], choices[i]));
    if (count <= FEW)
        return found;
    EACH_SLOT (slot, &rows) {
        const int64_t *at = choices;
        for (size_t left = count; left > 1; left -= left / 2)
            at += at[left / 2] <= ranks[slot] ? left / 2 : 0;
        mask_set(&found, slot, *at == ranks[slot]);
    }
    return found;
}

static struct mask with_prints(const uint32_t *prints, struct mask rows, const uint64_t *allowed)
{
    for (size_t i = 0; i < BLOCK_WORDS; i++, prints += 64) {
        uint64_t found = 0;
        for (uint64_t rest = rows.words[i]; rest; rest &= rest - 1) {
            uint32_t print = prints[__builtin_ctzll(rest)], bit = print % PRINT_BITS;
            if (!print || allowed[bit / 64] >> bit % 64 & 1)
                found |= rest & -rest;
        }
        rows.words[i] = found;
    }
    return rows;
}

static struct mask sift_by_rank(const struct predicate *condition, const struct block *block,
                                struct mask rows, bool sense, struct sieve *sieve)
{
    const struct shortcut *shortcut = &condition->shortcut;
    const struct vector *vector = &block->vectors[condition->subject.vector];
    struct mask known = mask_both(rows, vector->present);
    if (condition->kind == PREDICATE_IS_NULL)
        return sense ? mask_without(rows, known) : known;

    struct mask inside = in_range(vector->ranks, known, shortcut->first, shortcut->last);
    if (condition->kind == PREDICATE_IN)
        inside = among(vector->ranks, inside, shortcut->ranks, condition->choice_count);
    if (shortcut->has_prints)
        inside = with_prints(vector->prints, inside, shortcut->prints);
    struct mask found = sense != shortcut->is_inverted ? inside
                        : condition->has_null_choice   ? (struct mask){0}
                                                       : mask_without(known, inside);
    struct mask doubtful = shortcut->doubts_all ? inside
                                                : among(vector->ranks, inside, shortcut->doubts,
                                                        shortcut->doubt_count);
    if (mask_is_empty(&doubtful))
        return found;
    return mask_either(mask_without(found, doubtful),
                       sift_by_text(condition, block, doubtful, sense, sieve));
}

/* Those of `rows` in which the predicate is `sense`. */
static struct mask sift(const struct predicate *predicate, const struct block *block,
                        struct mask rows, bool sense, struct sieve *sieve)
{
    if (predicate->kind == PREDICATE_NOT)
        return sift(predicate->first, block, rows, !sense, sieve);
    if (predicate->kind != PREDICATE_AND && predicate->kind != PREDICATE_OR)
        return predicate->shortcut.exists ? sift_by_rank(predicate, block, rows, sense, sieve)
                                          : sift_by_text(predicate, block, rows, sense, sieve);
    bool needs_all = (predicate->kind == PREDICATE_AND) == sense;
    struct mask open = rows;
    for (const struct predicate *child = predicate->first; child && !mask_is_empty(&open);
         child = child->next) {
        struct mask found = sift(child, block, open, sense, sieve);
        open = needs_all ? found : mask_without(open, found);
    }
    return needs_all ? open : mask_without(rows, open);
}

bool predicate_sift(const struct predicate *predicate, const struct block *block, struct mask *rows,
                    struct sieve *sieve)
{
    if (!predicate)
        return true;
    sieve->matcher.steps_left = SPARE_STEPS;
    sieve->left.failed = sieve->right.failed = false;
    *rows = sift(predicate, block, *rows, true, sieve);
    return sieve->matcher.steps_left >= 0 && !sieve->left.failed && !sieve->right.failed;
}

size_t predicate_readings(const struct predicate *predicate)
{
    if (!predicate)
        return 0;
    const struct shortcut *shortcut = &predicate->shortcut;
    size_t count =
        !predicate->first && (!shortcut->exists || shortcut->doubts_all || shortcut->doubt_count);
    for (const struct predicate *child = predicate->first; child; child = child->next)
        count += predicate_readings(child);
    return count;
}

void predicate_prefetch(const struct predicate *predicate, const struct block *block)
{
    enum { CACHE_LINE = 64 };
    __builtin_prefetch(block);
    while (predicate && predicate->first)
        predicate = predicate->first;
    for (size_t at = 0; predicate && at < offsetof(struct vector, starts); at += CACHE_LINE)
        __builtin_prefetch((const char *)&block->vectors[predicate->subject.vector] + at);
}

void sieve_fini(struct sieve *sieve)
{
    matcher_fini(&sieve->matcher);
    buf_fini(&sieve->left);
    buf_fini(&sieve->right);
}
