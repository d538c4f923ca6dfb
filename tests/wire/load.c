/* weir-load, `make bench` and `make demo`, against Weir and its peers. */
#include "tests/support/http.h"

#include <criterion/criterion.h>

/* Small enough for a loaded machine, yet the window wraps and refills many times. */
#define SMALL "--subscribers 3 --topics 3 --messages 2000 --window 100 --timeout 30"

/* Runs what `make bench` runs, and expects a figure above zero for each workload. */
static void expect_bench(const char *broker, const char *key, const char *const *workloads)
{
    for (; *workloads; workloads++) {
        const char *output = textf("%s/bench.json", scratch_folder());
        struct process *runner =
            run("python3", "-B", source_path("tools/bench/run.py"), "--build", program(""),
                "--brokers", broker, "--workloads", *workloads, "--rounds=1", "--seconds=0.05",
                "--flags", SMALL, "--format=markdown", "--output", output);
        expect_status(runner, 0);
        cr_assert(!strstr(runner->err, "failed"), "%s", runner->err);
        expect_contains(runner->out, textf("| %s |", *workloads));
        const char *pointer = textf("/workloads/%s/medians/%s/%s", *workloads, broker, key);
        cr_assert_gt(json_object_get_double(json_at(json_of(file_read(output)), pointer)), 0, "%s",
                     pointer);
    }
}

#define EFFICIENCY "deliveries_per_cpu_second"

Test(load, bench_passes_against_weir)
{
    expect_bench("weir", EFFICIENCY, WORDS("fan-100", "unicast", "qos1", "large", "mqtt5-100"));
}

Test(load, bench_passes_against_weir_over_tls_and_websocket)
{
    expect_bench("weir", EFFICIENCY, WORDS("tls-100", "ws-100"));
}

Test(load, bench_measures_latency_and_memory_of_weir)
{
    expect_bench("weir", "latency_p50_us", WORDS("latency", "firehose"));
    expect_bench("weir", "broker_rss_bytes", WORDS("idle"));
}

Test(load, bench_measures_a_slow_subscriber)
{
    expect_bench("weir", "bytes_to_last_values", WORDS("slow"));
    expect_bench("mosquitto", "bytes_to_last_values", WORDS("slow"));
}

Test(load, bench_passes_against_nats)
{
    expect_bench("nats", EFFICIENCY, WORDS("fan-100", "unicast", "tls-100"));
}

Test(load, bench_passes_against_redis)
{
    expect_bench("redis", EFFICIENCY, WORDS("fan-100", "unicast", "tls-100"));
    expect_bench("redis", "backlog_checked", WORDS("durable"));
}

#define run_load(url, ...) \
    run(program("weir-load"), "bench", "--url", url, "--timeout=30", __VA_ARGS__)

static const char *url_of(const struct broker *broker, const char *scheme, int listener)
{
    return textf("%s://127.0.0.1:%s", scheme, broker_port(broker, listener));
}

static void expect_figure(struct process *load, const char *pointer, int64_t value)
{
    expect_status(load, 0);
    cr_assert_eq(json_int_at(json_of(load->out), pointer), value, "%s", load->out);
}

Test(load, every_delivery_of_every_publisher_is_counted)
{
    struct broker *broker = broker_start("");
    const char *url = url_of(broker, "mqtt", LISTENER_MQTT);
    expect_figure(run_load(url, "--publishers=3", "--subscribers=7", "--messages=100",
                           "--seconds=2", "--json"),
                  "/deliveries", 700);
    expect_figure(run_load(url, "durable", "--messages=1234", "--seconds=30", "--json"),
                  "/backlog_checked", 1234);
    expect_figure(
        run_load(url, "kept-10000", "--subscribers=7", "--messages=100", "--seconds=30", "--json"),
        "/deliveries", 700);
    expect_json(http(broker, "GET", "/v1/stats").json, "/offline", "0");
    broker_stop(broker);
}

Test(load, a_certificate_must_be_trusted)
{
    struct broker *broker = broker_start("", .tls = true);
    const char *url = url_of(broker, "wss", LISTENER_HTTP_TLS);
    struct process *load = run_load(url, "pipe");
    expect_status(load, 1);
    expect_contains(load->err, "certificate");
    expect_status(run_load(url, "pipe", "--seconds=0.01", "--ca", broker_path(broker, "ca.pem")),
                  0);
    broker_stop(broker);
}

Test(load, the_demo_shows_each_throttler)
{
    struct process *demo =
        run(source_path("tools/demo/run"), program(""), "--seconds=0.3", "--rate=5000");
    expect_status(demo, 0);
    const char *const *rows = WORDS("unthrottled", "messages_per_second", "bytes_per_second",
                                    "message_interval", "buffer_interval", "the last value");
    for (; *rows; rows++)
        expect_contains(demo->out, *rows);
    cr_assert_null(strchr(demo->out, '\033'), "only a terminal gets escape codes");
}

static void expect_refusal(const char *word, const char *message)
{
    struct process *load = run(program("weir-load"), "bench", word);
    expect_status(load, 2);
    expect_contains(load->err, message);
}

Test(load, wrong_usage_is_explained)
{
    expect_refusal("fan-1", "no workload \"fan-1\"");
    expect_refusal("--colour", "unknown option --colour");
    expect_refusal("--window", "--window needs a value");
    expect_refusal("--window=0", "expected 1 to");
    expect_refusal("--topics=1.5", "expected 1 to");
    expect_refusal("--seconds=nan", "expected 0.001 to 600");
    expect_refusal("--qos=2", "expected 0|1");
    expect_refusal("--prefix=a/#", "may hold letters");
    expect_refusal("--url=localhost", "expected SCHEME://");
    expect_refusal("tls-100", "needs a --url with TLS");
    expect_refusal("idle", "needs --pid");
    expect_contains(run(program("weir-load"), "--help")->out, "firehose");
    expect_contains(run(program("weir-load"), "--version")->out, "weir-load ");
}
