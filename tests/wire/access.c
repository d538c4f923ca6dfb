#include "tests/support/credentials.h"
#include "tests/support/dialogue.h"
#include "tests/support/http.h"

#include <sys/socket.h>

#define AS(name) .user = (name), .password = "secret"

#define ROLES                                                                                  \
    "roles:\n"                                                                                 \
    "- {name: boss, publish: ['#', '$SYS/#'], subscribe: ['#', '$SYS/#'], admin: true}\n"      \
    "- {name: phone, publish: ['dev/%c/#'], subscribe: ['prices/#', 'dev/%c/#', 'of/%u/#'],\n" \
    "   deny_subscribe: ['prices/internal/#'], max_connections: 2}\n"

/* root is a boss; ada and bob have phones, and so has "client", with only a certificate. */
static const char *rules_with(const char *hash, const char *more)
{
    const char *yaml = ROLES "users:\n- {name: client, role: phone}\n";
    for (const char *const *user =
             WORDS("root, role: boss", "ada, role: phone", "bob, role: phone");
         *user; user++)
        yaml = textf("%s- {name: %s, password_hash: '%s'}\n", yaml, *user, hash);
    return textf("%s%s\n", yaml, more);
}

static const char *rules(const char *more)
{
    return rules_with(quick_hash("secret"), more);
}

Test(access, only_the_right_password_gets_in)
{
    struct broker *broker = broker_start(rules(""));
    ping(client_connect(broker, "a", AS("ada")));
    ping(client_connect(broker, "b", AS("bob"), .version = MQTT_V311, .websocket = true));
    for (enum mqtt_version version = MQTT_V311; version <= MQTT_V5; version++) {
        client_connect(broker, "c", .version = version, .refused = MQTT_NOT_AUTHORIZED);
        client_connect(broker, "c", .version = version, AS("eve"), .refused = MQTT_BAD_CREDENTIALS);
        client_connect(broker, "c", .version = version, .user = "ada", .password = "guess",
                       .refused = MQTT_BAD_CREDENTIALS);
    }
    cr_assert(!strstr(broker_log(broker), "secret") && !strstr(broker_log(broker), "guess"));
    broker_stop(broker);
}

Test(access, packets_behind_connect_wait_for_its_verdict)
{
    struct broker *broker = broker_start(rules(""));
    struct client *root = client_connect(broker, "root", AS("root"));
    subscribe(root, "dev/#");
    for (const char *const *password = WORDS("guess", "secret"); *password; password++) {
        struct client *hasty = client_open(broker, "a", .user = "ada", .password = *password);
        struct buf burst = {0};
        buf_append(&burst, connect_bytes(hasty));
        buf_append(&burst, message_bytes(hasty, &MESSAGE("dev/a/x", *password)));
        send_bytes(hasty, scratch_take(&burst));
        expect_packet(hasty, MQTT_CONNACK);
    }
    expect_message(root, "dev/a/x", "secret");
    broker_stop(broker);
}

Test(access, a_role_bounds_publishing_and_subscribing)
{
    struct broker *broker = broker_start(rules(""));
    struct client *root = client_connect(broker, "root", AS("root"));
    struct client *ada = client_connect(broker, "7", AS("ada"));
    subscribe(root, "#");
    subscribe(ada, "of/ada/+");
    for (const char *const *filter =
             WORDS("#", "dev/+/x", "of/bob/+", "prices/internal/a", "$share/g/dev/8", "$SYS/#");
         *filter; filter++)
        subscribe(ada, *filter, .refused = MQTT_NOT_AUTHORIZED);
    cr_assert_eq(try_publish(ada, "dev/8/x", "no", .qos = 1, .retain = true), MQTT_NOT_AUTHORIZED);
    cr_assert_eq(try_publish(ada, "dev/8/x", "no", .qos = 2), MQTT_NOT_AUTHORIZED);
    publish(ada, "dev/7/x", "yes");
    expect_message(root, "dev/7/x", "yes");
    subscribe(root, "dev/8/x");
    expect_nothing(root);
    broker_stop(broker);
}

Test(access, a_topic_alias_gets_no_further_than_its_topic)
{
    struct broker *broker = broker_start(rules(""));
    struct client *root = client_connect(broker, "root", AS("root"));
    struct client *ada = client_connect(broker, "7", AS("ada"));
    subscribe(root, "#");
    struct mqtt_props alias = PROPS(NUMBER(TOPIC_ALIAS, 1));
    cr_assert_eq(try_publish(ada, "dev/8", "no", .qos = 1, .props = alias), MQTT_NOT_AUTHORIZED);
    cr_assert_eq(try_publish(ada, "", "no", .qos = 1, .props = alias), MQTT_NOT_AUTHORIZED);
    expect_nothing(root);
    broker_stop(broker);
}

Test(access, a_wildcard_or_slash_in_an_id_widens_nothing)
{
    struct broker *broker = broker_start(rules(""));
    for (const char *const *id = WORDS("+", "#", "7/x"); *id; id++) {
        struct client *ada = client_connect(broker, *id, AS("ada"));
        subscribe(ada, textf("dev/%s", *id), .refused = MQTT_NOT_AUTHORIZED);
        cr_assert_eq(try_publish(ada, "dev/7/x", "no", .qos = 1), MQTT_NOT_AUTHORIZED);
        disconnect(ada);
    }
    broker_stop(broker);
}

Test(access, a_denied_topic_arrives_by_no_road)
{
    struct broker *broker =
        broker_start(rules("policies: [{name: thin, match: {client_id: thin}, conflate: ['#']}]"));
    struct client *root = client_connect(broker, "root", AS("root"));
    publish(root, "prices/internal/cost", "retained", .retain = true);
    publish(root, "prices/tea", "retained", .retain = true);
    struct client *away = client_connect(broker, "away", AS("bob"), .persistent = true);
    struct client *readers[] = {away, client_connect(broker, "plain", AS("ada")),
                                client_connect(broker, "thin", AS("ada"))};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        subscribe(readers[i], "prices/#", .qos = 1);
        expect_message(readers[i], "prices/tea", "retained", .retain = true);
    }
    disconnect(away);
    hang_up(client_connect(broker, "dying", AS("root"),
                           .will = MESSAGE("prices/internal/will", "no", .qos = 1)));
    publish(root, "prices/internal/cost", "live", .qos = 1);
    publish(root, "prices/tea", "live", .qos = 1);
    readers[0] = client_connect(broker, "away", AS("bob"), .persistent = true);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        expect_message(readers[i], "prices/tea", "live", .qos = 1);
        expect_nothing(readers[i]);
    }
    broker_stop(broker);
}

Test(access, a_shared_subscription_passes_over_a_member_that_may_not_read)
{
    struct broker *broker = broker_start(rules(""));
    struct client *ada = client_connect(broker, "a", AS("ada"));
    struct client *root = client_connect(broker, "root", AS("root"));
    subscribe(ada, "$share/g/prices/#");
    subscribe(root, "$share/g/prices/#");
    for (int i = 0; i < 4; i++) {
        publish(root, "prices/internal/cost", "1");
        expect_message(root, "prices/internal/cost", "1");
    }
    expect_nothing(ada);
    broker_stop(broker);
}

Test(access, a_will_needs_the_right_to_publish)
{
    struct broker *broker = broker_start(rules(""));
    struct client *root = client_connect(broker, "root", AS("root"));
    subscribe(root, "#");
    client_connect(broker, "7", AS("ada"), .will = MESSAGE("dev/8/gone", "no"),
                   .refused = MQTT_NOT_AUTHORIZED);
    hang_up(client_connect(broker, "7", AS("ada"), .will = MESSAGE("dev/7/gone", "yes")));
    expect_message(root, "dev/7/gone", "yes");
    broker_stop(broker);
}

Test(access, a_session_belongs_to_its_user)
{
    struct broker *broker = broker_start(rules("anonymous: {}"));
    struct client *ada = client_connect(broker, "7", AS("ada"), .persistent = true);
    subscribe(ada, "dev/7/#", .qos = 1);
    client_connect(broker, "7", AS("bob"), .refused = MQTT_NOT_AUTHORIZED);
    client_connect(broker, "7", .refused = MQTT_NOT_AUTHORIZED);
    ping(ada);
    disconnect(ada);
    publish(client_connect(broker, "root", AS("root")), "dev/7/mail", "for ada", .qos = 1);
    client_connect(broker, "7", AS("bob"), .persistent = true, .refused = MQTT_NOT_AUTHORIZED);
    client_connect(broker, "7", AS("bob"), .refused = MQTT_NOT_AUTHORIZED);
    ada = client_connect(broker, "7", AS("ada"), .persistent = true);
    expect_message(ada, "dev/7/mail", "for ada", .qos = 1);
    broker_stop(broker);
}

Test(access, nobody_publishes_to_sys)
{
    for (const char *const *yaml = WORDS("", rules("")); *yaml; yaml++) {
        struct broker *broker = broker_start(*yaml);
        struct client *root = client_connect(broker, "root", AS("root"));
        subscribe(root, "$SYS/fake");
        cr_assert_eq(try_publish(root, "$SYS/fake", "no", .qos = 1), MQTT_NOT_AUTHORIZED);
        client_connect(broker, "w", AS("root"), .will = MESSAGE("$SYS/fake", "no"),
                       .refused = MQTT_NOT_AUTHORIZED);
        expect_nothing(root);
        broker_stop(broker);
    }
}

Test(access, max_connections_counts_each_user_apart)
{
    struct broker *broker = broker_start(rules(""));
    struct client *first = client_connect(broker, "1", AS("ada"));
    struct client *second = client_connect(broker, "2", AS("ada"), .websocket = true);
    client_connect(broker, "3", AS("ada"), .refused = MQTT_QUOTA_EXCEEDED);
    client_connect(broker, "4", AS("bob"));
    client_connect(broker, "1", AS("ada"));
    expect_disconnect(first, MQTT_SESSION_TAKEN_OVER);
    disconnect(second);
    client_connect(broker, "3", AS("ada"));
    broker_stop(broker);
}

Test(access, a_token_gives_rights_until_it_expires)
{
    struct issuer issuer = issuer_make("ES256");
    struct broker *broker = broker_start(textf("%stokens: {%s}", ROLES, issuer.yaml));
    const char *token = issuer_sign(issuer, "{'sub': 'tom', 'role': 'phone'}");
    for (const char *const *header = WORDS("Authorization: Bearer ", "Cookie: weir_token=");
         *header; header++) {
        struct client *tom = client_connect(broker, "web", .websocket = true,
                                            .headers = textf("%s%s\r\n", *header, token));
        subscribe(tom, "of/tom/#");
        subscribe(tom, "of/ada/#", .refused = MQTT_NOT_AUTHORIZED);
    }

    double expiry = seconds_from_now(3);
    token = issuer_sign(issuer, textf("{'sub': 'tim', 'role': 'phone', 'exp': %f}", expiry));
    struct client *tim = client_connect(broker, "7", .user = "anything", .password = token);
    expect_disconnect(tim, MQTT_MAXIMUM_CONNECT_TIME);
    cr_assert_geq(seconds_from_now(0.01), expiry);
    client_connect(broker, "7", .password = token, .refused = MQTT_BAD_CREDENTIALS);
    broker_stop(broker);
}

Test(access, a_certificate_names_the_user)
{
    const char *tls = "address: '127.0.0.1:0', tls: {cert: server.pem, key: server.key, "
                      "client_ca: ca.pem}";
    struct broker *broker = broker_start(
        rules(textf("listeners: [{protocol: mqtt, address: '127.0.0.1:0'}, {protocol: http, %s}, "
                    "{protocol: mqtt, %s}]",
                    tls, tls)),
        .tls = true);
    certificate_issue(broker->folder, "stranger");
    certificate_issue(broker->folder, "root");
    for (int listener = 1; listener <= 2; listener++) {
        struct client_options how = {
            .id = "7", .tls = true, .listener = listener, .websocket = listener == 1};
        how.certificate = "client", how.user = "root";
        struct client *client = client_connect_with(broker, how);
        subscribe(client, "of/client/#");
        subscribe(client, "#", .refused = MQTT_NOT_AUTHORIZED);
        how.certificate = "stranger", how.user = NULL, how.refused = MQTT_BAD_CREDENTIALS;
        client_connect_with(broker, how);
        how.certificate = NULL, how.refused = MQTT_NOT_AUTHORIZED;
        client_connect_with(broker, how);
    }
    http(broker, "GET", "/v1/clients", .tls = true, .listener = 1, .status = 401);
    http(broker, "GET", "/v1/clients", .tls = true, .listener = 1, .certificate = "client",
         .status = 403);
    http(broker, "GET", "/v1/clients", .tls = true, .listener = 1, .certificate = "root",
         .status = 200);
    broker_stop(broker);
}

Test(access, with_no_rules_nobody_from_afar_gets_in)
{
    struct broker *broker = broker_start("");
    client_connect(broker, "proxied", .websocket = true,
                   .headers = "X-Forwarded-For: 192.0.2.1\r\n", .refused = MQTT_NOT_AUTHORIZED);
    broker_stop(broker);

    const char *path = file_write(scratch_folder(), "weir.yaml",
                                  "listeners: [{protocol: mqtt, address: '0.0.0.0:0'}]");
    struct process *check = run(program("weir"), "--config", path, "--check");
    expect_status(check, 1);
    expect_contains(check->err, "anonymous");
}

Test(access, a_reload_takes_away_only_what_it_changes)
{
    const char *hash = quick_hash("secret");
    struct broker *broker = broker_start(rules_with(hash, ""));
    struct client *root = client_connect(broker, "root", AS("root"));
    struct client *ada = client_connect(broker, "a", AS("ada"), .websocket = true);
    struct client *bob = client_connect(broker, "b", AS("bob"));
    subscribe(ada, "prices/#");
    subscribe(ada, "of/ada/#");

    broker_configure(broker, textf("roles: [{name: boss, publish: ['#']}, {name: phone, subscribe: "
                                   "['prices/#'], deny_subscribe: [prices/rice]}]\n"
                                   "users: [{name: root, role: boss, password_hash: '%s'}, "
                                   "{name: ada, role: phone, password_hash: '%s'}]",
                                   hash, hash));
    broker_signal(broker, SIGHUP);
    expect_disconnect(bob, MQTT_NOT_AUTHORIZED);
    publish(root, "of/ada/mail", "no");
    publish(root, "prices/rice", "no");
    publish(root, "prices/internal/cost", "yes");
    expect_message(ada, "prices/internal/cost", "yes");
    broker_stop(broker);
}

Test(access, a_storm_of_logins_holds_up_no_delivery)
{
    /* Far more hashing than any machine gets through while ten messages are delivered. */
    struct issuer issuer = issuer_make("HS256");
    struct broker *broker =
        broker_start(rules_with(hash_at_cost("secret", 200000),
                                textf("tokens: {%s}\nlimits: {max_password_checks: 300}\n"
                                      "policies: [{name: slow, throttle: {message_interval: 5ms}}]",
                                      issuer.yaml)));
    const char *token = issuer_sign(issuer, "{'sub': 'tom', 'role': 'boss'}");
    struct client *reader = client_connect(broker, "reader", .password = token);
    subscribe(reader, "ticks");
    struct client *storm[200];
    for (size_t i = 0; i < COUNT_OF(storm); i++) {
        storm[i] =
            client_open(broker, textf("%zu", i), .user = "root", .password = textf("%zu", i));
        send_bytes(storm[i], connect_bytes(storm[i]));
    }
    struct client *feed = client_connect(broker, "feed", .password = token);
    for (int i = 0; i < 10; i++)
        publish(feed, "ticks", textf("%d", i));
    for (int i = 0; i < 10; i++)
        expect_message(reader, "ticks", textf("%d", i));
    char byte;
    cr_assert_eq(recv(storm[COUNT_OF(storm) - 1]->stream.fd, &byte, 1, MSG_DONTWAIT), -1,
                 "the storm was over before the messages came");
    broker_stop(broker);
}

Test(access, a_fleet_that_shares_a_password_waits_for_one_hash)
{
    /* One hash each would outlast handshake_timeout. */
    struct broker *broker = broker_start(rules_with(hash_at_cost("secret", 200000), ""));
    struct client *fleet[300];
    for (size_t i = 0; i < COUNT_OF(fleet); i++) {
        fleet[i] = client_open(broker, textf("%zu", i), AS("root"));
        send_bytes(fleet[i], connect_bytes(fleet[i]));
    }
    for (size_t i = 0; i < COUNT_OF(fleet); i++)
        cr_assert_eq(expect_packet(fleet[i], MQTT_CONNACK)->packet.connack.reason, MQTT_SUCCESS);
    broker_stop(broker);
}

Test(access, a_client_that_leaves_gives_up_its_place_among_the_checks)
{
    /* The first guess keeps a thread busy for longer than the rest of the test takes. */
    struct broker *broker =
        broker_start(rules_with(hash_at_cost("secret", 1000000),
                                "limits: {max_password_checks: 16, handshake_timeout: 1h}"));
    for (int i = 0; i < 40; i++) {
        struct client *leaver = client_open(broker, "leaver", .user = "ada", .password = "guess");
        send_bytes(leaver, connect_bytes(leaver));
        shutdown(leaver->stream.fd, SHUT_WR);
        cr_assert_null(next_packet(leaver), "it was seen to leave only after its check");
    }
    broker_stop(broker);
}
