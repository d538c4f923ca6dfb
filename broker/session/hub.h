/* Everything that sessions share: the router, the configuration in force, and the totals. */
#pragma once

#include "broker/access/access.h"
#include "broker/flow/histogram.h"
#include "broker/keep/keeper.h"
#include "broker/session/walk.h"

/* What has passed through one policy. A reload carries it over by name. */
struct tally {
    const struct policy *policy;
    struct flow_counters base; /* plus the counters of its sessions now, this is its total */
    struct histogram waits;
};

struct hub_counters {
    uint64_t messages_in, message_bytes_in;
    uint64_t messages_refused;      /* for want of a right, or of room */
    uint64_t connections;           /* accepted with a CONNACK */
    uint64_t closes_by_reason[256]; /* connections that the broker refused or ended */
};

struct hub {
    struct router router;
    struct keeper keeper;
    struct loop *loop;
    struct access *access;
    const struct config *config;
    struct tally *tallies; /* one for each policy in order, then one for config->plain */

    struct session *sessions;   /* by client id, oldest first */
    struct override *overrides; /* by client id */
    struct seat *seats;         /* connections, by user */
    struct walk walk;           /* for whoever looks at the sessions in slices */
    struct census *census;      /* see census.h */
    uint16_t census_number;
    size_t online_count;
    struct hub_counters counters;
    struct flow_counters retired; /* the tallies of policies that reloads have removed */
    mono_ns started;
    bool has_reload_failed;

    struct buf events; /* pointers to messages for $SYS/weir/events */
    struct chore announcer;
    struct timer housekeeping;
    struct timer shedder; /* these four enforce limits.max_stored_bytes */
    struct store_waiter shed_step;
    unsigned shed_steps;
    bool is_shedding;
    struct list charged; /* sessions whose throttlers have yet to be saved */
    struct timer throttle_saver;
    struct buf scratch;
};

bool hub_init(struct hub *hub, struct loop *loop, struct access *access,
              const struct config *config);
/* For these two, every connection must have closed. The first says whether all is on disk. */
bool hub_save(struct hub *hub);
void hub_fini(struct hub *hub);

/* A reload in two steps, so that the second cannot fail. The old config must outlive it. */
struct tally *hub_prepare(const struct config *config);
void hub_reconfigure(struct hub *hub, const struct config *config, struct tally *prepared);

/*
 * Routes a message and retains it if it asks for that. The caller has checked the right to publish.
 * Returns MQTT_SUCCESS, or a reason with *why saying the same in words. `origin` may be NULL.
 * Before acknowledging it, see keeper.owes_sync.
 */
uint8_t hub_publish(struct hub *hub, const struct mqtt_publish *publish, struct subscriber *origin,
                    const char **why);
/* The same for a will, which has nobody to try again: it is taken even while the store is failing.
 */
uint8_t hub_route(struct hub *hub, const struct mqtt_publish *publish, struct subscriber *origin,
                  const char **why);
void hub_make_room(struct hub *hub);

/*
 * Call this after publishing, with no session in hand: it flushes queues that a burst has filled,
 * and enforces max_queued_bytes, which can end any session.
 */
static inline void hub_relieve(struct hub *hub)
{
    const struct flows *flows = &hub->router.flows;
    if (UNLIKELY(flows->wants_flush || flows->memory > hub->config->limits.max_queued_bytes))
        hub_make_room(hub);
}

/* Whether a topic or filter has more levels than max_topic_depth. */
bool hub_is_too_deep(const struct hub *hub, struct bytes topic);

/* A session expiry, within max_session_expiry. */
uint32_t hub_cap_expiry(const struct hub *hub, uint32_t seconds);

static inline size_t hub_tally_count(const struct hub *hub)
{
    return hub->config->policy_count + 1;
}

/* Adds `counters` to *sum, or with a `sign` of -1 takes them off. */
void hub_add_counters(struct flow_counters *sum, const struct flow_counters *counters, int sign);
