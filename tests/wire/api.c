#include "tests/support/credentials.h"
#include "tests/support/openapi.h"
#include "tests/support/scenario.h"

#define GET(path) http(broker, "GET", path, .status = 200).json

/* A subscriber to `filter` whose queue is stopped. */
static struct client *stalled(struct broker *broker, const char *id, const char *filter)
{
    struct client *client = client_connect(broker, id, ONE_AT_A_TIME);
    plug(client);
    subscribe(client, filter, .qos = 1);
    return client;
}

static void expect_page(struct broker *broker, const char *query, const char *wanted, int total)
{
    struct json_object *page = GET(textf("/v1/clients?%s", query));
    const char *ids = "";
    for (size_t i = 0; i < json_object_array_length(json_at(page, "/clients")); i++)
        ids = textf("%s%s%s", ids, i ? " " : "", json_text_at(page, textf("/clients/%zu/id", i)));
    cr_assert_str_eq(ids, wanted, "?%s gave \"%s\", not \"%s\"", query, ids, wanted);
    cr_assert_eq(json_int_at(page, "/total"), total);
}

Test(api, the_list_is_sorted_filtered_and_paged)
{
    struct broker *broker = broker_start(SLOW_POLICY("conflate: ['#']"));
    expect_page(broker, "", "", 0);
    struct client *feed = client_connect(broker, "feed");
    stalled(broker, "old", "old");
    stalled(broker, "deep", "deep");
    stalled(broker, "slow", "slow");
    disconnect(client_connect(broker, "gone", .persistent = true));
    publish(feed, "old", text_repeat("x", 1000), .qos = 1);
    let_time_pass(20 * MILLISECOND);
    publish_series(feed, 5, "deep", .qos = 1);
    let_time_pass(20 * MILLISECOND);
    publish_series(feed, 9, "slow", .qos = 1);
    let_time_pass(20 * MILLISECOND);

    expect_page(broker, "sort=conflated&limit=1", "slow", 5);
    expect_page(broker, "", "old deep slow feed gone", 5);
    expect_page(broker, "order=asc", "feed gone slow deep old", 5);
    expect_page(broker, "sort=queued&limit=2", "deep old", 5);
    expect_page(broker, "sort=queued_bytes&limit=2", "old deep", 5);
    expect_page(broker, "sort=id&offset=1&limit=2", "feed gone", 5);
    expect_page(broker, "sort=id&order=desc&offset=3", "feed deep", 5);
    expect_page(broker, "offset=9223372036854775807", "", 5);
    expect_page(broker, "search=EE&sort=id", "deep feed", 2);
    expect_page(broker, "policy=slow&connected=&search=", "slow", 1);
    expect_page(broker, "connected=false", "gone", 1);
    expect_page(broker, "waiting_on=acks", "old deep slow", 3);
    broker_stop(broker);
}

Test(api, a_client_is_shown_in_full_whatever_its_id)
{
    struct broker *broker =
        broker_start(POLICY("throttle: {bytes_per_second: 1MB}, priority: [p]"));
    struct client *client = client_connect(broker, "a/b \"<é>\x1b");
    subscribe(client, "$share/g/t/#", .qos = 1);
    publish(client, "$weir/policy", "{\"conflate\": [\"c\"]}", .qos = 1);
    publish(client, "t/1", "hello", .qos = 1);
    struct message message = expect_unacked(client, "t/1", "hello", .qos = 1);

    struct json_object *shown = expect_balance(broker, "a%2Fb%20%22%3C%C3%A9%3E%1B");
    cr_assert_str_eq(json_text_at(shown, "/id"), client->options.id);
    cr_assert_eq(json_int_at(shown, "/sent_bytes"), (int64_t)message.size);
    expect_json(shown, "/in_flight", "1");
    expect_json(shown, "/throttle", "{'bytes_per_second': 1000000}");
    expect_json(shown, "/priority", "['p']");
    expect_json(shown, "/requested", "{'conflate': ['c']}");
    expect_json(shown, "/override", "null");
    expect_json(shown, "/subscriptions", "[{'filter': '$share/g/t/#', 'qos': 1}]");
    expect_contains(json_text_at(shown, "/address"), "127.0.0.1:");
    broker_stop(broker);
}

Test(api, disconnecting_keeps_a_persistent_session_unless_told_otherwise)
{
    struct broker *broker = broker_start("");
    struct client *watcher = client_connect(broker, "watcher");
    subscribe(watcher, "wills");
    struct client *client =
        client_connect(broker, "c", .persistent = true, .will = {"wills", "bye"});
    expect_json(http(broker, "DELETE", "/v1/clients/c", .status = 200).json, "",
                "{'id': 'c', 'was_connected': true, 'session_ended': false}");
    expect_disconnect(client, MQTT_ADMINISTRATIVE_ACTION);
    expect_message(watcher, "wills", "bye");
    expect_json(GET("/v1/clients/c"), "/address", "null");
    expect_json(http(broker, "DELETE", "/v1/clients/c?end_session=true", .status = 200).json, "",
                "{'id': 'c', 'was_connected': false, 'session_ended': true}");
    http(broker, "GET", "/v1/clients/c", .status = 404);
    broker_stop(broker);
}

Test(api, overrides_wait_for_their_client_and_are_bounded)
{
    struct broker *broker = broker_start("limits: {max_overrides: 2}\n" POLICY("conflate: [c]"));
    const char *body = "{\"throttle\": {\"message_interval\": \"1h\"}, \"queue\": null}";
    for (const char *const *id = WORDS("a", "b", "a"); *id; id++)
        http(broker, "PUT", textf("/v1/clients/%s/policy", *id), .body = body, .status = 200);
    expect_json(http(broker, "PUT", "/v1/clients/c/policy", .body = body, .status = 409).json,
                "/error/code", "'too_many_overrides'");
    for (int i = 0; i < 2; i++) {
        struct client *client = client_connect(broker, "b");
        expect_json(GET("/v1/clients/b"), "/throttle", "{'message_interval': '1h'}");
        expect_json(GET("/v1/clients/b"), "/conflate", "['c']");
        disconnect(client);
    }
    expect_json(
        GET("/v1/overrides?offset=1"), "/overrides",
        "[{'id': 'b', 'connected': false, 'override': {'throttle': {'message_interval': '1h'}}}]");
    http(broker, "DELETE", "/v1/clients/a/policy", .status = 200);
    http(broker, "PUT", "/v1/clients/b/policy", .body = "{}", .status = 200);
    expect_json(GET("/v1/overrides"), "/total", "0");
    broker_stop(broker);
}

Test(api, bad_input_is_named_and_changes_nothing)
{
    static const struct {
        const char *method, *path, *body;
        int status;
        const char *named;
    } cases[] = {
        {"PUT", "/v1/clients/c/policy", "", 400, "JSON"},
        {"PUT", "/v1/clients/c/policy", "{\"throttle\": ", 400, "JSON"},
        {"PUT", "/v1/clients/c/policy", "[]", 400, "a list"},
        {"PUT", "/v1/clients/c/policy", "null", 400, "JSON"},
        {"PUT", "/v1/clients/c/policy", "{\"throtle\": {}}", 400, "throtle"},
        {"PUT", "/v1/clients/c/policy", "{\"priority\": []}", 400, "priority"},
        {"PUT", "/v1/clients/c/policy", "{\"throttle\": {\"messages_per_second\": 0}}", 400,
         "messages_per_second"},
        {"PUT", "/v1/clients/c/policy", "{\"throttle\": \"unthrottled\", \"conflate\": [\"#/a\"]}",
         400, "#/a"},
        {"PUT", "/v1/clients/c/policy", "{\"queue\": {\"overflow\": \"drop\"}}", 400, "overflow"},
        {"DELETE", "/v1/clients/c/policy?force=true", NULL, 400, "force"},
        {"DELETE", "/v1/clients/c?end_session=maybe", NULL, 400, "end_session"},
        {"DELETE", "/v1/clients/nobody", NULL, 404, "nobody"},
        {"GET", "/v1/clients?sort=lag", NULL, 400, "oldest_ms"},
        {"GET", "/v1/clients?limit=1001", NULL, 400, "limit"},
        {"GET", "/v1/clients?offset=-1", NULL, 400, "offset"},
        {"GET", "/v1/clients?serch=c", NULL, 400, "did you mean \"search\""},
        {"GET", "/v1/explain?listener=nowhere", NULL, 400, "nowhere"},
        {"GET", "/v1/explain?role=nobody", NULL, 400, "nobody"},
        {"POST", "/v1/publish/t?qos=3", "x", 400, "qos"},
        {"POST", "/v1/publish/t?retian=true", "x", 400, "retian"},
        {"POST", "/v1/publish/t/%23", "x", 400, "t/#"},
        {"POST", "/v1/publish/t/1/2/3/4", "x", 400, "max_topic_depth"},
        {"POST", "/v1/publish/t?retain=true", "x", 429, "max_retained_bytes"},
        {"POST", "/v1/publish/$SYS/t", "x", 403, "$SYS/t"},
        {"POST", "/v1/publish/$weir/notices", "x", 403, "$weir/notices"},
    };
    struct broker *broker =
        broker_start("limits: {max_topic_depth: 4, max_retained_bytes: 1, max_packet_size: 1KiB}");
    struct client *client = client_connect(broker, "c");
    subscribe(client, "#");
    http(broker, "PUT", "/v1/clients/c/policy",
         .body = "{\"throttle\": {\"burst\": \"1s\", \"messages_per_second\": 5}}", .status = 200);
    struct json_object *before = GET("/v1/clients/c");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct http_answer answer = http(broker, cases[i].method, cases[i].path,
                                         .body = cases[i].body, .status = cases[i].status);
        expect_contains(json_text_at(answer.json, "/error/message"), cases[i].named);
    }
    http(broker, "POST", "/v1/publish/t", .body = text_repeat("x", 1023), .status = 413);
    cr_assert(json_object_equal(before, GET("/v1/clients/c")));
    broker_stop(broker);
}

Scenario(api, publishing_reaches_subscribers_and_can_retain)
{
    struct client *client = client_connect(broker, "c");
    subscribe(client, "#", .qos = 2);
    http(broker, "POST", "/v1/publish/a/b%20c", .body = "1", .status = 200);
    expect_message(client, "a/b c", "1");
    http(broker, "POST", "/v1/publish/kept?qos=1&retain=true", .body = "2", .status = 200);
    expect_message(client, "kept", "2", .qos = 1);
    subscribe(client, "kept", .qos = 1);
    expect_message(client, "kept", "2", .qos = 1, .retain = true);
    http(broker, "POST", "/v1/publish/kept?retain=true", .body = "", .status = 200);
    expect_json(GET("/v1/stats"), "/retained", "0");
}

static const char *with_users(const char *more)
{
    const char *hash = quick_hash("secret");
    return textf(
        "roles: [{name: boss, admin: true}, {name: phone, publish: ['of/%%u', 'id/%%c']}]\n"
        "users: [{name: root, role: boss, password_hash: '%s'},\n"
        "        {name: ada, role: phone, password_hash: '%s'}]\n%s",
        hash, hash, more);
}

#define AS(name) .user = (name), .password = "secret"

Test(api, publishing_needs_its_right_and_the_rest_needs_admin)
{
    struct broker *broker = broker_start(with_users(""));
    http(broker, "GET", "/healthz", .status = 200);
    http(broker, "POST", "/v1/publish/of/ada", .status = 401);
    http(broker, "POST", "/v1/publish/of/ada", AS("ada"), .status = 200);
    http(broker, "POST", "/v1/publish/of/root", AS("ada"), .status = 403);
    http(broker, "POST", "/v1/publish/id/", AS("ada"), .status = 403);
    http(broker, "POST", "/v1/publish/of/root", AS("root"), .status = 403);
    for (const char *const *path = WORDS("/v1/clients", "/v1/clients/c/policy", "/v1/overrides",
                                         "/v1/policies", "/v1/explain", "/v1/stats", "/metrics");
         *path; path++) {
        http(broker, "GET", *path, .status = 401);
        http(broker, "GET", *path, AS("ada"), .status = 403);
        http(broker, "GET", *path, AS("root"), .status = 200);
    }
    http(broker, "POST", "/v1/reload", AS("ada"), .status = 403);
    http(broker, "GET", "/v1/clients/c", AS("ada"), .status = 403);
    http(broker, "DELETE", "/v1/clients/c", AS("ada"), .status = 403);
    http(broker, "PUT", "/v1/clients/c/policy", .body = "{}", AS("ada"), .status = 403);
    http(broker, "DELETE", "/v1/clients/c/policy", AS("ada"), .status = 403);
    broker_stop(broker);
}

Test(api, explain_says_why_each_earlier_policy_did_not_match)
{
    struct broker *broker =
        broker_start(with_users("policies: [{name: bosses, match: {role: boss}},\n"
                                "  {name: adas, match: {user: ada, client_id: 'tv-*'}}, {name: "
                                "phones, match: {role: 'ph*'}}]"));
    struct json_object *answer =
        http(broker, "GET", "/v1/explain?user=ada&client_id=p", AS("root")).json;
    expect_json(answer, "/policy/name", "'phones'");
    expect_json(answer, "/skipped",
                "[{'policy': 'bosses', 'key': 'role', 'pattern': 'boss', 'value': 'phone'},"
                " {'policy': 'adas', 'key': 'client_id', 'pattern': 'tv-*', 'value': 'p'}]");
    const char *path = "/v1/explain?client_id=tv-1";
    answer = http(broker, "GET", path, AS("root")).json;
    expect_json(answer, "/policy/name", "'default'");
    expect_json(answer, "/skipped/1/value", "null");
    client_connect(broker, "tv-1", AS("ada"));
    expect_json(http(broker, "GET", path, AS("root")).json, "/policy/name", "'adas'");
    expect_json(http(broker, "GET", "/v1/clients?search=ada", AS("root")).json, "/clients/0/policy",
                "'adas'");
    broker_stop(broker);
}

Test(api, with_no_access_rules_a_policy_can_match_the_anonymous_role)
{
    struct broker *broker = broker_start(POLICY("match: {role: anonymous}"));
    client_connect(broker, "c");
    expect_json(GET("/v1/clients/c"), "/policy", "'all'");
    expect_json(GET("/v1/explain"), "/policy/name", "'all'");
    broker_stop(broker);
}

Test(api, totals_are_settled_and_outlast_sessions_and_policies)
{
    struct broker *broker = broker_start(SLOW_POLICY("conflate: ['#']"));
    struct client *slow = stalled(broker, "slow", "t");
    publish_series(client_connect(broker, "feed"), 10, "t", .qos = 1);
    struct json_object *stats = GET("/v1/stats");
    expect_json(stats, "/received", "11");
    expect_json(stats, "/connected", "2");
    expect_json(stats, "/waiting/acks", "1");
    expect_json(stats, "/policies/0/conflated", "9");
    expect_json(stats, "/policies/0/queued", "1");
    expect_json(stats, "/policies/1/matched", "0");
    disconnect(slow);
    http(broker, "POST", "/v1/reload", .status = 200);
    expect_json(GET("/v1/stats"), "/policies/0/dropped", "1");
    broker_configure(broker, "");
    http(broker, "POST", "/v1/reload", .status = 200);
    stats = GET("/v1/stats");
    expect_json(stats, "/matched", "11");
    expect_json(stats, "/sent", "1");
    expect_json(stats, "/policies/0/matched", "0");
    broker_stop(broker);
}

Test(api, a_caller_may_leave_before_its_answer)
{
    struct broker *broker = broker_start("");
    client_connect(broker, "c");
    for (int i = 0; i < 40; i++) {
        struct stream stream =
            stream_open(broker, (struct stream_options){.listener = LISTENER_HTTP});
        stream_write(&stream, bytes_str(textf("GET /v1/%s HTTP/1.1\r\nHost: localhost\r\n\r\n",
                                              i % 2 ? "clients" : "stats")));
        stream_reset(&stream);
    }
    expect_page(broker, "", "c", 1);
    broker_stop(broker);
}

/* Returns how many members the schema names, all of which `answer` must have. */
static int expect_members(struct json_object *openapi, struct json_object *schema,
                          struct json_object *answer)
{
    schema = openapi_resolve(openapi, schema);
    struct json_object *parts = json_object_object_get(schema, "allOf");
    int count = 0;
    for (size_t i = 0; parts && i < json_object_array_length(parts); i++)
        count += expect_members(openapi, json_object_array_get_idx(parts, i), answer);
    if (parts)
        return count;
    json_object_object_foreach (json_at(schema, "/properties"), name, unused) {
        (void)unused;
        json_at(answer, textf("/%s", name));
        count++;
    }
    return count;
}

Test(api, answers_have_the_members_that_the_openapi_file_names)
{
    static const char *const calls[][3] = {
        {"GET", "/v1/clients"},
        {"GET", "/v1/clients/{id}", "/v1/clients/c"},
        {"GET", "/v1/clients/{id}/policy", "/v1/clients/c/policy"},
        {"GET", "/v1/overrides"},
        {"GET", "/v1/policies"},
        {"GET", "/v1/explain"},
        {"GET", "/v1/stats"},
        {"GET", "/healthz"},
        {"POST", "/v1/reload"},
        {"POST", "/v1/publish/{topic}", "/v1/publish/t"},
        {"DELETE", "/v1/clients/{id}", "/v1/clients/c"},
    };
    struct broker *broker = broker_start("");
    struct json_object *openapi = openapi_load();
    client_connect(broker, "c");
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const char *method = calls[i][0], *path = calls[i][1];
        struct json_object *item = json_object_object_get(json_at(openapi, "/paths"), path);
        const char *pointer = *method == 'G' ? "/get" : *method == 'P' ? "/post" : "/delete";
        struct json_object *response =
            openapi_resolve(openapi, json_at(json_at(item, pointer), "/responses/200"));
        struct json_object *answer =
            http(broker, method, calls[i][2] ? calls[i][2] : path, .status = 200).json;
        cr_assert_eq(
            expect_members(openapi, json_at(response, "/content/application~1json/schema"), answer),
            json_object_object_length(answer), "%s %s has a member that is not described", method,
            path);
    }
    broker_stop(broker);
}
