#include "broker/route/tree.h"

#include "mqtt/topic.h"

/* Most nodes have few children, and each parent has a table of its own. */
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS 2U
#define HASH_INITIAL_NUM_BUCKETS_LOG2 1U

enum { TABLE_MEMORY = sizeof(UT_hash_table) + HASH_INITIAL_NUM_BUCKETS * sizeof(UT_hash_bucket) };

bool tree_init(struct tree *tree, size_t node_size)
{
    *tree = (struct tree){.root = calloc(1, node_size), .node_size = node_size};
    return tree->root != NULL;
}

void tree_fini(struct tree *tree)
{
    ASSERT(!tree->root || !tree->root->children);
    free(tree->root);
}

struct tree_node *tree_child(const struct tree_node *parent, struct bytes level)
{
    struct tree_node *child;
    HASH_FIND(hh, parent->children, level.data, level.len, child);
    return child;
}

struct tree_node *tree_find(const struct tree *tree, struct bytes path)
{
    struct tree_node *node = tree->root;
    struct topic_levels levels = {.rest = path};
    for (struct bytes level; node && topic_next_level(&levels, &level);)
        node = tree_child(node, level);
    return node;
}

static size_t node_memory(const struct tree *tree, const struct tree_node *node)
{
    bool is_only_child = HASH_COUNT(node->parent->children) == 1;
    return tree->node_size + node->hh.keylen + (is_only_child ? TABLE_MEMORY : 0);
}

static struct tree_node *add_child(struct tree *tree, struct tree_node *parent, struct bytes level)
{
    struct tree_node *child = calloc(1, tree->node_size + level.len);
    if (!child)
        return NULL;
    uint8_t *key = (uint8_t *)child + tree->node_size;
    bytes_copy(key, level);
    HASH_ADD_KEYPTR(hh, parent->children, key, level.len, child);
    if (!HASH_ADDED(child)) {
        free(child);
        return NULL;
    }
    child->parent = parent;
    child->is_wild = parent->is_wild || topic_level_is(level, '+') || topic_level_is(level, '#');
    parent->has_plus |= topic_level_is(level, '+');
    parent->has_hash |= topic_level_is(level, '#');
    tree->memory += node_memory(tree, child);
    return child;
}

static void prune(struct tree *tree, struct tree_node *node)
{
    while (node->parent && !node->holds && !node->children) {
        struct tree_node *parent = node->parent;
        parent->has_plus &= !topic_level_is(tree_level(node), '+');
        parent->has_hash &= !topic_level_is(tree_level(node), '#');
        tree->memory -= node_memory(tree, node);
        HASH_DEL(parent->children, node);
        free(node);
        node = parent;
    }
}

struct tree_node *tree_hold(struct tree *tree, struct bytes path)
{
    struct tree_node *node = tree->root;
    struct topic_levels levels = {.rest = path};
    for (struct bytes level; topic_next_level(&levels, &level);) {
        struct tree_node *child = tree_child(node, level);
        if (!child && !(child = add_child(tree, node, level))) {
            prune(tree, node);
            return NULL;
        }
        node = child;
    }
    node->holds++;
    return node;
}

void tree_release(struct tree *tree, struct tree_node *node)
{
    node->holds--;
    prune(tree, node);
}

void tree_append_path(const struct tree_node *node, struct buf *path)
{
    if (node->parent->parent) {
        tree_append_path(node->parent, path);
        buf_append_byte(path, '/');
    }
    buf_append(path, tree_level(node));
}

size_t tree_path_memory(const struct tree *tree, struct bytes path)
{
    return path.len + topic_depth(path) * (tree->node_size + TABLE_MEMORY);
}

/* The depth of this recursion is bounded by max_topic_depth. */
static void match_below(struct tree_node *node, struct topic_levels levels, bool takes_wildcards,
                        void (*visit)(struct tree_node *node, void *context), void *context)
{
    for (struct bytes level; node; node = tree_child(node, level), takes_wildcards = true) {
        if (node->has_hash && takes_wildcards)
            visit(tree_child(node, BYTES("#")), context);
        if (!topic_next_level(&levels, &level)) {
            visit(node, context);
            return;
        }
        if (node->has_plus && takes_wildcards)
            match_below(tree_child(node, BYTES("+")), levels, true, visit, context);
    }
}

void tree_match(const struct tree *tree, struct bytes topic,
                void (*visit)(struct tree_node *node, void *context), void *context)
{
    match_below(tree->root, (struct topic_levels){.rest = topic}, !topic_is_reserved(topic), visit,
                context);
}
