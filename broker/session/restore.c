#include "broker/session/restore.h"

#include "broker/keep/revive.h"
#include "broker/session/grace.h"
#include "broker/session/receipts.h"
#include "broker/session/saved.h"
#include "broker/session/subscriptions.h"
#include "broker/session/tuning.h"
#include "broker/session/will.h"
#include "broker/store/pack.h"

struct restoring {
    struct hub *hub;
    struct store *store;
    struct listener *listeners;
    struct revival revival;
    struct session *session; /* the one in hand */
    bool has_failed;         /* memory ran out */
};

static bool goes_on(struct restoring *restoring, bool has_worked)
{
    restoring->has_failed |= !has_worked;
    return !restoring->has_failed;
}

/* A patch may name a plug-in's throttler that the config no longer loads. */
static struct policy_patch *read_patch(struct hub *hub, struct bytes id, struct bytes json,
                                       enum patch_author author)
{
    struct buf error = {0};
    struct policy_patch *patch = config_parse_patch(hub->config, json, author, &error);
    if (!patch)
        log_write(hub->loop->log, LOG_LEVEL_WARNING, "stored_policy_ignored", id,
                  "its stored %s is not in force: %.*s",
                  author == PATCH_BY_CLIENT ? "request" : "override", BYTES_ARG(buf_bytes(&error)));
    buf_fini(&error);
    return patch;
}

static bool read_override(void *context, struct store_key key, struct bytes value)
{
    (void)key;
    struct restoring *restoring = context;
    struct unpacker in = {.rest = value};
    struct bytes id = unpack_bytes(&in);
    struct policy_patch *patch = read_patch(restoring->hub, id, in.rest, PATCH_BY_OPERATOR);
    return goes_on(restoring, !patch || tuning_set_override(restoring->hub, id, patch));
}

static bool read_subscription(void *context, struct store_key key, struct bytes value)
{
    (void)key;
    struct restoring *restoring = context;
    struct unpacker in = {.rest = value};
    struct saved_subscription saved;
    UNPACK(&in, saved);
    struct subscription_options options = {
        .grant = {.id = saved.id & ENTRY_TAG_MASK,
                  .qos = saved.qos & 3,
                  .keeps_retain = saved.keeps_retain & 1},
        .no_local = saved.no_local,
    };
    return goes_on(restoring,
                   subscriptions_put(restoring->session, in.rest, options) != SUBSCRIBE_FAILED);
}

static bool resume_retained(void *context, struct store_key key, struct bytes value)
{
    (void)key;
    struct session *session = ((struct restoring *)context)->session;
    struct unpacker in = {.rest = value};
    struct saved_subscription saved;
    UNPACK(&in, saved);
    if (saved.owes_retained)
        subscriber_send_retained(&session->subscriber, in.rest);
    return true;
}

static bool read_receipt(void *context, struct store_key key, struct bytes value)
{
    (void)value;
    struct restoring *restoring = context;
    return goes_on(restoring, receipts_add(restoring->session, (uint16_t)key.b));
}

static bool read_throttle(void *context, struct store_key key, struct bytes value)
{
    struct restoring *restoring = context;
    const struct hub *hub = restoring->hub;
    struct flow *flow = session_flow(restoring->session);
    return goes_on(restoring,
                   flow_need_shaping(flow) &&
                       throttle_restore(&flow->shaping->throttles[key.b % FLOW_THROTTLES], value,
                                        &hub->config->throttlers, hub->loop->now,
                                        hub->loop->now + hub->loop->wall_offset) !=
                           THROTTLE_NO_MEMORY);
}

/* Returns whether the config in force still accepts it. */
static bool restore_identity(struct restoring *restoring, const struct saved_session *saved,
                             const struct bytes *fields)
{
    struct identity *identity = &restoring->session->identity;
    char *role_name = bytes_dup(fields[SAVED_ROLE]);
    const struct role old_role = {.name = role_name};
    *identity = (struct identity){
        .user = saved->has_user ? bytes_dup(fields[SAVED_USER]) : NULL,
        .role = &old_role,
        .expires_at = NEVER,
        .evidence = bytes_dup(fields[SAVED_EVIDENCE]),
        .proof = saved->proof,
        .is_local = saved->is_local,
    };
    bool holds = goes_on(restoring,
                         role_name && identity->evidence && (identity->user || !saved->has_user)) &&
                 access_review(restoring->hub->access, identity);
    if (!holds)
        identity->role = &role_with_no_rights;
    free(role_name);
    return holds;
}

static void restore_settings(struct restoring *restoring, const struct saved_session *saved,
                             const struct bytes *fields)
{
    struct session *session = restoring->session;
    const struct config *config = restoring->hub->config;
    for (size_t i = 0; i < config->listener_count && !session->listener; i++)
        if (bytes_equal(fields[SAVED_LISTENER], bytes_str(config->listeners[i].name)))
            session->listener = &restoring->listeners[i];
    if (fields[SAVED_REQUEST].len)
        session->extras->request =
            read_patch(restoring->hub, session_id(session), fields[SAVED_REQUEST], PATCH_BY_CLIENT);
    struct mqtt_publish will = {
        .topic = fields[SAVED_WILL_TOPIC],
        .props.raw = fields[SAVED_WILL_PROPS],
        .payload = fields[SAVED_WILL_PAYLOAD],
        .qos = saved->will_qos,
        .retain = saved->will_retain,
    };
    goes_on(restoring, !will.topic.len || will_set(session, &will, saved->will_delay_seconds));
}

/* For a client that was connected when the broker died, its absence starts now. */
static void restore_deadlines(struct session *session, const struct saved_session *saved)
{
    uint64_t wall_offset = session_hub(session)->loop->wall_offset;
    struct session_extras *extras = session->extras;
    session->expiry_seconds = saved->expiry_seconds;
    if (saved->is_online) {
        session_start_absence(session);
        return;
    }
    extras->ends_at = clock_from_wall(saved->ends_at, wall_offset);
    if (extras->will)
        extras->will->due_at = clock_from_wall(saved->will_due_at, wall_offset);
    session_await_return(session);
}

static void read_part(struct restoring *restoring, enum space space, uint64_t id,
                      view_visitor *read)
{
    view_scan(restoring->revival.view, store_range_of(space, id), read, restoring);
}

static bool read_session(void *context, struct store_key key, struct bytes value)
{
    struct restoring *restoring = context;
    struct unpacker in = {.rest = value};
    struct saved_session saved;
    struct bytes fields[SAVED_FIELDS];
    UNPACK(&in, saved);
    for (size_t i = 0; i < SAVED_FIELDS; i++)
        fields[i] = unpack_bytes(&in);
    struct session *session = session_new(restoring->hub, fields[SAVED_CLIENT_ID]);
    if (!goes_on(restoring, session && session_extras(session)))
        return false;
    restoring->session = session;
    struct flow *flow = session_flow(session);
    flow_set_persistent(flow, true);

    /* Until saved_begin(), none of this is written back. */
    bool is_known = restore_identity(restoring, &saved, fields);
    restore_settings(restoring, &saved, fields);
    read_part(restoring, SPACE_THROTTLES, key.a, read_throttle);
    read_part(restoring, SPACE_RECEIPTS, key.a, read_receipt);
    tuning_apply(session);
    read_part(restoring, SPACE_SUBSCRIPTIONS, key.a, read_subscription);
    if (!goes_on(restoring, !flow->is_cut && saved_begin(session, key.a)))
        return false;

    flow->disk->has_stale_lanes =
        saved.has_stale_lanes || saved.priorities != rules_digest(flow->rules, RULE_PRIORITY);
    revive_queue(&restoring->revival, session_journal(session));
    grace_after_restart(session);
    read_part(restoring, SPACE_SUBSCRIPTIONS, key.a, resume_retained);
    if (is_known)
        subscriptions_review(session, &role_with_no_rights);
    if (flow->disk->has_stale_lanes)
        saved_touch(session);
    restore_deadlines(session, &saved);
    return goes_on(restoring, !restoring->revival.has_failed && !flow->is_cut);
}

static void read_all(void *context, struct view *view)
{
    struct restoring *restoring = context;
    struct keeper *keeper = &restoring->hub->keeper;
    view_scan(view, store_range_of_space(SPACE_OVERRIDES), read_override, restoring);
    if (!goes_on(restoring, keeper_start(keeper, restoring->store, view)))
        return;
    revive_begin(&restoring->revival, keeper, view);
    view_scan(view, store_range_of_space(SPACE_SESSIONS), read_session, restoring);
    goes_on(restoring, revive_end(&restoring->revival));
}

bool restore_hub(struct hub *hub, struct store *store, struct listener *listeners,
                 struct buf *error)
{
    struct restoring restoring = {.hub = hub, .store = store, .listeners = listeners};
    bool is_read = store_read_now(store, read_all, &restoring);
    if (is_read && !restoring.has_failed)
        return true;
    store_lose_write(store); /* so that nothing half restored is written back */
    buf_printf(error, "cannot load the store in %s: %s", hub->config->data_dir,
               is_read ? "out of memory" : "a read failed");
    return false;
}
