/* The types of setting that are written as one value. */
#include "settings/settings.h"
#include "settings/suggest.h"

#include <json-c/json.h>

static bool is_word(const struct node *node, const char *word)
{
    return node->text && !strcasecmp(node->text, word);
}

static bool read_number(struct reader *reader, const struct setting *row, const struct node *node,
                        void *field)
{
    uint64_t *value = field;
    const char *or_unlimited = row->unlimited ? ", or unlimited" : "";
    if (row->unlimited && is_word(node, "unlimited")) {
        *value = row->unlimited;
        return true;
    }
    const char *problem = units_parse(row->unit, bytes_str(node->text), value);
    bool is_zero = problem ? is_word(node, "0") : !*value;
    if (is_zero && !row->may_be_zero)
        return settings_refuse(reader, row, node, "it must be more than 0%s",
                               row->unlimited ? "; for no limit, write unlimited" : "");
    if (problem)
        return settings_refuse(reader, row, node, "%s; expected %s%s", problem,
                               units_expected(row->unit), or_unlimited);
    if (*value < row->min)
        return settings_refuse(reader, row, node, "it must be at least %s",
                               units_format(row->unit, row->min).text);
    if (row->max && *value > row->max)
        return settings_refuse(reader, row, node, "it must be at most %s%s",
                               units_format(row->unit, row->max).text, or_unlimited);
    return true;
}

static struct json_object *write_number(const struct setting *row, const void *field)
{
    uint64_t value = *(const uint64_t *)field;
    struct units_text text = units_format(row->unit, value);
    if (value == UNLIMITED || row->unit == UNIT_DURATION)
        return json_object_new_string(text.text);
    if (row->unit != UNIT_RATE)
        return json_object_new_uint64(value);
    return value % RATE_ONE ? json_object_new_double_s((double)value / RATE_ONE, text.text)
                            : json_object_new_uint64(value / RATE_ONE);
}

const struct setting_type setting_number = {read_number, write_number, sizeof(uint64_t), false};

static bool read_flag(struct reader *reader, const struct setting *row, const struct node *node,
                      void *field)
{
    bool *flag = field;
    *flag = is_word(node, "true") || is_word(node, "yes") || is_word(node, "on");
    return *flag || is_word(node, "false") || is_word(node, "no") || is_word(node, "off") ||
           settings_refuse(reader, row, node, "expected true or false");
}

static struct json_object *write_flag(const struct setting *row, const void *field)
{
    (void)row;
    return json_object_new_boolean(*(const bool *)field);
}

const struct setting_type setting_flag = {read_flag, write_flag, sizeof(bool), false};

static bool read_choice(struct reader *reader, const struct setting *row, const struct node *node,
                        void *field)
{
    struct suggestion suggestion = {.word = node->text ? node->text : ""};
    for (unsigned i = 0; row->words[i]; i++) {
        if (is_word(node, row->words[i])) {
            memcpy(field, &i, sizeof i);
            return true;
        }
        suggest_offer(&suggestion, row->words[i]);
    }
    return settings_refuse(reader, row, node, "%s", suggest_text(reader, &suggestion));
}

static struct json_object *write_choice(const struct setting *row, const void *field)
{
    unsigned index;
    memcpy(&index, field, sizeof index);
    return json_object_new_string(row->words[index]);
}

const struct setting_type setting_choice = {read_choice, write_choice, sizeof(unsigned), false};

static bool read_word(struct reader *reader, const struct setting *row, const struct node *node,
                      void *field)
{
    unsigned index = 0;
    bool is_read = read_choice(reader, row, node, &index);
    *(const char **)field = row->words[index];
    return is_read;
}

static struct json_object *write_text(const struct setting *row, const void *field)
{
    (void)row;
    return json_object_new_string(*(const char *const *)field);
}

const struct setting_type setting_word = {read_word, write_text, sizeof(char *), false};

/* A word processor's quotes and spaces are no syntax to YAML, so they would become the value's. */
static bool starts_as_pasted(const struct node *node)
{
    static const char *const signs[] = {"“", "‘", "„", "\xc2\xa0"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (node->is_unquoted && bytes_start_with(bytes_str(node->text), bytes_str(signs[i])))
            return true;
    return false;
}

static bool read_text(struct reader *reader, const struct setting *row, const struct node *node,
                      void *field)
{
    if (node->kind != NODE_TEXT)
        return settings_refuse(reader, row, node, "expected text: put it in quotes");
    if (!*node->text)
        return settings_refuse(reader, row, node, "give it a value or remove it");
    if (starts_as_pasted(node))
        return settings_refuse(reader, row, node,
                               "it starts with a curly quote or a no-break space; use plain ones");
    const char *problem = row->check ? row->check(node->text) : NULL;
    if (problem)
        return settings_refuse(reader, row, node, "%s", problem);
    const char **text = field;
    *text = reader_printf(reader, reader->result, "%s", node->text);
    return *text;
}

const struct setting_type setting_text = {read_text, write_text, sizeof(char *), false};

static bool read_path(struct reader *reader, const struct setting *row, const struct node *node,
                      void *field)
{
    const char **path = field;
    if (!read_text(reader, row, node, field))
        return false;
    const char *slash = reader->path ? strrchr(reader->path, '/') : NULL;
    if (slash && **path != '/')
        *path = reader_printf(reader, reader->result, "%.*s/%s", (int)(slash - reader->path),
                              reader->path, *path);
    return *path;
}

const struct setting_type setting_path = {read_path, write_text, sizeof(char *), false};
