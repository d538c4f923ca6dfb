/* The promises that a soak holds a broker to, and what it has found. */
#pragma once

#include "base/check.h"

enum check {
    CHECK_ORDER,
    CHECK_LOSS,
    CHECK_DUPLICATES,
    CHECK_INTEGRITY,
    CHECK_LAST_VALUE,
    CHECK_THROTTLE,
    CHECK_CONNECTIONS,
    CHECK_COUNTERS,
    CHECK_MEMORY,
    CHECK_API,
    CHECKS,
};

struct promise {
    const char *name, *words;
};

extern const struct promise checks_promises[CHECKS];

/* One thread at a time writes each finding. Any may read `faults`. */
struct finding {
    uint64_t examined;
    _Atomic uint64_t faults;
    size_t example_count;
    char examples[5][256];
};

/* Counts faults, and keeps the words for the first few. */
void finding_add(struct finding *finding, uint64_t faults, const char *who, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* Takes back one fault. */
void finding_retract(struct finding *finding);
/* "passed", "failed" or "skipped". */
const char *finding_verdict(const struct finding *finding);
uint64_t checks_faults(const struct finding findings[CHECKS]);
