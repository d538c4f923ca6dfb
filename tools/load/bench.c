#include "tools/load/bench.h"

#include "tools/load/usage.h"

enum { WARM_UP_DIVISOR = 5, WARM_UP_GROWTH = 4 };

#define SIP_EVERY (5 * MILLISECOND)
/* How long after the feed stops a slow subscriber's values are looked at. */
#define SETTLING_TIME SECOND

struct bench {
    struct traffic *traffic;
    pid_t broker;
    struct report *report;
};

struct snapshot {
    mono_ns at;
    uint64_t published, delivered, own_cpu_ns;
    struct usage broker;
};

static struct snapshot take_snapshot(const struct bench *bench)
{
    struct snapshot snapshot = {
        .at = clock_now(),
        .published = bench->traffic->published,
        .delivered = bench->traffic->delivered,
        .own_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID),
    };
    if (bench->broker && !usage_read(&snapshot.broker, bench->broker))
        swarm_fail(&bench->traffic->swarm, NULL, "there is no process %d", bench->broker);
    return snapshot;
}

static double in_units(uint64_t ns, uint64_t unit)
{
    return (double)ns / (double)unit;
}

static void report_latency(struct report *report, const struct histogram *latency)
{
    static const struct {
        const char *key;
        double share;
    } quantiles[] = {{"latency_p50_us", 0.5},
                     {"latency_p90_us", 0.9},
                     {"latency_p99_us", 0.99},
                     {"latency_p999_us", 0.999},
                     {"latency_max_us", 1}};
    for (size_t i = 0; latency->total && i < COUNT_OF(quantiles); i++)
        report_add(report, quantiles[i].key,
                   in_units(histogram_quantile(latency, quantiles[i].share), MICROSECOND), 1);
}

/* Returns how many seconds have passed. */
static double report_since(const struct bench *bench, struct snapshot start)
{
    struct report *report = bench->report;
    struct snapshot end = take_snapshot(bench);
    double seconds = in_units(end.at - start.at, SECOND);
    double cpu_seconds = in_units(end.broker.cpu_ns - start.broker.cpu_ns, SECOND);
    double published = (double)(end.published - start.published);
    double delivered = (double)(end.delivered - start.delivered);

    report_add(report, "seconds", seconds, 3);
    report_add(report, "published", published, 0);
    report_add(report, "published_per_second", published / seconds, 0);
    if (end.delivered) {
        report_add(report, "deliveries", delivered, 0);
        report_add(report, "deliveries_per_second", delivered / seconds, 0);
    }
    if (bench->broker && end.delivered)
        report_add(report, "deliveries_per_cpu_second", delivered / cpu_seconds, 0);
    if (bench->broker) {
        report_add(report, "broker_cpu_seconds", cpu_seconds, 6);
        report_add(report, "broker_rss_bytes", (double)end.broker.resident_bytes, 0);
        report_add(report, "broker_peak_rss_bytes", (double)end.broker.peak_resident_bytes, 0);
    }
    report_add(report, "own_cpu_seconds", in_units(end.own_cpu_ns - start.own_cpu_ns, SECOND), 6);
    report_latency(report, &bench->traffic->latency);
    return seconds;
}

static void publish(struct traffic *traffic, uint64_t messages, uint64_t duration)
{
    traffic_start(traffic, messages, duration);
    traffic_publish(traffic, NEVER);
}

static struct snapshot publish_shape(const struct bench *bench)
{
    struct traffic *traffic = bench->traffic;
    memset(&traffic->latency, 0, sizeof traffic->latency);
    struct snapshot start = take_snapshot(bench);
    publish(traffic, traffic->shape->messages, traffic->shape->duration);
    return start;
}

static void join_subscribers(struct traffic *traffic)
{
    traffic_join_subscribers(traffic, traffic->swarm.dialect->subscribe);
}

/* A round trip brings out a duplicate that follows the last message. */
static void check_nothing_follows(struct traffic *traffic)
{
    for (size_t i = 0; i < traffic->shape->subscribers; i++)
        client_ask(&traffic->subscribers[i].client, traffic->swarm.dialect->ping);
    swarm_settle(&traffic->swarm);
}

/*
 * Lets the broker's buffers grow to fit a whole window, so that their growth is not measured. It
 * starts small and may give up early, as one window takes a slow broker many seconds.
 */
static void warm_up(struct traffic *traffic)
{
    const struct shape *shape = traffic->shape;
    uint64_t full = min_u64(shape->rate == UNLIMITED ? shape->window : 1, shape->messages);
    mono_ns start = clock_now();
    for (uint64_t count = 1; !traffic->swarm.has_failed;
         count = min_u64(count * WARM_UP_GROWTH, full)) {
        publish(traffic, count, shape->duration);
        traffic_drain(traffic);
        if (clock_now() - start >= shape->duration / (count == full ? WARM_UP_DIVISOR : 1))
            return;
    }
}

static void run_stream(const struct bench *bench)
{
    join_subscribers(bench->traffic);
    warm_up(bench->traffic);
    struct snapshot start = publish_shape(bench);
    traffic_drain(bench->traffic);
    report_since(bench, start);
    check_nothing_follows(bench->traffic);
}

static void run_thinned(const struct bench *bench)
{
    struct traffic *traffic = bench->traffic;
    const struct shape *shape = traffic->shape;
    join_subscribers(traffic);
    struct snapshot start = publish_shape(bench);
    traffic_sync_publishers(traffic);
    traffic_await(traffic, &traffic->subscribers[0], 1); /* so that there is an age to report */
    double seconds = report_since(bench, start);

    uint64_t fewest = UNLIMITED, most = 0;
    for (size_t i = 0; i < shape->subscribers; i++) {
        fewest = min_u64(fewest, traffic->subscribers[i].order.received);
        most = max_u64(most, traffic->subscribers[i].order.received);
    }
    double due = (double)shape->client_rate * seconds;
    report_add(bench->report, "input_share",
               (double)traffic->published / seconds / (double)shape->rate, 4);
    report_add(bench->report, "lowest_client_share", (double)fewest / due, 4);
    report_add(bench->report, "highest_client_share", (double)most / due, 4);
}

static void pause_subscribers(struct traffic *traffic, bool is_paused)
{
    for (size_t i = 0; i < traffic->shape->subscribers; i++)
        client_pause(&traffic->subscribers[i].client, is_paused);
}

/* Reads what each subscriber had time for since `*last`. Time that it cannot use is lost. */
static void sip(struct traffic *traffic, mono_ns *last)
{
    const struct shape *shape = traffic->shape;
    uint64_t each = SECOND / shape->client_rate, count = (clock_now() - *last) / each;
    *last += count * each;
    for (size_t i = 0; i < shape->subscribers; i++)
        client_sip(&traffic->subscribers[i].client, count * traffic->feed.delivered.frame.len);
}

static void run_slow(const struct bench *bench)
{
    struct traffic *traffic = bench->traffic;
    const struct shape *shape = traffic->shape;
    join_subscribers(traffic);
    pause_subscribers(traffic, true);
    struct snapshot start = take_snapshot(bench);
    mono_ns sipped = start.at;
    traffic_start(traffic, shape->messages, shape->duration);
    while (!traffic_publish(traffic, clock_now() + SIP_EVERY))
        sip(traffic, &sipped);
    while (!traffic->delivered && !traffic->swarm.has_failed) { /* so that there is an age */
        traffic_wait(traffic, clock_now() + SIP_EVERY);
        sip(traffic, &sipped);
    }
    report_since(bench, start);

    for (mono_ns end = clock_now() + SETTLING_TIME; clock_now() < end && !traffic->swarm.has_failed;
         sip(traffic, &sipped)) {
        traffic->swarm.progressed = clock_now();
        traffic_wait(traffic, clock_now() + SIP_EVERY);
    }
    uint64_t current = 0, lanes = 0, bytes = 0;
    for (size_t i = 0; i < shape->subscribers; i++) {
        current += order_lanes_at_end(&traffic->subscribers[i].order, traffic->feed.count);
        lanes += traffic->subscribers[i].order.lane_count;
    }
    report_add(bench->report, "last_values_percent", 100.0 * (double)current / (double)lanes, 1);

    pause_subscribers(traffic, false);
    traffic_drain(traffic);
    for (size_t i = 0; i < shape->subscribers; i++)
        bytes += traffic->subscribers[i].bytes;
    report_add(bench->report, "bytes_to_last_values", (double)bytes, 0);
}

static void run_idle(const struct bench *bench)
{
    struct traffic *traffic = bench->traffic;
    const struct shape *shape = traffic->shape;
    struct snapshot start = take_snapshot(bench);
    join_subscribers(traffic);
    for (mono_ns end = clock_now() + shape->duration;
         traffic->swarm.now < end && !traffic->swarm.has_failed;) {
        traffic->swarm.progressed = traffic->swarm.now;
        swarm_poll(&traffic->swarm, end);
    }
    double resident = (double)take_snapshot(bench).broker.resident_bytes;
    double growth = resident - (double)start.broker.resident_bytes;
    report_add(bench->report, "clients", (double)shape->subscribers, 0);
    report_add(bench->report, "broker_rss_bytes", resident, 0);
    report_add(bench->report, "bytes_per_client", growth / (double)shape->subscribers, 0);

    /* Only clients that are still subscribed count. */
    publish(traffic, shape->is_unicast ? shape->topics : 1, NEVER);
    traffic_drain(traffic);
}

static void send_subscribers_away(struct traffic *traffic)
{
    for (size_t i = 0; i < traffic->shape->subscribers; i++)
        client_leave(&traffic->subscribers[i].client);
    swarm_settle(&traffic->swarm);
}

static void run_durable(const struct bench *bench)
{
    struct traffic *traffic = bench->traffic;
    join_subscribers(traffic);
    send_subscribers_away(traffic);
    report_since(bench, publish_shape(bench));

    traffic_join_subscribers(traffic, NULL);
    for (size_t i = 0; i < traffic->shape->subscribers; i++)
        client_tell(&traffic->subscribers[i].client, traffic->swarm.dialect->resume);
    traffic_drain(traffic);
    check_nothing_follows(traffic);
    report_add(bench->report, "backlog_checked", (double)traffic->delivered, 0);
}

/* A clean start takes the sessions off the broker. */
static void end_sessions(struct traffic *traffic)
{
    send_subscribers_away(traffic);
    for (size_t i = 0; i < traffic->shape->subscribers; i++)
        traffic->subscribers[i].client.caller.is_persistent = false;
    traffic_join_subscribers(traffic, NULL);
}

void bench_run(struct traffic *traffic, pid_t broker, struct report *report)
{
    static void (*const runs[])(const struct bench *) = {
        [MODE_STREAM] = run_stream,   [MODE_THINNED] = run_thinned, [MODE_IDLE] = run_idle,
        [MODE_DURABLE] = run_durable, [MODE_SLOW] = run_slow,
    };
    traffic_join_publishers(traffic);
    runs[traffic->shape->mode](&(struct bench){traffic, broker, report});
    if (traffic->subscribers[0].client.caller.is_persistent)
        end_sessions(traffic);
}
