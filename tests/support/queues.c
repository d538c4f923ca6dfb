#include "tests/support/queues.h"

#include "mqtt/props.h"
#include "mqtt/topic.h"

#include <criterion/criterion.h>

static struct reader *reader_of(struct flow *flow)
{
    return CONTAINER_OF(flow, struct reader, subscriber.flow);
}

static struct queues *queues_of(struct reader *reader)
{
    return CONTAINER_OF(router_of(&reader->subscriber), struct queues, router);
}

static bool wake(struct flow *flow)
{
    (void)flow;
    return false;
}

static void report(struct flow *flow, enum flow_event event)
{
    cr_assert_neq(event, FLOW_OUT_OF_MEMORY);
    reader_of(flow)->must_disconnect |= event == FLOW_OVERFLOWED;
    reader_of(flow)->must_end |= event == FLOW_BACKLOG_FULL;
}

static size_t held_bytes(const struct flow *flow)
{
    (void)flow;
    return 0;
}

static void evict(struct flow *flow)
{
    reader_of(flow)->was_evicted = true;
    flow_clear(flow, NULL);
}

static const struct flow_ops ops = {
    .wake = wake, .report = report, .held_bytes = held_bytes, .evict = evict};

struct queues *queues_new(void)
{
    struct queues *queues = calloc(1, sizeof *queues);
    queues->now = SECOND;
    cr_assert(router_init(&queues->router, &queues->timers, &queues->now));
    return queues;
}

void queues_free(struct queues *queues)
{
    for (size_t i = 0; i < queues->reader_count; i++) {
        subscriber_fini(&queues->readers[i]->subscriber);
        free(queues->readers[i]);
    }
    struct router *router = &queues->router;
    router_fini(router);
    cr_assert_eq(router->flows.memory + router->topic_memory + router->filters.memory +
                     retained_memory(&router->retained),
                 0);
    cr_assert_null(queues->timers.first);
    free(queues);
}

void queues_advance(struct queues *queues, uint64_t span)
{
    queues->now += span;
    timers_run(&queues->timers, queues->now);
}

uint32_t queues_post(struct queues *queues, const char *topic, struct post post)
{
    uint32_t serial = ++queues->last_serial;
    uint8_t *payload = calloc(1, sizeof serial + post.padding);
    memcpy(payload, &serial, sizeof serial);
    struct buf props = {0};
    if (post.is_request)
        mqtt_props_add_bytes(&props, MQTT_PROP_RESPONSE_TOPIC, BYTES("r"));
    if (post.expiry_seconds)
        mqtt_props_add_number(&props, MQTT_PROP_MESSAGE_EXPIRY, post.expiry_seconds);
    struct mqtt_publish publish = {
        .topic = bytes_str(topic),
        .payload = bytes_of(payload, sizeof serial + post.padding),
        .props.raw = buf_bytes(&props),
        .qos = post.qos,
        .retain = post.retain,
    };
    struct router *router = &queues->router;
    struct msg *msg = msg_new(&router->flows.memory, &publish, queues->now);
    ASSERT(router_publish(router, msg, post.origin ? &post.origin->subscriber : NULL));
    ASSERT(!post.retain || retained_keep(&router->retained, msg));
    msg_unref(msg);
    buf_fini(&props);
    free(payload);
    return serial;
}

static void start(struct reader *reader, struct queues *queues)
{
    *reader = (struct reader){.limits = reader->limits};
    subscriber_init(&reader->subscriber, &queues->router, &ops, &reader->limits);
    reader_flow(reader)->max_in_flight = UINT16_MAX;
    flow_set_persistent(reader_flow(reader), true);
    subscriber_set_online(&reader->subscriber, true);
}

struct reader *reader_new(struct queues *queues)
{
    ASSERT(queues->reader_count < QUEUES_MAX_READERS);
    struct reader *reader = queues->readers[queues->reader_count++] = malloc(sizeof *reader);
    reader->limits = (struct queue_policy){
        .max_bytes = UNLIMITED,
        .max_messages = UNLIMITED,
        .max_stored_bytes = UNLIMITED,
        .high_mark = 80,
        .low_mark = 50,
    };
    start(reader, queues);
    return reader;
}

void reader_restart(struct reader *reader)
{
    struct queues *queues = queues_of(reader);
    subscriber_fini(&reader->subscriber);
    start(reader, queues);
}

void reader_set_rules(struct reader *reader, struct reader_rules wanted)
{
    struct buf draft = {0};
    if (wanted.conflate)
        rules_draft(&draft, RULE_CONFLATE, wanted.conflate, 0);
    if (wanted.paced)
        rules_draft(&draft, RULE_CONFLATE, wanted.paced, wanted.interval_ns);
    if (wanted.priority)
        rules_draft(&draft, RULE_PRIORITY, wanted.priority, 0);
    if (wanted.deny)
        rules_draft(&draft, RULE_DENY, wanted.deny, 0);
    struct rules *rules;
    ASSERT(rules_intern(&reader_flow(reader)->flows->rulebook, &draft, &rules));
    subscriber_set_rules(&reader->subscriber, rules);
    rules_unref(rules);
    buf_fini(&draft);
}

void reader_subscribe(struct reader *reader, const char *filter, uint8_t qos, bool no_local)
{
    struct subscription_options options = {.grant.qos = qos & 3, .no_local = no_local};
    ASSERT(subscriber_add(&reader->subscriber, bytes_str(filter), options) != SUBSCRIBE_FAILED);
}

struct taken reader_take(struct reader *reader)
{
    struct flow *flow = reader_flow(reader);
    struct taken taken = {0};
    /* Like an encoder, it pulls only when woken: a wake-up that is missed shows as a stall. */
    while (!taken.serial && flow->state == FLOW_READY) {
        struct pull pull = pull_begin(flow, &queues_of(reader)->waits, queues_of(reader)->now);
        struct delivery delivery;
        if (pull_peek(&pull, &delivery) && pull_admit(&pull, delivery.msg->size)) {
            pull_take(&pull, delivery, delivery.msg->size);
            memcpy(&taken.serial, msg_payload(delivery.msg).data, sizeof taken.serial);
            taken.grant = delivery.grant;
            msg_unref(delivery.msg);
        }
        pull_end(&pull);
    }
    return taken;
}

bool reader_balances(struct reader *reader)
{
    struct flow *flow = reader_flow(reader);
    flow_settle(flow);
    struct flow_counters c = flow->counters;
    return c.matched == c.sent + c.conflated + c.expired + c.dropped + flow->queued;
}

unsigned roll(unsigned bound)
{
    return (unsigned)random() % bound;
}

bool covers(const char *filter, const char *topic)
{
    return filter && topic_covers(bytes_str(filter), bytes_str(topic));
}
