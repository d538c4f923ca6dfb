/* Quantities as people write them: `250ms`, `20KiB`, `0.5`. */
#pragma once

#include "base/bytes.h"

enum unit {
    UNIT_COUNT,    /* a whole number */
    UNIT_SIZE,     /* bytes; written bare or with a unit */
    UNIT_DURATION, /* nanoseconds; always written with a unit */
    UNIT_RATE,     /* billionths; written as a number that may have a fraction */
};

/* The value of a rate of 1. */
#define RATE_ONE UINT64_C(1000000000)

/*
 * Returns NULL on success, and otherwise what is wrong, such as "it needs a unit". Letter case and
 * spaces around the number do not matter. The value is at most INT64_MAX; the word `unlimited` is
 * for the caller to look for.
 */
const char *units_parse(enum unit unit, struct bytes text, uint64_t *value);
/* What to write instead, such as "a size such as 64MiB". */
const char *units_expected(enum unit unit);

struct units_text {
    char text[32];
};

/* Text that parses back to exactly `value`, or "unlimited" for UNLIMITED. */
struct units_text units_format(enum unit unit, uint64_t value);
