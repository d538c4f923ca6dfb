#include "broker/keep/page.h"

#include "broker/keep/stored_msg.h"
#include "broker/store/chunks.h"

enum { MOST_TRIMMED = 65536 };

struct reading {
    struct page *page;
    struct chunks chunks;
    uint64_t bytes;
};

static bool load(struct reading *reading, struct page_item *item)
{
    struct page *page = reading->page;
    struct bytes body;
    if (chunks_get(&reading->chunks, item->entry.serial, &body))
        item->msg = stored_msg_unpack(&page->memory, body, page->wall_offset);
    if (!item->msg)
        return false;
    item->msg->serial = item->entry.serial;
    reading->bytes += item->msg->size;
    return true;
}

static bool is_wanted(const struct page *page, const struct backlog_entry *entry)
{
    if (page->purpose == PAGE_SHARED) /* a QoS 2 message that was sent may have arrived */
        return entry->share && (entry->stage == STAGE_WAITING || (entry->flags & BACKLOG_QOS) == 1);
    return entry->stage == STAGE_WAITING && !!(entry->flags & BACKLOG_IS_URGENT) == page->is_urgent;
}

static bool fetch_entry(void *context, const struct backlog_entry *entry)
{
    struct reading *reading = context;
    struct page *page = reading->page;
    if (!is_wanted(page, entry))
        return true;
    struct page_item item = {.entry = *entry};
    if (!buf_reserve(&page->items, sizeof item) || !load(reading, &item)) {
        page->has_failed = true;
        return false;
    }
    buf_append(&page->items, bytes_of(&item, sizeof item));
    if (page_count(page) < page->count && reading->bytes < page->bytes)
        return true;
    page->reached = entry->serial;
    return false;
}

static bool trim_entry(void *context, const struct backlog_entry *entry)
{
    struct reading *reading = context;
    struct page *page = reading->page;
    if (!is_wanted(page, entry))
        return true;
    struct bytes body;
    struct page_item item = {
        .entry = *entry,
        .has_expired = entry->flags & BACKLOG_MAY_EXPIRE &&
                       chunks_get(&reading->chunks, entry->serial, &body) &&
                       stored_msg_expiry(body, page->wall_offset) <= page->now,
    };
    if (!item.has_expired && page_count(page) >= page->count && reading->bytes >= page->bytes)
        return false;
    buf_append(&page->items, bytes_of(&item, sizeof item));
    reading->bytes += entry->size;
    return page_count(page) < MOST_TRIMMED;
}

void page_read(struct page *page, struct view *view)
{
    struct reading reading = {.page = page, .chunks.view = view};
    /* While the store has a fault, the newest messages are not on disk yet. */
    page->reached = min_u64(page->last, backlog_totals(view).last_serial);
    if (page->purpose == PAGE_FLIGHTS) {
        for (size_t i = 0; i < page_count(page) && reading.bytes < page->bytes; i++)
            if (!load(&reading, &page_items(page)[i])) {
                page->has_failed = i == 0;
                break;
            }
    } else if (page->reached < page->first) {
        page->has_failed = true;
    } else {
        backlog_scan(view, page->session, page->first, page->reached, page->from_back,
                     page->purpose == PAGE_TRIM ? trim_entry : fetch_entry, &reading);
    }
    chunks_finish(&reading.chunks);
    page->has_failed |= view_has_failed(view) || page->items.failed;
}

void page_fini(struct page *page)
{
    for (size_t i = 0; i < page_count(page); i++)
        msg_unref(page_items(page)[i].msg);
    buf_fini(&page->items);
}
