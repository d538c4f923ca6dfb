/* TCP and TLS: split and joined packets, stalled peers, and a shortage of descriptors. */
#include "tests/support/scenario.h"

#include <sys/socket.h>

#define OVER_TCP_AND_TLS(name)                                 \
    static void name(struct broker *broker, bool tls);         \
    Test(transport, name##_over_tcp)                           \
    {                                                          \
        struct broker *broker = broker_start("");              \
        name(broker, false);                                   \
        broker_stop(broker);                                   \
    }                                                          \
    Test(transport, name##_over_tls)                           \
    {                                                          \
        struct broker *broker = broker_start("", .tls = true); \
        name(broker, true);                                    \
        broker_stop(broker);                                   \
    }                                                          \
    static void name(struct broker *broker, bool tls)

/* A broker that spins would use all of the span, or its share of a busy machine. */
static void expect_idle(struct broker *broker)
{
    uint64_t before = process_cpu_ns(broker->process);
    let_time_pass(500 * MILLISECOND);
    cr_assert_lt(process_cpu_ns(broker->process) - before, 40 * MILLISECOND);
}

OVER_TCP_AND_TLS(packets_may_come_a_byte_at_a_time)
{
    struct client *reader = client_connect(broker, "reader"),
                  *feed = client_open(broker, "feed", .tls = tls);
    subscribe(reader, "t");
    const char *payload = text_repeat("x", 200);
    struct bytes packets[] = {connect_bytes(feed), message_bytes(feed, &MESSAGE("t", payload))};
    for (size_t i = 0; i < COUNT_OF(packets); i++) {
        for (size_t at = 0; at < packets[i].len; at++) {
            ping(reader); /* so that the broker reads each byte alone */
            send_bytes(feed, bytes_of(packets[i].data + at, 1));
        }
    }
    expect_message(reader, "t", payload);
}

OVER_TCP_AND_TLS(many_packets_in_one_write_and_then_silence_are_all_handled)
{
    struct client *reader = client_connect(broker, "reader"),
                  *feed = client_connect(broker, "feed", .tls = tls);
    subscribe(reader, "t");
    struct buf burst = {0};
    for (int i = 0; i < 10000; i++)
        buf_append(&burst, message_bytes(feed, &MESSAGE("t", textf("%-40d", i))));
    send_bytes(feed, scratch_take(&burst));
    expect_series(reader, 0, 9999);
}

OVER_TCP_AND_TLS(a_burst_that_ends_in_disconnect_and_close_is_all_handled)
{
    struct client *reader = client_connect(broker, "reader");
    struct client *feed = client_connect(broker, "feed", .tls = tls, .will = {"t", "will"});
    subscribe(reader, "t");
    const char *payload = text_repeat("x", 300000);
    send_together(feed, message_bytes(feed, &MESSAGE("t", payload)), hex("e0 00"));
    client_drop(feed);
    expect_message(reader, "t", payload);
    expect_drained(reader);
}

/* Leaves the client with more waiting than the kernel holds, in small and large messages. */
static struct client *stall(struct broker *broker, bool tls)
{
    struct client *stalled = client_connect(broker, "stalled", .tls = tls, .small_buffer = true);
    subscribe(stalled, "t");
    struct client *feed = client_connect(broker, "feed");
    publish_series(feed, 3000, "t", .len = 1000);
    publish_series(feed, 40, "t", .len = 100000);
    await_client(broker, "stalled", "/waiting_on", "socket");
    return stalled;
}

OVER_TCP_AND_TLS(a_stalled_reader_costs_nothing_and_later_gets_everything)
{
    struct client *stalled = stall(broker, tls),
                  *other = client_connect(broker, "other", .tls = tls);
    subscribe(other, "up");
    publish(other, "up", "unharmed");
    expect_message(other, "up", "unharmed");
    send_publish(stalled, "up", "still heard");
    expect_message(other, "up", "still heard");
    expect_idle(broker);

    send_packet(stalled, MQTT_PINGREQ);
    await_packet(stalled, MQTT_PINGRESP);
    expect_series(stalled, 0, 2999);
    expect_series(stalled, 0, 39);
    expect_counters(broker, "stalled", .sent = 3040);
}

OVER_TCP_AND_TLS(a_reader_may_vanish_in_the_middle_of_a_write)
{
    stream_reset(&stall(broker, tls)->stream);
    for (mono_ns start = clock_now(); http(broker, "GET", "/v1/clients/stalled").status != 404;)
        cr_assert(keep_waiting(start));
    expect_idle(broker);
}

OVER_TCP_AND_TLS(a_stalled_reader_delays_neither_takeover_nor_stopping)
{
    stall(broker, tls);
    expect_drained(client_connect(broker, "stalled"));
}

Test(transport, unfinished_handshakes_cost_nothing)
{
    struct broker *broker = broker_start("", .tls = true);
    send_bytes(client_open(broker, "half a hello", .listener = LISTENER_MQTT_TLS),
               hex("16 0301 0200 01"));
    send_bytes(client_open(broker, "half a CONNECT"), hex("10 0e 00"));
    shutdown(client_open(broker, "half closed")->stream.fd, SHUT_WR);
    expect_nothing(client_connect(broker, "other", .tls = true));
    expect_idle(broker);
    broker_stop(broker);
}

Test(transport, unfinished_connects_are_held_to_a_limit_together)
{
    struct broker *broker =
        broker_start("limits: {max_incoming_bytes: 100000, handshake_timeout: 1h}");
    const struct message will = MESSAGE("t", text_repeat("w", 60000));
    struct client *pair[2];
    for (size_t i = 0; i < COUNT_OF(pair); i++) {
        pair[i] = client_open(broker, "large", .will = will);
        struct bytes connect = connect_bytes(pair[i]);
        send_bytes(pair[i], bytes_of(connect.data, connect.len - 1));
    }
    broker_await_log(broker, "max_incoming_bytes");
    ping(client_connect(broker, "modest"));
    for (size_t i = 0; i < COUNT_OF(pair); i++)
        hang_up(pair[i]);
    struct client *late = client_open(broker, "late", .will = will);
    struct bytes connect = connect_bytes(late);
    send_bytes(late, bytes_of(connect.data, connect.len - 1));
    ping(client_connect(broker, "another"));
    send_bytes(late, bytes_skip(connect, connect.len - 1));
    cr_assert_eq(expect_packet(late, MQTT_CONNACK)->packet.connack.reason, MQTT_SUCCESS);
    cr_assert_eq(text_count(broker_log(broker), "max_incoming_bytes"), 1);
    broker_stop(broker);
}

Test(transport, plain_mqtt_on_a_tls_port_is_closed)
{
    struct broker *broker = broker_start("", .tls = true);
    struct client *client = client_open(broker, "plain", .listener = LISTENER_MQTT_TLS);
    send_bytes(client, connect_bytes(client));
    cr_assert_neq(stream_read_all(&client->stream)[0], MQTT_CONNACK << 4);
    broker_await_log(broker, "TLS");
    broker_stop(broker);
}

Test(transport, the_descriptor_limit_is_raised_at_start)
{
    struct broker *broker = broker_start("", .soft_descriptors = 32, .max_descriptors = 256);
    for (int i = 0; i < 100; i++)
        client_connect(broker, "");
    broker_stop(broker);
}

Test(transport, a_shortage_of_descriptors_costs_nothing_and_passes)
{
    struct broker *broker = broker_start("", .max_descriptors = 64);

    struct client *early = client_connect(broker, "early"), *crowd[100];
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        crowd[i] = client_open(broker, "crowd");
    broker_await_log(broker, "Too many open files");
    expect_drained(early);
    expect_idle(broker);
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        hang_up(crowd[i]);
    expect_drained(client_connect(broker, "late"));
    broker_stop(broker);
}
