#include "broker/keep/revive.h"

#include "broker/keep/kept_slots.h"
#include "broker/keep/stored_msg.h"
#include "broker/route/slots.h"
#include "broker/store/pack.h"

struct old_cell {
    uint64_t id; /* first, for compare_numbers() */
    uint64_t reliable_at;
    struct cell *cell;
};

struct old_slot {
    struct stored_slot stored;
    const struct old_cell *cell;
};

struct rebuilding {
    struct revival *revival;
    struct journal *journal;
    struct buf slots; /* in the order of the queue */
    size_t next_slot;
    struct buf flights; /* backlog entries */
};

static int compare_numbers(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static bool read_cell(void *context, struct store_key key, struct bytes value)
{
    struct revival *revival = context;
    size_t *account = &revival->keeper->router->flows.memory;
    struct unpacker in = {.rest = value};
    struct stored_cell stored;
    UNPACK(&in, stored);
    struct msg *msg = stored_msg_unpack(account, in.rest, revival->keeper->loop->wall_offset);
    struct old_cell old = {key.a, stored.reliable_at, NULL};
    if (msg && buf_reserve(&revival->cells, sizeof old) && (old.cell = cell_new(account, msg))) {
        old.cell->is_open = stored.is_open;
        PACK(&revival->cells, old);
    }
    msg_unref(msg);
    revival->has_failed |= !old.cell;
    return old.cell != NULL;
}

void revive_begin(struct revival *revival, struct keeper *keeper, struct view *view)
{
    *revival = (struct revival){.keeper = keeper, .view = view};
    view_scan(view, store_range_of_space(SPACE_CELLS), read_cell, revival);
    /* They are written again, in the same group, as the slots go back into their queues. */
    store_delete_range(keeper->store, store_range_of_space(SPACE_CELLS));
    store_delete_range(keeper->store, store_range_of_space(SPACE_SLOTS));
}

static bool read_slot(void *context, struct store_key key, struct bytes value)
{
    struct rebuilding *rebuilding = context;
    const struct buf *cells = &rebuilding->revival->cells;
    struct old_slot slot = {0};
    UNPACK(&(struct unpacker){.rest = value}, slot.stored);
    if (cells->len)
        slot.cell = bsearch(&key.b, cells->data, cells->len / sizeof *slot.cell, sizeof *slot.cell,
                            compare_numbers);
    if (slot.cell && slot.cell->reliable_at >= slot.stored.owes_from)
        PACK(&rebuilding->slots, slot);
    return true;
}

static int compare_slots(const void *a, const void *b)
{
    const struct old_slot *left = a, *right = b;
    int order = compare_numbers(&left->stored.serial, &right->stored.serial);
    return order ? order : compare_numbers(&left->cell->id, &right->cell->id);
}

static struct ring *lane_of(struct rebuilding *rebuilding, uint64_t flags)
{
    struct flow *flow = rebuilding->journal->flow;
    if (!(flags & BACKLOG_IS_URGENT))
        return &flow->queue;
    rebuilding->revival->has_failed |= !flow_need_shaping(flow);
    return flow->shaping ? &flow->shaping->urgent : &flow->queue;
}

static void queue_slots_before(struct rebuilding *rebuilding, uint64_t serial)
{
    struct flow *flow = rebuilding->journal->flow;
    const struct old_slot *slots = (const struct old_slot *)rebuilding->slots.data;
    for (; rebuilding->next_slot < rebuilding->slots.len / sizeof *slots &&
           slots[rebuilding->next_slot].stored.serial <= serial;
         rebuilding->next_slot++) {
        const struct old_slot *old = &slots[rebuilding->next_slot];
        struct cell *cell = old->cell->cell;
        struct backlog_entry terms = {.flags = (uint8_t)old->stored.flags};
        struct ring_entry slot =
            ledger_slot(flow, cell, journal_grant_of(&terms), *flow->flows->now);
        struct ring *ring = lane_of(rebuilding, terms.flags);
        if (!ring_make_room(ring, &flow->flows->memory)) {
            rebuilding->revival->has_failed = true;
            return;
        }
        ledger_enter(flow, &slot);
        flow->counters.matched++;
        ring_append(ring, slot);
        kept_slots_write(flow, &slot, old->stored.serial);
    }
}

static bool read_entry(void *context, const struct backlog_entry *entry)
{
    struct rebuilding *rebuilding = context;
    struct journal *journal = rebuilding->journal;
    journal->last_serial = entry->serial;
    journal->has_shared |= entry->share != 0;
    if (!journal->flow)
        return true;
    if (entry->stage != STAGE_WAITING) {
        PACK(&rebuilding->flights, *entry);
        return true;
    }
    queue_slots_before(rebuilding, entry->serial);
    struct spilled message = {entry->serial, entry->size, entry->flags & BACKLOG_MAY_EXPIRE,
                              journal->keeper->loop->now};
    rebuilding->revival->has_failed |=
        !spill_restore(journal->flow, lane_of(rebuilding, entry->flags), message);
    return !rebuilding->revival->has_failed;
}

static int compare_packet_ids(const void *a, const void *b)
{
    return ((const struct backlog_entry *)a)->packet_id -
           ((const struct backlog_entry *)b)->packet_id;
}

/* Ids are given out in order and wrap around, so the oldest follows the widest gap. */
static size_t oldest_flight(const struct backlog_entry *flights, size_t count)
{
    size_t oldest = 0;
    int widest = flights[0].packet_id + MQTT_MAX_PACKET_ID - flights[count - 1].packet_id;
    for (size_t i = 1; i < count; i++)
        if (flights[i].packet_id - flights[i - 1].packet_id > widest) {
            widest = flights[i].packet_id - flights[i - 1].packet_id;
            oldest = i;
        }
    return oldest;
}

static bool revive_flights(struct journal *journal, struct backlog_entry *flights, size_t count)
{
    qsort(flights, count, sizeof *flights, compare_packet_ids);
    size_t oldest = oldest_flight(flights, count);
    for (size_t i = 0; i < count; i++) {
        const struct backlog_entry *entry = &flights[(oldest + i) % count];
        struct flight flight = {
            .serial = entry->serial,
            .grant = journal_grant_of(entry),
            .share = entry->share & ENTRY_TAG_MASK,
            .stage = entry->stage == STAGE_RELEASED      ? FLIGHT_AWAITS_PUBCOMP
                     : (entry->flags & BACKLOG_QOS) == 2 ? FLIGHT_AWAITS_PUBREC
                                                         : FLIGHT_AWAITS_PUBACK,
        };
        if (!inflight_restore(journal->inflight, journal->flow, entry->packet_id, flight))
            return false;
    }
    return true;
}

void revive_queue(struct revival *revival, struct journal *journal)
{
    struct rebuilding rebuilding = {.revival = revival, .journal = journal};
    struct buf *slots = &rebuilding.slots, *flights = &rebuilding.flights;
    view_scan(revival->view, store_range_of(SPACE_SLOTS, journal->id), read_slot, &rebuilding);
    if (slots->len)
        qsort(slots->data, slots->len / sizeof(struct old_slot), sizeof(struct old_slot),
              compare_slots);
    backlog_scan(revival->view, journal->id, 0, UINT64_MAX, false, read_entry, &rebuilding);
    if (journal->flow) {
        queue_slots_before(&rebuilding, UINT64_MAX);
        slots_review(subscriber_of(journal->flow), BYTES(""));
    }
    revival->has_failed |=
        slots->failed || flights->failed ||
        (flights->len && !revive_flights(journal, (struct backlog_entry *)flights->data,
                                         flights->len / sizeof(struct backlog_entry)));
    buf_fini(slots);
    buf_fini(flights);
}

static bool note_session(void *id, struct store_key key, struct bytes value)
{
    (void)value;
    *(uint64_t *)id = key.a;
    return false;
}

/* The next session after `id` that has a backlog, or 0. */
static uint64_t next_backlog(struct view *view, uint64_t id)
{
    struct store_range range = store_range_of_space(SPACE_BACKLOG);
    range.first.a = id + 1;
    uint64_t next = 0;
    view_scan(view, range, note_session, &next);
    return next;
}

bool revive_end(struct revival *revival)
{
    struct bytes record;
    for (uint64_t id = 0; !revival->has_failed && (id = next_backlog(revival->view, id));) {
        if (view_get(revival->view, (struct store_key){.space = SPACE_SESSIONS, .a = id}, &record))
            continue;
        struct journal *orphan = journal_new(revival->keeper, id, NULL, NULL);
        if (orphan) {
            revive_queue(revival, orphan);
            orphan->is_ending = true;
        }
        journal_close(orphan);
        revival->has_failed |= !orphan;
    }
    for (size_t i = 0; i < revival->cells.len / sizeof(struct old_cell); i++)
        cell_unref(((struct old_cell *)revival->cells.data)[i].cell);
    buf_fini(&revival->cells);
    return !revival->has_failed;
}
