#include "tools/load/demo.h"

#include <inttypes.h>
#include <unistd.h>

#define POLICY(throttle) "{\"throttle\": " throttle ", \"conflate\": [\"#\"]}"
#define CLEAR_LINE "\033[K"

static const struct {
    const char *label, *policy;
} cast[] = {
    {"unthrottled", NULL},
    {"messages_per_second: 100", POLICY("{\"messages_per_second\": 100}")},
    {"bytes_per_second: 20KiB", POLICY("{\"bytes_per_second\": \"20KiB\"}")},
    {"message_interval: 50ms", POLICY("{\"message_interval\": \"50ms\"}")},
    {"buffer_interval: 250ms", POLICY("{\"buffer_interval\": \"250ms\"}")},
};

enum { CAST_SIZE = COUNT_OF(cast) };

const struct workload demo_workload = {
    .name = "demo",
    .changes = {.mode = MODE_THINNED,
                .subscribers = CAST_SIZE,
                .topics = 10,
                .is_mqtt5 = true,
                .rate = 50000,
                .duration = 9 * SECOND,
                .prefix = "prices"},
};

struct reading {
    mono_ns at;
    uint64_t received[CAST_SIZE], bytes[CAST_SIZE], age[CAST_SIZE];
};

struct screen {
    FILE *file;
    bool is_terminal, has_table;
    struct reading previous;
};

const char *demo_objection(const struct shape *shape)
{
    bool fits = shape->mode == MODE_THINNED && shape->subscribers == CAST_SIZE && shape->is_mqtt5;
    return fits ? NULL : "the demo sets --mode, --subscribers and --mqtt itself";
}

static struct reading take_reading(const struct traffic *traffic)
{
    struct reading reading = {.at = traffic->swarm.now};
    for (size_t i = 0; i < CAST_SIZE; i++) {
        reading.received[i] = traffic->subscribers[i].order.received;
        reading.bytes[i] = traffic->subscribers[i].bytes;
        reading.age[i] = traffic->subscribers[i].age;
    }
    return reading;
}

/* A terminal gets one table, drawn over and over; anything else gets one after another. */
static void draw(struct screen *screen, const struct traffic *traffic, struct reading latest)
{
    const struct reading *since = &screen->previous;
    const char *end = screen->is_terminal ? CLEAR_LINE "\n" : "\n";
    double seconds = (double)(latest.at - since->at) / SECOND;
    if (screen->is_terminal && screen->has_table)
        fprintf(screen->file, "\033[%dA", CAST_SIZE + 3);
    fprintf(screen->file, "%s%.0f s: %" PRIu64 " published%s", end,
            (double)(latest.at - traffic->spell.started) / SECOND, traffic->published, end);
    fprintf(screen->file, "%-24s %10s %9s %10s %10s %7s%s", "throttle", "messages/s", "KiB/s",
            "received", "conflated", "age ms", end);
    for (size_t i = 0; i < CAST_SIZE; i++) {
        const struct subscriber *subscriber = &traffic->subscribers[i];
        fprintf(screen->file, "%-24s %10.0f %9.1f %10" PRIu64 " %10" PRIu64 " %7.1f%s",
                cast[i].label, (double)(latest.received[i] - since->received[i]) / seconds,
                (double)(latest.bytes[i] - since->bytes[i]) / 1024 / seconds,
                subscriber->order.received, subscriber->order.skipped,
                (double)latest.age[i] / MILLISECOND, end);
    }
    fflush(screen->file);
    screen->has_table = true;
}

void demo_run(struct traffic *traffic, FILE *to)
{
    const struct shape *shape = traffic->shape;
    for (size_t i = 0; i < CAST_SIZE; i++) {
        traffic->subscribers[i].client.caller.policy = cast[i].policy;
        traffic->subscribers[i].order.may_skip = cast[i].policy;
    }
    traffic_join_publishers(traffic);
    traffic_join_subscribers(traffic, traffic->swarm.dialect->subscribe);
    if (traffic->swarm.has_failed)
        return;
    fprintf(to,
            "One feed sends %" PRIu64 " messages a second over %" PRIu64 " topics. Five clients "
            "subscribe to it,\neach with its own throttle. While a client waits, newer values "
            "replace older ones.\n",
            shape->rate, shape->topics);

    traffic_start(traffic, shape->messages, shape->duration);
    struct screen screen = {to, isatty(fileno(to)), .previous = take_reading(traffic)};
    for (mono_ns next = traffic->spell.started + SECOND; !traffic_publish(traffic, next);
         next += SECOND) {
        struct reading reading = take_reading(traffic);
        draw(&screen, traffic, reading);
        screen.previous = reading;
    }

    struct reading last = take_reading(traffic);
    traffic_drain(traffic);
    if (traffic->swarm.has_failed)
        return;
    draw(&screen, traffic, last);
    fputs("\nEvery client ended on the last value of every topic, and no value went backwards.\n",
          to);
}
