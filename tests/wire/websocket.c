#include "tests/support/websocket.h"

#include "tests/support/dialogue.h"

#include <sys/socket.h>

static void send_frame(struct client *client, uint8_t kind, struct bytes payload)
{
    cr_assert(stream_write(&client->stream, frame_bytes(kind, payload)));
}

static void expect_frame(struct client *client, uint8_t kind, struct bytes payload)
{
    struct frame frame = frame_read(&client->stream, &client->frames);
    cr_assert_eq(frame.kind, kind, "frame %#x, not %#x", frame.kind, kind);
    cr_assert(bytes_equal(frame.payload, payload));
}

/* Adds the blank line, and returns the first bytes that come back. */
static const char *answer_to(struct broker *broker, const char *request)
{
    struct stream stream = stream_open(broker, (struct stream_options){.listener = LISTENER_HTTP});
    struct buf answer = {0};
    stream_write(&stream, bytes_str(textf("%s\r\n", request)));
    stream_read(&stream, &answer);
    stream_close(&stream);
    return (const char *)scratch_take(&answer).data;
}

Test(websocket, the_handshake_agrees_on_a_subprotocol)
{
    struct broker *broker = broker_start("");
    const char *cases[][2] = {
        {"", "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n"},
        {"Sec-WebSocket-Protocol: chat, mqtt\r\n", "Sec-WebSocket-Protocol: mqtt\r\n"},
        {"Sec-WebSocket-Protocol: a\r\nSec-WebSocket-Protocol: mqtt\r\n", "Protocol: mqtt\r\n"},
        {"Sec-WebSocket-Protocol: chat\r\n", "HTTP/1.1 400 "},
        {"Sec-WebSocket-Extensions: permessage-deflate\r\n", "xOo=\r\n\r\n"},
        {"Origin: https://evil.example\r\n", "HTTP/1.1 403 "},
        {"Origin: http://localhost:3000\r\n", "HTTP/1.1 101 "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_contains(answer_to(broker, textf(WEBSOCKET_HANDSHAKE "%s", cases[i][0])),
                        cases[i][1]);
    expect_contains(answer_to(broker, "GET /mqtt HTTP/1.1\r\nHost: localhost\r\n"),
                    "HTTP/1.1 426 ");
    broker_stop(broker);
}

Test(websocket, frames_that_follow_the_handshake_at_once_are_not_lost)
{
    struct broker *broker = broker_start("");
    struct client *hasty = client_open(broker, "hasty", .listener = LISTENER_HTTP);
    struct buf burst = {0}, answer = {0};
    buf_append(&burst, BYTES(WEBSOCKET_HANDSHAKE "\r\n"));
    buf_append(&burst, frame_bytes(FRAME_BINARY, connect_bytes(hasty)));
    send_bytes(hasty, scratch_take(&burst));
    const uint8_t *end = NULL;
    while (!end || end + 7 > answer.data + answer.len) {
        cr_assert(stream_read(&hasty->stream, &answer));
        end = memmem(answer.data, answer.len, "\r\n\r\n", 4);
    }
    cr_assert(end[4] == FRAME_BINARY && end[6] == MQTT_CONNACK << 4);
    buf_fini(&answer);
    broker_stop(broker);
}

Test(websocket, packets_need_not_line_up_with_frames)
{
    struct broker *broker = broker_start("", .tls = true);
    for (int tls = 0; tls < 2; tls++) {
        struct client *web = client_open(broker, "web", .websocket = true, .tls = tls);
        struct bytes connect = connect_bytes(web);
        for (size_t i = 0; i < connect.len; i++)
            send_frame(web, FRAME_BINARY, bytes_of(connect.data + i, 1));
        expect_packet(web, MQTT_CONNACK);
        subscribe(web, "t");

        struct buf three = {0};
        for (int i = 0; i < 3; i++)
            buf_append(&three, message_bytes(web, &MESSAGE("t", textf("%d", i))));
        struct bytes all = scratch_take(&three);
        send_frame(web, FRAME_BINARY, all);
        for (int i = 0; i < 3; i++)
            expect_message(web, "t", textf("%d", i));

        send_frame(web, FRAME_BINARY_START, bytes_of(all.data, 3));
        send_frame(web, FRAME_PING, BYTES("between"));
        expect_frame(web, FRAME_PONG, BYTES("between"));
        send_frame(web, FRAME_END, bytes_skip(all, 3));
        for (int i = 0; i < 3; i++)
            expect_message(web, "t", textf("%d", i));
    }
    broker_stop(broker);
}

Test(websocket, last_words_in_one_burst_are_heard_and_fire_no_will)
{
    struct broker *broker = broker_start("");
    struct client *reader = client_connect(broker, "reader");
    subscribe(reader, "#");
    struct client *web =
        client_connect(broker, "web", .websocket = true, .will = MESSAGE("will", ""));
    struct buf burst = {0};
    buf_append(&burst, frame_bytes(FRAME_BINARY, message_bytes(web, &MESSAGE("last", "words"))));
    buf_append(&burst, frame_bytes(FRAME_BINARY, hex("e0 00")));
    buf_append(&burst, frame_bytes(FRAME_CLOSE, hex("03e8")));
    stream_write(&web->stream, scratch_take(&burst));
    shutdown(web->stream.fd, SHUT_WR);
    expect_frame(web, FRAME_CLOSE, hex("03e8"));
    expect_message(reader, "last", "words");
    expect_nothing(reader);
    broker_stop(broker);
}

Test(websocket, a_close_or_text_frame_ends_the_connection_and_fires_the_will)
{
    struct broker *broker = broker_start("");
    struct client *reader = client_connect(broker, "reader");
    subscribe(reader, "will");
    for (int is_text = 0; is_text < 2; is_text++) {
        struct client *web =
            client_connect(broker, "web", .websocket = true, .will = MESSAGE("will", "gone"));
        send_frame(web, is_text ? FRAME_TEXT : FRAME_CLOSE, hex("03e9"));
        expect_frame(web, FRAME_CLOSE, hex(is_text ? "03eb" : "03e9"));
        expect_frame(web, 0, BYTES(""));
        expect_message(reader, "will", "gone");
    }
    broker_stop(broker);
}

Test(websocket, the_limits_of_mqtt_hold)
{
    struct broker *broker = broker_start("limits: {max_packet_size: 1KiB, handshake_timeout: 1s}");
    struct client *silent = client_open(broker, "silent", .websocket = true);
    struct client *web = client_connect(broker, "web", .websocket = true);
    send_publish(web, "t", text_repeat("x", 1024));
    expect_disconnect(web, MQTT_PACKET_TOO_LARGE);
    expect_closed(silent);
    broker_stop(broker);
}

Test(websocket, a_reader_that_stalls_inside_a_frame_loses_nothing)
{
    struct broker *broker = broker_start("", .tls = true);
    struct client *feed = client_connect(broker, "feed");
    const char *filler = text_repeat("x", 300000);
    for (int tls = 0; tls < 2; tls++) {
        struct client *web =
            client_connect(broker, "web", .websocket = true, .tls = tls, .small_buffer = true);
        subscribe(web, "big");
        for (int i = 0; i < 20; i++)
            publish(feed, "big", textf("%d%s", i, filler));
        send_frame(web, FRAME_PING, BYTES("its answer must not land inside a frame"));
        for (int i = 0; i < 20; i++)
            expect_message(web, "big", textf("%d%s", i, filler));
        disconnect(web);
    }
    broker_stop(broker);
}

Test(websocket, a_throttle_and_conflation_hold)
{
    struct broker *broker = broker_start(
        "policies: [{name: web, match: {client_id: web}, throttle: {message_interval: 20ms},"
        " conflate: ['prices/#']}]",
        .tls = true);
    struct client *feed = client_connect(broker, "feed");
    for (int tls = 0; tls < 2; tls++) {
        struct client *web = client_connect(broker, "web", .websocket = true, .tls = tls);
        subscribe(web, "#");
        struct buf burst = {0};
        for (int i = 0; i < 5; i++)
            buf_append(&burst, message_bytes(feed, &MESSAGE("trades", textf("%d", i))));
        for (int i = 1; i <= 100; i++)
            buf_append(&burst, message_bytes(feed, &MESSAGE("prices/tea", textf("%d", i))));
        mono_ns start = clock_now();
        send_bytes(feed, scratch_take(&burst));
        for (int i = 0; i < 5; i++)
            expect_message(web, "trades", textf("%d", i));
        cr_assert_geq(expect_message(web, "prices/tea", "100").arrived - start, 100 * MILLISECOND);
        disconnect(web);
    }
    broker_stop(broker);
}

static const char *allowing(const char *origins)
{
    return textf("listeners: [{protocol: mqtt, address: '127.0.0.1:0'}, {protocol: http, address: "
                 "'127.0.0.1:0', allowed_origins: [%s]}]",
                 origins);
}

Test(websocket, a_reload_closes_those_from_an_origin_that_it_removes)
{
    struct broker *broker = broker_start(allowing("'https://a.example', 'https://b.example'"));
    struct client *a =
        client_connect(broker, "a", .websocket = true, .headers = "Origin: https://a.example\r\n");
    struct client *b =
        client_connect(broker, "b", .websocket = true, .headers = "Origin: https://b.example\r\n");
    struct client *tool = client_connect(broker, "tool", .websocket = true);
    broker_configure(broker, allowing("'https://a.example'"));
    broker_signal(broker, SIGHUP);
    expect_frame(b, FRAME_CLOSE, hex("03f0"));
    broker_await_log(broker, "no longer allowed");
    ping(a);
    ping(tool);
    broker_stop(broker);
}
