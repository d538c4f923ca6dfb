/*
 * Random operations with the features whose exact order is the queue's own business: retained
 * messages, intervals, changes of rules and the broker-wide cap. Only the promises are checked.
 */
#include "broker/flow/shed.h"
#include "tests/support/queues.h"

#include <criterion/criterion.h>

enum { SEEDS = 500, STEPS = 300, CLIENTS = 3, TOPICS = 4, FILTERS = 4, CAP = 4000 };

static const char *const topics[TOPICS] = {"a/1", "a/2", "a", "b/1"};
static const char *const filters[FILTERS] = {"#", "a/#", "+/1", "a/1"};
static const struct reader_rules rule_sets[] = {
    {0},
    {.conflate = "#"},
    {.priority = "+/1"},
    {.paced = "#", .interval_ns = SECOND},
    {.conflate = "b/#", .paced = "a/+", .interval_ns = 3 * SECOND, .priority = "a/2"},
    {.conflate = "a/#", .deny = "a/2"},
};

struct record {
    size_t topic;
    bool may_conflate, expires;
    uint8_t qos;
};

/* What one client has had of one topic. */
struct view {
    uint32_t last_due, last_live, last_retained;
    uint32_t subscribed_after; /* the last serial before its latest subscription */
    mono_ns value_sent_at;
    uint64_t interval_ns; /* the shortest in force since then */
    uint32_t owed_retained;
};

struct client {
    struct reader *reader;
    struct reader_rules rules;
    int qos[FILTERS]; /* -1 where it has no subscription */
    struct view views[TOPICS];
    bool is_due[STEPS + 1];      /* it may arrive as a live message */
    bool is_owed[STEPS + 1];     /* and it must */
    bool is_reliable[STEPS + 1]; /* even across a reconnection */
};

struct world {
    struct queues *queues;
    struct record records[STEPS + 1];
    uint32_t retained[TOPICS];
    struct client clients[CLIENTS];
    unsigned seed, step;
    bool has_limits;
};

static bool is_online(struct client *client)
{
    return flow_is_online(reader_flow(client->reader));
}

static uint64_t interval_ns(const struct client *client, size_t topic)
{
    return covers(client->rules.paced, topics[topic]) ? client->rules.interval_ns : 0;
}

static bool is_conflated(const struct client *client, size_t topic)
{
    return covers(client->rules.conflate, topics[topic]) || interval_ns(client, topic);
}

/* Of a conflated topic, only the last value before each unconflatable message need arrive. */
static void excuse_superseded(const struct world *world, struct client *client, size_t topic)
{
    bool is_denied = covers(client->rules.deny, topics[topic]), has_newer = false;
    for (uint32_t serial = world->queues->last_serial; serial; serial--) {
        const struct record *record = &world->records[serial];
        if (record->topic != topic || !client->is_due[serial])
            continue;
        if (is_denied || (has_newer && record->may_conflate && is_conflated(client, topic)))
            client->is_owed[serial] = false;
        has_newer = record->may_conflate;
    }
    if (is_denied || is_conflated(client, topic))
        client->views[topic].owed_retained = 0;
}

static void publish(struct world *world)
{
    size_t topic = roll(TOPICS);
    struct post post = {
        .qos = (uint8_t)(roll(10) ? roll(2) : 2),
        .retain = roll(2),
        .expiry_seconds = roll(10) ? 0 : 2,
        .padding = roll(200),
    };
    uint32_t serial = queues_post(world->queues, topics[topic], post);
    world->records[serial] = (struct record){topic, post.qos < 2, post.expiry_seconds, post.qos};
    if (post.retain)
        world->retained[topic] = serial;
    for (struct client *client = world->clients; client < world->clients + CLIENTS; client++) {
        int qos = -1;
        for (size_t i = 0; i < FILTERS; i++)
            if (covers(filters[i], topics[topic]) && client->qos[i] > qos)
                qos = client->qos[i];
        client->is_reliable[serial] = qos > 0 && post.qos;
        client->is_due[serial] = qos >= 0 && !covers(client->rules.deny, topics[topic]) &&
                                 (is_online(client) || client->is_reliable[serial]);
        client->is_owed[serial] = client->is_due[serial] && !post.expiry_seconds;
        if (!client->is_due[serial])
            continue;
        client->views[topic].last_due = serial;
        excuse_superseded(world, client, topic);
    }
}

static void check_interval(struct world *world, struct client *client, size_t topic)
{
    struct view *view = &client->views[topic];
    CHECK(world, world->queues->now - view->value_sent_at >= view->interval_ns);
    view->value_sent_at = world->queues->now;
    view->interval_ns = interval_ns(client, topic);
}

static bool take(struct world *world, struct client *client)
{
    struct taken taken = reader_take(client->reader);
    uint32_t serial = taken.serial;
    if (!serial)
        return false;
    const struct record *record = &world->records[serial];
    struct view *view = &client->views[record->topic];
    CHECK(world, !covers(client->rules.deny, topics[record->topic]));
    if (taken.grant.keeps_retain) {
        CHECK(world, view->last_live <= serial || view->last_live <= view->subscribed_after);
        CHECK(world, view->last_retained <= serial);
        view->last_retained = serial;
    } else {
        CHECK(world, client->is_due[serial]);
        CHECK(world, view->last_live < serial && view->last_retained <= serial);
        view->last_live = serial;
    }
    if (record->may_conflate)
        check_interval(world, client, record->topic);
    if (view->owed_retained <= serial)
        view->owed_retained = 0;
    client->is_owed[serial] = false;
    return true;
}

static void change_subscription(struct world *world, struct client *client)
{
    size_t filter = roll(FILTERS);
    struct bytes text = bytes_str(filters[filter]);
    int qos = client->qos[filter] = (int)roll(4) - 1;
    if (qos < 0) {
        subscriber_remove(&client->reader->subscriber, text);
    } else {
        reader_subscribe(client->reader, filters[filter], (uint8_t)qos, false);
        subscriber_send_retained(&client->reader->subscriber, text);
    }
    for (size_t topic = 0; topic < TOPICS; topic++) {
        struct view *view = &client->views[topic];
        uint32_t retained = world->retained[topic];
        if (!covers(filters[filter], topics[topic]))
            continue;
        bool is_owed = qos >= 0 && !world->records[retained].expires &&
                       !covers(client->rules.deny, topics[topic]) && retained > view->last_live &&
                       (retained >= view->last_due || !is_conflated(client, topic));
        view->owed_retained = is_owed ? retained : 0;
        if (qos >= 0)
            view->subscribed_after = world->queues->last_serial;
    }
    /* What waits on a conflated topic takes on the new terms, which may be QoS 0. */
    memset(client->is_reliable, 0, sizeof client->is_reliable);
}

static void change_rules(struct world *world, struct client *client)
{
    client->rules = rule_sets[roll(COUNT_OF(rule_sets))];
    reader_set_rules(client->reader, client->rules);
    for (size_t topic = 0; topic < TOPICS; topic++) {
        struct view *view = &client->views[topic];
        view->interval_ns = min_u64(view->interval_ns, interval_ns(client, topic));
        excuse_superseded(world, client, topic);
    }
}

static void set_online(struct client *client, bool goes_online)
{
    if (goes_online == is_online(client))
        return;
    client->reader->must_disconnect = false;
    subscriber_set_online(&client->reader->subscriber, goes_online);
    for (size_t serial = 0; serial <= STEPS; serial++)
        client->is_owed[serial] &= client->is_reliable[serial];
    for (size_t topic = 0; topic < TOPICS; topic++)
        client->views[topic].owed_retained = 0;
}

static void begin_session(struct world *world, struct client *client)
{
    *client = (struct client){.reader = client->reader};
    memset(client->qos, -1, sizeof client->qos);
    reader_restart(client->reader);
    change_rules(world, client);
}

static void step(struct world *world)
{
    struct client *client = &world->clients[roll(CLIENTS)];
    unsigned choice = roll(100);
    if (choice < 35)
        publish(world);
    else if (choice < 72)
        take(world, client);
    else if (choice < 84 && is_online(client))
        change_subscription(world, client);
    else if (choice < 88)
        set_online(client, roll(4));
    else if (choice < 93)
        change_rules(world, client);
    else
        queues_advance(world->queues, roll(1500) * MILLISECOND);

    struct flows *flows = &world->queues->router.flows;
    if (world->has_limits && flows->memory > CAP) {
        shed_memory(flows, CAP);
        CHECK(world, flows->memory <= CAP);
    }
    for (client = world->clients; client < world->clients + CLIENTS; client++) {
        if (!roll(4))
            CHECK(world, reader_balances(client->reader));
        if (client->reader->must_end || client->reader->was_evicted)
            begin_session(world, client);
        else if (client->reader->must_disconnect)
            set_online(client, false);
    }
}

static void drain(struct world *world, struct client *client)
{
    set_online(client, true);
    for (int turn = 0; take(world, client) || reader_flow(client->reader)->queued; turn++) {
        CHECK(world, turn < 4 * STEPS);
        queues_advance(world->queues, SECOND);
    }
    CHECK(world, reader_balances(client->reader));
    for (size_t serial = 0; serial <= STEPS && !world->has_limits; serial++)
        CHECK(world, !client->is_owed[serial]);
    for (size_t topic = 0; topic < TOPICS && !world->has_limits; topic++)
        CHECK(world, !client->views[topic].owed_retained);
}

static void run(unsigned seed, bool has_limits)
{
    srandom(seed);
    struct world world = {.queues = queues_new(), .seed = seed, .has_limits = has_limits};
    for (struct client *client = world.clients; client < world.clients + CLIENTS; client++) {
        client->reader = reader_new(world.queues);
        struct queue_policy *limits = &client->reader->limits;
        limits->overflow = roll(3);
        limits->max_messages = has_limits && roll(2) ? 2 + roll(12) : UNLIMITED;
        limits->max_stored_bytes = has_limits && roll(2) ? 1000 : UNLIMITED;
        begin_session(&world, client);
    }
    for (; world.step < STEPS; world.step++)
        step(&world);
    for (size_t i = 0; i < CLIENTS; i++)
        drain(&world, &world.clients[i]);
    queues_free(world.queues);
}

Test(queue_promises, values_never_go_backwards_and_the_last_arrives)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++)
        run(seed, false);
}

Test(queue_promises, order_and_counters_hold_under_overflow_and_the_cap)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++)
        run(seed, true);
}

static void take_shared(struct world *world, struct reader *member, bool *is_taken)
{
    uint32_t serial = reader_take(member).serial;
    CHECK(world, !serial || !is_taken[serial]);
    is_taken[serial] = true;
}

Test(queue_promises, a_share_gives_each_message_to_one_member)
{
    for (struct world world = {.seed = 1}; world.seed <= SEEDS / 5; world.seed++) {
        srandom(world.seed);
        struct queues *queues = queues_new();
        bool is_taken[STEPS + 1] = {0};
        for (size_t i = 0; i < CLIENTS; i++)
            reader_subscribe(reader_new(queues), "$share/g/a/#", 1, false);
        for (world.step = 0; world.step < STEPS; world.step++) {
            struct reader *member = queues->readers[roll(CLIENTS)];
            unsigned choice = roll(20);
            if (choice < 10) {
                POST(queues, topics[roll(2)], .qos = 1);
            } else if (choice < 16) {
                take_shared(&world, member, is_taken);
            } else if (choice < 18) {
                subscriber_set_online(&member->subscriber, !flow_is_online(reader_flow(member)));
            } else {
                reader_restart(member);
                reader_set_rules(member, rule_sets[roll(3)]);
                reader_subscribe(member, "$share/g/a/#", 1, false);
            }
            CHECK(&world, reader_balances(member));
        }
        for (size_t i = 0; i < CLIENTS; i++) {
            struct reader *member = queues->readers[i];
            if (!flow_is_online(reader_flow(member)))
                subscriber_set_online(&member->subscriber, true);
            for (uint32_t left = reader_flow(member)->queued; left; left--)
                take_shared(&world, member, is_taken);
        }
        for (uint32_t serial = 1; serial <= queues->last_serial; serial++)
            CHECK(&world, is_taken[serial]);
        queues_free(queues);
    }
}
