#include "password/password.h"
#include "tests/support/credentials.h"
#include "tests/support/scenario.h"

#include <pty.h>
#include <unistd.h>

#define WEIRCTL(...) WORDS(program("weirctl"), __VA_ARGS__)
#define AT(broker) .env = WORDS(textf("WEIR_URL=%s", broker_url(broker, "")))
#define ctl(status, ...) finish(process_start(WEIRCTL(__VA_ARGS__), AT(broker)), status)

static struct process *finish(struct process *process, int status)
{
    expect_status(process_wait(process), status);
    return process;
}

static struct process *subscribed(struct process *process)
{
    process_await(process, process->err_path, "subscribed", 1);
    return process;
}

Test(weirctl, wrong_usage_is_named)
{
    struct broker *broker = broker_start("");
    expect_contains(ctl(0, "--help")->out, "hash-password");
    expect_contains(ctl(0, "sub", "--help")->out, "--messages_per_second");
    expect_contains(ctl(0, "--version")->out, "weirctl ");
    expect_contains(ctl(2, "--json")->err, "a command is missing");
    expect_contains(ctl(2, "clinets")->err, "did you mean clients?");
    expect_contains(ctl(2, "client")->err, "needs ID");
    expect_contains(ctl(2, "clients", "--sort")->err, "needs a value");
    expect_contains(ctl(2, "clients", "--sort", "age")->err, "oldest_ms");
    expect_contains(ctl(2, "clients", "--url", "mqtt://127.0.0.1:1")->err, "http://");
    expect_contains(ctl(2, "throttle", "c", "--burts", "1s")->err, "did you mean --burst?");
    expect_contains(ctl(2, "throttle", "c", "--message_interval", "5")->err, "needs a unit");
    expect_contains(ctl(2, "throttle", "c", "--clear", "--unthrottled")->err, "--clear");
    expect_contains(ctl(2, "sub", "t", "--interval", "1s")->err, "--conflate");
    expect_contains(ctl(2, "sub", "t", "--messages_per_second", "0")->err, "more than 0");
    expect_contains(ctl(2, "sub", "#/t")->err, "no filter");
    expect_contains(ctl(2, "pub", "t/+", "x")->err, "no topic");
    expect_contains(ctl(2, "pub", "t", "x", "--qos", "3")->err, "at most 2");
    expect_contains(ctl(1, "client", "nobody")->err, "nobody");
    expect_contains(ctl(1, "pub", "$SYS/t", "x")->err, "not authorized");
    expect_json(json_of(ctl(0, "overrides", "--json")->out), "/total", "0");
    broker_stop(broker);
}

Test(weirctl, a_broker_that_does_not_answer_is_given_up_on)
{
    struct broker *broker = broker_start("");
    broker_signal(broker, SIGSTOP);
    expect_contains(ctl(1, "clients", "--timeout", "50ms")->err, "timed out");
    expect_contains(ctl(1, "sub", "t", "--timeout", "50ms")->err, "no answer");
    broker_signal(broker, SIGCONT);
    broker_stop(broker);
}

Test(weirctl, pub_and_sub_carry_every_line_at_every_qos)
{
    struct broker *broker = broker_start("limits: {receive_maximum: 3, max_packet_size: 1KiB}");
    const char *lines = "\n",
               *mqtt = textf("mqtt://127.0.0.1:%s/", broker_port(broker, LISTENER_MQTT));
    for (int i = 1; i < 100; i++)
        lines = textf("%s%d\n", lines, i);
    for (const char *const *qos = WORDS("0", "1", "2"); *qos; qos++) {
        struct process *sub = subscribed(
            process_start(WEIRCTL("sub", "t", "--raw", "--count=100", "--qos", *qos), AT(broker)));
        finish(process_start(WEIRCTL("pub", "t", "--lines", "--qos", *qos, "--url", mqtt),
                             .input = lines),
               0);
        cr_assert_str_eq(finish(sub, 0)->out, lines);
    }
    expect_contains(ctl(1, "pub", "t", text_repeat("x", 1024))->err, "1KiB");
    broker_stop(broker);
}

Test(weirctl, sub_asks_for_a_throttle_and_conflation_and_reports_a_kick)
{
    struct broker *broker = broker_start("");
    struct process *sub =
        subscribed(process_start(WEIRCTL("sub", "#", "--id", "s", "--messages-per-second", "0.5",
                                         "--conflate", "a", "--conflate", "b", "--interval", "5s"),
                                 AT(broker)));
    expect_json(expect_balance(broker, "s"), "/requested",
                "{'throttle': {'messages_per_second': 0.5}, 'conflate': ['a', {'filter': 'b', "
                "'interval': '5s'}]}");
    ctl(0, "pub", "a", "-1.5");
    process_await(sub, sub->out_path, "a -1.5\n", 1);
    ctl(0, "kick", "s");
    expect_contains(finish(sub, 1)->err, "an operator disconnected it");
    broker_stop(broker);
}

Test(weirctl, no_client_can_drive_the_terminal)
{
    struct broker *broker = broker_start("");
    const char *id = "../\x1b[2J\n\xc2\x9b?#%";
    struct client *client = client_connect(broker, id);
    subscribe(client, "\x1b");
    publish(client, "$weir/policy", "{\"conflate\": [\"\\u009b\"]}", .qos = 1);
    publish(client, "t/\x1b", "\x1b]0;\xff", .retain = true);
    const char *retuned = ctl(0, "throttle", id, "--unthrottled")->out;
    const char *all = textf("%s%s%s%s%s%s%s%s", retuned, ctl(0, "clients")->out,
                            ctl(0, "client", id)->out, ctl(0, "client", id, "--json")->out,
                            ctl(0, "overrides")->out, ctl(0, "top", "--count", "1")->out,
                            ctl(0, "explain", id)->out, ctl(1, "client", "\x1b")->err);
    cr_assert_null(strpbrk(all, "\x1b\x9b"), "%s", all);
    cr_assert_eq(text_count(all, "../\\u001b[2J\\u000a\\u009b?#%"), 6, "%s", all);
    cr_assert_str_eq(ctl(0, "sub", "t/+", "--count", "1")->out, "t/\\u001b \\u001b]0;\uFFFD\n");
    expect_json(json_of(ctl(0, "sub", "t/+", "--count", "1", "--json")->out), "/payload_base64",
                "'G10wO/8='");
    client_connect(broker, "..");
    expect_json(json_of(ctl(0, "client", "..", "--json")->out), "/id", "'..'");
    broker_stop(broker);
}

Test(weirctl, finds_the_client_that_is_behind_and_retunes_only_what_was_typed)
{
    struct broker *broker =
        broker_start(SLOW_POLICY("throttle: {message_interval: 1h}, queue: {max_bytes: 1MiB}"));
    struct client *slow = client_connect(broker, "slow");
    subscribe(slow, "t");
    publish_series(client_connect(broker, "feed"), 5, "t");
    let_time_pass(2 * MILLISECOND);
    expect_contains(ctl(0, "clients")->out, "USER\nslow ");
    expect_contains(ctl(0, "top", "--count", "2", "--every", "10ms")->out, "USER\nslow ");
    expect_json(json_of(ctl(0, "top", "--count", "1", "--json")->out), "/clients/0/queued", "4");
    expect_contains(ctl(0, "client", "slow")->out, "it is at its limit");

    ctl(0, "throttle", "slow", "messages_per_second=1000", "--conflate", "c");
    expect_series(slow, 0, 4);
    ctl(0, "throttle", "slow", "--overflow", "drop_oldest");
    struct json_object *override =
        json_at(json_of(ctl(0, "throttle", "slow", "--json")->out), "/override");
    expect_json(override, "/throttle", "{'messages_per_second': 1000}");
    expect_json(override, "/conflate", "['c']");
    expect_json(override, "/queue/max_bytes", "1048576");
    expect_json(override, "/queue/overflow", "'drop_oldest'");
    expect_contains(ctl(0, "throttle", "slow", "--clear")->out, "no override");
    expect_contains(ctl(0, "throttle", "slwo", "--unthrottled")->err,
                    "no client \"slwo\" is connected");

    expect_contains(ctl(0, "explain", "feed")->out,
                    "slow: client_id \"feed\" does not match \"slow*\"");
    expect_contains(ctl(0, "reload")->out, "weir.yaml");
    broker_allow_error(broker, "reload changed nothing");
    broker_configure(broker, "limit: {}");
    expect_contains(ctl(1, "reload")->err, "weir.yaml:1");
    broker_stop(broker);
}

Test(weirctl, signs_in_with_a_password_a_token_or_a_certificate)
{
    struct issuer issuer = issuer_make("ES256");
    char *hash = textf(
        "%s", finish(process_start(WEIRCTL("hash-password"), .input = "open sesame\r\n"), 0)->out);
    struct broker *broker = broker_start(
        textf("roles: [{name: boss, admin: true, publish: ['#']}]\ntokens: {%s}\n"
              "users: [{name: client, role: boss}, {name: root, role: boss, password_hash: '%s'}]\n"
              "listeners: [{protocol: http, address: '127.0.0.1:0',\n"
              "             tls: {cert: server.pem, key: server.key, client_ca: ca.pem}}]",
              issuer.yaml, strsep(&hash, "\n")),
        .tls = true);
    const char *url = textf("WEIR_URL=https://127.0.0.1:%s", broker_port(broker, 0)),
               *ca = "WEIR_CA=ca.pem";
    const char *token = issuer_sign(
        issuer, textf("{'sub': 'x', 'role': 'boss', 'exp': %.0f}", seconds_from_now(600)));
    const struct {
        const char *const *env;
        const char *error;
    } ways[] = {
        {WORDS(url, ca, "WEIR_USER=root", "WEIR_PASSWORD=open sesame"), NULL},
        {WORDS(url, ca, textf("WEIR_TOKEN=%s", token)), NULL},
        {WORDS(url, ca, "WEIR_CERT=client.pem", "WEIR_KEY=client.key"), NULL},
        {WORDS(url, ca), "WEIR_PASSWORD"},
        {WORDS(url), "certificate"},
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        for (int is_mqtt = 0; is_mqtt <= 1; is_mqtt++) {
            struct process *process =
                process_start(is_mqtt ? WEIRCTL("pub", "t", "x") : WEIRCTL("clients"),
                              .env = ways[i].env, .folder = broker->folder);
            expect_contains(finish(process, ways[i].error ? 1 : 0)->err,
                            ways[i].error ? ways[i].error : "");
        }
    struct process *explain = process_start(WEIRCTL("explain", "--user", "client", "--json"),
                                            .env = ways[0].env, .folder = broker->folder);
    expect_json(json_of(finish(explain, 0)->out), "/user", "'client'");
    broker_stop(broker);
}

Test(weirctl, hash_password_refuses_what_is_no_password)
{
    for (const char *const *input = WORDS("", "\n", "two\nlines\n", text_repeat("x", 70000));
         *input; input++)
        cr_assert_str_empty(
            finish(process_start(WEIRCTL("hash-password"), .input = *input), 1)->out);
}

static bool echoes(int terminal)
{
    struct termios modes;
    cr_assert(!tcgetattr(terminal, &modes));
    return modes.c_lflag & ECHO;
}

Test(weirctl, hash_password_hides_typing_and_restores_the_terminal)
{
    int keyboard, terminal;
    cr_assert(!openpty(&keyboard, &terminal, NULL, NULL, NULL));
    for (int is_interrupted = 0; is_interrupted <= 1; is_interrupted++) {
        struct process *process =
            process_start(WORDS("sh", "-c", "exec \"$0\" hash-password <\"$1\"", program("weirctl"),
                                ttyname(terminal)));
        process_await(process, process->err_path, "Password: ", 1);
        cr_assert_not(echoes(terminal));
        if (is_interrupted) {
            expect_status(process_end(process, SIGINT), 1);
        } else {
            cr_assert_eq(write(keyboard, "tea\ntea\n", 8), 8);
            char *hash = textf("%s", finish(process, 0)->out);
            cr_assert(password_verify(BYTES("tea"), strsep(&hash, "\n")));
        }
        cr_assert(echoes(terminal));
    }
}
