#include "broker/api/source_metrics.h"

#include "base/escape.h"
#include "sql/jtext.h"

static const struct figure {
    const char *name, *member, *help;
} figures[] = {
    {"ingested_total", "ingested", "Rows that the source's mode picked up."},
    {"changed_total", "changed", "Rows that it created, updated or removed."},
    {"reread_total", "reread", "Rows read again in search of late commits."},
    {"reconciled_total", "reconciled", "Rows read for full comparisons."},
    {"runs_total", "runs", "Runs that it has made."},
    {"run_ingested", "run_ingested", "Rows ingested by its latest run."},
    {"run_changed", "run_changed", "Rows changed by its latest run."},
    {"run_seconds", "run_ms", "How long that run took."},
    {"updated_timestamp_seconds", "updated_at_ms", "When it last committed, by its own clock."},
    {"quota_used", "quota_used", "Rows ingested in the period of its events_quota."},
    {"quota_limit", "quota_limit", "Its events_quota, or 0 if it has none."},
};

static const char *const statuses[] = {"\"loading\"", "\"following\"", "\"reconciling\"",
                                       "\"paused\"", "\"failing\""};

/* Any admin may own a table and store any JSON, so nothing about the state is taken for granted. */
static struct bytes member_of(const struct table *table, const char *wanted)
{
    struct jtext_walk walk =
        jtext_walk(table->source_state.len ? table->source_state : BYTES("{}"), '{');
    for (struct bytes name, value; jtext_next(&walk, &name, &value);)
        if (bytes_equal(name, bytes_str(wanted)))
            return value;
    return BYTES("");
}

/* Leaves the braces open for more labels. */
static void start_sample(struct buf *out, const struct figure *figure, const struct table *table,
                         bool *is_described)
{
    if (!*is_described)
        buf_printf(out, "# HELP weir_source_%s %s\n# TYPE weir_source_%s %s\n", figure->name,
                   figure->help, figure->name,
                   strstr(figure->name, "_total") ? "counter" : "gauge");
    *is_described = true;
    buf_printf(out, "weir_source_%s{table=", figure->name);
    escape_quoted(out, bytes_str(table->config->name));
}

static void put_figure(struct buf *out, const struct tables *tables, const struct figure *figure)
{
    bool is_described = false;
    LIST_EACH (table, &tables->all, struct table, link) {
        struct bytes value = member_of(table, figure->member);
        if (!value.len || !jtext_is_number(value))
            continue;
        struct decimal number = decimal_of(value);
        start_sample(out, figure, table, &is_described);
        buf_printf(out, "} %.15g\n",
                   decimal_to_double(&number) / (strstr(figure->member, "_ms") ? 1000 : 1));
    }
}

void source_metrics_put(struct buf *out, const struct tables *tables)
{
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        put_figure(out, tables, &figures[i]);
    const struct figure figure = {"status", "status",
                                  "1 for what the source last said it was doing."};
    bool is_described = false;
    LIST_EACH (table, &tables->all, struct table, link) {
        struct bytes status = member_of(table, figure.member);
        for (size_t i = 0; status.len && i < COUNT_OF(statuses); i++) {
            start_sample(out, &figure, table, &is_described);
            buf_printf(out, ",status=%s} %d\n", statuses[i],
                       bytes_equal(status, bytes_str(statuses[i])));
        }
    }
}
