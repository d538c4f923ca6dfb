/* A tree with one node for each level of a topic or a filter. Subscriptions use one, and retained
 * messages another. */
#pragma once

#include "base/buf.h"
#include "base/hash.h"

struct tree_node {
    UT_hash_handle hh;          /* among its siblings, oldest first; the key is its level */
    struct tree_node *children; /* by level */
    struct tree_node *parent;
    uint32_t holds;          /* with none and no children, the node goes */
    bool has_plus, has_hash; /* among its children */
    bool is_wild;            /* it or an ancestor is a wildcard */
};

struct tree {
    struct tree_node *root;
    size_t node_size; /* a user's node starts with struct tree_node, and the rest starts as zeros */
    size_t memory;
};

bool tree_init(struct tree *tree, size_t node_size);
/* Every hold must have been released. */
void tree_fini(struct tree *tree);

struct tree_node *tree_child(const struct tree_node *parent, struct bytes level);
struct tree_node *tree_find(const struct tree *tree, struct bytes path);
/* Finds or makes a node, and holds it for the caller. NULL if memory runs out. */
struct tree_node *tree_hold(struct tree *tree, struct bytes path);
void tree_release(struct tree *tree, struct tree_node *node);
void tree_append_path(const struct tree_node *node, struct buf *path);
/* The most memory that tree_hold() can take for this path. */
size_t tree_path_memory(const struct tree *tree, struct bytes path);

/* In a tree of filters, visits each that matches `topic`, always in the same order. */
void tree_match(const struct tree *tree, struct bytes topic,
                void (*visit)(struct tree_node *node, void *context), void *context);

static inline struct bytes tree_level(const struct tree_node *node)
{
    return bytes_of(node->hh.key, node->hh.keylen);
}
