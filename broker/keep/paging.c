#include "broker/keep/paging.h"

#include "broker/flow/overflow.h"
#include "broker/flow/resort.h"
#include "broker/keep/page.h"
#include "broker/route/share.h"
#include "broker/route/slots.h"

/* A throttled client holds its page for long, and many come back at once: it gets a small one. */
enum {
    PAGE_COUNT = 8192,
    PAGE_BYTES = 1024 * 1024,
    SMALL_PAGE_DIVISOR = 16,
    /* The nth read at once gets an nth of this, so a crowd that returns takes little memory. */
    CROWD_BYTES = 8 * PAGE_BYTES,
    MOST_RUNS_SOUGHT = 4096,
};

struct paging {
    struct store_job job;
    struct page page;
    struct keeper *keeper;
    struct journal *journal; /* NULL once cancelled */
    uint32_t epoch;
    uint64_t ticket; /* the group that it must see */
};

static struct ring *ring_of(struct flow *flow, const struct page *page)
{
    return page->is_urgent ? &flow->shaping->urgent : &flow->queue;
}

static void take_waiting(struct flow *flow, const struct page *page)
{
    struct ring_entry *entries = calloc(page_count(page) + 1, sizeof *entries);
    if (!entries)
        return;
    bool has_values = false;
    for (size_t i = 0; i < page_count(page); i++) {
        const struct page_item *item = &page_items(page)[i];
        entries[i] = (struct ring_entry){.msg = item->msg,
                                         .grant = journal_grant_of(&item->entry),
                                         .tag = item->entry.share & ENTRY_TAG_MASK};
        has_values |= rules_have(flow->rules, RULE_CONFLATE) && item->msg->may_conflate &&
                      rules_treat(flow->rules, msg_topic(item->msg)).is_conflated;
    }
    spill_splice(flow, ring_of(flow, page), entries, page_count(page), page->reached);
    free(entries);
    if (has_values) { /* they were stored before their topic was conflated */
        resort_fold_fetched(flow, ring_of(flow, page));
        slots_review(subscriber_of(flow), BYTES(""));
    }
}

static void take_trimmed(struct journal *journal, const struct page *page)
{
    struct flow *flow = journal->flow;
    uint64_t bytes = 0, expired = 0;
    for (size_t i = 0; i < page_count(page); i++) {
        const struct page_item *item = &page_items(page)[i];
        flow->disk->ops->forget(flow, item->entry.serial);
        bytes += item->entry.size;
        expired += item->has_expired;
    }
    spill_trimmed(flow, ring_of(flow, page), page->first, page->from_back,
                  (uint32_t)page_count(page), bytes);
    flow->counters.expired += expired;
    flow->counters.dropped += page_count(page) - expired;
    if (page_count(page))
        flow->ops->report(flow,
                          page_count(page) > expired ? FLOW_DROPPED_FOR_ROOM : FLOW_LOST_MESSAGE);
}

static void take_flights(struct journal *journal, const struct page *page)
{
    for (size_t i = 0; i < page_count(page); i++) {
        const struct page_item *item = &page_items(page)[i];
        struct flight *flight = inflight_find(*journal->inflight, item->entry.packet_id);
        if (item->msg && flight && inflight_needs_msg(flight) &&
            flight->serial == item->entry.serial) {
            flight->msg = msg_ref(item->msg);
            flight->has_msg = true;
        }
    }
}

static void take_shared(struct journal *journal, const struct page *page)
{
    for (size_t i = 0; i < page_count(page); i++) {
        const struct page_item *item = &page_items(page)[i];
        share_hand_on(journal->keeper->router, item->entry.share, item->msg);
        journal_change(journal, item->entry.serial, 0, STAGE_DONE);
    }
    journal->handed_on = page->reached;
    journal->has_shared = page->reached < page->last;
}

static void take(struct journal *journal, const struct paging *paging)
{
    const struct page *page = &paging->page;
    if (page->purpose == PAGE_WAITING && paging->epoch == journal->disk.epoch &&
        flow_is_online(journal->flow))
        take_waiting(journal->flow, page);
    else if (page->purpose == PAGE_TRIM)
        take_trimmed(journal, page);
    else if (page->purpose == PAGE_FLIGHTS && flow_is_online(journal->flow))
        take_flights(journal, page);
    else if (page->purpose == PAGE_SHARED)
        take_shared(journal, page);
}

static void finish(struct store_job *job)
{
    struct paging *paging = CONTAINER_OF(job, struct paging, job);
    struct journal *journal = paging->journal;
    struct page *page = &paging->page;
    for (size_t i = 0; i < page_count(page); i++)
        if (page_items(page)[i].msg)
            msg_charge_to(page_items(page)[i].msg, &paging->keeper->router->flows.memory);
    paging->keeper->read_count--;
    if (journal) {
        journal->paging = NULL;
        if (!page->has_failed && keeper_has_synced(paging->keeper, paging->ticket)) {
            take(journal, paging);
            paging_carry_on(journal);
        } else {
            journal_retry_later(journal);
        }
    }
    page_fini(page);
    free(paging);
}

static void run(struct store_job *job, struct view *view)
{
    page_read(&CONTAINER_OF(job, struct paging, job)->page, view);
}

/* During a fault, and just after one, the disk still has entries that were forgotten since. */
static uint64_t ticket_needed(const struct journal *journal, enum page_purpose purpose)
{
    if (purpose == PAGE_FLIGHTS)
        return 0;
    return purpose == PAGE_WAITING ? journal->removal_ticket : journal->change_ticket;
}

static void start(struct journal *journal, struct page page)
{
    struct keeper *keeper = journal->keeper;
    struct paging *paging = keeper->store ? malloc(sizeof *paging) : NULL;
    journal->disk.is_busy = true;
    if (!paging) {
        page_fini(&page);
        journal_retry_later(journal);
        return;
    }
    if (page.purpose != PAGE_TRIM)
        page.bytes = min_u64(page.bytes, CROWD_BYTES / (keeper->read_count + 1) + 1);
    page.session = journal->id;
    page.now = keeper->loop->now;
    page.wall_offset = keeper->loop->wall_offset;
    *paging = (struct paging){
        {.run = run, .done = finish},        page, keeper, journal, journal->disk.epoch,
        ticket_needed(journal, page.purpose)};
    keeper->read_count++;
    journal->paging = paging;
    store_read_later(keeper->store, &paging->job);
}

void paging_fetch(struct flow *flow, struct ring *ring)
{
    bool is_small = flow_is_throttled(flow) && !rules_have(flow->rules, RULE_CONFLATE);
    struct page page = {
        .purpose = PAGE_WAITING,
        .first = ring_at(ring, 0)->run->first,
        .is_urgent = ring != &flow->queue,
        .count = PAGE_COUNT / (is_small ? SMALL_PAGE_DIVISOR : 1),
        .bytes = PAGE_BYTES / (is_small ? SMALL_PAGE_DIVISOR : 1),
    };
    for (uint32_t i = 0; i < ring->len && i < MOST_RUNS_SOUGHT; i++)
        if (ring_at(ring, i)->kind == ENTRY_RUN)
            page.last = ring_at(ring, i)->run->last;
    start(journal_of(flow), page);
}

static uint64_t excess(uint64_t amount, uint64_t limit)
{
    return amount - min_u64(amount, limit);
}

void paging_trim(struct flow *flow, struct ring *ring, const struct run *run, bool from_back)
{
    struct page page = {
        .purpose = PAGE_TRIM,
        .first = run->first,
        .last = run->last,
        .is_urgent = ring != &flow->queue,
        .from_back = from_back,
    };
    if (flow->limits->overflow != OVERFLOW_DISCONNECT) {
        page.count = excess(ledger_messages(flow), flow->limits->max_messages);
        page.bytes = excess(flow->stored_bytes, ledger_max_stored_bytes(flow));
    }
    start(journal_of(flow), page);
}

void paging_fetch_flights(struct journal *journal)
{
    journal->flow->state = FLOW_AWAITS_DISK;
    if (journal->disk.is_busy)
        return;
    const struct inflight *inflight = *journal->inflight;
    struct page page = {.purpose = PAGE_FLIGHTS, .bytes = PAGE_BYTES / SMALL_PAGE_DIVISOR};
    for (uint32_t i = inflight->len - inflight->grounded;
         i < inflight->len && page_count(&page) < PAGE_COUNT / SMALL_PAGE_DIVISOR; i++) {
        const struct flight *flight = inflight_at(inflight, i);
        struct page_item item = {
            .entry = {.serial = inflight_serial(flight), .packet_id = inflight_id_at(inflight, i)}};
        if (inflight_needs_msg(flight))
            buf_append(&page.items, bytes_of(&item, sizeof item));
    }
    start(journal, page);
}

static bool next_flight_needs_msg(const struct inflight *inflight)
{
    return inflight && inflight->grounded &&
           inflight_needs_msg(inflight_at(inflight, inflight->len - inflight->grounded));
}

void paging_carry_on(struct journal *journal)
{
    struct flow *flow = journal->flow;
    journal->disk.is_busy = false;
    if (!flow && !journal->has_shared) {
        journal_erase(journal);
    } else if (!flow) {
        start(journal, (struct page){.purpose = PAGE_SHARED,
                                     .first = journal->handed_on,
                                     .last = journal->last_serial,
                                     .count = PAGE_COUNT,
                                     .bytes = PAGE_BYTES});
    } else {
        /* Sending comes first, or a queue that is being trimmed all the time would never move. */
        if (flow->state == FLOW_AWAITS_DISK && next_flight_needs_msg(*journal->inflight))
            paging_fetch_flights(journal);
        else if (flow->state == FLOW_AWAITS_DISK)
            spill_fetch(flow);
        if (!flow->is_cut &&
            (!flow_is_online(flow) || flow->is_high || journal->disk.ceiling != UNLIMITED))
            overflow_enforce(flow);
        flow_wake(flow);
        ledger_review(flow);
    }
}

void paging_cancel(struct journal *journal)
{
    if (journal->paging)
        journal->paging->journal = NULL;
    journal->paging = NULL;
}
