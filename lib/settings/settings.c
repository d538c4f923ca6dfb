/* Tables, and the types that hold other settings. */
#include "settings/settings.h"

#include "settings/suggest.h"

#include <json-c/json.h>
#include <stdarg.h>
#include <stdio.h>

static const char *describe(struct reader *reader, const struct node *node)
{
    switch (node->kind) {
    case NODE_NULL:
        return "null";
    case NODE_EMPTY:
        return "blank";
    case NODE_LIST:
        return "a list";
    case NODE_MAP:
        return "a map";
    case NODE_LITERAL:
        return node->text;
    case NODE_TEXT:
        break;
    }
    return reader_quote(reader, node->text);
}

bool settings_refuse(struct reader *reader, const struct setting *row, const struct node *node,
                     const char *format, ...)
{
    char advice[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(advice, sizeof advice, format, values);
    va_end(values);
    return reader_fail(reader, node->line, "%s%s is %.256s; %s", node->key ? "" : "an item of ",
                       row->name, describe(reader, node), advice);
}

static bool refuse_blank(struct reader *reader, const struct setting *row, const struct node *node)
{
    return settings_refuse(reader, row, node,
                           "give it a value or remove it (an unquoted # starts a comment, so "
                           "write \"#\" for the character)");
}

static bool check_key(struct reader *reader, const struct settings_table *table,
                      const struct node *value)
{
    for (size_t i = 0; i < table->count; i++)
        if (!strcmp(table->rows[i].name, value->key))
            return true;
    struct suggestion suggestion = {.word = value->key};
    for (size_t i = 0; i < table->count; i++)
        suggest_offer(&suggestion, table->rows[i].name);
    return reader_fail(reader, value->key_line, "unknown setting %s; %s",
                       reader_quote(reader, value->key),
                       strchr(value->key, ':') ? "put a space after the colon"
                                               : suggest_text(reader, &suggestion));
}

static bool read_row(struct reader *reader, const struct setting *row, const struct node *map,
                     void *field)
{
    const struct node *value = node_value(map, row->name);
    if (value && value->kind != NODE_EMPTY)
        return row->type->read(reader, row, value, field);
    if (value && !row->may_be_blank)
        return refuse_blank(reader, row, value);
    if (row->is_required)
        return reader_fail(reader, node_line_of(map, row->name), "%s is missing; add it. %s",
                           row->name, row->doc);
    struct node initial = {.kind = NODE_TEXT, .key = row->name, .text = row->initial};
    if (row->initial)
        return row->type->read(reader, row, &initial, field);
    return !row->type->is_always_read || row->type->read(reader, row, NULL, field);
}

bool settings_read(struct reader *reader, const struct settings_table *table,
                   const struct node *node, void *object)
{
    if (node && node->kind != NODE_MAP)
        return reader_fail(reader, node->line, "found %.256s; expected keys and values, such as %s",
                           describe(reader, node), table->rows[0].name);
    if (node)
        EACH_CHILD (child, node)
            if (!check_key(reader, table, child))
                return false;
    for (const struct setting *row = table->rows; row < table->rows + table->count; row++)
        if (!read_row(reader, row, node, (char *)object + row->offset))
            return false;
    return !table->finish || table->finish(reader, node, object);
}

/* Whether reading JSON without this key would give the same field. */
static bool is_unset(const struct setting *row, const uint8_t *field)
{
    for (size_t i = 0; i < row->type->size; i++)
        if (field[i])
            return false;
    return row->type->size && !row->initial;
}

/* For a value that could not be added to its container: drops both. */
static struct json_object *abandon(struct json_object *container, struct json_object *value)
{
    json_object_put(value);
    json_object_put(container);
    return NULL;
}

struct json_object *settings_write(const struct settings_table *table, const void *object)
{
    struct json_object *map = json_object_new_object();
    for (const struct setting *row = table->rows; map && row < table->rows + table->count; row++) {
        const uint8_t *field = (const uint8_t *)object + row->offset;
        if (!row->type->write || is_unset(row, field))
            continue;
        struct json_object *value = row->type->write(row, field);
        if (!value || json_object_object_add(map, row->name, value))
            return abandon(map, value);
    }
    return map;
}

static bool read_struct(struct reader *reader, const struct setting *row, const struct node *node,
                        void *field)
{
    if (node && node->kind != NODE_MAP)
        return settings_refuse(reader, row, node, "expected keys and values, such as %s",
                               row->table->rows[0].name);
    return settings_read(reader, row->table, node, field);
}

static struct json_object *write_struct(const struct setting *row, const void *field)
{
    return settings_write(row->table, field);
}

const struct setting_type setting_struct = {read_struct, write_struct, 0, true};

static bool read_optional(struct reader *reader, const struct setting *row, const struct node *node,
                          void *field)
{
    void *object = reader_alloc(reader, reader->result, row->table->size);
    memcpy(field, &object, sizeof object);
    return object && read_struct(reader, row, node, object);
}

static struct json_object *write_optional(const struct setting *row, const void *field)
{
    const void *object;
    memcpy(&object, field, sizeof object);
    return settings_write(row->table, object);
}

const struct setting_type setting_optional = {read_optional, write_optional, sizeof(void *), false};

static size_t item_size(const struct setting *row)
{
    return row->table ? row->table->size : row->item->size;
}

static bool read_list(struct reader *reader, const struct setting *row, const struct node *node,
                      void *field)
{
    bool is_list = node->kind == NODE_LIST;
    if (!is_list && (node->kind != NODE_TEXT || row->item == &setting_struct ||
                     (node->is_unquoted && strchr(node->text, ','))))
        return settings_refuse(reader, row, node, "expected a list: put %s",
                               reader->path ? "the items in [ ], or start each with \"- \""
                                            : "the items in [ ]");
    size_t count = is_list ? node->count : 1;
    char *items = reader_alloc(reader, reader->result, count * item_size(row));
    if (!items)
        return false;
    const struct node *item = is_list ? node->first : node;
    for (size_t i = 0; i < count; i++, item = item->next) {
        if (item->kind == NODE_EMPTY)
            return refuse_blank(reader, row, item);
        if (!row->item->read(reader, row, item, items + i * item_size(row)))
            return false;
    }
    memcpy(field, &(struct setting_items){items, count}, sizeof(struct setting_items));
    return true;
}

static struct json_object *write_list(const struct setting *row, const void *field)
{
    struct setting_items list;
    memcpy(&list, field, sizeof list);
    struct json_object *array = json_object_new_array();
    for (size_t i = 0; array && i < list.count; i++) {
        struct json_object *item =
            row->item->write(row, (const char *)list.items + i * item_size(row));
        if (!item || json_object_array_add(array, item))
            return abandon(array, item);
    }
    return array;
}

const struct setting_type setting_list = {read_list, write_list, 0, false};
