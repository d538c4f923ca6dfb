#include "broker/keep/kept_retained.h"

#include "broker/keep/stored_msg.h"

static void note_change(void *context, struct retained_node *node)
{
    struct keeper *keeper = context;
    if (node->is_changed)
        return;
    store_touch(keeper->store, &keeper->retained_writer);
    buf_append(&keeper->changed_retained, bytes_of(&node, sizeof(struct retained_node *)));
    if (keeper->changed_retained.failed)
        return;
    node->is_changed = true;
    node->node.holds++;
}

static void write_node(struct keeper *keeper, struct retained_node *node)
{
    if (node->msg && !node->stored_id)
        node->stored_id = ++keeper->last_retained_id;
    struct store_key key = {.space = SPACE_RETAINED, .a = node->stored_id};
    if (node->msg) {
        stored_msg_pack(&keeper->scratch, node->msg, keeper->loop->wall_offset);
        store_put_built(keeper->store, key, &keeper->scratch);
    } else if (node->stored_id) {
        store_delete(keeper->store, key);
    }
}

void kept_retained_write(struct store_writer *writer)
{
    struct keeper *keeper = CONTAINER_OF(writer, struct keeper, retained_writer);
    struct buf *changed = &keeper->changed_retained;
    for (size_t i = 0; i < changed->len / sizeof(struct retained_node *); i++) {
        struct retained_node *node = ((struct retained_node **)changed->data)[i];
        if (keeper->store)
            write_node(keeper, node);
        node->is_changed = false;
        tree_release(&keeper->router->retained.tree, &node->node);
    }
    if (changed->failed && keeper->store)
        store_lose_write(keeper->store);
    buf_fini(changed);
}

void kept_retained_stop(struct keeper *keeper)
{
    keeper->router->retained.on_change = NULL;
    list_remove(&keeper->retained_writer.link);
    kept_retained_write(&keeper->retained_writer);
}

struct restoring {
    struct keeper *keeper;
    bool has_failed;
};

static bool restore_one(void *context, struct store_key key, struct bytes value)
{
    struct restoring *restoring = context;
    struct keeper *keeper = restoring->keeper;
    struct router *router = keeper->router;
    struct msg *msg = stored_msg_unpack(&router->flows.memory, value, keeper->loop->wall_offset);
    struct retained_node *node = msg ? retained_set(&router->retained, msg) : NULL;
    msg_unref(msg);
    if (node)
        node->stored_id = keeper->last_retained_id = key.a;
    restoring->has_failed = !node;
    return node != NULL;
}

bool kept_retained_restore(struct keeper *keeper, struct view *view)
{
    struct restoring restoring = {.keeper = keeper};
    view_scan(view, store_range_of_space(SPACE_RETAINED), restore_one, &restoring);
    keeper->router->retained.on_change = note_change;
    keeper->router->retained.change_context = keeper;
    return !restoring.has_failed;
}
