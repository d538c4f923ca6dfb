/* weir-load soak against sound brokers, and its command line. */
#include "tests/support/http.h"

#include <criterion/criterion.h>
#include <glob.h>

#define FEED "publishers: [{name: feed, topics: 3, messages_per_second: 200, qos: 1}]\n"
#define READER(keys) "subscribers: [{name: reader, from: feed, " keys "}]\n"

static const char *scenario(const char *yaml)
{
    return file_write(scratch_folder(), "soak.yaml", yaml);
}

static struct process *start_soak(struct broker *broker, const char *yaml)
{
    return process_start(WORDS(program("weir-load"), "soak", scenario(yaml), "--url",
                               textf("mqtt://127.0.0.1:%s", broker_port(broker, LISTENER_MQTT)),
                               "--api", broker_url(broker, ""), "--json",
                               broker_path(broker, "soak.json")));
}

static struct json_object *results_of(struct broker *broker, struct process *soak)
{
    process_wait(soak);
    cr_assert_eq(soak->status, 0, "%s%s", soak->out, soak->err);
    return json_of(file_read(broker_path(broker, "soak.json")));
}

static void await_messages(struct broker *broker)
{
    for (mono_ns start = clock_now();
         json_int_at(http(broker, "GET", "/v1/stats").json, "/sent") < 5;)
        cr_assert(keep_waiting(start));
}

Test(soak, every_kind_of_client_passes_against_weir)
{
    const char *json = textf("%s/soak.json", scratch_folder());
    const char *yaml =
        "{duration: 3s, reload_every: 300ms, retune_every: 20ms, max_memory_growth: 1GiB,\n"
        " publishers: [{name: feed, count: 2, topics: 9, skew: 1, messages_per_second: 100,\n"
        "               qos: 1, burst: 5, max_size: 300, table: true, transport: wss},\n"
        "              {name: bank, qos: 2, messages_per_second: 50, mqtt: 3.1.1}],\n"
        " subscribers: [\n"
        "  {name: slow, from: feed, read_bytes_per_second: 2KiB, transport: mqtts},\n"
        "  {name: clean, count: 5, from: feed, topics: 2, reconnect: {every: 300ms}},\n"
        "  {name: thin, count: 5, from: feed, qos: 1, persistent: true, transport: ws,\n"
        "   policy: {throttle: {messages_per_second: 30}, conflate: true, interval: 100ms},\n"
        "   reconnect: {every: 500ms, lasts: 100ms, together: true},\n"
        "   retune: [{throttle: {bytes_per_second: 4KiB}}]},\n"
        "  {name: once, count: 3, from: bank, qos: 2, persistent: true,\n"
        "   stall: {every: 400ms, lasts: 200ms}, reconnect: {every: 300ms, lasts: 50ms}}]}\n";
    struct process *soak =
        run(source_path("tools/soak/run"), program(""), scenario(yaml), "--json", json);
    cr_assert_eq(soak->status, 0, "%s%s", soak->out, soak->err);
    struct json_object *results = json_of(file_read(json));
    for (const char *const *check = WORDS("order", "loss", "duplicates", "integrity", "last_value",
                                          "throttle", "connections", "counters", "api");
         *check; check++)
        expect_json(results, textf("/checks/%s/verdict", *check), "'passed'");
    cr_assert_eq(json_int_at(results, "/subscribers/slow/delivered"),
                 json_int_at(results, "/publishers/feed/published"));
    cr_assert_gt(json_int_at(results, "/subscribers/thin/skipped"), 0);
    cr_assert_gt(json_int_at(results, "/subscribers/once/reconnects"), 0);
}

Test(soak, leaves_nothing_on_the_broker)
{
    struct broker *broker = broker_start("");
    results_of(broker, start_soak(broker, "duration: 1s\n"
                                          "publishers: [{name: feed, retain: true}, "
                                          "{name: rows, table: true}]\n" READER(
                                              "count: 3, persistent: true, qos: 1, "
                                              "retune: [{conflate: true}]")));
    struct json_object *stats = http(broker, "GET", "/v1/stats").json;
    expect_json(stats, "/retained", "0");
    expect_json(stats, "/offline", "0");
    expect_json(http(broker, "GET", "/v1/overrides").json, "/total", "0");
    expect_json(http(broker, "GET", "/v1/tables").json, "/tables", "[]");
    broker_stop(broker);
}

/* Everything that was sent meanwhile is then read at once, as if no throttle had held it. */
Test(soak, being_held_up_raises_no_alarm_and_counts_as_latency)
{
    struct broker *broker =
        broker_start("policies: [{name: thin, match: {client_id: 'soak-reader-*'}, conflate: ['#'],"
                     " throttle: {messages_per_second: 100}}]");
    struct process *soak = start_soak(
        broker, "duration: 1h\n" FEED
                "subscribers: [{name: plain, from: feed}, {name: reader, from: feed,\n"
                " policy: {imposed: true, conflate: true, throttle: {messages_per_second: 100}}}]");
    await_messages(broker);
    kill(soak->pid, SIGSTOP);
    let_time_pass(SECOND);
    kill(soak->pid, SIGCONT);
    process_await(soak, soak->err_path, "publishing, ", 1);
    kill(soak->pid, SIGINT);
    struct json_object *results = results_of(broker, soak);
    expect_json(results, "/interrupted", "true");
    expect_json(results, "/checks/throttle/verdict", "'passed'");
    cr_assert_geq(json_object_get_double(json_at(results, "/subscribers/plain/max_ms")), 900);
    broker_stop(broker);
}

Test(soak, a_broker_that_dies_fails_the_run)
{
    struct broker *broker = broker_start("");
    struct process *soak = start_soak(broker, "duration: 1h\n" FEED READER(""));
    await_messages(broker);
    broker_kill(broker);
    expect_status(process_wait(soak), 1);
    expect_contains(soak->out, "the run was cut short");
}

Test(soak, the_shipped_scenarios_load)
{
    glob_t found;
    cr_assert(!glob(SOURCE_FOLDER "/config/soak/*.yaml", 0, NULL, &found) && found.gl_pathc >= 3);
    for (char **path = found.gl_pathv; *path; path++)
        expect_status(run(program("weir-load"), "soak", "--check", *path), 0);
    globfree(&found);
}

Test(soak, mistakes_are_explained_before_anything_connects)
{
    static const char *const cases[][2] = {
        {FEED READER("persistant: true"), "soak.yaml:2: unknown setting"},
        {FEED "subscribers: [{name: a, from: food}]", "no group of publishers is named \"food\""},
        {FEED "subscribers: [{name: feed, from: feed}]", "two groups are named feed"},
        {FEED "subscribers: []", "must list 1 to 64 groups"},
        {FEED READER("topics: 4"), "feed has only 3 topics"},
        {FEED READER("stall: {every: 1s, lasts: 1s}"), "longer than"},
        {FEED READER("policy: {interval: 1s}"), "needs conflate: true"},
        {FEED READER("policy: {throttle: {burst: 1s}}"), "needs a limit"},
        {FEED READER("transport: wss"), "needs a --url that starts with wss://"},
        {"reload_every: 1s\n" FEED READER(""), "need Weir's --api"},
    };
    struct broker *broker = broker_start("");
    const char *url = textf("--url=mqtt://127.0.0.1:%s", broker_port(broker, LISTENER_MQTT));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct process *soak = run(program("weir-load"), "soak", url, scenario(cases[i][0]));
        expect_status(soak, 2);
        expect_contains(soak->err, cases[i][1]);
    }
    expect_json(http(broker, "GET", "/v1/stats").json, "/received", "0");
    broker_stop(broker);
}
