#include "broker/store/backlog.h"

#include "broker/store/chunks.h"
#include "broker/store/disk.h"
#include "broker/store/pack.h"

#include <errno.h>
#include <stdlib.h>

_Static_assert(sizeof(struct backlog_entry) == 24, "an entry is on disk, and has no padding");

/* As many as fill one 4 KiB page. A page's key is the last serial that it was written with. */
enum { PAGE_ENTRIES = 169 };

static const struct store_key totals_key = {.space = SPACE_META, .a = META_BACKLOG};

struct applying {
    struct view *view;
    struct backlog_batch batch;
    uint32_t *holds; /* of each new message */
    struct chunks chunks;
    int64_t entry_count; /* added, less removed */

    struct store_key page_key;
    struct backlog_entry page[PAGE_ENTRIES];
    size_t page_count;
};

struct backlog_totals backlog_totals(struct view *view)
{
    struct unpacker in = {0};
    struct backlog_totals totals;
    view_get(view, totals_key, &in.rest);
    UNPACK(&in, totals);
    return totals;
}

static struct store_range range_from(uint64_t session, uint64_t serial)
{
    struct store_range range = store_range_of(SPACE_BACKLOG, session);
    range.first.b = serial;
    return range;
}

static size_t copy_page(struct backlog_entry page[PAGE_ENTRIES], struct bytes value)
{
    size_t count = min_u64(value.len / sizeof *page, PAGE_ENTRIES);
    memcpy(page, value.data, count * sizeof *page);
    return count;
}

static size_t remove_done(struct backlog_entry *entries, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (entries[i].stage != STAGE_DONE)
            entries[kept++] = entries[i];
    return kept;
}

static void write_page(struct applying *applying)
{
    if (!applying->page_count)
        return;
    size_t kept = remove_done(applying->page, applying->page_count);
    applying->entry_count -= (int64_t)(applying->page_count - kept);
    applying->page_count = 0;
    if (kept)
        txn_put(applying->view, applying->page_key,
                bytes_of(applying->page, kept * sizeof *applying->page));
    else
        txn_delete(applying->view, applying->page_key);
}

/* Loads the first page that reaches `serial`. */
static bool load_page(struct applying *applying, uint64_t session, uint64_t serial)
{
    write_page(applying);
    struct bytes value;
    if (txn_first(applying->view, range_from(session, serial), &applying->page_key, &value))
        applying->page_count = copy_page(applying->page, value);
    return applying->page_count > 0;
}

static int compare_serial(const void *serial, const void *entry)
{
    uint64_t left = *(const uint64_t *)serial,
             right = ((const struct backlog_entry *)entry)->serial;
    return (left > right) - (left < right);
}

/* Returns whether that finished an entry. */
static bool change_among(struct backlog_entry *entries, size_t count, struct backlog_change change)
{
    struct backlog_entry *entry =
        count ? bsearch(&change.serial, entries, count, sizeof *entries, compare_serial) : NULL;
    if (!entry || entry->stage >= change.stage)
        return false;
    entry->stage = (uint8_t)change.stage;
    entry->packet_id = (uint16_t)change.packet_id;
    return change.stage == STAGE_DONE;
}

static void change_stored(struct applying *applying, uint64_t session, struct backlog_change change)
{
    bool is_loaded = applying->page_count && change.serial >= applying->page[0].serial &&
                     change.serial <= applying->page_key.b;
    if ((is_loaded || load_page(applying, session, change.serial)) &&
        change_among(applying->page, applying->page_count, change))
        chunks_release(&applying->chunks, change.serial);
}

static void remove_all(struct applying *applying, uint64_t session)
{
    while (load_page(applying, session, 0))
        for (size_t i = 0; i < applying->page_count; i++) {
            applying->page[i].stage = STAGE_DONE;
            chunks_release(&applying->chunks, applying->page[i].serial);
        }
}

static void add_entries(struct applying *applying, uint64_t session, struct backlog_entry *entries,
                        size_t count)
{
    count = remove_done(entries, count);
    applying->entry_count += (int64_t)count;
    for (size_t i = 0; i < count; i++) {
        uint64_t index = entries[i].serial - applying->batch.first_serial;
        ASSERT(index < applying->batch.message_count);
        applying->holds[index]++;
    }
    for (size_t at = 0, len; at < count; at += len) {
        len = min_u64(count - at, PAGE_ENTRIES);
        struct store_key key = {SPACE_BACKLOG, session, entries[at + len - 1].serial, 0};
        txn_put(applying->view, key, bytes_of(entries + at, len * sizeof *entries));
    }
}

static void apply_update(struct applying *applying, struct unpacker *in, struct buf *copy)
{
    struct backlog_update update;
    UNPACK(in, update);
    buf_clear(copy);
    buf_append(copy, unpack_raw(in, update.entry_count * sizeof(struct backlog_entry)));
    if (copy->failed) {
        txn_fail(applying->view, ENOMEM);
        return;
    }
    struct backlog_entry *added = (struct backlog_entry *)copy->data;
    for (uint32_t i = 0; i < update.change_count; i++) {
        struct backlog_change change;
        UNPACK(in, change);
        if (change.serial >= applying->batch.first_serial)
            change_among(added, update.entry_count, change);
        else
            change_stored(applying, update.session, change);
    }
    write_page(applying);
    if (update.is_ended)
        remove_all(applying, update.session);
    else
        add_entries(applying, update.session, added, update.entry_count);
}

void backlog_apply(struct view *view, struct bytes record)
{
    struct applying applying = {.view = view, .chunks.view = view};
    struct unpacker in = {.rest = record};
    UNPACK(&in, applying.batch);
    const struct backlog_batch batch = applying.batch;
    if (!(applying.holds = calloc(batch.message_count + 1, sizeof *applying.holds))) {
        txn_fail(view, ENOMEM);
        return;
    }
    struct unpacker bodies = in;
    for (uint64_t i = 0; i < batch.message_count; i++)
        unpack_bytes(&in);
    struct buf copy = {0};
    while (in.rest.len && !view->error)
        apply_update(&applying, &in, &copy);
    buf_fini(&copy);
    chunks_finish(&applying.chunks);

    for (uint64_t i = 0; i < batch.message_count; i++) {
        struct bytes body = unpack_bytes(&bodies);
        if (applying.holds[i])
            chunks_add(&applying.chunks, batch.first_serial + i, applying.holds[i], body);
    }
    chunks_finish(&applying.chunks);
    free(applying.holds);

    struct backlog_totals totals = backlog_totals(view);
    totals.last_serial = batch.first_serial + batch.message_count - 1;
    totals.bytes += (uint64_t)(applying.chunks.bytes +
                               applying.entry_count * (int64_t)sizeof(struct backlog_entry));
    txn_put(view, totals_key, bytes_of(&totals, sizeof totals));
}

struct scanning {
    uint64_t first, last;
    bool is_backwards;
    backlog_visitor *visit;
    void *context;
};

static bool scan_page(void *context, struct store_key key, struct bytes value)
{
    const struct scanning *scanning = context;
    struct backlog_entry page[PAGE_ENTRIES];
    size_t count = copy_page(page, value);
    for (size_t i = 0; i < count; i++) {
        const struct backlog_entry *entry = &page[scanning->is_backwards ? count - 1 - i : i];
        if (entry->serial >= scanning->first && entry->serial <= scanning->last &&
            !scanning->visit(scanning->context, entry))
            return false;
    }
    return scanning->is_backwards || key.b < scanning->last;
}

void backlog_scan(struct view *view, uint64_t session, uint64_t first, uint64_t last,
                  bool is_backwards, backlog_visitor *visit, void *context)
{
    struct scanning scanning = {first, last, is_backwards, visit, context};
    struct store_range range = range_from(session, first);
    if (!is_backwards) {
        view_scan(view, range, scan_page, &scanning);
        return;
    }
    struct bytes value;
    txn_first(view, range_from(session, last), &range.last, &value);
    view_scan_backwards(view, range, scan_page, &scanning);
}
