#include "broker/session/hub.h"

#include "broker/flow/overflow.h"
#include "broker/route/topics.h"
#include "broker/session/events.h"
#include "broker/session/tuning.h"
#include "mqtt/topic.h"

/* How much one round of housekeeping looks at, so that it never holds up delivery. */
enum { SESSIONS_TIDIED = 2048, TOPICS_TRIMMED = 8192 };

#define HOUSEKEEPING_PERIOD SECOND

static void keep_house(struct timer *timer, mono_ns now)
{
    struct hub *hub = CONTAINER_OF(timer, struct hub, housekeeping);
    struct list *all = &hub->router.flows.all;
    for (size_t i = min_u64(HASH_COUNT(hub->sessions), SESSIONS_TIDIED); i; i--) {
        struct list *link = list_shift(all);
        list_append(all, link);
        session_tidy(session_of(CONTAINER_OF(link, struct flow, link)));
    }
    topics_trim(&hub->router, TOPICS_TRIMMED);
    hub_relieve(hub);
    log_catch_up(hub->loop->log, now);
    timer_set(&hub->loop->timers, timer, now + HOUSEKEEPING_PERIOD);
}

struct tally *hub_prepare(const struct config *config)
{
    struct tally *tallies = calloc(config->policy_count + 1, sizeof *tallies);
    for (size_t i = 0; tallies && i <= config->policy_count; i++)
        tallies[i].policy = i < config->policy_count ? &config->policies[i] : &config->plain;
    return tallies;
}

bool hub_init(struct hub *hub, struct loop *loop, struct access *access,
              const struct config *config)
{
    *hub = (struct hub){
        .loop = loop,
        .access = access,
        .config = config,
        .tallies = hub_prepare(config),
        .started = loop->now,
        .announcer.run = events_announce,
        .housekeeping.fire = keep_house,
    };
    if (!router_init(&hub->router, &loop->timers, &loop->now) || !hub->tallies) {
        hub_fini(hub);
        return false;
    }
    timer_set(&loop->timers, &hub->housekeeping, loop->now + HOUSEKEEPING_PERIOD);
    return true;
}

void hub_fini(struct hub *hub)
{
    while (hub->sessions)
        session_free(hub->sessions);
    events_discard(hub);
    tuning_free_overrides(hub);
    timer_cancel(&hub->housekeeping);
    router_fini(&hub->router);
    buf_fini(&hub->scratch);
    free(hub->tallies);
}

void hub_add_counters(struct flow_counters *sum, const struct flow_counters *counters, int sign)
{
    uint64_t times = (uint64_t)(int64_t)sign;
    sum->matched += times * counters->matched;
    sum->sent += times * counters->sent;
    sum->conflated += times * counters->conflated;
    sum->expired += times * counters->expired;
    sum->dropped += times * counters->dropped;
}

void hub_reconfigure(struct hub *hub, const struct config *config, struct tally *prepared)
{
    struct tally *old = hub->tallies, *old_end = old + hub_tally_count(hub);
    hub->config = config;
    hub->tallies = prepared;
    for (struct session *session = hub->sessions; session; session = session->hh.next)
        session_review(session);

    for (const struct tally *from = old; from < old_end; from++) {
        hub_add_counters(&hub->retired, &from->base, 1);
        for (struct tally *to = prepared; to < prepared + hub_tally_count(hub); to++)
            if (!strcmp(from->policy->name, to->policy->name)) {
                hub_add_counters(&to->base, &from->base, 1);
                hub_add_counters(&hub->retired, &from->base, -1);
                to->waits = from->waits;
            }
    }
    free(old);
}

bool hub_is_too_deep(const struct hub *hub, struct bytes topic)
{
    uint64_t most = hub->config->limits.max_topic_depth;
    return topic.len >= most && topic_depth(topic) > most;
}

uint32_t hub_cap_expiry(const struct hub *hub, uint32_t seconds)
{
    return (uint32_t)min_u64(seconds, max_u64(hub->config->limits.max_session_expiry / SECOND, 1));
}

static uint8_t route(struct hub *hub, struct msg *msg, struct subscriber *origin, const char **why)
{
    struct retained *retained = &hub->router.retained;
    if (msg->retain && !retained_has_room(retained, msg, hub->config->limits.max_retained_bytes)) {
        *why = "retained messages are at limits.max_retained_bytes";
        return MQTT_QUOTA_EXCEEDED;
    }
    if (router_publish(&hub->router, msg, origin) && (!msg->retain || retained_keep(retained, msg)))
        return MQTT_SUCCESS;
    *why = "out of memory";
    return MQTT_UNSPECIFIED_ERROR;
}

uint8_t hub_publish(struct hub *hub, const struct mqtt_publish *publish, struct subscriber *origin,
                    const char **why)
{
    uint8_t reason = MQTT_UNSPECIFIED_ERROR;
    struct msg *msg = NULL;
    if (UNLIKELY(hub_is_too_deep(hub, publish->topic))) {
        *why = "the topic has more levels than limits.max_topic_depth";
        reason = MQTT_TOPIC_INVALID;
    } else if (LIKELY(msg = msg_new(&hub->router.flows.memory, publish, hub->loop->now))) {
        reason = route(hub, msg, origin, why);
    } else {
        *why = "out of memory";
    }
    if (LIKELY(reason == MQTT_SUCCESS)) {
        hub->counters.messages_in++;
        hub->counters.message_bytes_in += msg->size;
    } else {
        hub->counters.messages_refused++;
    }
    msg_unref(msg);
    return reason;
}

void hub_make_room(struct hub *hub)
{
    struct flows *flows = &hub->router.flows;
    flows->wants_flush = false;
    loop_flush(hub->loop);
    if (flows->stored > hub->config->limits.max_stored_bytes)
        overflow_shed_stored(flows, hub->config->limits.max_stored_bytes);
    if (flows->memory > hub->config->limits.max_queued_bytes)
        overflow_shed(flows, hub->config->limits.max_queued_bytes);
}
