#include "broker/keep/journal.h"

#include "broker/keep/kept_slots.h"
#include "broker/keep/paging.h"
#include "broker/store/pack.h"

#define RETRY_TIME (250 * MILLISECOND)

static void touch(struct journal *journal, size_t bytes)
{
    struct keeper *keeper = journal->keeper;
    store_expect(keeper->store, bytes);
    if (list_is_linked(&journal->changed))
        return;
    list_append(&keeper->changed_journals, &journal->changed);
    store_touch(keeper->store, &keeper->backlog_writer);
    journal->change_ticket = store_open_ticket(keeper->store);
}

void journal_write_update(struct journal *journal, struct buf *updates)
{
    struct backlog_update update = {
        .session = journal->id,
        .entry_count = (uint32_t)(journal->entries.len / sizeof(struct backlog_entry)),
        .change_count = (uint32_t)(journal->changes.len / sizeof(struct backlog_change)),
    };
    PACK(updates, update);
    buf_append(updates, buf_bytes(&journal->entries));
    buf_append(updates, buf_bytes(&journal->changes));
    updates->failed |= journal->entries.failed || journal->changes.failed;
    buf_fini(&journal->entries);
    buf_fini(&journal->changes);
}

/*
 * A backlog's serials must rise, and name the open group's messages. Any other message, such as a
 * retained one, or a second copy through a shared subscription, is stored again as a new one.
 */
static struct msg *with_fitting_serial(struct journal *journal, struct msg *msg)
{
    struct keeper *keeper = journal->keeper;
    if (msg->serial > journal->last_serial && msg->serial >= keeper->batch.first_serial)
        return msg_ref(msg);
    msg = msg->serial ? msg_copy(&keeper->router->flows.memory, msg) : msg_ref(msg);
    if (msg)
        keeper_add_message(keeper, msg);
    return msg;
}

static struct msg *keep(struct flow *flow, const struct ring_entry *entry, bool is_urgent)
{
    struct journal *journal = journal_of(flow);
    if (!journal->keeper->store)
        return msg_ref(entry->msg);
    struct msg *msg = buf_reserve(&journal->entries, sizeof(struct backlog_entry))
                          ? with_fitting_serial(journal, entry->msg)
                          : NULL;
    if (!msg)
        return NULL;
    struct backlog_entry kept = {
        .serial = msg->serial,
        .size = msg->size,
        .subscription_id = entry->grant.id,
        .share = entry_share(entry),
        .flags = journal_flags_of(pull_delivery_of(msg, entry->grant, 0).grant) |
                 (is_urgent ? BACKLOG_IS_URGENT : 0) |
                 (msg->expires != NEVER ? BACKLOG_MAY_EXPIRE : 0),
    };
    PACK(&journal->entries, kept);
    touch(journal, sizeof kept);
    journal->last_serial = msg->serial;
    journal->has_shared |= kept.share != 0;
    journal->keeper->owes_sync = true;
    return msg;
}

void journal_change(struct journal *journal, uint64_t serial, uint16_t packet_id,
                    enum backlog_stage stage)
{
    if (!journal->keeper->store || journal->is_ending)
        return;
    struct backlog_change change = {serial, packet_id, stage};
    PACK(&journal->changes, change);
    touch(journal, sizeof change);
}

static void forget(struct flow *flow, uint64_t serial)
{
    struct journal *journal = journal_of(flow);
    journal_change(journal, serial, 0, STAGE_DONE);
    journal->removal_ticket = journal->change_ticket;
}

static void let_go_of_sent(struct flow *flow)
{
    const struct inflight *inflight = *journal_of(flow)->inflight;
    for (uint32_t i = 0; inflight && i < inflight->len; i++)
        if (inflight_at(inflight, i)->is_airborne)
            inflight_let_go(inflight_at(inflight, i));
}

void journal_sent(struct journal *journal, struct flight *flight, uint16_t packet_id, bool is_kept)
{
    if (!is_kept) {
        struct ring_entry entry = {.msg = flight->msg, .grant = flight->grant};
        struct msg *kept = keep(journal->flow, &entry, false);
        if (!kept) {
            flow_cut(journal->flow, FLOW_OUT_OF_MEMORY);
            return;
        }
        msg_unref(flight->msg);
        flight->msg = kept;
    }
    journal_change(journal, flight->msg->serial, packet_id, STAGE_SENT);
}

static void on_sync(struct store_waiter *waiter, const char *fault)
{
    struct journal *journal = CONTAINER_OF(waiter, struct journal, sync);
    if (fault)
        journal_retry_later(journal);
    else
        flow_wake(journal->flow);
}

void journal_await_sync(struct journal *journal)
{
    store_wait(journal->keeper->store, &journal->sync);
    journal->flow->state = FLOW_AWAITS_DISK;
}

static void on_retry(struct timer *timer, mono_ns now)
{
    (void)now;
    struct journal *journal = CONTAINER_OF(timer, struct journal, retry);
    if (journal->flow && journal_awaits_sync(journal))
        store_wait(journal->keeper->store, &journal->sync);
    if (!journal->paging)
        paging_carry_on(journal);
}

void journal_retry_later(struct journal *journal)
{
    struct loop *loop = journal->keeper->loop;
    timer_set(&loop->timers, &journal->retry, loop->now + RETRY_TIME);
}

static const struct flow_disk_ops disk_ops = {
    .keep = keep,
    .forget = forget,
    .let_go_of_sent = let_go_of_sent,
    .slot_entered = kept_slots_enter,
    .slot_changed = kept_slots_write,
    .slot_left = kept_slots_leave,
    .fetch = paging_fetch,
    .trim = paging_trim,
};

struct journal *journal_new(struct keeper *keeper, uint64_t id, struct flow *flow,
                            struct inflight **inflight)
{
    struct journal *journal = malloc(sizeof *journal);
    if (!journal)
        return NULL;
    *journal = (struct journal){
        .disk = {.ops = &disk_ops, .ceiling = UNLIMITED},
        .keeper = keeper,
        .flow = flow,
        .inflight = inflight,
        .id = id ? id : keeper->last_journal_id + 1,
        .birth_ticket = id ? 0 : store_open_ticket(keeper->store),
        .sync.done = on_sync,
        .retry.fire = on_retry,
    };
    keeper->last_journal_id = max_u64(keeper->last_journal_id, journal->id);
    if (flow)
        flow->disk = &journal->disk;
    return journal;
}

static void stop_waiting(struct journal *journal)
{
    paging_cancel(journal);
    list_remove(&journal->sync.link);
    timer_cancel(&journal->retry);
}

void journal_free(struct journal *journal)
{
    stop_waiting(journal);
    list_remove(&journal->changed);
    list_remove(&journal->orphaned);
    buf_fini(&journal->entries);
    buf_fini(&journal->changes);
    free(journal);
}

void journal_erase(struct journal *journal)
{
    struct keeper *keeper = journal->keeper;
    struct backlog_update update = {.session = journal->id, .is_ended = true};
    PACK(&keeper->updates, update);
    store_touch(keeper->store, &keeper->backlog_writer);
    journal_free(journal);
}

void journal_close(struct journal *journal)
{
    if (!journal)
        return;
    if (!journal->is_ending || !journal->keeper->store) {
        journal_free(journal);
    } else if (!journal->has_shared) {
        journal_erase(journal);
    } else {
        stop_waiting(journal);
        journal->flow = NULL;
        journal->is_ending = false;
        list_append(&journal->keeper->orphans, &journal->orphaned);
        paging_carry_on(journal);
    }
}
