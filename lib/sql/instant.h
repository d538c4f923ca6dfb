/* A point in time, exact to 18 decimal places of a second. */
#pragma once

#include "base/bytes.h"

#define INSTANT_TICKS_PER_SECOND UINT64_C(1000000000000000000)

struct instant {
    int64_t seconds; /* since 1970 */
    uint64_t ticks;
};

/*
 * Reads RFC 3339, and what databases make of it: a space for the T, a zone of +HH or +HHMM, no
 * seconds, no zone (for UTC) or no time (for midnight).
 */
bool instant_parse(struct bytes text, struct instant *instant);
