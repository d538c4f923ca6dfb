/* YAML into nodes, from libyaml's events. An alias shares the nodes of its anchor. */
#include "settings/environment.h"
#include "settings/yaml_text.h"

/* Weight is about the memory that the document would take with every alias written out. */
enum { MAX_WEIGHT = 128 << 20, MAX_ANCHORS = 1024 };

struct anchor {
    const char *name;
    const struct node *node;
    size_t weight;
    struct anchor *next;
};

struct loader {
    struct reader *reader;
    yaml_parser_t parser;
    yaml_event_t event;
    struct yaml_cursor cursor;
    struct node *parent;      /* the innermost open list or map */
    struct node *last_scalar; /* if that was the last event */
    bool is_in_brackets;
    unsigned depth;
    size_t weight, anchor_count;
    struct anchor *anchors;
};

static struct node *load_node(struct loader *loader, bool is_key);

static unsigned event_line(const struct loader *loader)
{
    return (unsigned)loader->event.start_mark.line + 1;
}

static bool looks_unfinished(const struct node *scalar)
{
    size_t len = strlen(scalar->text);
    return scalar->is_unquoted && len && strchr("/,", scalar->text[len - 1]);
}

/* Marks the nodes that a comment may have robbed: `a/ #`, `[a, #` and `[ # ...` with no item. */
static void mark_stray_hash(struct loader *loader, struct yaml_comments comments)
{
    struct node *scalar = loader->last_scalar, *parent = loader->parent;
    if (scalar && comments.first == scalar->line &&
        (comments.first == comments.first_bare || looks_unfinished(scalar)))
        scalar->stray_hash_line = comments.first;
    if (!loader->is_in_brackets || parent->kind != NODE_LIST || parent->stray_hash_line)
        return;
    bool ends_empty = loader->event.type == YAML_SEQUENCE_END_EVENT && !parent->count;
    parent->stray_hash_line = ends_empty ? comments.first : comments.first_bare;
}

static bool next_event(struct loader *loader)
{
    yaml_event_delete(&loader->event);
    if (!yaml_parser_parse(&loader->parser, &loader->event))
        return yaml_report_error(loader->reader, &loader->parser, loader->cursor.text);
    mark_stray_hash(loader,
                    yaml_cursor_pass(&loader->cursor, &loader->event, loader->is_in_brackets));
    loader->last_scalar = NULL;
    return true;
}

static bool add_weight(struct loader *loader, size_t weight)
{
    loader->weight += weight;
    return loader->weight <= MAX_WEIGHT ||
           reader_fail(loader->reader, event_line(loader),
                       "the file is too large once its aliases and variables are written out");
}

static bool load_alias(struct loader *loader, struct node *node)
{
    const char *name = (const char *)loader->event.data.alias.anchor;
    for (const struct anchor *anchor = loader->anchors; anchor; anchor = anchor->next) {
        if (!strcmp(anchor->name, name)) {
            *node = *anchor->node;
            return add_weight(loader, anchor->weight);
        }
    }
    return reader_fail(loader->reader, node->line,
                       "no anchor named %s comes before this alias; if it is a pattern, put it "
                       "in quotes",
                       reader_quote(loader->reader, name));
}

static bool load_scalar(struct loader *loader, struct node *node, bool is_key)
{
    const yaml_event_t *event = &loader->event;
    if (!node_set_text(loader->reader, node,
                       bytes_of(event->data.scalar.value, event->data.scalar.length)))
        return false;
    node->is_unquoted = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (node->is_unquoted && !*node->text)
        node->kind = NODE_EMPTY;
    else if (node->is_unquoted && (!strcmp(node->text, "~") || !strcasecmp(node->text, "null")))
        node->kind = NODE_NULL;
    loader->last_scalar = node;
    return (is_key || environment_expand(loader->reader, node)) &&
           add_weight(loader, strlen(node->text));
}

/* `<<: *other` gives a map each key of the other that it does not set itself. */
static bool merge(struct reader *reader, struct node *map, const struct node *other)
{
    if (other->kind != NODE_MAP)
        return reader_fail(reader, other->line, "<< takes a map, as in <<: *defaults");
    EACH_CHILD (child, other) {
        if (node_find(map, child->key))
            continue;
        struct node *copy = node_new(reader, child->kind, child->line);
        if (!copy)
            return false;
        *copy = *child;
        if (!node_add(reader, map, copy))
            return false;
    }
    return true;
}

static bool merge_all(struct reader *reader, struct node *map, const struct node *others)
{
    if (others->kind != NODE_LIST)
        return merge(reader, map, others);
    EACH_CHILD (other, others)
        if (!merge(reader, map, other))
            return false;
    return true;
}

static bool load_pairs(struct loader *loader, struct node *map)
{
    struct reader *reader = loader->reader;
    struct node merged = {.kind = NODE_MAP};
    while (next_event(loader) && loader->event.type != YAML_MAPPING_END_EVENT) {
        const struct node *key = load_node(loader, true);
        if (key && !key->text)
            return reader_fail(reader, key->line, "a key must be a word, not a list or a map");
        struct node *value = key && next_event(loader) ? load_node(loader, false) : NULL;
        if (!value)
            return false;
        value->key = key->text;
        value->key_line = key->line;
        if (!node_add(reader, strcmp(key->text, "<<") ? map : &merged, value))
            return false;
    }
    return !reader->failed && (!merged.first || merge_all(reader, map, merged.first));
}

static bool load_items(struct loader *loader, struct node *list)
{
    while (next_event(loader) && loader->event.type != YAML_SEQUENCE_END_EVENT) {
        struct node *item = load_node(loader, false);
        if (!item || !node_add(loader->reader, list, item))
            return false;
    }
    return !loader->reader->failed;
}

static bool load_children(struct loader *loader, struct node *node, bool is_in_brackets)
{
    if (++loader->depth > READER_MAX_DEPTH)
        return reader_fail(loader->reader, node->line, "nested more than %d deep",
                           READER_MAX_DEPTH);
    struct node *outer = loader->parent;
    bool was_in_brackets = loader->is_in_brackets;
    loader->parent = node;
    loader->is_in_brackets = is_in_brackets;
    bool is_loaded = node->kind == NODE_MAP ? load_pairs(loader, node) : load_items(loader, node);
    loader->parent = outer;
    loader->is_in_brackets = was_in_brackets;
    loader->depth--;
    return is_loaded;
}

static bool load_content(struct loader *loader, struct node *node, bool is_key)
{
    const yaml_event_t *event = &loader->event;
    if (event->type == YAML_SCALAR_EVENT)
        return load_scalar(loader, node, is_key);
    node->kind = event->type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
    return load_children(loader, node,
                         node->kind == NODE_MAP
                             ? event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
                             : event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE);
}

/* The anchor counts only once its node is whole, so that nothing can contain itself. */
static bool load_anchored(struct loader *loader, struct node *node, bool is_key, const char *name)
{
    struct reader *reader = loader->reader;
    if (++loader->anchor_count > MAX_ANCHORS)
        return reader_fail(reader, node->line, "a file may have at most %d anchors", MAX_ANCHORS);
    struct anchor *anchor = reader_alloc(reader, &reader->scratch, sizeof *anchor);
    const char *copy = reader_printf(reader, &reader->scratch, "%s", name);
    size_t weight_before = loader->weight;
    if (!anchor || !copy || !load_content(loader, node, is_key))
        return false;
    *anchor = (struct anchor){copy, node, loader->weight - weight_before, loader->anchors};
    loader->anchors = anchor;
    return true;
}

/* Loads the node that the current event starts. */
static struct node *load_node(struct loader *loader, bool is_key)
{
    struct node *node = node_new(loader->reader, NODE_TEXT, event_line(loader));
    if (!node || !add_weight(loader, sizeof *node))
        return NULL;
    if (loader->event.type == YAML_ALIAS_EVENT)
        return load_alias(loader, node) ? node : NULL;
    /* Scalars, lists and maps all start with these two fields. */
    const char *anchor = (const char *)loader->event.data.scalar.anchor;
    if (loader->event.data.scalar.tag) {
        reader_fail(loader->reader, node->line,
                    "YAML tags are not used here; put a value that starts with ! in quotes");
        return NULL;
    }
    bool is_loaded =
        anchor ? load_anchored(loader, node, is_key, anchor) : load_content(loader, node, is_key);
    return is_loaded ? node : NULL;
}

static const struct node *load_stream(struct loader *loader)
{
    const struct node *root = NULL;
    while (next_event(loader) && loader->event.type != YAML_STREAM_END_EVENT) {
        if (loader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        unsigned line = event_line(loader);
        const struct node *document = next_event(loader) ? load_node(loader, false) : NULL;
        if (!document)
            return NULL;
        if (document->kind == NODE_EMPTY)
            continue;
        if (root) {
            reader_fail(loader->reader, line, "a second document starts here; remove the ---");
            return NULL;
        }
        root = document;
    }
    if (loader->reader->failed)
        return NULL;
    return root ? root : node_new(loader->reader, NODE_MAP, 1);
}

const struct node *reader_load_yaml(struct reader *reader, struct bytes text)
{
    const struct bytes byte_order_mark = BYTES("\xef\xbb\xbf");
    if (text.len > READER_MAX_BYTES) {
        reader_fail(reader, 0, "the file is larger than %dMiB", READER_MAX_BYTES >> 20);
        return NULL;
    }
    if (bytes_start_with(text, byte_order_mark))
        text = bytes_skip(text, byte_order_mark.len);
    if (!text.len)
        text = BYTES("");
    struct loader loader = {.reader = reader, .cursor = {.text = text, .line = 1}};
    if (!yaml_parser_initialize(&loader.parser)) {
        reader_fail(reader, 0, "out of memory");
        return NULL;
    }
    yaml_parser_set_encoding(&loader.parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&loader.parser, text.data, text.len);
    const struct node *root = load_stream(&loader);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    return root;
}
