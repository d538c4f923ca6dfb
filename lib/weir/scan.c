#include "weir/error.h"
#include "weir/pager.h"

#include <stdlib.h>

struct weir_scan {
    struct pager pager;
    size_t taken; /* of this page */
    char *watermark;
};

static bool read_entry(struct jtext_walk *members, void *item)
{
    struct weir_entry *entry = item;
    for (struct bytes name; jtext_step(members, &name);) {
        if (bytes_equal(name, BYTES("key")))
            entry->key = json_string(json_take(members));
        else if (bytes_equal(name, BYTES("row")))
            entry->row = json_take(members);
        else
            json_take(members);
    }
    return entry->key && entry->row.len;
}

static const struct pager_kind scan_kind = {"/scan", "rows", sizeof(struct weir_entry), read_entry};

static void put_options(struct buf *out, const struct weir_scan_options *options)
{
    json_put_text(out, "where", options->where);
    json_put_texts(out, "columns", options->columns);
    json_put_text(out, "executor", options->executor);
    if (options->fetch_size == WEIR_UNLIMITED)
        json_put_text(out, "fetch_size", "unlimited");
    else
        json_put_number(out, "fetch_size", options->fetch_size);
    if (!options->partitions)
        return;
    json_put_name(out, "partitions");
    buf_append_byte(out, '[');
    for (size_t i = 0; i < options->partition_count; i++)
        buf_printf(out, i ? ",%u" : "%u", options->partitions[i]);
    buf_append_byte(out, ']');
}

static void ask(struct pager *pager)
{
    json_put_text(pager_begin(pager), "cursor", pager->cursor);
    pager_send(pager);
}

static enum weir_status turn_page(struct weir_scan *scan, struct weir_error *error)
{
    struct pager *pager = &scan->pager;
    /* The broker may have tired of an answer that waited while the caller worked: ask again. */
    bool has_page =
        pager->channel.state != CHANNEL_IDLE && pager_receive(pager, NEVER, NULL) == WEIR_OK;
    if (!has_page) {
        ask(pager);
        enum weir_status status = pager_receive(pager, NEVER, error);
        if (status != WEIR_OK)
            return status;
    }
    scan->taken = 0;
    if (pager->cursor)
        ask(pager);
    return WEIR_OK;
}

enum weir_status weir_scan_open(struct weir_client *client, const char *table,
                                const struct weir_scan_options *options, struct weir_scan **out,
                                struct weir_error *error)
{
    struct weir_scan *scan = *out = calloc(1, sizeof *scan);
    if (!scan)
        return error_no_memory(error);
    enum weir_status status = pager_init(&scan->pager, &scan_kind, client, table, error);
    if (options)
        put_options(&scan->pager.options, options);
    if (status == WEIR_OK)
        status = turn_page(scan, error);
    if (status == WEIR_OK && !(scan->watermark = strdup(scan->pager.watermark)))
        status = error_no_memory(error);
    if (status != WEIR_OK) {
        weir_scan_free(scan);
        *out = NULL;
    }
    return status;
}

enum weir_status weir_scan_next(struct weir_scan *scan, struct weir_entry *entry,
                                struct weir_error *error)
{
    while (scan->taken == scan->pager.count) {
        enum weir_status status = scan->pager.cursor
                                      ? turn_page(scan, error)
                                      : error_set(error, WEIR_END, "the scan has ended");
        if (status != WEIR_OK)
            return status;
    }
    *entry = ((const struct weir_entry *)scan->pager.items.data)[scan->taken++];
    return WEIR_OK;
}

const char *weir_scan_watermark(const struct weir_scan *scan)
{
    return scan->watermark;
}

void weir_scan_free(struct weir_scan *scan)
{
    if (!scan)
        return;
    pager_fini(&scan->pager);
    free(scan->watermark);
    free(scan);
}
