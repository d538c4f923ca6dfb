/*
 * One stored queue beside a plain list, through random publishes, absences and restarts. The
 * client takes one message at a time, so the list says exactly which comes next.
 */
#include "tests/support/disk.h"

#include <stdlib.h>

enum { STEPS = 200, LIMIT = 40, LARGE = 300 * 1024 };

struct item {
    const char *topic;
    int number;
    uint8_t qos;
    bool is_slot, is_sealed;
};

struct model {
    struct broker *broker;
    struct client *feed, *reader; /* the latter is NULL while it is away */
    const char *overflow;         /* NULL for no limit */
    unsigned seed;
    int last_number;
    struct item items[STEPS * 8];
    int count;
    struct item flying; /* with no topic if nothing is */
    uint16_t packet_id;
};

static unsigned chance(struct model *model, unsigned below)
{
    return (unsigned)rand_r(&model->seed) % below;
}

static bool is_urgent(const struct item *item)
{
    return item->topic[0] == 'u';
}

static struct item take(struct model *model, int index)
{
    struct item item = model->items[index];
    model->count--;
    memmove(model->items + index, model->items + index + 1,
            (size_t)(model->count - index) * sizeof item);
    return item;
}

static void expect_flying(struct model *model, bool is_again)
{
    struct message got = receive(model->reader);
    cr_assert(strtol(got.payload, NULL, 10) == model->flying.number &&
                  got.qos == model->flying.qos && got.dup == is_again &&
                  (!is_again || got.packet_id == model->packet_id),
              "expected %d on %s, but got %.8s on %s (QoS %u, DUP %d)", model->flying.number,
              model->flying.topic, got.payload, got.topic, got.qos, got.dup);
    model->packet_id = got.packet_id;
}

static void send_next(struct model *model)
{
    if (!model->reader || model->flying.topic || !model->count)
        return;
    int next = 0;
    while (next < model->count && !is_urgent(&model->items[next]))
        next++;
    model->flying = take(model, next % model->count);
    expect_flying(model, false);
}

static void drop_one(struct model *model)
{
    bool from_back = !strcmp(model->overflow, "drop_newest");
    for (int urgent = 0; urgent < 2; urgent++)
        for (int i = 0; i < model->count; i++) {
            int index = from_back ? model->count - 1 - i : i;
            if (is_urgent(&model->items[index]) == urgent) {
                take(model, index);
                return;
            }
        }
}

static void add(struct model *model, struct item item)
{
    for (struct item *old = model->items; old < model->items + model->count; old++) {
        if (!old->is_slot || old->is_sealed || strcmp(old->topic, item.topic) != 0)
            continue;
        old->is_sealed = !item.is_slot;
        if (item.is_slot) {
            old->number = item.number;
            return;
        }
    }
    model->items[model->count++] = item;
    if (model->overflow && model->count > LIMIT)
        drop_one(model);
}

static void expect_count(struct model *model)
{
    await_client(model->broker, "reader", "/queued", textf("%d", model->count));
}

static void publish_one(struct model *model)
{
    static const char *const topics[] = {"log", "log", "log", "urgent", "c/1", "c/2", "uc/1"};
    /* Slots are never on disk only, so the runs with a limit do without them. */
    struct item item = {topics[chance(model, model->overflow ? 4 : COUNT_OF(topics))],
                        ++model->last_number, .qos = chance(model, 5) ? 1 : 2};
    item.is_slot = strchr(item.topic, '/') && item.qos == 1;
    int len = chance(model, 4) ? 8 : (int)chance(model, LARGE);
    publish(model->feed, item.topic, textf("%-*d", len, item.number), .qos = item.qos);
    add(model, item);
    send_next(model);
    if (model->overflow)
        expect_count(model);
}

static void consume(struct model *model)
{
    acknowledge(model->reader,
                (struct message){.qos = model->flying.qos, .packet_id = model->packet_id});
    model->flying.topic = NULL;
    send_next(model);
}

static void come_back(struct model *model)
{
    model->reader = resume(model->broker, "reader", ONE_AT_A_TIME);
    if (model->flying.topic)
        expect_flying(model, true);
    send_next(model);
}

static void restart(struct model *model)
{
    if (model->reader)
        ping(model->reader);
    settle(model->broker);
    (chance(model, 2) ? restart_after_kill : restart_after_stop)(model->broker);
    model->reader = NULL;
    model->feed = client_connect(model->broker, "feed");
}

static void step(struct model *model)
{
    unsigned choice = chance(model, 100), times = 1 + chance(model, 8);
    if (choice < 50) {
        while (times--)
            publish_one(model);
    } else if (choice < 85) {
        for (times *= 2; times && model->reader && model->flying.topic; times--)
            consume(model);
    } else if (choice < 88) {
        restart(model);
    } else if (model->reader) {
        hang_up(model->reader);
        model->reader = NULL;
    } else {
        come_back(model);
    }
    if (model->reader)
        ping(model->reader);
    expect_count(model);
}

static void run_model(const char *overflow)
{
    struct model *model = scratch_alloc(sizeof *model);
    model->overflow = overflow;
    model->seed = number_from_environment("WEIR_SEED", 1);
    model->broker = broker_start(
        textf(POLICY("conflate: ['+/+'], priority: [urgent, 'uc/#'], queue: {%s}"),
              overflow ? textf("max_messages: %d, overflow: %s", LIMIT, overflow) : ""));
    leave_session(model->broker, "reader", "#");
    model->feed = client_connect(model->broker, "feed");
    for (int i = 0; i < STEPS; i++)
        step(model);
    if (!model->reader)
        come_back(model);
    while (model->flying.topic)
        consume(model);
    expect_drained(model->reader);
    settle(model->broker);
    cr_assert_eq(store_figure(model->broker, "backlog_bytes"), 0);
    broker_stop(model->broker);
}

Test(stored_queue, matches_a_plain_list)
{
    run_model(NULL);
}

Test(stored_queue, matches_a_plain_list_that_drops_the_oldest)
{
    run_model("drop_oldest");
}

Test(stored_queue, matches_a_plain_list_that_drops_the_newest)
{
    run_model("drop_newest");
}
