#include "broker/route/retained.h"

struct retained_expiry {
    struct timer timer;
    struct retained *retained;
    struct retained_node *node;
};

bool retained_init(struct retained *retained, struct flows *flows)
{
    *retained = (struct retained){.flows = flows};
    return tree_init(&retained->tree, sizeof(struct retained_node));
}

/* Lets go of the node's message and its hold on the node. */
static void discard(struct retained *retained, struct retained_node *node)
{
    if (node->expiry)
        timer_cancel(&node->expiry->timer);
    free(node->expiry);
    node->expiry = NULL;
    msg_charge_to(node->msg, &retained->flows->memory); /* queues may still hold it */
    msg_unref(node->msg);
    node->msg = NULL;
    retained->count--;
    if (retained->on_change)
        retained->on_change(retained->change_context, node);
    tree_release(&retained->tree, &node->node);
}

void retained_fini(struct retained *retained)
{
    struct tree_node *root = retained->tree.root;
    while (root && root->children) {
        struct tree_node *leaf = root;
        while (leaf->children)
            leaf = leaf->children;
        discard(retained, retained_node_of(leaf));
    }
    tree_fini(&retained->tree);
}

static void expire(struct timer *timer, mono_ns now)
{
    (void)now;
    struct retained_expiry *expiry = CONTAINER_OF(timer, struct retained_expiry, timer);
    discard(expiry->retained, expiry->node);
}

bool retained_has_room(const struct retained *retained, const struct msg *msg, uint64_t max_bytes)
{
    const struct tree *tree = &retained->tree;
    size_t used = retained_memory(retained), needed = msg_memory(msg);
    if (!msg->payload_len || used + needed + tree_path_memory(tree, msg_topic(msg)) <= max_bytes)
        return true;
    const struct retained_node *node = retained_node_of(tree_find(tree, msg_topic(msg)));
    return node && node->msg && used + needed - msg_memory(node->msg) <= max_u64(max_bytes, used);
}

void retained_remove(struct retained *retained, struct bytes topic)
{
    struct retained_node *node = retained_node_of(tree_find(&retained->tree, topic));
    if (node && node->msg)
        discard(retained, node);
}

bool retained_keep(struct retained *retained, struct msg *msg)
{
    if (msg->payload_len)
        return retained_set(retained, msg) != NULL;
    retained_remove(retained, msg_topic(msg));
    return true;
}

struct retained_node *retained_set(struct retained *retained, struct msg *msg)
{
    struct retained_expiry *expiry = NULL;
    if (msg->expires != NEVER && !(expiry = malloc(sizeof *expiry)))
        return NULL;
    struct retained_node *node = retained_node_of(tree_hold(&retained->tree, msg_topic(msg)));
    if (!node) {
        free(expiry);
        return NULL;
    }
    if (node->msg)
        discard(retained, node);
    for (struct tree_node *at = &node->node; at && !retained_node_of(at)->born; at = at->parent)
        retained_node_of(at)->born = ++retained->last_born;

    node->msg = msg_ref(msg);
    node->published = retained->last_replay;
    node->expiry = expiry;
    msg_charge_to(msg, &retained->message_memory);
    retained->count++;
    if (expiry) {
        *expiry = (struct retained_expiry){{.fire = expire}, retained, node};
        timer_set(retained->flows->timers, &expiry->timer, msg->expires);
    }
    if (retained->on_change)
        retained->on_change(retained->change_context, node);
    return node;
}
