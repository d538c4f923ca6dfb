/*
 * Random operations on the router, beside a model that keeps a plain list for each client. Content,
 * order and counters must agree exactly. queue_promises.c has the features that leave freedom.
 */
#include "tests/support/queues.h"

#include <criterion/criterion.h>

enum { SEEDS = 300, STEPS = 400, CLIENTS = 4, MOST_ITEMS = STEPS + 1 };

static const char *const topics[] = {"a/1", "a/2", "a/1/x", "b/1", "b/2", "c"};
static const char *const filters[] = {"#", "a/#", "+/1", "a/1", "b/+", "c", "a/+/x"};
static const struct reader_rules rule_sets[] = {
    {0},
    {.conflate = "#"},
    {.conflate = "a/#", .priority = "+/1"},
    {.conflate = "#", .deny = "b/2"},
    {.priority = "b/#"},
};

struct item {
    const char *topic;
    uint32_t serial;
    uint8_t published_qos, qos;
    size_t size;
    mono_ns expires;
    bool is_urgent;
    bool is_value;    /* of a conflated topic */
    bool is_open;     /* a newer value may replace it */
    bool is_reliable; /* it was queued for QoS 1 or 2 */
    bool is_second;   /* a QoS 0 value that shares the place of the QoS 1 value before it */
};

struct client {
    struct reader *reader;
    struct reader_rules rules;
    struct {
        bool exists, no_local;
        uint8_t qos;
    } subscriptions[COUNT_OF(filters)];
    bool is_online, is_persistent, has_overflowed;
    struct item items[MOST_ITEMS];
    size_t count;
    struct flow_counters counters;
};

struct world {
    struct queues *queues;
    struct client clients[CLIENTS];
    unsigned seed, step;
    bool has_limits;
};

/* The highest QoS of the subscriptions that match, or -1. */
static int granted_qos(const struct client *client, const char *topic, bool is_own)
{
    int qos = -1;
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        if (client->subscriptions[i].exists && covers(filters[i], topic) &&
            !(is_own && client->subscriptions[i].no_local) && client->subscriptions[i].qos > qos)
            qos = client->subscriptions[i].qos;
    return covers(client->rules.deny, topic) ? -1 : qos;
}

static uint8_t lesser(int a, int b)
{
    return (uint8_t)(a < b ? a : b);
}

static void insert(struct client *client, size_t at, struct item item)
{
    memmove(&client->items[at + 1], &client->items[at], (client->count++ - at) * sizeof item);
    client->items[at] = item;
}

static void strike(struct client *client, size_t at, uint64_t *outcome)
{
    memmove(&client->items[at], &client->items[at + 1],
            (--client->count - at) * sizeof(struct item));
    ++*outcome;
}

static bool is_stored(const struct client *client, const struct item *item)
{
    return client->is_persistent && item->is_reliable && item->qos;
}

static bool drop_one(struct client *client, bool spares_stored)
{
    enum overflow overflow = client->reader->limits.overflow;
    for (int urgent = 0; urgent < 2 && overflow != OVERFLOW_DISCONNECT; urgent++)
        for (size_t i = 0; i < client->count; i++) {
            size_t at = overflow == OVERFLOW_DROP_NEWEST ? client->count - 1 - i : i;
            const struct item *item = &client->items[at];
            if (item->is_urgent == urgent && !item->is_value &&
                !(spares_stored && is_stored(client, item))) {
                strike(client, at, &client->counters.dropped);
                return true;
            }
        }
    return false;
}

/* The place of the first item in that lane, or `count`. */
static size_t first(const struct client *client, bool is_urgent)
{
    size_t at = 0;
    while (at < client->count && client->items[at].is_urgent != is_urgent)
        at++;
    return at;
}

static void enforce_limits(struct client *client, mono_ns now)
{
    const struct queue_policy *limits = &client->reader->limits;
    while (client->count > 1 && !client->has_overflowed) {
        uint64_t messages = 0, bytes = 0;
        for (const struct item *item = client->items; item < client->items + client->count; item++)
            if (item->is_value) {
                messages += client->is_online;
                bytes += client->is_online && !item->is_second ? FLOW_SLOT_BYTES : 0;
            } else {
                messages += !is_stored(client, item) || limits->overflow != OVERFLOW_DISCONNECT;
                bytes += is_stored(client, item) ? 0 : item->size;
            }
        if (messages <= limits->max_messages && bytes <= limits->max_bytes)
            return;
        size_t head = first(client, false);
        if (head < client->count && !client->items[head].is_value &&
            client->items[head].expires <= now)
            strike(client, head, &client->counters.expired);
        else
            client->has_overflowed = !drop_one(client, messages <= limits->max_messages);
    }
}

/* Returns whether the value found the place of an earlier one. */
static bool conflate(struct client *client, struct item value, int granted)
{
    size_t at = 0;
    while (at < client->count &&
           !(client->items[at].is_open && client->items[at].topic == value.topic))
        at++;
    if (at == client->count)
        return false;
    value.is_second = granted && client->items[at].is_reliable && !value.is_reliable;
    at += value.is_second;
    while (at < client->count && client->items[at].is_open &&
           client->items[at].topic == value.topic)
        strike(client, at, &client->counters.conflated);
    insert(client, at, value);
    return true;
}

static void offer(struct client *client, struct item item, bool may_conflate, bool is_own,
                  mono_ns now)
{
    for (size_t i = 0; i < client->count && !may_conflate; i++)
        client->items[i].is_open &= client->items[i].topic != item.topic;
    int granted = granted_qos(client, item.topic, is_own);
    if (granted < 0 || (!client->is_online && !lesser(granted, item.published_qos)))
        return;
    item.is_open = item.is_value = may_conflate && covers(client->rules.conflate, item.topic);
    if (item.is_value) /* its place serves every subscription, whoever fills it */
        granted = granted_qos(client, item.topic, false);
    item.qos = lesser(granted, item.published_qos);
    item.is_reliable = item.qos;
    item.is_urgent = covers(client->rules.priority, item.topic);
    client->counters.matched++;
    if (item.is_value && conflate(client, item, granted))
        return;
    insert(client, client->count, item);
    enforce_limits(client, now);
}

static void publish(struct world *world, struct client *origin)
{
    const char *topic = topics[roll(COUNT_OF(topics))];
    struct post post = {
        .qos = (uint8_t)(roll(12) ? roll(2) : 2),
        .is_request = !roll(12),
        .expiry_seconds = roll(4) ? 0 : 1 + roll(2),
        .padding = roll(100),
        .origin = origin->is_online ? origin->reader : NULL,
    };
    mono_ns now = world->queues->now;
    struct item item = {
        .topic = topic,
        .serial = queues_post(world->queues, topic, post),
        .published_qos = post.qos,
        .size = 8 + strlen(topic) + post.padding + (post.is_request ? 4 : 0),
        .expires = post.expiry_seconds ? now + post.expiry_seconds * SECOND : NEVER,
    };
    for (struct client *client = world->clients; client < world->clients + CLIENTS; client++)
        offer(client, item, post.qos < 2 && !post.is_request, client->reader == post.origin, now);
}

static struct item next_item(struct client *client, mono_ns now)
{
    while (client->count) {
        size_t at = first(client, first(client, true) < client->count);
        struct item item = client->items[at];
        struct item second = at + 1 < client->count ? client->items[at + 1] : (struct item){0};
        strike(client, at,
               item.expires <= now ? &client->counters.expired : &client->counters.sent);
        if (second.is_second && second.is_open) { /* it takes a turn of its own */
            strike(client, at, &(uint64_t){0});
            second.is_second = false;
            insert(client, client->count, second);
        } else if (second.is_second) {
            client->items[at].is_second = false;
        }
        if (item.expires > now)
            return item;
    }
    return (struct item){0};
}

static void take(struct world *world, struct client *client)
{
    if (!client->is_online)
        return;
    struct item expected = next_item(client, world->queues->now);
    struct taken taken = reader_take(client->reader);
    CHECK(world, taken.serial == expected.serial);
    CHECK(world, taken.grant.qos == expected.qos);
}

static void change_subscription(struct world *world, struct client *client)
{
    size_t i = roll(COUNT_OF(filters));
    if (!client->is_online)
        return;
    if (roll(3)) {
        client->subscriptions[i].exists = true;
        client->subscriptions[i].qos = (uint8_t)roll(3);
        client->subscriptions[i].no_local = !roll(3);
        reader_subscribe(client->reader, filters[i], client->subscriptions[i].qos,
                         client->subscriptions[i].no_local);
    } else {
        bool existed = subscriber_remove(&client->reader->subscriber, bytes_str(filters[i]));
        CHECK(world, existed == client->subscriptions[i].exists);
        client->subscriptions[i].exists = false;
    }
    for (struct item *item = client->items; item < client->items + client->count; item++) {
        int granted = granted_qos(client, item->topic, false);
        item->is_open &= granted >= 0;
        if (item->is_open)
            item->qos = lesser(granted, item->published_qos);
    }
}

static void begin_session(struct client *client)
{
    *client = (struct client){
        .reader = client->reader,
        .rules = rule_sets[roll(COUNT_OF(rule_sets))],
        .is_online = true,
        .is_persistent = roll(4),
    };
    reader_restart(client->reader);
    reader_set_rules(client->reader, client->rules);
    flow_set_persistent(reader_flow(client->reader), client->is_persistent);
}

static void set_online(struct client *client, bool is_online)
{
    if (is_online == client->is_online)
        return;
    if (!client->is_persistent) {
        begin_session(client);
        return;
    }
    client->is_online = is_online;
    client->has_overflowed = client->reader->must_disconnect = false;
    subscriber_set_online(&client->reader->subscriber, is_online);
    for (size_t at = client->count; at-- && !is_online;)
        if (!is_stored(client, &client->items[at]))
            strike(client, at, &client->counters.dropped);
}

static void compare(struct world *world, struct client *client)
{
    struct flow *flow = reader_flow(client->reader);
    CHECK(world, !client->reader->must_end);
    CHECK(world, client->reader->must_disconnect == client->has_overflowed);
    if (client->has_overflowed)
        set_online(client, false);
    /* Looking settles the counters, and they must also be right after a long time unsettled. */
    if (!world->has_limits && roll(16))
        return;
    CHECK(world, reader_balances(client->reader));
    CHECK(world, flow->queued == client->count);
    CHECK(world, !memcmp(&flow->counters, &client->counters, sizeof flow->counters));
}

static void step(struct world *world)
{
    struct client *client = &world->clients[roll(CLIENTS)];
    unsigned choice = roll(100);
    if (choice < 45)
        publish(world, client);
    else if (choice < 75)
        take(world, client);
    else if (choice < 90)
        change_subscription(world, client);
    else if (choice < 96)
        set_online(client, roll(3));
    else if (choice < 98)
        queues_advance(world->queues, roll(2000) * MILLISECOND);
    else
        flow_shrink(reader_flow(client->reader));
    for (size_t i = 0; i < CLIENTS; i++)
        compare(world, &world->clients[i]);
}

static void run(unsigned seed, bool has_limits)
{
    srandom(seed);
    struct world *world = calloc(1, sizeof *world);
    world->queues = queues_new();
    world->seed = seed;
    world->has_limits = has_limits;
    for (struct client *client = world->clients; client < world->clients + CLIENTS; client++) {
        client->reader = reader_new(world->queues);
        struct queue_policy *limits = &client->reader->limits;
        limits->overflow = roll(3);
        limits->max_messages = has_limits && roll(2) ? 1 + roll(12) : UNLIMITED;
        limits->max_bytes = has_limits && roll(2) ? 50 + roll(600) : UNLIMITED;
        begin_session(client);
    }
    for (; world->step < STEPS; world->step++)
        step(world);
    for (struct client *client = world->clients; client < world->clients + CLIENTS; client++) {
        set_online(client, true);
        for (size_t left = client->count + 1; left; left--)
            take(world, client);
    }
    queues_free(world->queues);
    free(world);
}

Test(queue_model, content_order_and_counters_agree)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++)
        run(seed, false);
}

Test(queue_model, overflow_agrees_under_each_policy)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++)
        run(seed, true);
}
