/* Each check of a soak fails, and no other does, when a relay before Weir makes its mistake. */
#include "mqtt/encode.h"
#include "tests/support/http.h"
#include "tests/support/relay.h"

#include <criterion/criterion.h>
#include <unistd.h>

enum { FAULT_AT = 5 };

enum fault {
    NO_FAULT,
    DROP,
    REPEAT,
    SWAP,
    DAMAGE,
    MISROUTE,
    FREEZE,
    CUT,
    CUT_PUBLISHER,
    REFUSE_RETURN,
    FORGET_SESSION,
    HIDE_ACKS,
    HIDE_POLICY,
    LEAK,
    REWRITE,
};

struct trial {
    enum fault fault;
    const char *publisher, *subscriber, *top; /* more keys for the scenario */
    const char *from, *to;                    /* what REWRITE changes in HTTP */
    bool has_api;
    unsigned seen, greeted;
    struct bytes held;
};

static bool spoil_delivery(struct trial *trial, struct mqtt_packet packet, struct bytes raw,
                           struct buf *out)
{
    if (++trial->seen >= FAULT_AT && trial->fault == FREEZE)
        return true;
    enum fault fault = trial->seen == FAULT_AT ? trial->fault : NO_FAULT;
    char *payload = scratch_copy(packet.publish.payload);
    payload[packet.publish.payload.len - 3] ^= fault == DAMAGE;
    packet.publish.payload = bytes_str(payload);
    if (fault == MISROUTE)
        packet.publish.topic = BYTES("<b>elsewhere");
    if (fault != DROP && fault != SWAP)
        mqtt_encode(out, MQTT_V311, &packet);
    buf_append(out, fault == REPEAT ? raw : trial->held);
    trial->held = fault == SWAP ? bytes_of(scratch_copy(raw), raw.len) : BYTES("");
    if (trial->fault == LEAK)
        memset(scratch_alloc(256 << 10), 1, 256 << 10);
    return fault != CUT;
}

static bool spoil_mqtt(void *context, bool is_from_broker, const struct mqtt_packet *packet,
                       struct bytes raw, struct buf *out)
{
    struct trial *trial = context;
    bool is_message = packet->type == MQTT_PUBLISH;
    if (is_message && is_from_broker)
        return spoil_delivery(trial, *packet, raw, out);
    if (trial->fault == HIDE_POLICY && is_message && packet->publish.topic.data[0] == '$')
        return true;
    if (trial->fault == HIDE_ACKS && is_from_broker && packet->type == MQTT_PUBACK)
        return true;
    buf_append(out, raw);
    if (trial->fault == REFUSE_RETURN && packet->type == MQTT_CONNACK && ++trial->greeted == 3)
        out->data[out->len - 1] = mqtt_reason_to_v311(MQTT_SERVER_UNAVAILABLE);
    if (trial->fault == FORGET_SESSION && packet->type == MQTT_CONNECT)
        out->data[out->len - raw.len + 9] |= 2; /* Clean Session */
    return !(trial->fault == CUT_PUBLISHER && is_message);
}

static bool spoil_http(void *context, bool is_from_broker, const struct mqtt_packet *packet,
                       struct bytes raw, struct buf *out)
{
    (void)is_from_broker;
    (void)packet;
    const struct trial *trial = context;
    char *text = scratch_copy(raw), *at = strstr(text, trial->from);
    if (at)
        bytes_copy(at, bytes_str(trial->to));
    buf_append(out, bytes_of(text, raw.len));
    return true;
}

static const char *or_nothing(const char *text)
{
    return text ? text : "";
}

/* `failed` names the checks that must fail, in the report's order. Returns the HTML report. */
#define expect_failed(failed, ...) expect_failed_with(failed, (struct trial){.fault = __VA_ARGS__})
static const char *expect_failed_with(const char *failed, struct trial trial)
{
    struct broker *broker = broker_start("");
    bool is_http = trial.fault == REWRITE;
    struct relay *relay = relay_open(broker, is_http ? LISTENER_HTTP : LISTENER_MQTT,
                                     is_http ? spoil_http : spoil_mqtt, &trial);
    bool waits_in_vain = trial.fault == FREEZE || trial.fault == HIDE_ACKS;
    const char *scenario =
        file_write(broker->folder, "soak.yaml",
                   textf("duration: 2s\npatience: %s\n%s\n"
                         "publishers: [{name: feed, mqtt: 3.1.1, messages_per_second: 100, %s}]\n"
                         "subscribers: [{name: reader, mqtt: 3.1.1, from: feed, %s}]\n",
                         waits_in_vain ? "3s" : "30s", or_nothing(trial.top),
                         or_nothing(trial.publisher), or_nothing(trial.subscriber)));
    int mqtt_port = is_http ? broker->ports[LISTENER_MQTT] : relay_port(relay);
    const char *json = broker_path(broker, "soak.json"), *html = broker_path(broker, "soak.html");
    const char *extra = trial.fault == LEAK ? textf("--pid=%d", getpid()) : NULL;
    if (is_http || trial.has_api)
        extra = textf("--api=http://127.0.0.1:%d",
                      is_http ? relay_port(relay) : broker->ports[LISTENER_HTTP]);
    struct process *soak = relay_serve(
        relay, process_start(WORDS(program("weir-load"), "soak", scenario, "--json", json, "--html",
                                   html, textf("--url=mqtt://127.0.0.1:%d", mqtt_port), extra)));
    expect_status(soak, *failed != 0);

    const char *found = "";
    struct json_object *checks = json_at(json_of(file_read(json)), "/checks");
    json_object_object_foreach (checks, name, check) {
        if (!strcmp(json_text_at(check, "/verdict"), "failed"))
            found = textf("%s%s%s", found, *found ? " " : "", name);
    }
    cr_assert_str_eq(found, failed, "%s", soak->out);
    broker_stop(broker);
    return file_read(html);
}

Test(soak_faults, a_faultless_relay_passes)
{
    expect_failed("", NO_FAULT);
}

Test(soak_faults, a_dropped_message_is_loss)
{
    expect_contains(expect_failed("loss", DROP), "missed 1 of topic 0, from message 4");
}

Test(soak_faults, loss_passes_where_the_scenario_allows_it)
{
    expect_failed("", DROP, .subscriber = "may_lose: true");
}

Test(soak_faults, a_repeat_is_a_duplicate)
{
    expect_contains(expect_failed("duplicates", REPEAT), "message 4 of topic 0 twice");
}

Test(soak_faults, a_swap_is_disorder_and_not_loss)
{
    expect_contains(expect_failed("order", SWAP), "message 4 of topic 0 after message 5");
}

Test(soak_faults, a_conflated_value_may_not_go_backwards)
{
    expect_failed("order", SWAP, .subscriber = "policy: {conflate: true}");
}

Test(soak_faults, one_changed_bit_is_damage)
{
    expect_contains(expect_failed("loss integrity", DAMAGE), "is damaged");
}

Test(soak_faults, a_stray_topic_is_reported_as_text)
{
    expect_contains(expect_failed("loss integrity", MISROUTE), "&#60;b&#62;elsewhere was not");
}

Test(soak_faults, a_conflated_subscriber_must_get_the_last_value)
{
    expect_failed("last_value", FREEZE, .subscriber = "policy: {conflate: true}");
}

Test(soak_faults, a_lost_tail_is_loss_too)
{
    expect_failed("loss last_value", FREEZE);
}

Test(soak_faults, a_publisher_must_get_its_acks)
{
    expect_contains(expect_failed("loss", HIDE_ACKS, .publisher = "qos: 1"), "acknowledgements");
}

#define IGNORED_POLICY(name, policy)                                                      \
    Test(soak_faults, an_ignored_##name##_breaks_the_throttle)                            \
    {                                                                                     \
        expect_contains(                                                                  \
            expect_failed("throttle", HIDE_POLICY, .subscriber = "policy: {" policy "}"), \
            "its " #name);                                                                \
    }

IGNORED_POLICY(messages_per_second, "throttle: {messages_per_second: 10}")
IGNORED_POLICY(bytes_per_second, "throttle: {bytes_per_second: 1000}")
IGNORED_POLICY(message_interval, "throttle: {message_interval: 100ms}")
IGNORED_POLICY(buffer_interval, "throttle: {buffer_interval: 100ms, buffer_size: 100}")
IGNORED_POLICY(interval, "conflate: true, interval: 100ms")

Test(soak_faults, a_cut_connection_is_reported)
{
    expect_contains(expect_failed("connections", CUT), "was disconnected");
}

Test(soak_faults, a_cut_costs_a_persistent_session_nothing)
{
    expect_failed("", CUT, .publisher = "qos: 2",
                  .subscriber = "qos: 2, persistent: true, may_be_disconnected: true");
}

Test(soak_faults, a_cut_publisher_ends_the_run)
{
    expect_contains(expect_failed("connections", CUT_PUBLISHER), "cut short");
}

Test(soak_faults, a_client_that_is_refused_on_its_return_tries_again)
{
    const char *report =
        expect_failed("connections", REFUSE_RETURN, .subscriber = "reconnect: {every: 100ms}");
    expect_contains(report, "was disconnected: server unavailable");
    cr_assert(!strstr(report, "cut short"));
}

Test(soak_faults, a_forgotten_session_is_reported)
{
    expect_contains(expect_failed("connections", FORGET_SESSION,
                                  .subscriber = "persistent: true, reconnect: {every: 100ms}"),
                    "its session gone");
}

Test(soak_faults, counters_must_balance)
{
    expect_contains(
        expect_failed("counters", REWRITE, .from = "\"dropped\":0", .to = "\"dropped\":1"),
        "but accounts for");
}

Test(soak_faults, counters_must_agree_with_what_arrived)
{
    expect_contains(
        expect_failed("counters", DROP, .subscriber = "policy: {conflate: true}", .has_api = true),
        "but Weir counts");
}

Test(soak_faults, a_table_must_hold_the_last_values)
{
    expect_contains(expect_failed("last_value", REWRITE, .publisher = "table: true",
                                  .from = "\"key\":\"0\"", .to = "\"key\":\"1\""),
                    "0 of the 1 last values");
}

Test(soak_faults, a_refused_reload_is_reported)
{
    expect_failed("api", REWRITE, .top = "reload_every: 10ms", .from = "/v1/reload",
                  .to = "/v1/unload");
}

Test(soak_faults, a_leak_is_reported)
{
    expect_contains(expect_failed("memory", LEAK, .top = "max_memory_growth: 2MiB"), "grew by");
}
