/* A parsed WHERE, and the one engine that runs it: for scans, changes and queries alike. */
#pragma once

#include "sql/operand.h"
#include "sql/pattern.h"

enum predicate_kind {
    PREDICATE_AND,
    PREDICATE_OR,
    PREDICATE_NOT,
    PREDICATE_COMPARE, /* with one bound, or for BETWEEN with two */
    PREDICATE_IN,
    PREDICATE_MATCH,
    PREDICATE_IS_NULL,
};

/* The outcomes of a comparison that an operator accepts. */
enum { ACCEPT_LESS = 1, ACCEPT_EQUAL = 2, ACCEPT_GREATER = 4 };

enum { PRINT_BITS = 4096 };

struct bound {
    struct operand operand;
    unsigned accepts;
};

/*
 * What ranks alone can say of a condition on a column: it is false outside the range, and true
 * inside it, except at the doubtful ranks, whose rows are read.
 */
struct shortcut {
    bool exists, is_inverted, doubts_all;
    int64_t first, last;
    int64_t doubts[2];
    size_t doubt_count;
    int64_t *ranks;  /* for IN: the only ranks in the range that are true, in order */
    bool has_prints; /* a text can only be equal if its print is 0 or has a bit here */
    uint64_t prints[PRINT_BITS / 64];
};

struct predicate {
    enum predicate_kind kind;
    struct predicate *first, *next; /* its children, and its sibling */

    struct operand subject;
    struct bound bounds[2];
    size_t bound_count;
    struct value *choices; /* of IN, without NULL */
    size_t choice_count;
    bool has_null_choice;
    struct pattern *pattern;
    struct predicate *next_with_pattern;
    struct shortcut shortcut;
};

/* One thread's working memory; all zeros is a new one. */
struct sieve {
    struct matcher matcher;
    struct buf left, right;
};

/* Completes a condition that has just been parsed. For IN, `shortcut.ranks` must have room. */
void predicate_plan(struct predicate *condition);

/*
 * Narrows *rows to those of the block for which the predicate is true; NULL is true of all. Returns
 * false if a pattern took more work than it may, or memory ran out.
 */
bool predicate_sift(const struct predicate *predicate, const struct block *block, struct mask *rows,
                    struct sieve *sieve);
/* How many of its conditions may have to read a row's text. */
size_t predicate_readings(const struct predicate *predicate);
/* Starts to fetch what predicate_sift() will read first. */
void predicate_prefetch(const struct predicate *predicate, const struct block *block);
void sieve_fini(struct sieve *sieve);
