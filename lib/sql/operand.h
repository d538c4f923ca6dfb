/* What a condition looks at: a constant, a column, or a path into a JSON column. */
#pragma once

#include "sql/block.h"

enum step_kind { STEP_MEMBER, STEP_QUOTED_MEMBER, STEP_INDEX, STEP_ANY };

struct step {
    struct step *next;
    enum step_kind kind;
    struct bytes name;
    uint64_t index;
};

struct operand {
    bool is_constant;
    bool has_any; /* so it may stand for many values, or none */
    enum sql_type type;
    size_t vector;
    struct step *path;
    struct value constant;
    struct bytes text; /* as it was written */
};

/* Returns false to stop. */
typedef bool operand_visitor(void *context, const struct value *value);

/* Visits each value that it has in a row: exactly one, unless it `has_any`. */
void operand_each(const struct operand *operand, const struct block *block, size_t slot,
                  struct buf *scratch, operand_visitor *visit, void *context);

/* These two are for an operand with no [any]. */
struct value operand_value(const struct operand *operand, const struct block *block, size_t slot,
                           struct buf *scratch);
/* Appends a column or path as JSON, on one line and with the digits that were written. */
void operand_append(const struct operand *operand, const struct block *block, size_t slot,
                    struct buf *out);
