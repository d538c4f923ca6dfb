/* One read of a backlog: what it asks for, and what the store's thread finds. */
#pragma once

#include "base/buf.h"
#include "broker/flow/msg.h"
#include "broker/store/backlog.h"

enum page_purpose {
    PAGE_WAITING, /* one lane's unsent messages */
    PAGE_TRIM,    /* the same entries, without their messages, until enough are found */
    PAGE_FLIGHTS, /* the messages of the entries that `items` starts with */
    PAGE_SHARED,  /* what another member of a share may be given */
};

struct page_item {
    struct backlog_entry entry;
    struct msg *msg; /* NULL in a trim, and for a flight that was not reached */
    bool has_expired;
};

struct page {
    enum page_purpose purpose;
    uint64_t session, first, last;
    bool is_urgent, from_back;
    /* A fetch stops at either. A trim goes on until both are met, and past that while expired. */
    uint64_t count, bytes;
    mono_ns now;
    uint64_t wall_offset;

    struct buf items;
    uint64_t reached; /* every entry from `first` up to this serial was seen */
    size_t memory;    /* the account of the messages */
    bool has_failed;
};

void page_read(struct page *page, struct view *view);
void page_fini(struct page *page);

static inline struct page_item *page_items(const struct page *page)
{
    return (struct page_item *)page->items.data;
}

static inline size_t page_count(const struct page *page)
{
    return page->items.len / sizeof(struct page_item);
}
