#include "broker/session/saved.h"

#include "broker/session/tuning.h"
#include "broker/session/will.h"
#include "broker/store/pack.h"

/* A crash can refill no more of a budget than was spent since it was last written. */
enum { THROTTLES_PER_TURN = 2048 };
#define THROTTLE_PERIOD (200 * MILLISECOND)

/* NULL unless the session is being stored. */
static struct keeper *keeper_of(struct session *session)
{
    const struct journal *journal = session_journal(session);
    return journal && !journal->is_ending && journal->keeper->store ? journal->keeper : NULL;
}

static struct store_key key_of(struct session *session, enum space space)
{
    return (struct store_key){.space = space, .a = session_journal(session)->id};
}

static void write_record(struct store_writer *writer)
{
    const struct session_extras *extras = CONTAINER_OF(writer, struct session_extras, record);
    struct session *session = extras->session;
    struct keeper *keeper = keeper_of(session);
    const struct identity *identity = &session->identity;
    const struct will *will = extras->will ? extras->will : &(struct will){0};
    struct saved_session saved = {
        .ends_at = clock_to_wall(extras->ends_at, keeper->loop->wall_offset),
        .will_due_at = clock_to_wall(will->due_at, keeper->loop->wall_offset),
        .priorities = rules_digest(session_flow(session)->rules, RULE_PRIORITY),
        .expiry_seconds = session->must_end ? 0 : session->expiry_seconds,
        .will_delay_seconds = will->delay_seconds,
        .is_online = session->attachment || session->must_end,
        .has_stale_lanes = session_flow(session)->disk->has_stale_lanes,
        .has_user = identity->user != NULL,
        .proof = identity->proof,
        .is_local = identity->is_local,
        .will_qos = will->publish.qos,
        .will_retain = will->publish.retain,
    };
    const struct bytes fields[SAVED_FIELDS] = {
        [SAVED_CLIENT_ID] = session_id(session),
        [SAVED_USER] = bytes_str(identity->user),
        [SAVED_ROLE] = bytes_str(identity->role->name),
        [SAVED_EVIDENCE] = bytes_str(identity->evidence),
        [SAVED_LISTENER] = bytes_str(session->listener ? session->listener->config->name : NULL),
        [SAVED_REQUEST] = extras->request ? extras->request->json : BYTES(""),
        [SAVED_WILL_TOPIC] = will->publish.topic,
        [SAVED_WILL_PROPS] = will->publish.props.raw,
        [SAVED_WILL_PAYLOAD] = will->publish.payload,
    };
    PACK(&keeper->scratch, saved);
    for (size_t i = 0; i < SAVED_FIELDS; i++)
        pack_bytes(&keeper->scratch, fields[i]);
    store_put_built(keeper->store, key_of(session, SPACE_SESSIONS), &keeper->scratch);
}

bool saved_begin(struct session *session, uint64_t id)
{
    struct keeper *keeper = &session_hub(session)->keeper;
    if (!keeper->store || session_journal(session))
        return true;
    session->extras->record.write = write_record;
    return journal_new(keeper, id, session_flow(session), &session->inflight) != NULL;
}

void saved_end(struct session *session)
{
    static const enum space spaces[] = {SPACE_SESSIONS, SPACE_SUBSCRIPTIONS, SPACE_RECEIPTS,
                                        SPACE_THROTTLES};
    struct keeper *keeper = keeper_of(session);
    if (!keeper)
        return;
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        store_delete_range(keeper->store, store_range_of(spaces[i], session_journal(session)->id));
    session_journal(session)->is_ending = true;
    keeper->owes_sync = true;
}

void saved_touch(struct session *session)
{
    struct keeper *keeper = keeper_of(session);
    if (!keeper)
        return;
    store_touch(keeper->store, &session->extras->record);
    keeper->owes_sync = true;
}

void saved_subscription(struct session *session, struct bytes filter)
{
    struct keeper *keeper = keeper_of(session);
    if (!keeper)
        return;
    XXH128_hash_t hash = XXH3_128bits(filter.data, filter.len);
    struct store_key key = {SPACE_SUBSCRIPTIONS, session_journal(session)->id, hash.high64,
                            hash.low64};
    struct subscription_options options;
    bool exists = subscriber_find(&session->subscriber, filter, &options);
    keeper->owes_sync = true;
    if (!exists || !keeper_fault(keeper)) /* during a fault, none is added or altered */
        session_journal(session)->subscription_ticket = store_open_ticket(keeper->store);
    if (!exists) {
        store_delete(keeper->store, key);
        return;
    }
    struct saved_subscription saved = {options.grant.id, options.grant.qos,
                                       options.grant.keeps_retain, options.no_local,
                                       options.owes_retained};
    PACK(&keeper->scratch, saved);
    buf_append(&keeper->scratch, filter);
    store_put_built(keeper->store, key, &keeper->scratch);
}

bool saved_subscriptions_are_durable(struct session *session)
{
    const struct keeper *keeper = keeper_of(session);
    return !keeper || keeper_has_synced(keeper, session_journal(session)->subscription_ticket);
}

void saved_receipt(struct session *session, uint16_t packet_id, bool is_held)
{
    struct keeper *keeper = keeper_of(session);
    if (!keeper)
        return;
    struct store_key key = {SPACE_RECEIPTS, session_journal(session)->id, packet_id, 0};
    if (is_held)
        store_put(keeper->store, key, BYTES(""));
    else
        store_delete(keeper->store, key);
    keeper->owes_sync = true;
}

void saved_touch_throttles(struct session *session)
{
    struct hub *hub = session_hub(session);
    if (!keeper_of(session) || list_is_linked(&session->extras->charged))
        return;
    list_append(&hub->charged, &session->extras->charged);
    if (!timer_is_set(&hub->throttle_saver))
        timer_set(&hub->loop->timers, &hub->throttle_saver, hub->loop->now + THROTTLE_PERIOD);
}

void saved_write_throttles(struct hub *hub, size_t most)
{
    struct keeper *keeper = &hub->keeper;
    for (struct list *link; most-- && (link = list_shift(&hub->charged));) {
        struct session *session = CONTAINER_OF(link, struct session_extras, charged)->session;
        struct store_key key = key_of(session, SPACE_THROTTLES);
        for (key.b = 0; key.b < FLOW_THROTTLES; key.b++) {
            const struct throttle *throttle = session_flow(session)->shaping->throttles[key.b];
            if (!throttle)
                continue;
            throttle_save(throttle, hub->loop->now, &keeper->scratch);
            store_put_built(keeper->store, key, &keeper->scratch);
        }
    }
}

void saved_on_throttle_timer(struct timer *timer, mono_ns now)
{
    struct hub *hub = CONTAINER_OF(timer, struct hub, throttle_saver);
    if (!keeper_fault(&hub->keeper)) /* or they would pile up in memory */
        saved_write_throttles(hub, THROTTLES_PER_TURN);
    if (!list_is_empty(&hub->charged))
        timer_set(&hub->loop->timers, timer, now + THROTTLE_PERIOD);
}

void saved_override(struct hub *hub, struct bytes id, const struct policy_patch *patch)
{
    struct keeper *keeper = &hub->keeper;
    if (!keeper->store)
        return;
    XXH128_hash_t hash = XXH3_128bits(id.data, id.len);
    struct store_key key = {SPACE_OVERRIDES, hash.high64, hash.low64, 0};
    keeper->owes_sync = true;
    if (!patch) {
        store_delete(keeper->store, key);
        return;
    }
    pack_bytes(&keeper->scratch, id);
    buf_append(&keeper->scratch, patch->json);
    store_put_built(keeper->store, key, &keeper->scratch);
}
