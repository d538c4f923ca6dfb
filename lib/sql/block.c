#include "sql/block.h"

#include "base/hash.h"
#include "sql/jtext.h"

size_t block_size(const struct schema *schema)
{
    return sizeof(struct block) + (schema->count + 1) * sizeof(struct vector);
}

struct block *block_new(const struct schema *schema)
{
    return calloc(1, block_size(schema));
}

struct row *row_write(void *to, struct bytes key, struct bytes json, struct bytes note)
{
    struct row *row = to;
    memset((uint8_t *)to + row_size_for(key.len + json.len + note.len) - 4, 0, 4); /* padding */
    row->json_len = (uint32_t)json.len;
    row->note_len = (uint32_t)note.len;
    row->key_len = (uint16_t)key.len;
    bytes_copy(bytes_copy(bytes_copy(row->data, key), json), note);
    return row;
}

uint32_t block_print(struct bytes text)
{
    return text.len && text.len <= UINT16_MAX
               ? (uint32_t)text.len << 16 | (uint16_t)hash_bytes(text.data, text.len)
               : 0;
}

/* Fields mostly come in the order of the columns, so the search starts at `from`. */
static size_t search(const struct schema *schema, struct bytes name, size_t from)
{
    for (size_t tried = 0, i = from; tried < schema->count; tried++, i++) {
        i = i == schema->count ? 0 : i;
        if (bytes_equal(schema->columns[i].name, name))
            return i;
    }
    return SIZE_MAX;
}

static size_t find_column(const struct schema *schema, struct bytes escaped, size_t from)
{
    /* No column's name holds a backslash, so one that matches as it stands has no escapes. */
    size_t found = search(schema, escaped, from);
    if (LIKELY(found != SIZE_MAX) || !memchr(escaped.data, '\\', escaped.len))
        return found;
    uint8_t name[SCHEMA_MAX_NAME + 1];
    return search(schema, bytes_of(name, jtext_unescape(escaped, name, sizeof name)), from);
}

bool block_put(struct block *block, size_t slot, const struct schema *schema, const struct row *row,
               struct misfit *misfit)
{
    block->rows[slot] = row;
    mask_set(&block->live, slot, true);
    for (size_t i = 0; i <= schema->count; i++)
        mask_set(&block->vectors[i].present, slot, i == 0);
    block->vectors[0].ranks[slot] = value_rank_text(row_key(row));
    block->vectors[0].prints[slot] = block_print(row_key(row));

    *misfit = (struct misfit){0};
    struct bytes json = row_json(row), name, value;
    struct jtext_walk walk = jtext_walk(json, '{');
    for (size_t next = 0; jtext_next(&walk, &name, &value);) {
        size_t found = find_column(schema, name, next);
        if (found == SIZE_MAX)
            continue;
        next = found + 1;
        const struct column *column = &schema->columns[found];
        struct vector *vector = &block->vectors[found + 1];
        bool is_null = jtext_is_null(value);
        bool is_present = !is_null && value_rank_json(column->type, value, &vector->ranks[slot]);
        mask_set(&vector->present, slot, is_present);
        vector->starts[slot] = (uint32_t)(value.data - json.data);
        if (is_present && column->type == SQL_STRING)
            vector->prints[slot] =
                memchr(value.data, '\\', value.len) ? 0 : block_print(jtext_unquote(value));
        if (UNLIKELY(!is_null && !is_present) && !misfit->column)
            *misfit = (struct misfit){column, value};
    }
    if (LIKELY(jtext_is_whole(&walk)))
        return !misfit->column;
    *misfit = (struct misfit){NULL, bytes_of(json.data, (size_t)(walk.at - json.data))};
    return false;
}

void block_clear(struct block *block, size_t slot)
{
    block->rows[slot] = NULL;
    mask_set(&block->live, slot, false);
}

struct bytes block_json(const struct block *block, size_t slot, size_t vector)
{
    const struct vector *values = &block->vectors[vector];
    return mask_has(&values->present, slot)
               ? jtext_value(bytes_skip(row_json(block->rows[slot]), values->starts[slot]))
               : BYTES("null");
}

void misfit_explain(const struct misfit *misfit, struct buf *out)
{
    enum { MOST_QUOTED = 60 };
    static const char *const wanted[] = {
        [SQL_BOOLEAN] = "true or false",
        [SQL_BIGINT] = "a whole number of 64 bits",
        [SQL_DOUBLE] = "a number within a double's range",
        [SQL_DECIMAL] = "a number",
        [SQL_STRING] = "a string",
        [SQL_TIMESTAMP] = "a string such as \"2030-01-31T12:00:00Z\"",
    };
    const struct column *column = misfit->column;
    struct bytes value = misfit->value;
    if (!column) {
        buf_printf(out, "a row must be a JSON object, nested at most %d deep; see byte %zu",
                   JTEXT_MAX_DEPTH, value.len + 1);
        return;
    }
    size_t len = min_u64(value.len, MOST_QUOTED);
    while (len < value.len && (value.data[len] & 0xC0) == 0x80)
        len--;
    buf_printf(out, "column \"%.*s\" is %s, and takes %s, not ", BYTES_ARG(column->name),
               sql_type_names[column->type], wanted[column->type]);
    jtext_append_on_one_line(out, bytes_of(value.data, len));
    buf_append(out, len < value.len ? BYTES("...") : BYTES(""));
}
