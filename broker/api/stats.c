/* GET /v1/stats */
#include "base/version.h"
#include "broker/api/calls.h"
#include "broker/api/describe.h"
#include "broker/api/query.h"
#include "broker/api/reply.h"
#include "broker/api/report.h"

static void describe_sums(struct buf *out, const struct sums *sums)
{
    reply_number(out, "connected", sums->connected);
    reply_number(out, "offline", sums->offline);
    reply_open(out, "waiting", '{');
    for (enum wait wait = WAIT_NOTHING + 1; wait < WAIT_KINDS; wait++)
        reply_number(out, pressure_wait_names[wait], sums->waiting[wait]);
    reply_close(out, '}');
    reply_number(out, "above_high_mark", sums->above_high_mark);
    reply_number(out, "queued", sums->queued);
    reply_number(out, "oldest_ms", sums->oldest_ns / MILLISECOND);
    describe_counters(out, &sums->counters);
}

static void describe_memory(struct buf *out, const struct hub *hub, const struct totals *totals)
{
    reply_open(out, "memory", '{');
    reply_number(out, "queued_bytes", hub->router.flows.memory);
    reply_number(out, "max_queued_bytes", hub->config->limits.max_queued_bytes);
    reply_number(out, "retained_bytes", retained_memory(&hub->router.retained));
    reply_number(out, "resident_bytes", totals->resident_bytes);
    reply_number(out, "anonymous_bytes", totals->anonymous_bytes);
    reply_close(out, '}');
}

static void answer(struct http_request *request, const struct totals *totals)
{
    const struct hub *hub = api_hub(request);
    struct buf out = {0};
    reply_open(&out, NULL, '{');
    reply_text(&out, "version", WEIR_VERSION);
    reply_number(&out, "uptime_ms", (hub->loop->now - hub->started) / MILLISECOND);
    reply_number(&out, "received", hub->counters.messages_in);
    reply_number(&out, "refused", hub->counters.messages_refused);
    reply_number(&out, "bytes_in", hub->loop->bytes_in);
    reply_number(&out, "bytes_out", hub->loop->bytes_out);
    reply_number(&out, "retained", hub->router.retained.count);
    describe_sums(&out, &totals->all);
    describe_memory(&out, hub, totals);
    reply_open(&out, "policies", '[');
    for (size_t i = 0; i < hub_tally_count(hub); i++) {
        reply_open(&out, NULL, '{');
        reply_text(&out, "name", hub->tallies[i].policy->name);
        describe_sums(&out, &totals->by_policy[i]);
        reply_close(&out, '}');
    }
    reply_close(&out, ']');
    reply_send(request, &out);
}

void stats_get(struct http_request *request)
{
    if (query_is_empty(request))
        report_start(request, answer);
}
