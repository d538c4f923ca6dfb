#include "broker/store/chunks.h"

#include "broker/store/pack.h"

#include <errno.h>

/* With LMDB's page header and the checksum, a chunk fills one 4 KiB page. */
enum { CHUNK_BYTES = 4064, LARGE_BODY = 2048 };

/* A chunk is these, each followed by its body unless that is large. */
struct item {
    uint64_t serial;
    uint32_t holds, body_len;
};

static size_t item_size(const struct item *item)
{
    return sizeof *item + (item->body_len < LARGE_BODY ? item->body_len : 0);
}

static struct store_key large_key(uint64_t serial)
{
    return (struct store_key){.space = SPACE_LARGE_MESSAGES, .a = serial};
}

static void write_chunk(struct chunks *chunks)
{
    struct buf *chunk = &chunks->chunk;
    if (chunk->failed)
        txn_fail(chunks->view, ENOMEM);
    if (chunks->is_changed) {
        size_t kept = 0;
        struct item item;
        for (size_t at = 0; at < chunk->len && !chunk->failed; at += item_size(&item)) {
            memcpy(&item, chunk->data + at, sizeof item);
            if (item.holds && kept != at)
                memmove(chunk->data + kept, chunk->data + at, item_size(&item));
            kept += item.holds ? item_size(&item) : 0;
        }
        struct store_key key = {.space = SPACE_MESSAGES, .a = chunks->last_serial};
        if (kept)
            txn_put(chunks->view, key, bytes_of(chunk->data, kept));
        else
            txn_delete(chunks->view, key);
    }
    buf_clear(chunk);
    chunks->offset = 0;
    chunks->is_changed = false;
}

void chunks_finish(struct chunks *chunks)
{
    write_chunk(chunks);
    buf_fini(&chunks->chunk);
}

void chunks_add(struct chunks *chunks, uint64_t serial, uint32_t holds, struct bytes body)
{
    struct item item = {serial, holds, (uint32_t)body.len};
    if (chunks->chunk.len + item_size(&item) > CHUNK_BYTES)
        write_chunk(chunks);
    PACK(&chunks->chunk, item);
    if (body.len < LARGE_BODY)
        buf_append(&chunks->chunk, body);
    else
        txn_put(chunks->view, large_key(serial), body);
    chunks->last_serial = serial;
    chunks->is_changed = true;
    chunks->bytes += (int64_t)(sizeof item + body.len);
}

static bool load_chunk(struct chunks *chunks, uint64_t serial)
{
    write_chunk(chunks);
    struct store_range range = store_range_of_space(SPACE_MESSAGES);
    range.first.a = serial;
    struct store_key key;
    struct bytes value;
    if (!txn_first(chunks->view, range, &key, &value))
        return false;
    buf_append(&chunks->chunk, value);
    struct unpacker in = {.rest = buf_bytes(&chunks->chunk)};
    UNPACK(&in, chunks->first_serial);
    chunks->last_serial = key.a;
    return !in.failed;
}

/* Leaves `offset` at the item. */
static bool find(struct chunks *chunks, uint64_t serial, struct item *item)
{
    const struct buf *chunk = &chunks->chunk;
    bool is_loaded = chunk->len && serial >= chunks->first_serial && serial <= chunks->last_serial;
    if (!is_loaded && !load_chunk(chunks, serial))
        return false;
    memcpy(item, chunk->data + chunks->offset, sizeof *item);
    for (size_t at = item->serial <= serial ? chunks->offset : 0; at < chunk->len;
         at += item_size(item)) {
        memcpy(item, chunk->data + at, sizeof *item);
        if (item->serial == serial) {
            chunks->offset = at;
            return item->holds > 0;
        }
    }
    return false;
}

void chunks_release(struct chunks *chunks, uint64_t serial)
{
    struct item item;
    if (!find(chunks, serial, &item))
        return;
    item.holds--;
    memcpy(chunks->chunk.data + chunks->offset, &item, sizeof item);
    chunks->is_changed = true;
    if (item.holds)
        return;
    chunks->bytes -= (int64_t)(sizeof item + item.body_len);
    if (item.body_len >= LARGE_BODY)
        txn_delete(chunks->view, large_key(serial));
}

bool chunks_get(struct chunks *chunks, uint64_t serial, struct bytes *body)
{
    struct item item;
    if (!find(chunks, serial, &item))
        return false;
    if (item.body_len >= LARGE_BODY)
        return view_get(chunks->view, large_key(serial), body);
    *body = bytes_of(chunks->chunk.data + chunks->offset + sizeof item, item.body_len);
    return true;
}
