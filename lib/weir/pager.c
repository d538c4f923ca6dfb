#include "weir/pager.h"

#include "weir/client.h"
#include "weir/error.h"

#include <stdlib.h>

enum weir_status pager_init(struct pager *pager, const struct pager_kind *kind,
                            struct weir_client *client, const char *table, struct weir_error *error)
{
    enum weir_status status = client_check_table(table, error);
    if (status != WEIR_OK)
        return status;
    pager->kind = kind;
    pager->table = strdup(table);
    buf_append_byte(&pager->options, '{');
    return pager->table ? channel_init(&pager->channel, &client->options, error)
                        : error_no_memory(error);
}

void pager_fini(struct pager *pager)
{
    channel_fini(&pager->channel);
    free(pager->table);
    buf_fini(&pager->options);
    buf_fini(&pager->text);
    buf_fini(&pager->items);
    buf_fini(&pager->spare_items);
}

struct buf *pager_begin(struct pager *pager)
{
    struct buf *body = &pager->channel.body;
    buf_clear(body);
    buf_append(body, buf_bytes(&pager->options));
    body->failed |= pager->options.failed;
    return body;
}

void pager_send(struct pager *pager)
{
    buf_append_byte(&pager->channel.body, '}');
    struct weir_request request = {"POST", TABLE_PATH, pager->table,
                                   .after_name = pager->kind->after_table};
    channel_start(&pager->channel, &request);
}

static void read_items(const struct pager_kind *kind, struct jtext_walk *answer, struct buf *items)
{
    struct jtext_walk list = json_enter(answer, '[');
    for (struct bytes unnamed; jtext_step(&list, &unnamed);) {
        void *item = buf_reserve(items, kind->item_size);
        struct jtext_walk members = json_enter(&list, '{');
        if (item && kind->read_item(&members, memset(item, 0, kind->item_size)))
            items->len += kind->item_size;
        else
            members.has_failed = true;
        json_leave(&list, &members);
    }
    json_leave(answer, &list);
}

enum weir_status pager_receive(struct pager *pager, mono_ns deadline, struct weir_error *error)
{
    enum weir_status status = channel_finish(&pager->channel, deadline, error);
    if (status != WEIR_OK)
        return status;
    struct jtext_walk answer = jtext_walk(buf_bytes(&pager->channel.received), '{');
    const char *cursor = NULL, *watermark = NULL;
    bool has_list = false;
    buf_clear(&pager->spare_items);
    for (struct bytes name; jtext_step(&answer, &name);) {
        if (bytes_equal(name, bytes_str(pager->kind->list))) {
            has_list = true;
            read_items(pager->kind, &answer, &pager->spare_items);
        } else if (bytes_equal(name, BYTES("cursor"))) {
            cursor = json_string(json_take(&answer));
        } else if (bytes_equal(name, BYTES("watermark"))) {
            watermark = json_string(json_take(&answer));
        } else {
            json_take(&answer);
        }
    }
    if (pager->spare_items.failed)
        return error_no_memory(error);
    if (!jtext_is_whole(&answer))
        return error_broken_answer(error, buf_bytes(&pager->channel.received));
    if (!has_list || !watermark)
        return error_bad_answer(error);
    buf_swap(&pager->text, &pager->channel.received);
    buf_swap(&pager->items, &pager->spare_items);
    pager->count = pager->items.len / pager->kind->item_size;
    pager->cursor = cursor;
    pager->watermark = watermark;
    return WEIR_OK;
}
