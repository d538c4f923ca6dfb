/* The HTML report: one file, with no script and nothing to fetch. */
#include "base/escape.h"
#include "base/version.h"
#include "tools/load/soak/plot.h"
#include "tools/load/soak/results.h"

#include <inttypes.h>

static const char head[] =
    "<!doctype html>\n<html lang=en><meta charset=utf-8><title>Soak report</title>\n"
    "<meta name=viewport content='width=device-width,initial-scale=1'>\n<style>\n"
    ":root{color-scheme:light dark;--dim:#5c6670;--rule:#dde1e6;--good:#17753a;--bad:#c02626;"
    "--s0:#1f6fd0;--s1:#c25e00}\n"
    "@media(prefers-color-scheme:dark){:root{--dim:#9aa4af;--rule:#343a42;--good:#52c47a;"
    "--bad:#ff7b72;--s0:#62a8ff;--s1:#f0a04b}}\n"
    "body{font:15px/1.45 system-ui,sans-serif;max-width:76rem;margin:2rem auto;padding:0 1rem}\n"
    "h2{font-size:1.15rem;margin-top:2rem}p,figcaption,.skipped{color:var(--dim)}\n"
    ".passed{color:var(--good)}.failed{color:var(--bad)}\n"
    ".wide{overflow-x:auto;margin-bottom:1rem}table{border-collapse:collapse}\n"
    "th,td{padding:.3rem .7rem;border-bottom:1px solid var(--rule);text-align:right;"
    "vertical-align:top;font-variant-numeric:tabular-nums}\n"
    "th:first-child,.words{text-align:left}ul{margin:.3rem 0;font:13px/1.5 monospace}\n"
    ".plots{display:grid;gap:1.2rem;grid-template-columns:repeat(auto-fill,minmax(21rem,1fr))}\n"
    "figure{margin:0}figcaption b{color:CanvasText}figcaption span{margin-left:.8rem}\n"
    "figcaption span:before{content:'\\2501\\a0'}.s0{color:var(--s0)}.s1{color:var(--s1)}\n"
    "text{font-size:13px;fill:var(--dim)}.grid{stroke:var(--rule)}\n"
    ".drain{fill:var(--rule);opacity:.45}\n"
    ".line{fill:none;stroke:currentColor;stroke-width:2;stroke-linecap:round;"
    "stroke-linejoin:round}\n</style>\n";

static void write_escaped(struct buf *out, struct bytes text)
{
    struct buf plain = {0};
    escape_text(&plain, text);
    for (size_t i = 0; i < plain.len; i++)
        buf_printf(out, strchr("<>&", plain.data[i]) ? "&#%d;" : "%c", plain.data[i]);
    out->failed |= plain.failed;
    buf_fini(&plain);
}

static void write_heading(struct buf *out, const struct soak *soak)
{
    const char *verdict = soak_has_passed(soak) ? "passed" : "failed";
    buf_printf(out,
               "<h1>The soak <span class=%s>%s</span></h1>\n<p>Run %s published for %.0f s%s to",
               verdict, verdict, soak->run, (double)soak->published_for / SECOND,
               soak->was_interrupted ? ", until it was interrupted," : "");
    const char *separator = " ";
    for (enum transport t = 0; t < TRANSPORTS; t++) {
        const struct endpoint *endpoint = &soak->target->endpoints[t];
        if (!endpoint->scheme)
            continue;
        buf_printf(out, "%s%s://", separator, endpoint->scheme->name);
        write_escaped(out, endpoint->authority);
        separator = ", ";
    }
    buf_printf(out, ". Made by weir-load " WEIR_VERSION ".</p>\n");
}

static void write_checks(struct buf *out, const struct soak *soak)
{
    buf_printf(out, "<h2>Promises</h2><div class=wide><table><tr><th>check<th class=words>verdict"
                    "<th>examined<th>faults<th class=words>promise\n");
    for (enum check check = 0; check < CHECKS; check++) {
        const struct finding *finding = &soak->findings[check];
        const char *verdict = finding_verdict(finding);
        buf_printf(out,
                   "<tr><th>%s<td class='words %s'>%s<td>%" PRIu64 "<td>%" PRIu64
                   "<td class=words>%s",
                   checks_promises[check].name, verdict, verdict, finding->examined,
                   finding->faults, checks_promises[check].words);
        for (size_t i = 0; i < finding->example_count; i++) {
            buf_printf(out, "%s<li>", i ? "" : "<ul>");
            write_escaped(out, bytes_str(finding->examples[i]));
        }
        buf_printf(out, "%s\n", finding->example_count ? "</ul>" : "");
    }
    buf_printf(out, "</table></div>\n");
}

static void write_groups(struct buf *out, const struct soak *soak, const char *title,
                         results_figures *figures_of, size_t count)
{
    for (size_t g = 0; g < count; g++) {
        struct report row = figures_of(soak, g);
        if (!g)
            buf_printf(out, "<div class=wide><table><tr><th>%s", title);
        for (size_t i = 0; !g && i < row.count; i++)
            buf_printf(out, "<th>%s", row.figures[i].key);
        buf_printf(out, "\n<tr><th>%s", row.workload);
        for (size_t i = 0; i < row.count; i++)
            buf_printf(out, "<td>%.*f", row.figures[i].decimals, row.figures[i].value);
    }
    buf_printf(out, "</table></div>\n");
}

static void write_plot(struct buf *out, const struct soak *soak, struct plot plot)
{
    plot.seconds = timeline_series(&soak->timeline, MEASURE_SECONDS);
    plot.count = soak->timeline.count;
    plot.drain_from = (double)soak->published_for / SECOND;
    plot_write(out, &plot);
}

static void write_plots(struct buf *out, const struct soak *soak)
{
    static const struct {
        enum measure measure;
        const char *title, *unit;
        double scale;
    } plots[] = {
        {MEASURE_PUBLISHED, "Published", "messages a second", 1},
        {MEASURE_DELIVERED, "Delivered", "messages a second", 1},
        {MEASURE_CONNECTED, "Connected", "clients", 1},
        {MEASURE_ANONYMOUS_BYTES, "Broker memory", "MiB, without mapped files", 0x1p20},
        {MEASURE_QUEUED_BYTES, "Queue memory", "MiB", 0x1p20},
        {MEASURE_QUEUED, "Queued", "messages", 1},
    };
    const struct timeline *timeline = &soak->timeline;
    buf_printf(out, "<h2>Over time</h2><p>In the shaded part, publishing has stopped and "
                    "subscribers are catching up.</p><div class=plots>\n");
    for (size_t i = 0; i < COUNT_OF(plots); i++)
        write_plot(
            out, soak,
            (struct plot){plots[i].title, plots[i].unit, plots[i].scale,
                          .lines = {{.values = timeline_series(timeline, plots[i].measure)}}});
    buf_printf(out, "</div><h2>Latency</h2><p>From when a message was meant to be sent until it "
                    "was read.</p><div class=plots>\n");
    for (size_t g = 0; g < soak->scenario->subscriber_count; g++)
        write_plot(
            out, soak,
            (struct plot){soak->audiences[g].plan->group.name, "ms", 1,
                          .lines = {{"p50", timeline_latency(timeline, g, TIMELINE_P50_MS)},
                                    {"p99", timeline_latency(timeline, g, TIMELINE_P99_MS)}}});
    buf_printf(out, "</div>\n");
}

void results_write_html(struct buf *out, const struct soak *soak)
{
    buf_append(out, BYTES(head));
    write_heading(out, soak);
    write_checks(out, soak);
    buf_printf(out, "<h2>Groups</h2>\n");
    write_groups(out, soak, "publishers", results_of_publishers, soak->scenario->publisher_count);
    write_groups(out, soak, "subscribers", results_of_subscribers,
                 soak->scenario->subscriber_count);
    write_plots(out, soak);
}
