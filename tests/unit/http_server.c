#include "tests/support/http_rig.h"

#define CHUNKED "Transfer-Encoding: chunked\r\n"

Test(http_server, decodes_parameters_and_the_query)
{
    struct rig *rig = rig_start("");
    expect_contains(rig_ask(rig, GET("/echo/a%2Fb+/c/%C3%A9?x&&q=1+%26%3D", ""), 200),
                    "\r\n\r\na/b+|c/é|1 &=||");
    expect_contains(rig_ask(rig, GET("http://localhost:80/echo/a/b?q=1", ""), 200), "a|b|1||");
    for (const char *const *target =
             WORDS("a/%", "a/%4", "a/%zz", "a/%00", "%ff/b", "a/b?q=%", "a/b?q=1&q=2");
         *target; target++)
        rig_ask(rig, textf(GET("/echo/%s", ""), *target), 400);
    const char *keys = "";
    for (int i = 0; i <= HTTP_MAX_QUERY_KEYS; i++)
        keys = textf("%s%d&", keys, i);
    expect_contains(rig_ask(rig, textf(GET("/open?%s", ""), keys), 400), "more than 32 keys");
}

Test(http_server, answers_for_missing_routes_and_stays_open)
{
    struct rig *rig = rig_start("");
    for (const char *const *path = WORDS("/", "/echo/a", "/echo/a/", "/echo//b", "/open/"); *path;
         path++)
        rig_ask(rig, textf(GET("%s", ""), *path), 404);
    expect_contains(rig_ask(rig, GET("/a\"b", ""), 404),
                    "{\"error\": {\"code\": \"not_found\", \"message\": \"there is nothing at "
                    "/a\\\"b\"}}");
    expect_contains(rig_ask(rig, "DELETE /open HTTP/1.1\r\n" HOST "\r\n", 405),
                    "Allow: GET, HEAD, POST, OPTIONS\r\n");
    expect_contains(rig_say(rig, GET("/open", "")), "200 OK");
}

Test(http_server, head_has_the_headers_of_get_and_no_body)
{
    struct rig *rig = rig_start("");
    const char *answer = rig_ask(rig, "HEAD /large HTTP/1.1\r\n" HOST "\r\n", 200);
    cr_assert_str_eq(strstr(answer, "Content-Length"), "Content-Length: 5000000\r\n\r\n");
    answer = rig_say(rig, "HEAD /stream HTTP/1.1\r\n" HOST "\r\n");
    cr_assert_str_eq(strstr(answer, "\r\n\r\n"), "\r\n\r\n");
    cr_assert(rig->releases == 1 && !rig->has_ended);
}

Test(http_server, responses_have_safe_headers)
{
    struct rig *rig = rig_start("");
    const char *answer = rig_ask(rig, GET("/open?q=a%0d%0aSet-Cookie:b", ""), 200);
    for (const char *const *line = WORDS("X-Echo: a  Set-Cookie:b\r\n", "nosniff", "no-store",
                                         "frame-ancestors 'none'", "\r\nDate: ");
         *line; line++)
        expect_contains(answer, *line);
    cr_assert_null(strstr(rig_ask(rig, GET("/large", ""), 200), "no-store"));
}

Test(http_server, a_pipeline_is_answered_in_order_however_it_is_cut)
{
    const char *pipeline = POST("/echo/a/1", "Content-Length: 3 \r\nEmpty:\r\n") "one"        //
        GET("/echo/a/2", "Upgrade: h2c\r\nConnection: Upgrade\r\n")                           //
        POST("/echo/a/3", CHUNKED) "2;x=y\r\nth\r\n3\r\nree\r\n0\r\nOrigin: late\r\n\r\n\r\n" //
        GET("/echo/a/4", "Connection: close\r\n") GET("/echo/a/5", "");
    struct rig *rig = rig_start("");
    for (int step = 1; step < 1000; step *= 3) {
        rig_connect(rig);
        const char *all = "";
        for (const char *at = pipeline; *at; at += strnlen(at, (size_t)step))
            all = textf("%s%s", all, rig_say(rig, textf("%.*s", step, at)));
        for (const char *const *body = WORDS("a|1||one|", "a|2|||", "a|3||three|", "a|4|||"); *body;
             body++)
            cr_assert_not_null(all = strstr(all, *body), "%d at a time: %s", step, *body);
        cr_assert(!strstr(all, "HTTP") && rig->has_ended);
    }
}

Test(http_server, a_long_pipeline_is_not_read_ahead)
{
    struct rig *rig = rig_start("");
    struct bytes requests = bytes_str(text_repeat(GET("/open", ""), 500));
    for (int pass = 0; pass < 100; pass++) {
        while (send(rig->fd, requests.data, requests.len, 0) > 0)
            continue;
        ev_run(rig->gate.loop.ev, EVRUN_NOWAIT);
        cr_assert_leq(rig->conn->partial.len, CONN_READ_BYTES + 100);
    }
}

Test(http_server, a_large_last_response_arrives_whole)
{
    struct rig *rig = rig_start("");
    const char *answer = rig_ask(rig, "GET /large HTTP/1.0\r\n\r\n", 200);
    cr_assert_eq(strlen(strchr(answer, '~')), RIG_LARGE_SIZE);
    cr_assert(rig->has_ended);
}

Test(http_server, refuses_what_could_be_read_two_ways)
{
    struct rig *rig = rig_start("");
    for (const char *const *request =
             WORDS("\x10\x0c..MQTT\r\n\r\n", "GET /open HTTP/1.1\r\n\r\n", GET("/open", HOST),
                   GET("/open", "A : b\r\n"), GET("/open", "A: b\rC: d\r\n"),
                   POST("/open", CHUNKED "Content-Length: 5\r\n") "0\r\n\r\n",
                   POST("/open", "Content-Length: 1\r\nContent-Length: 2\r\n") "ab",
                   POST("/open", "Content-Length: -1\r\n"),
                   POST("/open", "Transfer-Encoding: gzip, chunked\r\n") "0\r\n\r\n",
                   POST("/open", "Transfer-Encoding: identity\r\n"),
                   POST("/open", CHUNKED) "1\r\nabc0\r\n\r\n", POST("/open", CHUNKED) "zz\r\n",
                   "POST /open HTTP/1.0\r\n" CHUNKED "\r\n0\r\n\r\n");
         *request; request++) {
        rig_ask(rig, *request, 400);
        cr_assert(rig->has_ended, "%s", *request);
    }
    rig_ask(rig, "GET /open HTTP/2.0\r\n" HOST "\r\n", 505);
}

Test(http_server, holds_heads_and_bodies_to_their_limits)
{
    struct rig *rig = rig_start("limits: {max_http_header_size: 200, max_packet_size: 1000}");
    size_t room = 200 - strlen(GET("/open", "A: \r\n"));
    rig_ask(rig, textf(GET("/open", "A: %s\r\n"), text_repeat("a", room)), 200);
    rig_ask(rig, textf(GET("/open", "A: %s\r\n"), text_repeat("a", room + 1)), 431);
    rig_ask(rig, text_repeat("\r\n", 101), 431);

    const char *most = text_repeat("b", 1000);
    rig_ask(rig, textf(POST("/echo/a/b", "Content-Length: 1000\r\n") "%s", most), 200);
    rig_ask(rig, POST("/echo/a/b", "Content-Length: 1001\r\n"), 413);
    rig_ask(rig, textf(POST("/echo/a/b", CHUNKED) "3e8\r\n%s\r\n1\r\nb", most), 413);
    rig_ask(rig, POST("/open", "Content-Length: 201\r\n"), 413);
    cr_assert(rig->has_ended);
}

Test(http_server, all_bodies_together_are_held_to_a_limit)
{
    struct rig *rig = rig_start("limits: {max_incoming_bytes: 100000}");
    const char *upload =
        textf(POST("/echo/a/b", "Content-Length: 120000\r\n") "%s", text_repeat("b", 120000));
    rig_ask(rig, upload, 200);
    rig_say(rig, textf("%.110000s", upload));
    expect_contains(rig_ask(rig, upload, 503), "max_incoming_bytes");
    rig_ask(rig, POST("/echo/a/b", "Content-Length: 2\r\n") "hi", 200);
    rig_let_pass(rig, 10 * SECOND); /* which ends the unfinished one */
    rig_ask(rig, upload, 200);
}

Test(http_server, invites_a_body_when_asked_to)
{
    struct rig *rig = rig_start("");
    cr_assert_str_eq(rig_say(rig, POST("/open", "Expect: 100-continue\r\nContent-Length: 2\r\n")),
                     "HTTP/1.1 100 Continue\r\n\r\n");
    expect_contains(rig_say(rig, "hi"), "|||hi|");
}

Test(http_server, slow_and_idle_peers_are_let_go)
{
    struct rig *rig = rig_start("limits: {handshake_timeout: 10s, http_idle_timeout: 60s}");
    rig_let_pass(rig, 10 * SECOND);
    cr_assert(rig->has_ended, "one that says nothing");

    for (const char *const *start = WORDS("GET /a", POST("/open", "Content-Length: 9\r\n")); *start;
         start++) {
        rig_connect(rig);
        rig_say(rig, *start);
        rig_let_pass(rig, 9 * SECOND);
        rig_say(rig, "a");
        expect_contains(rig_let_pass(rig, SECOND), "408 Request Timeout");
    }

    rig_connect(rig);
    rig_say(rig, POST("/echo/a/b", "Content-Length: 100000\r\n"));
    for (int i = 0; i < 5; i++) {
        cr_assert_str_empty(rig_let_pass(rig, 9 * SECOND), "a slow link is no drip");
        cr_assert_eq(!*rig_say(rig, text_repeat("b", 20000)), i < 4);
    }
    rig_let_pass(rig, 59 * SECOND);
    cr_assert(!rig->has_ended);
    rig_let_pass(rig, SECOND);
    cr_assert(rig->has_ended);
}

Test(http_server, a_peer_that_stops_reading_is_let_go)
{
    struct rig *rig = rig_start("limits: {http_idle_timeout: 60s}");
    const struct bytes request = BYTES(GET("/large", ""));
    send(rig->fd, request.data, request.len, 0);
    for (int pass = 0; pass < 6; pass++) {
        ev_run(rig->gate.loop.ev, EVRUN_NOWAIT);
        rig->gate.loop.now += pass < 2 ? 0 : 60 * SECOND;
    }
    cr_assert_eq(rig->gate.loop.conn_count, 0);
}

Test(http_server, a_connection_too_many_is_told_so)
{
    struct rig *rig = rig_start("limits: {max_connections: 1}");
    expect_contains(rig_ask(rig, GET("/open", ""), 503), "too_many_connections");
    cr_assert(rig->has_ended);
}

Test(http_server, a_late_answer_keeps_its_place_or_is_cancelled)
{
    struct rig *rig = rig_start("");
    cr_assert_str_empty(rig_say(rig, GET("/later?q=kept", "") GET("/echo/next/one", "")));
    cr_assert_str_empty(rig_let_pass(rig, 3600 * SECOND));
    http_respond_error(rig->held, 409, "late", "%s", http_query(rig->held, "q"));
    expect_contains(strstr(rig_say(rig, ""), "kept"), "next|one");

    rig_say(rig, GET("/later", ""));
    cr_assert_eq(rig->releases, 0);
    rig_hang_up(rig);
    rig_let_pass(rig, 10 * SECOND); /* until then, it may have closed only its sending side */
    cr_assert_eq(rig->releases, 1);
}

Test(http_server, a_peer_that_half_closes_gets_all_of_a_large_answer)
{
    struct rig *rig = rig_start("");
    const struct bytes request = BYTES(GET("/large", ""));
    send(rig->fd, request.data, request.len, 0);
    shutdown(rig->fd, SHUT_WR);
    cr_assert_eq(strlen(strchr(rig_say(rig, ""), '~')), RIG_LARGE_SIZE);
    cr_assert(rig->has_ended);
}

Test(http_server, a_peer_that_half_closes_still_gets_a_late_answer)
{
    struct rig *rig = rig_start("");
    rig_say(rig, GET("/later", ""));
    shutdown(rig->fd, SHUT_WR);
    rig_say(rig, "");
    cr_assert_str_empty(rig_let_pass(rig, 9 * SECOND));
    http_respond_error(rig->held, 409, "late", "worth the wait");
    expect_contains(rig_say(rig, ""), "worth the wait");
    cr_assert(rig->has_ended);
}

static const char *push(struct rig *rig, const char *piece, enum http_flow flow)
{
    rig->next_piece = piece;
    rig->next_flow = flow;
    http_stream_wake(rig->held);
    return rig_say(rig, "");
}

Test(http_server, a_stream_is_pulled_in_chunks_and_a_cut_one_has_no_end)
{
    struct rig *rig = rig_start("");
    expect_contains(rig_ask(rig, GET("/stream", ""), 200), CHUNKED);
    cr_assert_str_eq(push(rig, "first piece", HTTP_FLOW_WAIT), "0000000b\r\nfirst piece\r\n");
    cr_assert_str_empty(push(rig, NULL, HTTP_FLOW_WAIT));
    cr_assert_str_eq(push(rig, "last", HTTP_FLOW_END), "00000004\r\nlast\r\n0\r\n\r\n");
    cr_assert(rig->releases == 1 && !rig->has_ended);

    rig_say(rig, GET("/stream", ""));
    cr_assert_str_empty(push(rig, NULL, HTTP_FLOW_BROKEN));
    cr_assert(rig->releases == 2 && rig->has_ended);

    rig_ask(rig, GET("/stream", ""), 200);
    rig_hang_up(rig);
    cr_assert_eq(rig->releases, 3);

    cr_assert_null(strstr(rig_ask(rig, "GET /stream HTTP/1.0\r\n\r\n", 200), "chunked"));
    cr_assert_str_eq(push(rig, "bare", HTTP_FLOW_END), "bare");
    cr_assert(rig->has_ended);
}
