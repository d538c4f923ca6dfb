#include "tools/source/quota.h"

#include "tools/source/text.h"

#include <inttypes.h>

void quota_renew(struct source *source)
{
    const struct quota_config *config = &source->config->events_quota;
    time_t seconds = (time_t)(clock_wall() / SECOND);
    struct tm utc;
    char period[16];
    strftime(period, sizeof period, config->per_day ? "%F" : "%Y-%m", gmtime_r(&seconds, &utc));
    if (!text_is(&source->state.quota.period, period))
        source->state.quota.used = 0;
    text_set(&source->state.quota.period, bytes_str(period));
    source->state.quota.limit = config->per_day + config->per_month;
}

uint64_t quota_left(const struct source *source)
{
    uint64_t limit = source->state.quota.limit;
    return limit ? limit - min_u64(limit, source->state.quota.used) : UNLIMITED;
}

void quota_spend(struct source *source, uint64_t events)
{
    uint64_t limit = source->state.quota.limit, mark = limit - limit / 5;
    uint64_t before = source->state.quota.used;
    source->state.quota.used += events;
    if (before < mark && before + events >= mark)
        source_log(source, WARNING, "80%% of the events_quota of %" PRIu64 " for %s is used", limit,
                   text_of(&source->state.quota.period));
}

bool quota_pause(struct source *source)
{
    text_set(&source->state.status, BYTES("paused"));
    sink_conclude(source);
    return fault_set(&source->fault, FAULT_QUOTA,
                     "paused, as the events_quota of %" PRIu64 " for %s is used up; it will go on "
                     "from here in the next period, or with a higher quota",
                     source->state.quota.limit, text_of(&source->state.quota.period));
}
