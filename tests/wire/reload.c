/* Retuning connected clients, by a reload and by an override. */
#include "tests/support/credentials.h"
#include "tests/support/scenario.h"

#define STOPPED "throttle: {message_interval: 1h}"

static void reload(struct broker *broker, const char *yaml)
{
    broker_configure(broker, yaml);
    http(broker, "POST", "/v1/reload", .status = 200);
}

static void override(struct broker *broker, const char *id, const char *json)
{
    http(broker, json ? "PUT" : "DELETE", textf("/v1/clients/%s/policy", id), .body = json,
         .status = 200);
}

/* Under STOPPED: it has had 0 on the topic t, and 1 to 9 wait. */
static struct client *with_backlog(struct broker *broker, uint8_t qos)
{
    struct client *slow = client_connect(broker, "slow");
    subscribe(slow, "#", .qos = 1);
    publish_series(client_connect(broker, "feed"), 10, "t", .qos = qos);
    expect_series(slow, 0, 0);
    expect_counters(broker, "slow", .sent = 1, .queued = 9, .waiting_on = "throttle");
    return slow;
}

Test(reload, a_signal_retunes_a_client_and_keeps_its_queue)
{
    struct broker *broker = broker_start(SLOW_POLICY(STOPPED));
    struct client *slow = with_backlog(broker, 0);
    broker_configure(broker, SLOW_POLICY("throttle: {message_interval: 1ms}"));
    broker_signal(broker, SIGHUP);
    expect_series(slow, 1, 9);
    expect_counters(broker, "slow", .sent = 10);
    broker_stop(broker);
}

Test(reload, grants_no_fresh_burst)
{
    struct broker *broker = broker_start(SLOW_POLICY(STOPPED));
    struct client *slow = with_backlog(broker, 0);
    reload(broker, POLICY(STOPPED));
    override(broker, "slow", "{\"throttle\": {\"message_interval\": \"2h\"}}");
    override(broker, "slow", NULL);
    expect_nothing(slow);
    expect_counters(broker, "slow", .sent = 1, .queued = 9);
    expect_json(expect_balance(broker, "slow"), "/policy", "'all'");
    broker_stop(broker);
}

Test(reload, an_override_acts_at_once_outlasts_a_reload_and_can_be_removed)
{
    struct broker *broker = broker_start(SLOW_POLICY(STOPPED));
    struct client *slow = with_backlog(broker, 1);
    override(broker, "slow", "{\"throttle\": {\"messages_per_second\": 1000}}");
    expect_series(slow, 1, 9);
    reload(broker, SLOW_POLICY(STOPPED));
    publish_series(client_connect(broker, "other"), 3, "t");
    expect_series(slow, 0, 2);
    override(broker, "slow", NULL);
    publish_series(client_connect(broker, "another"), 3, "t");
    await_client(broker, "slow", "/waiting_on", "throttle");
    expect_json(expect_balance(broker, "slow"), "/throttle", "{'message_interval': '1h'}");
    broker_stop(broker);
}

Test(reload, turning_conflation_on_folds_a_backlog)
{
    for (uint8_t qos = 0; qos <= 1; qos++) {
        struct broker *broker = broker_start(SLOW_POLICY(STOPPED));
        struct client *slow = with_backlog(broker, qos), *feed = client_connect(broker, "other");
        publish_series(feed, 2, "kept", .qos = qos);
        if (qos)
            override(broker, "slow", "{\"conflate\": [\"t\"]}");
        else
            reload(broker, SLOW_POLICY(STOPPED ", conflate: [t]"));
        expect_counters(broker, "slow", .sent = 1, .conflated = 8, .queued = 3);
        publish(feed, "t", "10", .qos = qos);
        reload(broker, "");
        const char *last = "";
        for (int i = 0; i < json_int_at(expect_balance(broker, "slow"), "/sent") - 1; i++) {
            struct message message = receive(slow);
            last = strcmp(message.topic, "t") ? last : message.payload;
        }
        cr_assert_str_eq(last, "10");
        expect_counters(broker, "slow", .sent = 4, .conflated = 9);
        broker_stop(broker);
    }
}

Test(reload, turning_conflation_off_keeps_the_waiting_value_and_all_that_follow)
{
    struct broker *broker = broker_start(SLOW_POLICY(STOPPED));
    struct client *slow = with_backlog(broker, 0);
    reload(broker, SLOW_POLICY(STOPPED ", conflate: [t]"));
    reload(broker, SLOW_POLICY(STOPPED));
    publish_series(client_connect(broker, "other"), 3, "t");
    reload(broker, "");
    expect_series(slow, 9, 9);
    expect_series(slow, 0, 2);
    broker_stop(broker);
}

Test(reload, turning_priority_on_moves_what_already_waits)
{
    struct broker *broker = broker_start(SLOW_POLICY(STOPPED));
    struct client *slow = with_backlog(broker, 0);
    publish_series(client_connect(broker, "other"), 2, "alarm");
    reload(broker, SLOW_POLICY("priority: [alarm]"));
    expect_message(slow, "alarm", "0");
    expect_message(slow, "alarm", "1");
    expect_series(slow, 1, 9);
    broker_stop(broker);
}

Test(reload, limits_reach_connected_clients)
{
    struct broker *broker = broker_start(SLOW_POLICY(STOPPED));
    struct client *slow = with_backlog(broker, 0), *feed = client_connect(broker, "other");
    reload(broker, "limits: {max_subscriptions: 1, max_packet_size: 1KiB}\n" SLOW_POLICY(
                       STOPPED ", queue: {max_messages: 3, overflow: drop_oldest}"));
    expect_counters(broker, "slow", .sent = 1, .queued = 9);
    publish(feed, "t", "10");
    expect_counters(broker, "slow", .sent = 1, .dropped = 7, .queued = 3);
    subscribe(slow, "more", .refused = MQTT_QUOTA_EXCEEDED);
    send_publish(feed, "t", text_repeat("x", 2000));
    expect_disconnect(feed, MQTT_PACKET_TOO_LARGE);
    broker_stop(broker);
}

Test(reload, a_lower_limit_spares_the_backlog_and_bounds_what_is_added)
{
    struct broker *broker = broker_start(SLOW_POLICY(STOPPED));
    struct client *slow = with_backlog(broker, 0), *feed = client_connect(broker, "other");
    override(broker, "slow", "{\"queue\": {\"max_messages\": 3}}");
    broker_await_log(broker, "over its new limit");
    publish_series(feed, 3, "t");
    reload(broker, SLOW_POLICY(STOPPED)); /* which grants no more room */
    expect_counters(broker, "slow", .sent = 1, .queued = 12);
    publish(feed, "t", "one too many");
    expect_disconnect(slow, MQTT_QUOTA_EXCEEDED);
    broker_stop(broker);
}

Test(reload, a_lower_stored_limit_does_not_end_a_session_and_holds_once_it_has_caught_up)
{
    struct broker *broker = broker_start("");
    struct client *away = client_connect(broker, "slow", .persistent = true),
                  *feed = client_connect(broker, "feed");
    subscribe(away, "t", .qos = 1);
    disconnect(away);
    publish_series(feed, 20, "t", .qos = 1, .len = 1000);
    reload(broker, SLOW_POLICY("queue: {max_stored_bytes: 8KiB}"));
    publish(feed, "t", "20", .qos = 1);
    broker_stop(broker);
    broker_restart(broker);
    feed = client_connect(broker, "feed");
    publish(feed, "t", "21", .qos = 1);
    away = client_connect(broker, "slow", .persistent = true);
    expect_series(away, 0, 21);
    disconnect(away);
    disconnect(client_connect(broker, "slow", .persistent = true));
    publish_series(feed, 10, "t", .qos = 1, .len = 1000);
    broker_await_log(broker, "overflowed queue.max_stored_bytes");
    broker_stop(broker);
}

static void expect_refusal(struct broker *broker, const char *yaml, int status, const char *named)
{
    broker_configure(broker, yaml);
    expect_contains(
        json_text_at(http(broker, "POST", "/v1/reload", .status = status).json, "/error/message"),
        named);
    broker_await_log(broker, named);
    expect_contains(http(broker, "GET", "/metrics").body, "\nweir_last_reload_failed 1\n");
    expect_json(http(broker, "GET", "/v1/policies").json, "/policies/0/name", "'slow'");
    expect_counters(broker, "slow", .sent = 1, .queued = 9);
}

Test(reload, a_bad_file_or_one_that_needs_a_restart_changes_nothing)
{
    struct broker *broker = broker_start(SLOW_POLICY(STOPPED));
    broker_allow_error(broker, "reload changed nothing");
    struct client *slow = with_backlog(broker, 0);
    expect_refusal(broker, POLICY("throttle: unthrottled") "limits: {max_pakcet_size: 1MB}", 422,
                   "weir.yaml:2");
    expect_refusal(broker, "tokens: {algorithm: ES256, key: missing.pem}", 422, "missing.pem");
    expect_refusal(broker, "data_dir: elsewhere", 409, "data_dir");
    expect_refusal(broker, "listeners: [{protocol: mqtt, address: '127.0.0.1:0'}]", 409,
                   "number of listeners");
    expect_refusal(broker,
                   "listeners: [{protocol: mqtt, address: '127.0.0.1:0'},\n"
                   "            {protocol: http, address: '127.0.0.2:0'}]",
                   409, "listeners[1].address");
    reload(broker, "");
    expect_series(slow, 1, 9);
    expect_contains(http(broker, "GET", "/metrics").body, "\nweir_last_reload_failed 0\n");
    broker_stop(broker);
}

static bool have_same_certificate(const struct client *a, const struct client *b)
{
    return !X509_cmp(SSL_get0_peer_certificate(a->stream.tls),
                     SSL_get0_peer_certificate(b->stream.tls));
}

Test(reload, a_renewed_certificate_serves_new_connections_and_drops_none)
{
    struct broker *broker = broker_start("", .tls = true);
    broker_allow_error(broker, "reload changed nothing");
    struct client *before = client_connect(broker, "before", .tls = true);
    struct client *browser = client_connect(broker, "browser", .tls = true, .websocket = true);
    file_write(broker->folder, "server.key", "half written");
    http(broker, "POST", "/v1/reload", .tls = true, .status = 422);
    cr_assert(have_same_certificate(before, client_connect(broker, "between", .tls = true)));
    certificate_issue(broker->folder, "server");
    http(broker, "POST", "/v1/reload", .tls = true, .status = 200);
    cr_assert_not(have_same_certificate(before, client_connect(broker, "after", .tls = true)));
    ping(before);
    ping(browser);
    broker_stop(broker);
}

#define AS(name) .user = (name), .password = "secret"

static const char *trusting(const char *key)
{
    const char *tls =
        textf("address: '127.0.0.1:0', tls: {cert: server.pem, key: server.key, %s}", key);
    return textf(
        "listeners: [{protocol: mqtt, address: '127.0.0.1:0'}, {protocol: http, address: "
        "'127.0.0.1:0'}, {protocol: mqtt, %s}]\n"
        "anonymous: {admin: true}\nroles: [{name: phone}]\nusers: [{name: client, role: phone}]",
        tls);
}

Test(reload, a_client_goes_when_its_certificate_is_no_longer_trusted)
{
    struct broker *broker = broker_start(trusting("client_ca: ca.pem"), .tls = true);
    const char *elsewhere = scratch_folder();
    certificates_make(elsewhere);
    const char *other = file_read(textf("%s/ca.pem", elsewhere));
    file_write(broker->folder, "other.pem", other);
    file_write(broker->folder, "both.pem",
               textf("%s%s", other, file_read(broker_path(broker, "ca.pem"))));
    expect_status(run("openssl", "req", "-x509", "-subj", "/CN=ca", "-key",
                      broker_path(broker, "ca.key"), "-out", broker_path(broker, "renewed.pem")),
                  0);
    struct client *bare = client_connect(broker, "bare", .tls = true);
    for (const char *const *key = WORDS("client_ca: other.pem", ""); *key; key++) {
        reload(broker, trusting("client_ca: ca.pem"));
        struct client *holder =
            client_connect(broker, "holder", .tls = true, .certificate = "client");
        struct client *late = client_open(broker, "late", .tls = true, .certificate = "client");
        reload(broker, trusting("client_ca: both.pem"));
        reload(broker, trusting("client_ca: renewed.pem"));
        ping(holder);
        reload(broker, trusting(*key));
        expect_disconnect(holder, MQTT_NOT_AUTHORIZED);
        send_bytes(late, connect_bytes(late));
        expect_packet(late, MQTT_CONNACK);
        expect_json(expect_balance(broker, "late"), "/role", "'anonymous'");
    }
    ping(bare);
    broker_stop(broker);
}

static const char *rules(const char *hash, const char *rights, const char *users, const char *more)
{
    return textf("roles: [{name: boss, admin: true, publish: ['#']}, {name: phone, %s}]\n"
                 "users: [{name: ada, role: phone, password_hash: '%s'},\n"
                 "        {name: %s, password_hash: '%s'}]\n%s",
                 rights, hash, users, hash, more);
}

Test(reload, lost_rights_cover_what_is_queued_and_new_policies_come_with_them)
{
    const char *hash = quick_hash("secret"), *root = "root, role: boss";
    struct broker *broker =
        broker_start(rules(hash, "subscribe: ['#'], publish: [out]", root, SLOW_POLICY(STOPPED)));
    struct client *slow = client_connect(broker, "slow", AS("ada")),
                  *feed = client_connect(broker, "feed", AS("root"));
    subscribe(slow, "open/#");
    subscribe(slow, "closed");
    for (const char *const *topic = WORDS("open/1", "closed", "open/denied", "open/2"); *topic;
         topic++)
        publish(feed, *topic, "x", .qos = 1);
    expect_message(slow, "open/1", "x");
    broker_configure(broker,
                     rules(hash, "subscribe: ['open/#'], deny_subscribe: [open/denied]", root, ""));
    http(broker, "POST", "/v1/reload", AS("root"), .status = 200);
    publish(feed, "closed", "y", .qos = 1);
    expect_message(slow, "open/2", "x");
    expect_nothing(slow);
    cr_assert_eq(try_publish(slow, "out", "x", .qos = 1), MQTT_NOT_AUTHORIZED);
    expect_json(http(broker, "GET", "/v1/clients/slow", AS("root")).json, "/dropped", "2");
    broker_stop(broker);
}

Test(reload, an_operator_who_removes_their_own_user_is_answered_and_then_refused)
{
    const char *hash = quick_hash("secret");
    struct broker *broker = broker_start(rules(hash, "admin: false", "root, role: boss", ""));
    struct client *ada = client_connect(broker, "a", AS("ada")),
                  *root = client_connect(broker, "r", AS("root"));
    broker_configure(broker, rules(hash, "admin: false", "heir, role: boss", ""));
    http(broker, "POST", "/v1/reload", AS("root"), .status = 200);
    expect_disconnect(root, MQTT_NOT_AUTHORIZED);
    ping(ada);
    http(broker, "GET", "/v1/stats", AS("root"), .status = 401);
    expect_json(http(broker, "GET", "/v1/stats", AS("heir")).json, "/connected", "1");
    broker_stop(broker);
}
