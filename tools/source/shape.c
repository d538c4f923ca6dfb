#include "tools/source/shape.h"

#include "base/escape.h"
#include "base/hash.h"
#include "tools/source/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

struct shaping {
    struct shape *shape;
    const struct source_config *config;
    struct fault *fault;
};

bool order_has(const struct order *order, const struct column *column)
{
    for (size_t i = 0; i < order->count; i++)
        if (order->columns[i] == column)
            return true;
    return false;
}

void order_add(struct order *order, const struct column *column)
{
    if (column && !order_has(order, column))
        order->columns[order->count++] = column;
}

/* A copy in the shape's memory, followed by a NUL. */
static void *keep(struct shaping *self, struct bytes bytes)
{
    void *copy = arena_alloc(&self->shape->arena, bytes.len + 1);
    if (!fault_need_memory(self->fault, copy))
        return "";
    bytes_copy(copy, bytes);
    return copy;
}

/* The same, and frees the buffer. */
static void *keep_buf(struct shaping *self, struct buf *buf)
{
    fault_need_memory(self->fault, !buf->failed);
    void *copy = keep(self, buf_bytes(buf));
    buf_fini(buf);
    return copy;
}

static struct column describe(struct shaping *self, const struct bytes *row,
                              const struct db_type *types)
{
    struct column column = {
        .name = keep(self, row[CATALOG_NAME]),
        .type_name = keep(self, row[CATALOG_TYPE]),
        .version = keep(self, row[CATALOG_VERSION]),
        .key_rank = strtoul(keep(self, row[CATALOG_KEY_RANK]), NULL, 10),
        .type = types,
    };
    while (strcmp(column.type->pattern, "*") &&
           fnmatch(column.type->pattern, column.type_name, FNM_CASEFOLD | FNM_EXTMATCH))
        column.type++;
    struct buf label = {0};
    escape_quoted(&label, row[CATALOG_NAME]);
    buf_append_byte(&label, ':');
    column.label = bytes_str(keep_buf(self, &label));
    return column;
}

static bool read_catalog(struct shaping *self, struct db *db)
{
    struct shape *shape = self->shape;
    const char *schema = self->config->from_schema, *table = self->config->from_table;
    struct query query = {.dialect = db->dialect};
    query_add(&query, *schema ? "%n.%n" : "%_%n", schema, table);
    shape->table = keep_buf(self, &query.text);
    query_add(&query, db->dialect->catalog, schema, table, shape->table, schema, table);
    db_start(db, &query);
    struct buf columns = {0};
    for (const struct bytes *row; (row = db_next(db)); shape->count++) {
        struct column column = describe(self, row, db->dialect->types);
        buf_append(&columns, bytes_of(&column, sizeof column));
    }
    shape->all = keep_buf(self, &columns);
    shape->read = arena_alloc(&shape->arena, (shape->count + 1) * sizeof *shape->read);
    if (!shape->count)
        fault_set(self->fault, FAULT_REFUSED,
                  "the database has no table %s that this user may read; names must be spelled as "
                  "in its catalog",
                  shape->table);
    return fault_need_memory(self->fault, shape->read);
}

static struct column *use(struct shape *shape, struct column *column)
{
    if (!column->is_read) {
        column->is_read = true;
        column->index = shape->read_count;
        shape->read[shape->read_count++] = column;
    }
    return column;
}

static const struct column *use_named(struct shaping *self, const char *setting, const char *name)
{
    struct shape *shape = self->shape;
    if (!name)
        return NULL;
    struct column *in_other_case = NULL;
    for (struct column *column = shape->all; column < shape->all + shape->count; column++) {
        if (!strcmp(column->name, name))
            return use(shape, column);
        if (!strcasecmp(column->name, name))
            in_other_case = column;
    }
    if (in_other_case)
        return use(shape, in_other_case);
    struct buf names = {0};
    for (size_t i = 0; i < shape->count; i++)
        buf_printf(&names, "%s%s", i ? ", " : "", shape->all[i].name);
    fault_set(self->fault, FAULT_REFUSED, "%s names \"%s\", but the columns of %s are %s", setting,
              name, shape->table, text_of(&names));
    buf_fini(&names);
    return NULL;
}

static void choose_columns(struct shaping *self)
{
    struct shape *shape = self->shape;
    struct names names = self->config->columns;
    for (size_t i = 0; i < names.count; i++)
        use_named(self, "columns", names.items[i]);
    for (size_t i = 0; i < shape->count; i++) {
        if (!names.count)
            use(shape, &shape->all[i]);
        shape->all[i].is_copied = shape->all[i].is_read;
    }
    shape->copied_count = shape->read_count;
}

static void choose_key(struct shaping *self)
{
    struct shape *shape = self->shape;
    struct names names = self->config->key;
    for (size_t i = 0; i < names.count && i < MAX_KEY_COLUMNS; i++)
        order_add(&shape->key, use_named(self, "key", names.items[i]));
    for (unsigned rank = 1; !names.count && rank <= MAX_KEY_COLUMNS; rank++)
        for (size_t i = 0; i < shape->count; i++)
            if (shape->all[i].key_rank == rank)
                order_add(&shape->key, use(shape, &shape->all[i]));
    if (names.count > MAX_KEY_COLUMNS)
        fault_set(self->fault, FAULT_REFUSED, "key has more than %d columns", MAX_KEY_COLUMNS);
    if (!shape->key.count)
        fault_set(self->fault, FAULT_REFUSED,
                  "%s has no primary key; name the columns that tell its rows apart with key",
                  shape->table);
}

static void take_fingerprint(struct shaping *self)
{
    struct shape *shape = self->shape;
    const struct source_config *config = self->config;
    const char *settings[] = {shape->table,
                              config->topic,
                              config->where,
                              mode_names[config->mode],
                              config->timestamp_column,
                              config->incrementing_column,
                              config->publication};
    struct buf all = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        buf_printf(&all, "%s\n", settings[i] ? settings[i] : "");
    for (size_t i = 0; i < shape->read_count; i++) {
        const struct column *column = shape->read[i];
        buf_printf(&all, "%s\n%s\n%s\n%d\n", column->name, column->type_name, column->version,
                   column->is_copied);
    }
    for (size_t i = 0; i < shape->key.count; i++)
        buf_printf(&all, "%zu\n", shape->key.columns[i]->index);
    const char *text = keep_buf(self, &all);
    snprintf(shape->fingerprint, sizeof shape->fingerprint, "%016" PRIx64,
             (uint64_t)XXH3_64bits(text, strlen(text)));
}

bool shape_read(struct shape *shape, struct db *db, const struct source_config *config)
{
    struct shaping self = {shape, config, db->fault};
    if (!read_catalog(&self, db))
        return false;
    choose_columns(&self);
    choose_key(&self);
    shape->timestamp = use_named(&self, "timestamp_column", config->timestamp_column);
    shape->incrementing = use_named(&self, "incrementing_column", config->incrementing_column);
    take_fingerprint(&self);
    return !db->fault->kind;
}

void shape_fini(struct shape *shape)
{
    arena_fini(&shape->arena);
    *shape = (struct shape){0};
}
