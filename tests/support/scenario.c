#include "tests/support/scenario.h"

#include <stdlib.h>

struct message plug(struct client *client)
{
    const char *topic = textf("plug/%s", client->options.id);
    subscribe(client, topic, .qos = 1);
    publish(client, topic, "", .qos = 1);
    return expect_unacked(client, topic, "", .qos = 1);
}

void publish_series_with(struct client *client, int count, struct message model)
{
    bool is_prefix = model.topic[strlen(model.topic) - 1] == '/';
    struct buf payload = {0};
    for (int i = 0; i < count; i++) {
        buf_clear(&payload);
        buf_printf(&payload, "%-*d", (int)model.len, i);
        struct message message = model;
        message.topic = is_prefix ? textf("%s%d", model.topic, i) : model.topic;
        message.payload = (const char *)payload.data;
        if (model.qos)
            publish_with(client, message);
        else
            send_publish_with(client, message);
    }
    buf_fini(&payload);
    ping(client);
}

int receive_number(struct client *client)
{
    struct message message = receive(client);
    acknowledge(client, message);
    char *end;
    int number = (int)strtol(message.payload, &end, 10);
    cr_assert(end > message.payload && !end[strspn(end, " ")], "%s: \"%.100s\" on %s is no number",
              client->options.id, message.payload, message.topic);
    return number;
}

void expect_series(struct client *client, int first, int last)
{
    for (int i = first; i <= last; i++) {
        int number = receive_number(client);
        cr_assert_eq(number, i, "%s: expected %d, but got %d", client->options.id, i, number);
    }
}

struct json_object *expect_notice(struct client *client, const char *type)
{
    struct message message = receive(client);
    acknowledge(client, message);
    cr_assert_str_eq(message.topic, "$weir/notices");
    struct json_object *notice = json_of(message.payload);
    expect_json(notice, "/type", textf("'%s'", type));
    return notice;
}

struct json_object *expect_balance(struct broker *broker, const char *id)
{
    struct json_object *client =
        http(broker, "GET", textf("/v1/clients/%s", id), .status = 200).json;
    int64_t sum = 0;
    for (const char *const *key = WORDS("/sent", "/conflated", "/expired", "/dropped", "/queued");
         *key; key++)
        sum += json_int_at(client, *key);
    cr_assert_eq(json_int_at(client, "/matched"), sum, "the counters do not balance: %s",
                 json_text_at(client, ""));
    return client;
}

void expect_counters_with(struct broker *broker, struct counters wanted)
{
    struct json_object *client = expect_balance(broker, wanted.id);
    expect_json(client, "/sent", textf("%ld", wanted.sent));
    expect_json(client, "/conflated", textf("%ld", wanted.conflated));
    expect_json(client, "/expired", textf("%ld", wanted.expired));
    expect_json(client, "/dropped", textf("%ld", wanted.dropped));
    expect_json(client, "/queued", textf("%ld", wanted.queued));
    if (wanted.waiting_on)
        await_client(broker, wanted.id, "/waiting_on", wanted.waiting_on);
}

void await_client(struct broker *broker, const char *id, const char *pointer, const char *value)
{
    for (mono_ns start = clock_now();;) {
        const char *now = json_text_at(expect_balance(broker, id), pointer);
        if (!strcmp(now, value))
            return;
        cr_assert(keep_waiting(start), "%s: %s is %s, not %s", id, pointer, now, value);
    }
}
