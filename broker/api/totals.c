#include "broker/api/totals.h"

#include <unistd.h>

/* The file gives pages: in all, resident, and resident for a file such as the store. */
static void measure_memory(struct totals *totals)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    char *pages = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    if (file)
        fclose(file);
    if (!pages)
        return;
    uint64_t page = (uint64_t)getpagesize();
    totals->resident_bytes = strtoull(pages, &pages, 10) * page;
    totals->anonymous_bytes = totals->resident_bytes - strtoull(pages, NULL, 10) * page;
}

static void add_session(struct census *census, struct session *session, bool is_ending)
{
    struct totals *totals = CONTAINER_OF(census, struct totals, census);
    struct sums *sums = &totals->by_policy[session->tally - session_hub(session)->tallies];
    const struct flow *flow = session_flow(session);
    hub_add_counters(&sums->counters, &flow->counters, 1);
    if (is_ending)
        return;
    sums->queued += flow->queued;
    sums->above_high_mark += flow->is_high;
    if (!session->attachment) {
        sums->offline++;
        return;
    }
    sums->connected++;
    sums->waiting[pressure_wait(session)]++;
    sums->oldest_ns = max_u64(sums->oldest_ns, flow_lag_ns(flow));
}

static void add_sums(struct sums *to, const struct sums *from)
{
    hub_add_counters(&to->counters, &from->counters, 1);
    to->connected += from->connected;
    to->offline += from->offline;
    to->above_high_mark += from->above_high_mark;
    to->queued += from->queued;
    for (enum wait wait = 0; wait < WAIT_KINDS; wait++)
        to->waiting[wait] += from->waiting[wait];
    to->oldest_ns = max_u64(to->oldest_ns, from->oldest_ns);
}

struct totals *totals_begin(struct hub *hub)
{
    size_t count = hub_tally_count(hub);
    struct totals *totals = calloc(1, sizeof *totals + count * sizeof(struct sums));
    if (!totals)
        return NULL;
    totals->census.count = add_session;
    totals->all.counters = hub->retired;
    for (size_t i = 0; i < count; i++)
        totals->by_policy[i].counters = hub->tallies[i].base;
    census_begin(hub, &totals->census);
    return totals;
}

bool totals_end(struct totals *totals, struct hub *hub)
{
    if (hub->census != &totals->census)
        return false;
    hub->census = NULL;
    for (size_t i = 0; i < hub_tally_count(hub); i++)
        add_sums(&totals->all, &totals->by_policy[i]);
    measure_memory(totals);
    return true;
}
