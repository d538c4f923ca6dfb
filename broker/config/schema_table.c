/* `tables:` */
#include "broker/config/schema.h"
#include "mqtt/topic.h"

#include <json-c/json.h>
#include <stdlib.h>
#include <strings.h>

static const char *check_name(const char *text)
{
    const char *allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    return text[strspn(text, allowed)] || strlen(text) > TABLE_MAX_NAME || text[0] == '.'
               ? "a name has up to 128 letters, digits, and _ - or . but not . first"
               : NULL;
}

static const char *check_topic(const char *text)
{
    struct bytes topic = bytes_str(text);
    if (!topic_is_name(topic) || text[topic.len - 1] == '/')
        return "write the prefix alone, with no wildcard and no / at its end";
    if (topic_is_reserved(topic))
        return "topics that start with $ are the broker's";
    return topic.len > TABLE_MAX_TOPIC ? "it may have at most 1024 bytes" : NULL;
}

static bool read_column(struct reader *reader, const struct node *node, struct column *column)
{
    const struct setting row = {.name = node->key, .words = sql_type_names};
    const char *name = node->key;
    if (!strcasecmp(name, SCHEMA_KEY))
        return reader_fail(reader, node->key_line, "every table has the column _key; remove it");
    if (!*name || strlen(name) > SCHEMA_MAX_NAME || strchr(name, '\\'))
        return reader_fail(reader, node->key_line,
                           "the column %s needs a name of 1 to %d bytes, with no backslash",
                           reader_quote(reader, name), SCHEMA_MAX_NAME);
    column->name = bytes_str(reader_printf(reader, reader->result, "%s", name));
    return column->name.len && setting_choice.read(reader, &row, node, &column->type);
}

static bool read_columns(struct reader *reader, const struct setting *row, const struct node *node,
                         void *field)
{
    _Static_assert((int)READER_MAX_KEYS <= SCHEMA_MAX_COLUMNS, "a map cannot hold too many");
    if (node->kind != NODE_MAP)
        return settings_refuse(reader, row, node,
                               "expected names and types, such as {status: STRING}");
    struct column *columns = reader_alloc(reader, reader->result, node->count * sizeof *columns);
    *(struct schema *)field = (struct schema){columns, node->count};
    EACH_CHILD (child, node)
        if (!columns || !read_column(reader, child, columns++))
            return false;
    return true;
}

static struct json_object *write_columns(const struct setting *row, const void *field)
{
    (void)row;
    const struct schema *schema = field;
    struct json_object *map = json_object_new_object();
    for (size_t i = 0; map && i < schema->count; i++) {
        struct json_object *type = json_object_new_string(sql_type_names[schema->columns[i].type]);
        if (!type ||
            json_object_object_add(map, (const char *)schema->columns[i].name.data, type)) {
            json_object_put(type);
            json_object_put(map);
            return NULL;
        }
    }
    return map;
}

const struct setting_type schema_columns = {.read = read_columns, .write = write_columns};

static const struct setting history_rows[] = {
    {SETTING(struct history_config, max_age, setting_number), .unit = UNIT_DURATION,
     .unlimited = UNLIMITED, .initial = "24h", .doc = "How long a change is kept."},
    {SETTING(struct history_config, max_bytes, setting_number), .unit = UNIT_SIZE,
     .unlimited = UNLIMITED, .initial = "1GiB", .doc = "How much of the change log is kept."},
};

static const struct settings_table history_table =
    SETTINGS_TABLE(struct history_config, history_rows, NULL);

static const struct setting table_rows[] = {
    {SETTING(struct table_config, name, setting_text), .is_required = true, .check = check_name,
     .doc = "The table's name in the API and in SQL."},
    {SETTING(struct table_config, topic, setting_text), .check = check_topic,
     .doc = "Each topic below this one is a row; by default, the table's name."},
    {SETTING(struct table_config, columns, schema_columns),
     .doc = "The fields that queries can use, each with its type."},
    {SETTING(struct table_config, partitions, setting_number), .max = TABLE_MAX_PARTITIONS,
     .initial = "16", .doc = "How many parts the rows are spread over, by a hash of the key."},
    {SETTING(struct table_config, history, setting_struct), .table = &history_table,
     .doc = "How far back changes can be read."},
    {SETTING(struct table_config, source, setting_text),
     .doc = "The source that owns the table, and alone may write to it."},
};

static bool finish_table(struct reader *reader, const struct node *node, void *object)
{
    struct table_config *table = object;
    table->topic = table->topic ? table->topic : table->name;
    if (!reader->context)
        return true;
    /* The items of a list lie side by side, and each is finished before the next is read. */
    size_t count = ++schema_whole(reader)->tables_read;
    for (const struct table_config *other = table - (count - 1); other < table; other++) {
        if (!strcasecmp(other->name, table->name))
            return reader_fail(reader, node_line_of(node, "name"),
                               "there is already a table named %s",
                               reader_quote(reader, other->name));
        if (table_configs_overlap(other, table))
            return reader_fail(reader, node_line_of(node, "topic"),
                               "these topics overlap those of the table %s",
                               reader_quote(reader, other->name));
    }
    return true;
}

const struct settings_table schema_table =
    SETTINGS_TABLE(struct table_config, table_rows, finish_table);

bool table_configs_overlap(const struct table_config *a, const struct table_config *b)
{
    const char *left = a->topic, *right = b->topic;
    for (; *left && *left == *right; left++)
        right++;
    return (!*left && (!*right || *right == '/')) || (!*right && *left == '/');
}

struct table_whole {
    struct table_config config;
    struct arena arena;
};

static bool impose_name(struct reader *reader, const struct node *root, const char *name)
{
    struct node *node = (struct node *)node_find(root, "name");
    if (!name || root->kind != NODE_MAP)
        return true;
    if (node && node->kind != NODE_NULL)
        return (node->text && !strcmp(node->text, name)) ||
               reader_fail(reader, 0, "name differs from the one in the path; leave it out");
    bool is_absent = !node;
    if (is_absent && !(node = node_new(reader, NODE_TEXT, 0)))
        return false;
    node->kind = NODE_TEXT;
    node->key = "name";
    node->text = name;
    return !is_absent || node_add(reader, (struct node *)root, node);
}

struct table_config *table_config_parse(struct bytes json, const char *name, struct buf *error)
{
    struct table_whole *whole = calloc(1, sizeof *whole);
    if (!whole) {
        buf_printf(error, "out of memory");
        return NULL;
    }
    struct reader reader = {.error = error, .result = &whole->arena};
    const struct node *root = reader_load_json(&reader, json);
    bool is_read = root && impose_name(&reader, root, name) &&
                   settings_read(&reader, &schema_table, root, &whole->config);
    reader_fini(&reader);
    if (is_read)
        return &whole->config;
    table_config_free(&whole->config);
    return NULL;
}

void table_config_write(const struct table_config *config, struct buf *out)
{
    struct json_object *json = settings_write(&schema_table, config);
    const char *text =
        json ? json_object_to_json_string_ext(json, JSON_C_TO_STRING_NOSLASHESCAPE) : NULL;
    buf_append(out, bytes_str(text));
    out->failed |= !text;
    json_object_put(json);
}

struct table_config *table_config_copy(const struct table_config *config)
{
    struct buf json = {0}, error = {0};
    table_config_write(config, &json);
    struct table_config *copy =
        json.failed ? NULL : table_config_parse(buf_bytes(&json), NULL, &error);
    buf_fini(&json);
    buf_fini(&error);
    return copy;
}

void table_config_free(struct table_config *config)
{
    if (!config)
        return;
    struct table_whole *whole = CONTAINER_OF(config, struct table_whole, config);
    arena_fini(&whole->arena);
    free(whole);
}
