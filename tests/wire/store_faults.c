/* A disk that is slow, failing or full. */
#include "tests/support/disk.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

static struct broker *start_with_reader(const char *yaml)
{
    struct broker *broker = broker_start_on_faulty_disk(yaml);
    leave_session(broker, "reader", "kept/#");
    return broker;
}

static void expect_other_traffic_to_flow(struct broker *broker)
{
    struct client *client = client_connect(broker, "other");
    subscribe(client, "other", .qos = 2);
    for (uint8_t qos = 0; qos <= 2; qos++) {
        publish(client, "other", "flows", .qos = qos);
        expect_message(client, "other", "flows", .qos = qos);
    }
    publish(client, "kept/casual", "flows", .retain = true);
    http(broker, "POST", "/v1/publish/other?qos=1", .body = "flows", .status = 200);
    expect_message(client, "other", "flows", .qos = 1);
    disconnect(client);
}

static bool has_input(const struct stream *stream)
{
    return poll(&(struct pollfd){.fd = stream->fd, .events = POLLIN}, 1, 0);
}

static struct stream start_request(struct broker *broker, const char *line, const char *body)
{
    struct stream stream = stream_open(broker, (struct stream_options){.listener = LISTENER_HTTP});
    stream_write(&stream, bytes_str(textf("%s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
                                          "Content-Length: %zu\r\n\r\n%s",
                                          line, strlen(body), body)));
    return stream;
}

/* Has a write meet the fault, which is how the broker learns of it. */
static void run_into_fault(struct broker *broker, const char *fault)
{
    disk_break(broker, fault);
    publish(client_connect(broker, "trigger"), "trigger", "1", .retain = true);
    await_health(broker, "store_failed");
}

static void recover(struct broker *broker, const char *fault)
{
    disk_mend(broker, fault);
    cr_assert_eq(await_health(broker, "ok").status, 200);
}

Test(faults, acks_wait_for_the_sync_and_stay_in_order)
{
    struct broker *broker = start_with_reader("");
    struct client *feed = client_connect(broker, "feed");
    disk_break(broker, "block-sync");
    uint16_t stored = send_publish(feed, "kept/a", "1", .qos = 1);
    disk_await_blocked(broker);
    uint16_t passing = send_publish(feed, "unheard", "2", .qos = 1);
    uint16_t retained = send_publish(feed, "unheard", "3", .qos = 2, .retain = true);
    expect_other_traffic_to_flow(broker);
    expect_nothing(feed);

    disk_mend(broker, "block-sync");
    await_ack(feed, MQTT_PUBACK, stored);
    cr_assert_eq(expect_packet(feed, MQTT_PUBACK)->packet.ack.packet_id, passing);
    cr_assert_eq(expect_packet(feed, MQTT_PUBREC)->packet.ack.packet_id, retained);
    broker_stop(broker);
}

Test(faults, every_other_promise_waits_for_the_sync_too)
{
    struct broker *broker = start_with_reader(POLICY("conflate: ['kept/value']"));
    struct client *subscriber = client_connect(broker, "subscriber", PERSISTENT);
    struct client *asker = client_connect(broker, "asker", PERSISTENT);
    struct client *valuer = client_connect(broker, "valuer");
    struct client *newcomer = client_open(broker, "newcomer", PERSISTENT);
    publish(valuer, "kept/value", "1", .qos = 1);
    leave_session(broker, "doomed", "nothing");
    disk_break(broker, "block-sync");
    send_bytes(subscriber, hex("82 07 0001 00 0001 'a' 01"));
    send_publish(asker, "$weir/policy", "{\"conflate\": [\"a\"]}", .qos = 1);
    send_publish(valuer, "kept/value", "2", .qos = 1);
    send_bytes(newcomer, connect_bytes(newcomer));
    struct stream calls[] = {
        start_request(broker, "DELETE /v1/clients/doomed?end_session=true", ""),

        start_request(broker, "POST /v1/publish/kept/a?qos=1", "1"),
        start_request(broker, "PUT /v1/clients/a/policy", "{\"conflate\": []}")};
    struct stream abandoned = start_request(broker, "POST /v1/publish/kept/a?qos=1", "2");
    disk_await_blocked(broker);
    expect_other_traffic_to_flow(broker);
    stream_reset(&abandoned);
    struct client *clients[] = {subscriber, asker, valuer, newcomer};
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        cr_assert(!has_input(&clients[i]->stream), "%s was answered", clients[i]->options.id);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        cr_assert(!has_input(&calls[i]), "call %zu was answered", i);

    disk_mend(broker, "block-sync");
    const enum mqtt_type answers[] = {MQTT_SUBACK, MQTT_PUBACK, MQTT_PUBACK, MQTT_CONNACK};
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        expect_packet(clients[i], answers[i]);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        expect_contains(stream_read_all(&calls[i]), "200 OK");
    broker_stop(broker);
}

Test(faults, qos_2_to_a_persistent_session_waits_before_publish_and_before_pubrel)
{
    struct broker *broker = start_with_reader("");
    struct client *reader = resume(broker, "reader"), *feed = client_connect(broker, "feed");
    disk_break(broker, "block-sync");
    send_publish(feed, "kept/a", "at once", .qos = 1);
    expect_message(reader, "kept/a", "at once", .qos = 1);
    send_publish(feed, "kept/a", "later", .qos = 2);
    await_client(broker, "reader", "/waiting_on", "disk");
    expect_nothing(reader);
    disk_mend(broker, "block-sync");
    uint16_t id = expect_unacked(reader, "kept/a", "later", .qos = 2).packet_id;

    disk_break(broker, "block-sync");
    send_ack(reader, MQTT_PUBREC, id);
    expect_nothing(reader);
    disk_mend(broker, "block-sync");
    await_ack(reader, MQTT_PUBREL, id);
    broker_stop(broker);
}

Test(faults, a_publisher_that_outruns_the_disk_is_slowed_and_the_stall_shows)
{
    struct broker *broker = start_with_reader("");
    struct client *feed = client_connect(broker, "feed", .version = MQTT_V311);
    struct bytes packet =
        message_bytes(feed, &MESSAGE("kept/a", text_repeat("x", 65536), .qos = 1));
    disk_break(broker, "block-sync");
    size_t sent = 0;
    while (poll(&(struct pollfd){.fd = feed->stream.fd, .events = POLLOUT}, 1, 500)) {
        struct bytes rest = bytes_skip(packet, sent % packet.len);
        ssize_t len = send(feed->stream.fd, rest.data, rest.len, MSG_DONTWAIT);
        sent += len > 0 ? (size_t)len : 0;
        cr_assert_lt(sent, 64 << 20, "the broker goes on reading");
    }
    expect_other_traffic_to_flow(broker);
    cr_assert_eq(await_health(broker, "store_stalled").status, 503);

    disk_mend(broker, "block-sync");
    send_bytes(feed, bytes_skip(packet, sent % packet.len));
    for (size_t i = 0; i <= sent / packet.len; i++)
        expect_packet(feed, MQTT_PUBACK);
    await_health(broker, "ok");
    broker_stop(broker);
}

static void expect_refusals(struct broker *broker)
{
    struct http_answer health = await_health(broker, "store_failed");
    cr_assert_eq(health.status, 503);
    expect_contains(json_text_at(health.json, "/store/fault"), "the store cannot write");
    expect_contains(http(broker, "GET", "/metrics").body, "\nweir_store_failed 1\n");

    struct client *feed = client_connect(broker, "feed");
    send_publish(feed, "kept/a", "refused", .qos = 1);
    struct mqtt_ack ack = expect_packet(feed, MQTT_PUBACK)->packet.ack;
    cr_assert_eq(ack.reason, MQTT_QUOTA_EXCEEDED);
    cr_assert(memmem(ack.props.raw.data, ack.props.raw.len, "the store cannot write", 22));
    cr_assert_eq(try_publish(feed, "a", "refused", .qos = 2, .retain = true), MQTT_QUOTA_EXCEEDED);
    struct client *old = client_connect(broker, "old", .version = MQTT_V311);
    send_publish(old, "kept/a", "refused", .qos = 1);
    expect_closed(old);
    client_connect(broker, "newcomer", PERSISTENT, .refused = MQTT_SERVER_UNAVAILABLE);
    client_connect(broker, "reader", .refused = MQTT_SERVER_UNAVAILABLE);

    expect_json(http(broker, "POST", "/v1/publish/kept/a?qos=1", .body = "x", .status = 507).json,
                "/error/code", "'store_failed'");
    http(broker, "PUT", "/v1/clients/a/policy", .body = "{\"conflate\": []}", .status = 507);
    http(broker, "DELETE", "/v1/clients/a/policy", .status = 507);
    http(broker, "DELETE", "/v1/clients/reader?end_session=true", .status = 507);
    expect_other_traffic_to_flow(broker);
}

static void expect_failure_and_recovery(const char *fault)
{
    struct broker *broker = start_with_reader("");
    struct client *feed = client_connect(broker, "feed");
    publish(feed, "kept/a", "0", .qos = 1);
    disk_break(broker, fault);
    send_publish(feed, "kept/a", "1", .qos = 1);
    expect_disconnect(feed, MQTT_QUOTA_EXCEEDED);
    expect_refusals(broker);

    recover(broker, fault);
    publish(client_connect(broker, "feed"), "kept/a", "2", .qos = 1);
    restart_after_kill(broker);
    struct client *reader = resume(broker, "reader");
    expect_series(reader, 0, 2); /* 1 was never acknowledged, but it had been routed */
    expect_drained(reader);
    cr_assert_eq(store_figure(broker, "backlog_bytes"), 0);
    broker_stop(broker);
}

Test(faults, a_failed_sync_is_never_acknowledged_and_the_store_recovers)
{
    expect_failure_and_recovery("fail-sync");
}

Test(faults, a_failed_header_is_never_acknowledged_and_the_store_recovers)
{
    expect_failure_and_recovery("fail-header");
}

Test(faults, a_full_disk_refuses_writes_until_there_is_room)
{
    struct broker *broker = start_with_reader("");
    struct rlimit limit = {1 << 20, RLIM_INFINITY};
    cr_assert(!prlimit(broker->process->pid, RLIMIT_FSIZE, &limit, NULL));
    int acknowledged = 0;
    for (struct client *feed = client_connect(broker, "feed");; acknowledged++) {
        send_publish(feed, "kept/a", textf("%-50000d", acknowledged), .qos = 1);
        if (next_packet(feed)->packet.type == MQTT_DISCONNECT)
            break;
        cr_assert_lt(acknowledged, 21);
    }
    expect_refusals(broker);

    limit.rlim_cur = RLIM_INFINITY;
    cr_assert(!prlimit(broker->process->pid, RLIMIT_FSIZE, &limit, NULL));
    await_health(broker, "ok");
    restart_after_kill(broker);
    expect_series(resume(broker, "reader"), 0, acknowledged);
    broker_stop(broker);
}

Test(faults, a_call_whose_sync_fails_says_so_and_so_does_a_stop)
{
    struct broker *broker = start_with_reader("");
    disk_break(broker, "fail-sync");
    expect_json(http(broker, "POST", "/v1/publish/kept/a?qos=1", .body = "x", .status = 503).json,
                "/error/code", "'not_durable'");
    expect_status(process_end(broker->process, SIGTERM), 1);
    expect_contains(broker->process->err, "never acknowledged are lost");
    disk_mend(broker, "fail-sync");
    broker_restart(broker);
    expect_drained(resume(broker, "reader"));
    broker_stop(broker);
}

Test(faults, a_backlog_is_still_delivered)
{
    struct broker *broker = start_with_reader("");
    pour(client_connect(broker, "feed"), "kept/a", 0, 2999, 1000);
    run_into_fault(broker, "fail-sync");
    struct client *reader = resume(broker, "reader");
    subscribe(reader, "kept/#", .qos = 2);
    expect_series(reader, 0, 2999);
    recover(broker, "fail-sync");
    broker_stop(broker);
}

Test(faults, asking_again_gets_no_promise_that_the_disk_lacks)
{
    struct broker *broker = start_with_reader("");
    leave_session(broker, "steady", "a");
    struct client *reader = resume(broker, "reader");
    disk_break(broker, "block-sync");
    file_write(broker->folder, "fail-sync", "");
    send_bytes(reader, hex("82 07 0001 00 0001 'a' 01"));
    struct client *newcomer = client_open(broker, "newcomer", PERSISTENT);
    send_bytes(newcomer, connect_bytes(newcomer));
    disk_await_blocked(broker);
    disk_mend(broker, "block-sync");
    expect_disconnect(reader, MQTT_QUOTA_EXCEEDED);
    cr_assert(expect_packet(newcomer, MQTT_CONNACK)->packet.connack.reason);

    client_connect(broker, "newcomer", PERSISTENT, .refused = MQTT_SERVER_UNAVAILABLE);
    subscribe(resume(broker, "reader"), "a", .qos = 1, .refused = MQTT_QUOTA_EXCEEDED);
    reader = resume(broker, "reader");
    for (int attempt = 0; attempt < 2; attempt++, reader = resume(broker, "reader")) {
        send_bytes(reader, hex("a2 0b 0001 00 0006 'kept/#'"));
        expect_disconnect(reader, MQTT_QUOTA_EXCEEDED);
    }
    subscribe(resume(broker, "steady"), "a", .qos = 1, .refused = MQTT_QUOTA_EXCEEDED);
    recover(broker, "fail-sync");
    broker_stop(broker);
}

Test(faults, what_was_dropped_during_a_fault_does_not_come_back_from_disk)
{
    struct broker *broker = broker_start_on_faulty_disk("");
    struct client *reader = client_connect(broker, "reader", PERSISTENT, ONE_AT_A_TIME);
    struct client *feed = client_connect(broker, "feed");
    subscribe(reader, "#", .qos = 1);
    publish(feed, "log", "0", .qos = 1);
    publish(feed, "log", "1", .qos = 1);
    publish(feed, "secret", "dropped", .qos = 1);
    publish(feed, "log", "2", .qos = 1);
    run_into_fault(broker, "fail-sync");
    const char *rights = "anonymous: {publish: ['#'], subscribe: ['#'], admin: true%s}";
    reconfigure(broker, textf(rights, ", deny_subscribe: [secret]"));
    hang_up(reader);
    reconfigure(broker, textf(rights, ""));
    reader = resume(broker, "reader");
    expect_series(reader, 0, 0);
    recover(broker, "fail-sync");
    expect_series(reader, 1, 2);
    expect_drained(reader);
    broker_stop(broker);
}

Test(faults, conflated_values_of_qos_0_cost_a_persistent_session_no_write)
{
    struct broker *broker = broker_start_on_faulty_disk(POLICY("conflate: ['#']"));
    struct client *reader = client_connect(broker, "reader", PERSISTENT);
    subscribe(reader, "#", .qos = 1);
    disk_break(broker, "fail-sync");
    publish(reader, "a", "1");
    expect_message(reader, "a", "1");
    settle(broker);
    disk_mend(broker, "fail-sync");
    broker_stop(broker);
}
