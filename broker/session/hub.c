#include "broker/session/hub.h"

#include "broker/flow/shed.h"
#include "broker/route/topics.h"
#include "broker/session/events.h"
#include "broker/session/saved.h"
#include "broker/session/tuning.h"
#include "mqtt/topic.h"

/* How much one round of housekeeping looks at, so that it never holds up delivery. */
enum { SESSIONS_TIDIED = 2048, TOPICS_TRIMMED = 8192 };

enum { MOST_DOUBLINGS = 20 };

#define HOUSEKEEPING_PERIOD SECOND
#define SHED_PERIOD (5 * MILLISECOND)

/* One step at a time, each judged once it is on disk: only the disk knows how much it freed. */
static void shed_stored(struct timer *timer, mono_ns now)
{
    struct hub *hub = CONTAINER_OF(timer, struct hub, shedder);
    struct store *store = hub->keeper.store;
    uint64_t limit = hub->config->limits.max_stored_bytes;
    if (!store || store_fault(store) || store_backlog_bytes(store) <= limit) {
        hub->shed_steps = 0;
        return;
    }
    timer_set(&hub->loop->timers, timer, now + SHED_PERIOD);
    if (list_is_linked(&hub->shed_step.link))
        return;
    if (hub->is_shedding || !list_is_empty(&hub->keeper.orphans)) {
        hub->is_shedding = shed_is_under_way(&hub->router.flows);
        store_wait(store, &hub->shed_step);
    } else {
        hub->is_shedding = true;
        /* Where backlogs share their messages a step frees little, so each is twice the last. */
        uint64_t excess = store_backlog_bytes(store) - limit;
        shed_backlogs(&hub->router.flows, excess << min_u64(hub->shed_steps++, MOST_DOUBLINGS));
    }
}

static void on_shed_step(struct store_waiter *waiter, const char *fault)
{
    (void)waiter, (void)fault;
}

static void watch_stored(struct hub *hub)
{
    if (!timer_is_set(&hub->shedder))
        timer_set(&hub->loop->timers, &hub->shedder, hub->loop->now + SHED_PERIOD);
}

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
    watch_stored(hub);
    loop_follow_wall_clock(hub->loop);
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
        .shedder.fire = shed_stored,
        .shed_step.done = on_shed_step,
        .throttle_saver.fire = saved_on_throttle_timer,
    };
    loop->account = &hub->router.flows.memory;
    list_init(&hub->charged);
    keeper_init(&hub->keeper, loop, &hub->router);
    if (!router_init(&hub->router, &loop->timers, &loop->now) || !hub->tallies) {
        hub_fini(hub);
        return false;
    }
    timer_set(&loop->timers, &hub->housekeeping, loop->now + HOUSEKEEPING_PERIOD);
    return true;
}

bool hub_save(struct hub *hub)
{
    if (hub->keeper.store)
        saved_write_throttles(hub, SIZE_MAX);
    return keeper_stop(&hub->keeper);
}

void hub_fini(struct hub *hub)
{
    hub_save(hub);
    while (hub->sessions)
        session_free(hub->sessions);
    events_discard(hub);
    tuning_free_overrides(hub);
    timer_cancel(&hub->housekeeping);
    timer_cancel(&hub->shedder);
    timer_cancel(&hub->throttle_saver);
    list_remove(&hub->shed_step.link);
    keeper_fini(&hub->keeper);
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
    hub->census = NULL;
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

static uint8_t route(struct hub *hub, struct bytes topic, struct msg *msg,
                     struct subscriber *origin, const char **why)
{
    struct retained *retained = &hub->router.retained;
    struct annex *annex = hub->router.annex;
    uint8_t reason;
    if (annex && annex->publish(annex, msg, origin, &reason, why))
        return reason;
    if (msg->retain && !retained_has_room(retained, msg, hub->config->limits.max_retained_bytes)) {
        *why = "retained messages are at limits.max_retained_bytes";
        return MQTT_QUOTA_EXCEEDED;
    }
    if (msg->retain && msg->qos)
        keeper_owe_sync(&hub->keeper);
    if (router_publish_as(&hub->router, topic, msg, origin) &&
        (!msg->retain || retained_keep(retained, msg)))
        return MQTT_SUCCESS;
    *why = "out of memory";
    return MQTT_UNSPECIFIED_ERROR;
}

uint8_t hub_route(struct hub *hub, const struct mqtt_publish *publish, struct subscriber *origin,
                  const char **why)
{
    uint8_t reason = MQTT_UNSPECIFIED_ERROR;
    struct msg *msg = NULL;
    if (UNLIKELY(hub_is_too_deep(hub, publish->topic))) {
        *why = "the topic has more levels than limits.max_topic_depth";
        reason = MQTT_TOPIC_INVALID;
    } else if (LIKELY(msg = msg_new(&hub->router.flows.memory, publish, hub->loop->now))) {
        reason = route(hub, publish->topic, msg, origin, why);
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

uint8_t hub_publish(struct hub *hub, const struct mqtt_publish *publish, struct subscriber *origin,
                    const char **why)
{
    if (LIKELY(!publish->qos))
        return hub_route(hub, publish, origin, why);
    const char *fault = keeper_fault(&hub->keeper);
    if (UNLIKELY(fault) && (publish->retain || router_would_store(&hub->router, publish->topic))) {
        hub->counters.messages_refused++;
        *why = fault;
        return MQTT_QUOTA_EXCEEDED;
    }
    uint8_t reason = hub_route(hub, publish, origin, why);
    if (hub->keeper.owes_sync)
        watch_stored(hub);
    return reason;
}

void hub_make_room(struct hub *hub)
{
    struct flows *flows = &hub->router.flows;
    convoy_dispatch(&hub->router.convoy);
    flows->wants_flush = false;
    loop_flush(hub->loop);
    if (flows->memory > hub->config->limits.max_queued_bytes)
        shed_memory(flows, hub->config->limits.max_queued_bytes);
}
