#include "tools/load/soak/results.h"

#include "base/escape.h"

#include <inttypes.h>
#include <math.h>

struct report results_of_publishers(const struct soak *soak, size_t group)
{
    const struct source *source = &soak->sources[group];
    struct report report = {.workload = source->plan->group.name};
    report_add(&report, "clients", (double)source->plan->group.count, 0);
    report_add(&report, "topics", (double)source->plan->topics, 0);
    report_add(&report, "published", (double)source->sent, 0);
    report_add(&report, "behind", (double)source->behind, 0);
    return report;
}

struct report results_of_subscribers(const struct soak *soak, size_t group)
{
    const struct audience *audience = &soak->audiences[group];
    const struct histogram *latency = &audience->latency;
    struct report report = {.workload = audience->plan->group.name};
    report_add(&report, "clients", (double)audience->plan->group.count, 0);
    report_add(&report, "delivered", (double)audience->delivered, 0);
    report_add(&report, "bytes", (double)audience->bytes, 0);
    report_add(&report, "skipped", (double)audience->skipped, 0);
    report_add(&report, "resent", (double)audience->resent, 0);
    report_add(&report, "reconnects", (double)audience->reconnects, 0);
    report_add(&report, "disconnects", (double)audience->disconnects, 0);
    report_add(&report, "p50_ms", (double)histogram_quantile(latency, 0.5) / MILLISECOND, 1);
    report_add(&report, "p99_ms", (double)histogram_quantile(latency, 0.99) / MILLISECOND, 1);
    report_add(&report, "max_ms", (double)latency->max / MILLISECOND, 1);
    return report;
}

static void write_table(struct buf *out, const struct soak *soak, const char *title,
                        results_figures *figures_of, size_t count)
{
    struct report heads = figures_of(soak, 0);
    buf_printf(out, "%-*s", SCENARIO_MAX_NAME, title);
    for (size_t i = 0; i < heads.count; i++)
        buf_printf(out, " %11s", heads.figures[i].key);
    for (size_t g = 0; g < count; g++) {
        struct report row = figures_of(soak, g);
        buf_printf(out, "\n%-*s", SCENARIO_MAX_NAME, row.workload);
        for (size_t i = 0; i < row.count; i++)
            buf_printf(out, " %11.*f", row.figures[i].decimals, row.figures[i].value);
    }
    buf_printf(out, "\n\n");
}

void results_write_text(struct buf *out, const struct soak *soak)
{
    write_table(out, soak, "publishers", results_of_publishers, soak->scenario->publisher_count);
    write_table(out, soak, "subscribers", results_of_subscribers, soak->scenario->subscriber_count);
    for (enum check check = 0; check < CHECKS; check++) {
        const struct finding *finding = &soak->findings[check];
        buf_printf(out, "%-12s %-8s %" PRIu64 " examined, %" PRIu64 " faults\n",
                   checks_promises[check].name, finding_verdict(finding), finding->examined,
                   finding->faults);
        for (size_t i = 0; i < finding->example_count; i++) {
            buf_printf(out, "    ");
            escape_text(out, bytes_str(finding->examples[i]));
            buf_append_byte(out, '\n');
        }
    }
    buf_printf(out, "\nThe soak %s after %.0f s%s.\n", soak_has_passed(soak) ? "passed" : "FAILED",
               (double)soak->published_for / SECOND,
               soak->was_interrupted ? ", when it was interrupted" : "");
}

static const char *comma(size_t index)
{
    return index ? "," : "";
}

static void write_checks(struct buf *out, const struct soak *soak)
{
    buf_printf(out, ",\n\"checks\": {");
    for (enum check check = 0; check < CHECKS; check++) {
        const struct finding *finding = &soak->findings[check];
        buf_printf(out,
                   "%s\n  \"%s\": {\"verdict\": \"%s\", \"examined\": %" PRIu64
                   ", \"faults\": %" PRIu64 ", \"examples\": [",
                   comma(check), checks_promises[check].name, finding_verdict(finding),
                   finding->examined, finding->faults);
        for (size_t i = 0; i < finding->example_count; i++) {
            buf_printf(out, "%s", comma(i));
            escape_quoted(out, bytes_str(finding->examples[i]));
        }
        buf_printf(out, "]}");
    }
    buf_printf(out, "}");
}

static void write_groups(struct buf *out, const struct soak *soak, const char *key,
                         results_figures *figures_of, size_t count)
{
    buf_printf(out, ",\n\"%s\": {", key);
    for (size_t g = 0; g < count; g++) {
        struct report row = figures_of(soak, g);
        buf_printf(out, "%s\n  \"%s\": {", comma(g), row.workload);
        for (size_t i = 0; i < row.count; i++)
            buf_printf(out, "%s\"%s\": %.*f", comma(i), row.figures[i].key, row.figures[i].decimals,
                       row.figures[i].value);
        buf_printf(out, "}");
    }
    buf_printf(out, "}");
}

static void write_series(struct buf *out, const char *key, const double *values, size_t count)
{
    buf_printf(out, "\n  \"%s\": [", key);
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            buf_printf(out, "%s%.12g", comma(i), round(values[i] * 1000) / 1000);
        else
            buf_printf(out, "%snull", comma(i));
    buf_printf(out, "]");
}

static void write_timeline(struct buf *out, const struct soak *soak)
{
    const struct timeline *timeline = &soak->timeline;
    buf_printf(out, ",\n\"timeline\": {");
    for (enum measure m = 0; m < MEASURES; m++) {
        write_series(out, timeline_keys[m], timeline_series(timeline, m), timeline->count);
        buf_printf(out, ",");
    }
    buf_printf(out, "\n  \"latency\": {");
    for (size_t g = 0; g < soak->scenario->subscriber_count; g++) {
        buf_printf(out, "%s\"%s\": {", comma(g), soak->audiences[g].plan->group.name);
        write_series(out, "p50_ms", timeline_latency(timeline, g, TIMELINE_P50_MS),
                     timeline->count);
        buf_printf(out, ",");
        write_series(out, "p99_ms", timeline_latency(timeline, g, TIMELINE_P99_MS),
                     timeline->count);
        buf_printf(out, "}");
    }
    buf_printf(out, "}}");
}

void results_write_json(struct buf *out, const struct soak *soak)
{
    buf_printf(out, "{\"passed\": %s, \"interrupted\": %s, \"run\": \"%s\", \"seconds\": %.3f",
               soak_has_passed(soak) ? "true" : "false", soak->was_interrupted ? "true" : "false",
               soak->run, (double)soak->published_for / SECOND);
    write_checks(out, soak);
    write_groups(out, soak, "publishers", results_of_publishers, soak->scenario->publisher_count);
    write_groups(out, soak, "subscribers", results_of_subscribers,
                 soak->scenario->subscriber_count);
    write_timeline(out, soak);
    buf_printf(out, "}\n");
}
