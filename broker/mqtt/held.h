/*
 * Answers that wait for the disk. Once one is held, those after it are held too, so they stay in
 * order; messages and pings pass them, unless a CONNACK or a SUBACK is among them.
 */
#pragma once

#include "broker/mqtt/client.h"

enum held_kind { HELD_ACK, HELD_SUBACK, HELD_CONNACK };

/* At most two groups are on their way to the disk: one being committed, and the open one. */
struct held {
    struct client *client;
    struct buf bytes;
    struct hold {
        struct store_waiter waiter;
        struct held *held;
        size_t start; /* of the bytes that wait for it */
        enum held_kind kind;
    } holds[2];
    unsigned later; /* which of them is for the newer group */
};

/* Whatever the client is sent from now on waits for all that has been written so far. */
void held_await_disk(struct client *client, enum held_kind kind);
/* Whether an answer of this kind, or of a later one in the enum, is being held. */
bool held_has(const struct client *client, enum held_kind kind);
/* Those answers are never sent. */
void held_free(struct client *client);

/* Call it between handling a packet and answering it. */
static inline void held_if_owed(struct client *client, enum held_kind kind)
{
    if (UNLIKELY(client->hub->keeper.owes_sync))
        held_await_disk(client, kind);
}
