#include "broker/session/tuning.h"

#include "broker/session/census.h"
#include "broker/session/grace.h"
#include "broker/session/notices.h"
#include "broker/session/saved.h"
#include "broker/session/subscriptions.h"
#include "mqtt/topic.h"

/* What is in flight cannot be conflated, so a conflating client gets a small window. */
enum { WINDOW_WITH_CONFLATION = 32, WINDOW = 1024 };

static struct override *find_override(const struct hub *hub, struct bytes id)
{
    struct override *override;
    HASH_FIND(hh, hub->overrides, id.data, id.len, override);
    return override;
}

const struct policy_patch *tuning_override(const struct hub *hub, struct bytes id)
{
    const struct override *override = find_override(hub, id);
    return override ? override->patch : NULL;
}

const struct policy_patch *tuning_request(const struct session *session)
{
    return session->extras ? session->extras->request : NULL;
}

struct terms tuning_terms(const struct session *session)
{
    const struct policy *policy = session->tally->policy;
    const struct policy_patch *patch = tuning_override(session_hub(session), session_id(session));
    return (struct terms){
        .throttle = patch && patch->throttle ? patch->throttle : &policy->throttle,
        .conflate = patch && patch->conflate ? patch->conflate : &policy->conflate,
        .queue = patch && patch->queue ? patch->queue : &policy->queue,
    };
}

bool tuning_has_interval_on(const struct session *session, struct bytes filter)
{
    return tuning_rules_have_interval_on(tuning_terms(session).conflate, filter);
}

bool tuning_rules_have_interval_on(const struct conflate_rules *rules, struct bytes filter)
{
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i].interval_ns &&
            topic_overlaps(bytes_str(rules->items[i].filter), filter))
            return true;
    return false;
}

void tuning_move_to_tally(struct session *session, struct tally *tally)
{
    const struct flow_counters *counters = &session_flow(session)->counters;
    census_include(session, !tally);
    if (session->tally)
        hub_add_counters(&session->tally->base, counters, 1);
    if (tally)
        hub_add_counters(&tally->base, counters, -1);
    session->tally = tally;
}

struct policy_subject tuning_subject(const struct session *session)
{
    const struct role *role = session->identity.role;
    return (struct policy_subject){
        .role = role != &role_with_no_rights ? role->name : NULL,
        .user = session->identity.user,
        .listener = session->listener ? session->listener->config->name : NULL,
        .client_id = session->id,
    };
}

static struct tally *choose_tally(const struct session *session)
{
    const struct hub *hub = session_hub(session);
    struct policy_subject subject = tuning_subject(session);
    const struct config *config = hub->config;
    const struct policy *policy = config_match_policy(config, &subject);
    return &hub->tallies[policy == &config->plain ? config->policy_count
                                                  : (size_t)(policy - config->policies)];
}

static void draft_conflation(struct buf *draft, const struct conflate_rules *rules)
{
    for (size_t i = 0; rules && i < rules->count; i++)
        rules_draft(draft, RULE_CONFLATE, rules->items[i].filter, rules->items[i].interval_ns);
}

static bool apply_rules(struct session *session, const struct conflate_rules *conflate)
{
    const struct policy_patch *request = tuning_request(session);
    const struct strings *priority = &session->tally->policy->priority;
    struct rights rights = session_rights(session);
    struct buf draft = {0}, denied = {0};

    draft_conflation(&draft, conflate);
    draft_conflation(&draft, request ? request->conflate : NULL);
    for (size_t i = 0; i < priority->count; i++)
        rules_draft(&draft, RULE_PRIORITY, priority->items[i], 0);
    rights_list_denied(&rights, &denied);
    draft.failed |= denied.failed;
    for (size_t at = 0; at < denied.len && !draft.failed;
         at += strlen((char *)denied.data + at) + 1)
        rules_draft(&draft, RULE_DENY, (char *)denied.data + at, 0);

    struct rules *rules;
    bool is_applied = rules_intern(&session_flow(session)->flows->rulebook, &draft, &rules);
    if (is_applied && rules != session_flow(session)->rules) {
        subscriber_set_rules(&session->subscriber, rules);
        saved_touch(session);
    }
    rules_unref(rules);
    buf_fini(&draft);
    buf_fini(&denied);
    return is_applied;
}

static void apply_window(struct session *session)
{
    struct flow *flow = session_flow(session);
    bool conflates = rules_have(flow->rules, RULE_CONFLATE);
    uint64_t window = flow->limits->max_in_flight;
    if (!window)
        window = conflates ? WINDOW_WITH_CONFLATION : WINDOW;
    flow->max_in_flight = (uint16_t)min_u64(window, session->receive_maximum);
    conn_keep_little(session->attachment->conn,
                     conflates || rules_have(flow->rules, RULE_PRIORITY));
    flow_wake(flow);
}

void tuning_apply(struct session *session)
{
    struct flow *flow = session_flow(session);
    tuning_move_to_tally(session, choose_tally(session));
    struct terms terms = tuning_terms(session);
    const struct policy_patch *request = tuning_request(session);
    const struct throttle_spec none = {0};

    grace_set_limits(session, terms.queue);
    if (!flow_set_throttle(flow, FLOW_OPERATORS, terms.throttle) ||
        !flow_set_throttle(flow, FLOW_CLIENTS,
                           request && request->throttle ? request->throttle : &none) ||
        !apply_rules(session, terms.conflate))
        flow_cut(flow, FLOW_OUT_OF_MEMORY);
    if (rules_have_intervals(flow->rules))
        subscriptions_review_shared(session);
    if (session->attachment)
        apply_window(session);
    notices_tell_policy(session);
}

bool tuning_set_request(struct session *session, struct policy_patch *patch)
{
    if (!session_extras(session)) {
        policy_patch_free(patch);
        return false;
    }
    struct policy_patch *old = session->extras->request;
    session->extras->request = patch;
    session->extras->told_policy = 0; /* every request gets an answer */
    saved_touch(session);
    if (session->tally)
        tuning_apply(session);
    policy_patch_free(old);
    return true;
}

static struct override *add_override(struct hub *hub, struct bytes id)
{
    struct override *override = calloc(1, sizeof *override + id.len + 1);
    if (!override)
        return NULL;
    bytes_copy(override->id, id);
    HASH_ADD_KEYPTR(hh, hub->overrides, override->id, id.len, override);
    if (HASH_ADDED(override))
        return override;
    free(override);
    return NULL;
}

bool tuning_set_override(struct hub *hub, struct bytes id, struct policy_patch *patch)
{
    struct override *override = find_override(hub, id);
    if (!override && !patch)
        return true;
    if (!override && !(override = add_override(hub, id))) {
        policy_patch_free(patch);
        return false;
    }
    struct policy_patch *old = override->patch;
    override->patch = patch;
    saved_override(hub, id, patch);
    struct session *session = session_find(hub, id);
    if (session)
        tuning_apply(session);
    policy_patch_free(old);
    if (!patch) {
        HASH_DEL(hub->overrides, override);
        free(override);
    }
    return true;
}

void tuning_free_overrides(struct hub *hub)
{
    while (hub->overrides)
        tuning_set_override(hub, bytes_str(hub->overrides->id), NULL);
}
