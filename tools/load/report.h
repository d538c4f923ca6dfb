/* The figures of a run, for people or for programs. */
#pragma once

#include "base/check.h"

#include <stdio.h>

struct figure {
    const char *key; /* in snake case, with its unit */
    double value;
    int decimals;
};

struct report {
    const char *workload;
    struct figure figures[32];
    size_t count;
};

void report_add(struct report *report, const char *key, double value, int decimals);
void report_print_table(const struct report *report, FILE *to);
void report_print_json(const struct report *report, FILE *to);
