/* The retained message of each topic. */
#pragma once

#include "broker/flow/flow.h"
#include "broker/route/tree.h"

struct retained_node {
    struct tree_node node;
    struct msg *msg;
    struct retained_expiry *expiry;
    struct replay *replays; /* whose filters start with this path, oldest first */
    uint64_t born;          /* orders siblings */
    uint64_t published;     /* the newest replay that had begun at the topic's last publish */
    uint64_t stored_id : 63, is_changed : 1; /* the watcher's */
};

struct retained {
    struct tree tree;
    struct flows *flows;
    size_t count;
    size_t message_memory; /* a retained message counts here, and not against max_queued_bytes */
    uint64_t last_born, last_replay;
    size_t replay_count;
    /* Told, unless NULL, of each message that is set or removed. It may hold the node. */
    void (*on_change)(void *context, struct retained_node *node);
    void *change_context;
};

bool retained_init(struct retained *retained, struct flows *flows);
void retained_fini(struct retained *retained);

/* Whether keeping `msg` would stay within `max_bytes`. Making room always does. */
bool retained_has_room(const struct retained *retained, const struct msg *msg, uint64_t max_bytes);
/* Replaces the topic's message, or with an empty payload removes it. False if memory runs out. */
bool retained_keep(struct retained *retained, struct msg *msg);
void retained_remove(struct retained *retained, struct bytes topic);
/* retained_keep() for a message with a payload. Returns its node, or NULL. */
struct retained_node *retained_set(struct retained *retained, struct msg *msg);

static inline size_t retained_memory(const struct retained *retained)
{
    return retained->message_memory + retained->tree.memory;
}

static inline struct retained_node *retained_node_of(struct tree_node *node)
{
    return (struct retained_node *)node;
}
