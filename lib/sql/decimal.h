/* A number as it was written, exact to its last digit. */
#pragma once

#include "base/bytes.h"

/* Its value is 0.DIGITS times ten to the `exponent`. */
struct decimal {
    struct bytes digits; /* no zero at either end, and none at all for 0; a point is skipped */
    int64_t exponent;
    bool is_negative;
};

/* `text` is well-formed: an optional minus, digits with at most one point, an optional exponent. */
struct decimal decimal_of(struct bytes text);
int decimal_compare(const struct decimal *a, const struct decimal *b);
/* Rounds towards zero and stays within 64 bits. Returns whether that changed nothing. */
bool decimal_to_integer(const struct decimal *decimal, int64_t *integer);
/* The nearest, which may be infinite. */
double decimal_to_double(const struct decimal *decimal);
