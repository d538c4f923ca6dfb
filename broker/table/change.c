#include "broker/table/change.h"

#include <stdlib.h>

struct bytes changes_take(struct bytes *log, size_t max_bytes, size_t *count,
                          const struct change **last)
{
    struct bytes all = *log;
    for (*count = 0; log->len && *count < BLOCK_ROWS && all.len - log->len < max_bytes; ++*count)
        *last = change_take(log);
    return bytes_of(all.data, all.len - log->len);
}

struct excerpt *excerpt_new(struct bytes changes, uint64_t first)
{
    struct excerpt *excerpt = malloc(sizeof *excerpt + changes.len);
    if (!excerpt)
        return NULL;
    *excerpt = (struct excerpt){.refs = 1, .first = first, .size = changes.len};
    bytes_copy(excerpt->data, changes);
    size_t count = 0;
    for (struct bytes rest = bytes_of(excerpt->data, changes.len); rest.len;)
        excerpt->changes[count++] = change_take(&rest);
    excerpt->last = first + count - 1;
    return excerpt;
}

static void forget_blocks(struct excerpt *excerpt)
{
    free(excerpt->after);
    free(excerpt->before);
    excerpt->after = excerpt->before = NULL;
}

void excerpt_unref(struct excerpt *excerpt)
{
    if (!excerpt || --excerpt->refs)
        return;
    forget_blocks(excerpt);
    free(excerpt);
}

/* A row from before a column had its type may not fit it, and is NULL there. */
static void put_if_any(struct block *block, size_t slot, const struct schema *schema,
                       const struct row *row)
{
    if (row->json_len)
        block_put(block, slot, schema, row, &(struct misfit){0});
}

bool excerpt_decode(struct excerpt *excerpt, const struct schema *schema, uint64_t columns_version)
{
    if (excerpt->after && excerpt->columns_version == columns_version)
        return true;
    forget_blocks(excerpt);
    excerpt->columns_version = columns_version;
    if (!(excerpt->after = block_new(schema)) || !(excerpt->before = block_new(schema))) {
        forget_blocks(excerpt);
        return false;
    }
    for (size_t i = 0; i <= excerpt->last - excerpt->first; i++) {
        put_if_any(excerpt->after, i, schema, change_after(excerpt->changes[i]));
        put_if_any(excerpt->before, i, schema, change_before(excerpt->changes[i]));
    }
    return true;
}
