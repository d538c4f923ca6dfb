/* Mosquitto's and OpenSSL's own command-line clients. */
#include "tests/support/scenario.h"

static struct process *start_client(struct broker *broker, const char *name, const char *arguments)
{
    const char **argv = scratch_alloc(32 * sizeof *argv);
    char *rest = textf("%s -h 127.0.0.1 %s", name, arguments);
    for (size_t i = 0; rest; i++)
        argv[i] = strsep(&rest, " ");
    /* They read default options from there. */
    const char *const *env = WORDS(textf("XDG_CONFIG_HOME=%s", broker->folder));
    return process_start(argv, .folder = broker->folder, .env = env);
}

static void exchange(struct broker *broker, const char *connection, int qos)
{
    const char *options = textf("%s -q %d -t stock", connection, qos);
    expect_status(
        process_wait(start_client(broker, "mosquitto_pub", textf("%s -r -m kept", options))), 0);
    struct process *sub =
        start_client(broker, "mosquitto_sub", textf("%s -C 2 -F %%q,%%r,%%p", options));
    process_await(sub, sub->out_path, "kept", 1);
    expect_status(process_wait(start_client(broker, "mosquitto_pub", textf("%s -m live", options))),
                  0);
    expect_status(process_wait(sub), 0);
    cr_assert_str_eq(sub->out, textf("%d,1,kept\n%d,0,live\n", qos, qos));
}

static void exchange_every_way(struct broker *broker, const char *connection)
{
    for (const char *const *version = WORDS("mqttv311", "mqttv5"); *version; version++)
        for (int qos = 0; qos <= 2; qos++)
            exchange(broker, textf("%s -V %s", connection, *version), qos);
    broker_stop(broker);
}

Test(stock_clients, work_over_tcp)
{
    struct broker *broker = broker_start("");
    exchange_every_way(broker, textf("-p %d", broker->ports[LISTENER_MQTT]));
}

Test(stock_clients, work_over_tls_throttled_and_conflated)
{
    struct broker *broker = broker_start(SCENARIO_CONFLATED, .tls = true);
    exchange_every_way(broker, textf("-p %d --cafile ca.pem", broker->ports[LISTENER_MQTT_TLS]));
}

Test(stock_clients, can_ask_for_a_policy)
{
    struct broker *broker = broker_start("");
    struct process *sub = start_client(
        broker, "mosquitto_sub",
        textf("-p %d -V mqttv5 -t $weir/notices -C 1 -D connect user-property weir-policy "
              "{\"throttle\":{\"messages_per_second\":5}}",
              broker->ports[LISTENER_MQTT]));
    expect_json(json_of(process_wait(sub)->out), "/requested/throttle/messages_per_second", "5");
    broker_stop(broker);
}

static struct process *shake_hands(struct broker *broker, const char *version)
{
    /* Security level 0 lets the client offer old versions, so that a refusal is the broker's. */
    return run("openssl", "s_client", "-connect",
               textf("127.0.0.1:%d", broker->ports[LISTENER_MQTT_TLS]), "-CAfile",
               broker_path(broker, "ca.pem"), "-verify_return_error", "-cipher",
               "DEFAULT@SECLEVEL=0", version);
}

Test(stock_clients, need_tls_1_2_or_later)
{
    struct broker *broker = broker_start("", .tls = true);
    expect_status(shake_hands(broker, "-tls1_3"), 0);
    expect_status(shake_hands(broker, "-tls1_2"), 0);
    expect_contains(shake_hands(broker, "-tls1_1")->err, "alert protocol version");
    broker_stop(broker);
}
