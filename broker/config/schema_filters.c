/* Topic filters. Their `#` is also YAML's comment sign, so a lost one is looked for here. */
#include "broker/config/schema.h"
#include "mqtt/topic.h"

const char *schema_check_filter(const char *text)
{
    struct bytes filter = bytes_str(text), name, rest;
    if (filter.len > UINT16_MAX)
        return "a topic filter has at most 65535 bytes";
    if (!topic_is_filter(filter))
        return "expected a topic filter such as \"a/+/b\" or \"a/#\": each wildcard fills a whole "
               "level, and # comes last";
    if (topic_split_share(filter, &name, &rest) != TOPIC_NOT_SHARED)
        return "leave out $share and the group's name, as this is matched against topics";
    return NULL;
}

const char *schema_check_role_filter(const char *text)
{
    for (const char *sign = strchr(text, '%'); sign; sign = strchr(sign + 1, '%'))
        if (sign[1] != 'c' && sign[1] != 'u')
            return "% must start %c, for the client id, or %u, for the user";
    return schema_check_filter(text);
}

static bool check_no_stray_hash(struct reader *reader, const struct setting *row,
                                const struct node *node)
{
    return !node->stray_hash_line ||
           reader_fail(reader, node->stray_hash_line,
                       "in %s, an unquoted # starts a comment; put the whole filter in quotes, as "
                       "in \"#\" or \"a/#\", or remove the comment",
                       row->name);
}

static bool read_filter(struct reader *reader, const struct setting *row, const struct node *node,
                        void *field)
{
    return check_no_stray_hash(reader, row, node) && setting_text.read(reader, row, node, field);
}

static struct json_object *write_filter(const struct setting *row, const void *field)
{
    return setting_text.write(row, field);
}

const struct setting_type schema_filter = {read_filter, write_filter, sizeof(char *), false};

static bool read_filters(struct reader *reader, const struct setting *row, const struct node *node,
                         void *field)
{
    return check_no_stray_hash(reader, row, node) && setting_list.read(reader, row, node, field);
}

static struct json_object *write_filters(const struct setting *row, const void *field)
{
    return setting_list.write(row, field);
}

const struct setting_type schema_filters = {read_filters, write_filters, 0, false};

static const struct setting conflate_rule_rows[] = {
    {SETTING(struct conflate_rule, filter, schema_filter), .check = schema_check_filter,
     .is_required = true, .doc = "The topics to conflate."},
    {.name = "interval",
     .offset = offsetof(struct conflate_rule, interval_ns),
     .type = &setting_number,
     .unit = UNIT_DURATION,
     .may_be_zero = true,
     .doc = "Each topic sends at most once in this time."},
};

const struct settings_table schema_conflate_rule =
    SETTINGS_TABLE(struct conflate_rule, conflate_rule_rows, NULL);

/* A rule with no interval is written as just its filter. */
static bool read_rule(struct reader *reader, const struct setting *row, const struct node *node,
                      void *field)
{
    struct conflate_rule *rule = field;
    return node->kind == NODE_MAP ? settings_read(reader, row->table, node, rule)
                                  : read_filter(reader, row, node, &rule->filter);
}

static struct json_object *write_rule(const struct setting *row, const void *field)
{
    const struct conflate_rule *rule = field;
    return rule->interval_ns ? settings_write(row->table, rule) : write_filter(row, &rule->filter);
}

const struct setting_type schema_conflate_item = {read_rule, write_rule, 0, false};
