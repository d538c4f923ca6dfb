#include "tests/support/scenario.h"

static const char *checked_metrics(struct broker *broker)
{
    struct http_answer answer = http(broker, "GET", "/metrics", .status = 200);
    expect_contains(answer_header(answer, "Content-Type"), "text/plain; version=0.0.4");
    expect_status(
        process_wait(process_start(WORDS("promtool", "check", "metrics"), .input = answer.body)),
        0);
    return answer.body;
}

Test(monitoring, metrics_are_valid_documented_and_labelled_by_policy_alone)
{
    struct broker *broker =
        broker_start("limits: {max_queued_bytes: unlimited}\n"
                     "policies: [{name: 'a\"b\\', match: {client_id: secret}, conflate: [t]}]");
    struct client *client = client_connect(broker, "secret", ONE_AT_A_TIME);
    struct message plugged = plug(client);
    subscribe(client, "t", .qos = 1);
    publish_series(client_connect(broker, "feed"), 5, "t", .qos = 1);
#define LABEL "{policy=\"a\\\"b\\\\\""
    const char *metrics = checked_metrics(broker);
    expect_contains(metrics, "\nweir_messages_conflated_total" LABEL "} 4\n");
    expect_contains(metrics, "\nweir_clients_waiting" LABEL ",waiting_on=\"acks\"} 1\n");
    expect_contains(metrics, "\nweir_clients_connected{policy=\"default\"} 1\n");
    cr_assert_null(strstr(metrics, "secret"));

    let_time_pass(30 * MILLISECOND);
    acknowledge(client, plugged);
    expect_series(client, 4, 4);
    http(broker, "DELETE", "/v1/clients/secret", .status = 200);
    metrics = checked_metrics(broker);
    expect_contains(metrics, "\nweir_messages_sent_total" LABEL "} 2\n");
    expect_contains(metrics, "\nweir_queue_wait_seconds_bucket" LABEL ",le=\"+Inf\"} 2\n");
    cr_assert_null(strstr(metrics, "le=\"0.025\"} 2\n"), "the message that was held waited longer");
    expect_contains(metrics, "{code=\"0x98\",reason=\"administrative action\"} 1\n");

    const char *manual = file_read(source_path("docs/monitoring.md"));
    for (const char *at = metrics; (at = strstr(at, "# TYPE "));) {
        at += strlen("# TYPE ");
        expect_contains(manual, textf("`%.*s`", (int)strcspn(at, " "), at));
    }
    broker_stop(broker);
}

Test(monitoring, a_policy_called_default_has_its_label_to_itself)
{
    struct broker *broker = broker_start("policies: [{name: default, match: {client_id: a}}]");
    const char *metrics = checked_metrics(broker);
    cr_assert_eq(text_count(metrics, "weir_clients_connected{policy=\"default\"}"), 1);
    expect_contains(metrics, "weir_clients_connected{policy=\"default-unmatched\"}");
    broker_stop(broker);
}

static struct json_object *expect_event(struct client *watcher, const char *name)
{
    struct message message = receive(watcher);
    cr_assert_str_eq(message.topic, "$SYS/weir/events");
    struct json_object *event = json_of(message.payload);
    expect_json(event, "/event", textf("'%s'", name));
    return event;
}

static struct client *watch(struct broker *broker)
{
    struct client *watcher = client_connect(broker, "watcher");
    subscribe(watcher, "$SYS/weir/events");
    return watcher;
}

Test(monitoring, the_alarm_comes_before_the_loss_and_is_cleared_once)
{
    struct broker *broker =
        broker_start(SLOW_POLICY("queue: {max_messages: 10, overflow: drop_newest}"));
    struct client *watcher = watch(broker), *feed = client_connect(broker, "feed");
    struct client *slow = client_connect(broker, "slow \"one\"", ONE_AT_A_TIME);
    struct message plugged = plug(slow);
    subscribe(slow, "t", .qos = 1);
    publish_series(feed, 8, "t", .qos = 1);
    expect_nothing(watcher);
    publish_series(feed, 5, "t", .qos = 1);

    struct json_object *event = expect_event(watcher, "queue_high");
    cr_assert_str_eq(json_text_at(event, "/client"), slow->options.id);
    expect_json(event, "/policy", "'slow'");
    expect_json(event, "/waiting_on", "'acks'");
    expect_json(event, "/queued", "9");
    expect_json(event, "/dropped", "0");
    expect_json(expect_event(watcher, "queue_dropping"), "/dropped", "1");
    expect_json(http(broker, "GET", "/v1/stats").json, "/above_high_mark", "1");
    acknowledge(slow, plugged);
    expect_series(slow, 0, 7);
    expect_series(slow, 0, 1);
    expect_json(expect_event(watcher, "queue_low"), "/queued", "5");
    expect_nothing(watcher);
    for (const char *const *text =
             WORDS("above its high mark", "is dropping", "below its low mark");
         *text; text++)
        cr_assert_eq(text_count(broker_log(broker), *text), 1, "%s", *text);
    broker_stop(broker);
}

Test(monitoring, a_json_log_has_one_object_for_each_event)
{
    struct broker *broker =
        broker_start("log: {format: json}\n" SLOW_POLICY("queue: {max_messages: 10}"));
    struct client *watcher = watch(broker),
                  *slow = client_connect(broker, "slow\n\"}", ONE_AT_A_TIME);
    plug(slow);
    subscribe(slow, "t", .qos = 1);
    publish_series(client_connect(broker, "feed"), 11, "t", .qos = 1);
    expect_event(watcher, "queue_high");
    expect_event(watcher, "queue_overflow");
    expect_disconnect(slow, MQTT_QUOTA_EXCEEDED);
    broker_stop(broker);

    int alarms = 0;
    char *rest = file_read(broker->process->err_path);
    for (const char *line; *(line = strsep(&rest, "\n"));) {
        struct json_object *entry = json_of(line);
        for (const char *const *key = WORDS("/time", "/level", "/event", "/message"); *key; key++)
            cr_assert(json_object_is_type(json_at(entry, *key), json_type_string));
        if (strcmp(json_text_at(entry, "/event"), "queue_high") != 0)
            continue;
        cr_assert_str_eq(json_text_at(entry, "/client"), slow->options.id);
        expect_json(entry, "/level", "'warning'");
        alarms++;
    }
    cr_assert_eq(alarms, 1);
}
