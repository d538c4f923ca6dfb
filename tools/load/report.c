#include "tools/load/report.h"

#include <math.h>

enum { LABEL_WIDTH = 28 };

void report_add(struct report *report, const char *key, double value, int decimals)
{
    ASSERT(report->count < COUNT_OF(report->figures));
    if (isfinite(value))
        report->figures[report->count++] = (struct figure){key, value, decimals};
}

void report_print_table(const struct report *report, FILE *to)
{
    fprintf(to, "%-*s%16s\n", LABEL_WIDTH, "workload", report->workload);
    for (size_t i = 0; i < report->count; i++) {
        const struct figure *figure = &report->figures[i];
        int len = 0;
        for (; figure->key[len]; len++)
            fputc(figure->key[len] == '_' ? ' ' : figure->key[len], to);
        fprintf(to, "%*.*f\n", LABEL_WIDTH - len + 16, figure->decimals, figure->value);
    }
}

void report_print_json(const struct report *report, FILE *to)
{
    fprintf(to, "{\"workload\": \"%s\"", report->workload);
    for (size_t i = 0; i < report->count; i++) {
        const struct figure *figure = &report->figures[i];
        fprintf(to, ", \"%s\": %.*f", figure->key, figure->decimals, figure->value);
    }
    fputs("}\n", to);
}
