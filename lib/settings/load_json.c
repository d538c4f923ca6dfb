/*
 * JSON into nodes. json-c reads each key and scalar; the brackets are walked here, because json-c
 * lets a repeated key replace the first without a word.
 */
#include "settings/reader.h"

#include <json-c/json.h>

struct loader {
    struct reader *reader;
    struct json_tokener *tokener;
    struct bytes text;
    size_t at;
};

static struct node *load_value(struct loader *loader, unsigned depth);

/* The next byte that is not a space; -1 at the end. */
static int peek(struct loader *loader)
{
    for (; loader->at < loader->text.len; loader->at++)
        if (!memchr(" \t\r\n", loader->text.data[loader->at], 4))
            return loader->text.data[loader->at];
    return -1;
}

static bool take(struct loader *loader, char punctuation)
{
    bool found = peek(loader) == punctuation;
    loader->at += found;
    return found;
}

static bool expected(struct loader *loader, const char *what)
{
    return reader_fail(loader->reader, 0, "not valid JSON: expected %s at byte %zu", what,
                       loader->at + 1);
}

static struct node *load_scalar(struct loader *loader)
{
    struct bytes rest = bytes_skip(loader->text, loader->at);
    json_tokener_reset(loader->tokener);
    struct json_object *value =
        json_tokener_parse_ex(loader->tokener, (const char *)rest.data, (int)rest.len);
    if (json_tokener_get_error(loader->tokener) != json_tokener_success) {
        expected(loader, "a value");
        return NULL;
    }
    loader->at += json_tokener_get_parse_end(loader->tokener);
    bool is_string = json_object_is_type(value, json_type_string);
    struct bytes text = bytes_str(json_object_get_string(value));
    if (is_string)
        text.len = (size_t)json_object_get_string_len(value);
    enum node_kind kind = is_string ? NODE_TEXT : value ? NODE_LITERAL : NODE_NULL;
    /* json-c also gives NULL when memory runs out, and that must not pass for `null`. */
    bool is_read = value || bytes_start_with(rest, BYTES("null")) || expected(loader, "a value");
    struct node *node = is_read ? node_new(loader->reader, kind, 0) : NULL;
    is_read = node && node_set_text(loader->reader, node, text);
    json_object_put(value);
    return is_read ? node : NULL;
}

static bool load_member(struct loader *loader, struct node *parent, unsigned depth)
{
    const struct node *key = NULL;
    if (parent->kind == NODE_MAP) {
        if (peek(loader) != '"')
            return expected(loader, "a key in double quotes");
        key = load_scalar(loader);
        if (!key || !take(loader, ':'))
            return expected(loader, "a colon");
    }
    struct node *child = load_value(loader, depth);
    if (!child)
        return false;
    child->key = key ? key->text : NULL;
    return node_add(loader->reader, parent, child);
}

static bool load_members(struct loader *loader, struct node *parent, unsigned depth)
{
    char closer = parent->kind == NODE_MAP ? '}' : ']';
    if (depth > READER_MAX_DEPTH)
        return reader_fail(loader->reader, 0, "nested more than %d deep", READER_MAX_DEPTH);
    if (take(loader, closer))
        return true;
    do {
        if (!load_member(loader, parent, depth))
            return false;
    } while (take(loader, ','));
    return take(loader, closer) || expected(loader, "a comma or a closing bracket");
}

static struct node *load_value(struct loader *loader, unsigned depth)
{
    bool is_map = take(loader, '{');
    if (is_map || take(loader, '[')) {
        struct node *node = node_new(loader->reader, is_map ? NODE_MAP : NODE_LIST, 0);
        return node && load_members(loader, node, depth + 1) ? node : NULL;
    }
    if (peek(loader) > 0)
        return load_scalar(loader);
    expected(loader, "a value");
    return NULL;
}

const struct node *reader_load_json(struct reader *reader, struct bytes text)
{
    if (text.len > READER_MAX_BYTES) {
        reader_fail(reader, 0, "the JSON is larger than %dMiB", READER_MAX_BYTES >> 20);
        return NULL;
    }
    struct loader loader = {.reader = reader, .tokener = json_tokener_new(), .text = text};
    if (!loader.tokener) {
        reader_fail(reader, 0, "out of memory");
        return NULL;
    }
    json_tokener_set_flags(loader.tokener, JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
    const struct node *root = load_value(&loader, 0);
    if (root && peek(&loader) >= 0)
        expected(&loader, "the end");
    json_tokener_free(loader.tokener);
    return reader->failed ? NULL : root;
}
