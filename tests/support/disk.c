#include "tests/support/disk.h"

#include <stdlib.h>
#include <unistd.h>

void restart_after_kill(struct broker *broker)
{
    broker_kill(broker);
    broker_restart(broker);
}

void restart_after_stop(struct broker *broker)
{
    broker_stop(broker);
    broker_restart(broker);
}

void settle(struct broker *broker)
{
    http(broker, "DELETE", "/v1/clients/nobody/policy", .status = 200);
}

int64_t store_figure(struct broker *broker, const char *name)
{
    return json_int_at(http(broker, "GET", "/healthz").json, textf("/store/%s", name));
}

struct http_answer await_health(struct broker *broker, const char *status)
{
    for (mono_ns start = clock_now();;) {
        struct http_answer answer = http(broker, "GET", "/healthz");
        if (!strcmp(json_text_at(answer.json, "/status"), status))
            return answer;
        cr_assert(keep_waiting(start), "/healthz never said %s: %s", status, answer.body);
    }
}

const char *store_path(const struct broker *broker)
{
    return broker_path(broker, "weir-data/store.mdb");
}

void leave_session(struct broker *broker, const char *id, const char *filter)
{
    struct client *client = client_connect(broker, id, PERSISTENT);
    subscribe(client, filter, .qos = 2);
    disconnect(client);
}

struct client *expect_resumed(struct client *client)
{
    cr_assert(client->connack.session_present, "%s: its session is gone", client->options.id);
    return client;
}

void pour(struct client *client, const char *topic, int first, int last, int len)
{
    enum { WINDOW = 500 };
    for (; first <= last; first += WINDOW) {
        int count = last - first < WINDOW ? last - first + 1 : WINDOW;
        struct buf burst = {0};
        for (int i = first; i < first + count; i++)
            buf_append(&burst,
                       message_bytes(client, &MESSAGE(topic, textf("%-*d", len, i), .qos = 1)));
        send_bytes(client, scratch_take(&burst));
        while (count--)
            cr_assert_eq(expect_packet(client, MQTT_PUBACK)->packet.ack.reason, MQTT_SUCCESS);
    }
}

void reconfigure(struct broker *broker, const char *yaml)
{
    broker_configure(broker, yaml);
    http(broker, "POST", "/v1/reload", .status = 200);
}

struct broker *broker_start_on_faulty_disk(const char *yaml)
{
    const char *folder = scratch_folder();
    const char **env = scratch_alloc(4 * sizeof *env);
    env[0] = textf("LD_PRELOAD=%s", program("tests/faulty_disk.so"));
    env[1] = textf("FAULTY_DISK=%s", folder);
    env[2] = "ASAN_OPTIONS=detect_leaks=1:verify_asan_link_order=0";
    struct broker *broker = broker_start(yaml, .folder = folder, .env = env);
    broker_allow_error(broker, "the store cannot write");
    return broker;
}

void disk_break(struct broker *broker, const char *fault)
{
    settle(broker);
    file_write(broker->folder, fault, "");
}

void disk_mend(struct broker *broker, const char *fault)
{
    cr_assert(!unlink(broker_path(broker, fault)));
}

void disk_await_blocked(struct broker *broker)
{
    for (mono_ns start = clock_now(); unlink(broker_path(broker, "blocked"));)
        cr_assert(keep_waiting(start), "the broker never synced");
}

unsigned number_from_environment(const char *name, unsigned usual)
{
    const char *text = getenv(name);
    return text ? (unsigned)strtoul(text, NULL, 10) : usual;
}
