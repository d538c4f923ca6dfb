#include "broker/mqtt/held.h"

static bool is_waiting(const struct hold *hold)
{
    return list_is_linked(&hold->waiter.link);
}

bool held_has(const struct client *client, enum held_kind kind)
{
    for (size_t i = 0; client->held && i < COUNT_OF(client->held->holds); i++)
        if (is_waiting(&client->held->holds[i]) && client->held->holds[i].kind >= kind)
            return true;
    return false;
}

void held_free(struct client *client)
{
    struct held *held = client->held;
    if (!held)
        return;
    for (size_t i = 0; i < COUNT_OF(held->holds); i++)
        list_remove(&held->holds[i].waiter.link);
    buf_fini(&held->bytes);
    free(held);
    client->held = NULL;
}

static struct hold *other_than(struct hold *hold)
{
    return &hold->held->holds[hold == hold->held->holds];
}

static void on_disk(struct store_waiter *waiter, const char *fault)
{
    struct hold *hold = CONTAINER_OF(waiter, struct hold, waiter), *later = other_than(hold);
    struct held *held = hold->held;
    struct client *client = held->client;
    if (fault) { /* what it has sent is unacknowledged, so it will send that again */
        client_close(client, MQTT_QUOTA_EXCEEDED, "%s", fault);
        held_free(client);
        return;
    }
    size_t len = is_waiting(later) ? later->start : held->bytes.len;
    buf_append(&client->control, bytes_of(held->bytes.data, len));
    client->control.failed |= held->bytes.failed;
    buf_consume(&held->bytes, len);
    later->start = 0;
    client->awaits_connack &= hold->kind != HELD_CONNACK;
    if (!is_waiting(later))
        held_free(client);
    client->last_heard = client->hub->loop->now; /* the silence may have been ours */
    conn_mark(client_conn(client));
    conn_resume(client_conn(client));
}

void held_await_disk(struct client *client, enum held_kind kind)
{
    struct store *store = client->hub->keeper.store;
    struct held *held = client->held;
    if (!held) {
        if (!(held = client->held = malloc(sizeof *held))) {
            client_close(client, MQTT_UNSPECIFIED_ERROR, "out of memory");
            return;
        }
        *held = (struct held){.client = client};
        for (size_t i = 0; i < COUNT_OF(held->holds); i++)
            held->holds[i] = (struct hold){.waiter.done = on_disk, .held = held};
    }
    /* The later hold serves if it is for the same group. Failing a free one, it waits longer. */
    struct hold *hold = &held->holds[held->later];
    if (is_waiting(hold) && hold->waiter.ticket != store_open_ticket(store) &&
        !is_waiting(other_than(hold))) {
        held->later ^= 1;
        hold = other_than(hold);
    }
    if (!is_waiting(hold)) {
        hold->start = held->bytes.len;
        hold->kind = HELD_ACK;
    }
    if (!is_waiting(hold) || hold->waiter.ticket != store_open_ticket(store))
        store_wait(store, &hold->waiter);
    hold->kind = kind > hold->kind ? kind : hold->kind;
    client->awaits_connack |= kind == HELD_CONNACK;
    if (store_is_congested(store))
        conn_pause(client_conn(client));
}
