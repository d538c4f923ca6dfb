#include "broker/config/config.h"

#include "base/units.h"
#include "tests/support/http.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#define POLICY(keys) "policies:\n  - " keys "\n"
#define ROLE(keys) "roles:\n  - name: r\n    " keys "\n"

struct refusal {
    const char *input, *error;
};

static struct config *accepted(const char *yaml)
{
    struct buf error = {0};
    struct config *config = config_parse(bytes_str(yaml), "etc/weir.yaml", &error);
    cr_assert(config, "%s\n%.*s", yaml, BYTES_ARG(buf_bytes(&error)));
    return config;
}

static void expect_error(const void *result, struct buf *error, struct refusal refusal)
{
    const char *text = scratch_copy(scratch_take(error));
    cr_expect(!result && strstr(text, refusal.error) && !strchr(text, '\n'),
              "%.200s\nwanted: %s\n   got: %s", refusal.input, refusal.error, text);
}

static void expect_refused(const struct refusal *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct buf error = {0};
        expect_error(config_parse(bytes_str(cases[i].input), "weir.yaml", &error), &error,
                     cases[i]);
    }
}

static void expect_policy(const char *yaml, const char *pointer, const char *wanted)
{
    struct config *config = accepted(yaml);
    struct json_object *json = policy_to_json(&config->policies[config->policy_count - 1]);
    expect_json(json, pointer, wanted);
    json_object_put(json);
    config_free(config);
}

Test(config, the_defaults_serve_loopback_unthrottled)
{
    struct config *config = config_load(NULL, &(struct buf){0});
    cr_assert_null(config->path);
    cr_assert_eq(config->listener_count, 2);
    cr_assert_eq(config_find_listener(config, "127.0.0.1:1883")->protocol, PROTOCOL_MQTT);
    cr_assert_eq(config_find_listener(config, "127.0.0.1:8083")->protocol, PROTOCOL_HTTP);
    cr_assert_str_eq(config->data_dir, "weir-data");
    cr_assert_not(config->has_access_rules);
    cr_assert_eq(config->limits.max_packet_size, 16 << 20);
    cr_assert_eq(config->limits.max_keepalive, UNLIMITED);
    cr_assert_eq(config->log.level, LOG_LEVEL_INFO);
    const struct policy *plain = config_match_policy(config, &(struct policy_subject){0});
    cr_assert_str_eq(plain->name, "default");
    cr_assert_eq(plain->throttle.count + plain->conflate.count + plain->queue.max_in_flight, 0);
    cr_assert_eq(plain->queue.max_bytes, 64 << 20);
    config_free(config);
}

Test(config, access_rules_link_up_and_paths_start_at_the_file)
{
    struct config *config = accepted("users: [{name: ada, role: r, password_hash: x}]\n"
                                     "tokens: {algorithm: es256, key: /keys/issuer.pem}\n"
                                     "listeners: [{address: '[::]:1', tls: {cert: c, key: k}}]\n"
                                     "plugins: [never-opened.so]\n" ROLE("admin: Yes"));
    const struct role *role = config_find_role(config, BYTES("r"));
    cr_assert(role->admin && role->max_connections == UNLIMITED);
    cr_assert_eq(config_find_user(config, BYTES("ada"))->role, role);
    cr_assert_null(config_find_user(config, BYTES("ad")));
    cr_assert_str_eq(config->tokens->algorithm, "ES256");
    cr_assert_str_eq(config->tokens->key, "/keys/issuer.pem");
    cr_assert_str_eq(config->listeners[0].tls->cert, "etc/c");
    cr_assert_str_eq(config->data_dir, "etc/weir-data");
    cr_assert_str_eq(config->plugins.items[0], "etc/never-opened.so");
    cr_assert(!config->listeners[0].is_loopback && config->has_access_rules);
    config_free(config);
}

Test(config, any_access_key_counts_as_rules)
{
    const char *const *files = WORDS("users: []", "roles: []", "anonymous: {}",
                                     "listeners: [{tls: {cert: c, key: k, client_ca: a}}]");
    for (; *files; files++) {
        struct config *config = accepted(*files);
        cr_expect(config->has_access_rules, "%s", *files);
        config_free(config);
    }
}

Test(config, the_first_policy_whose_globs_all_hold_wins)
{
    struct config *config = accepted("listeners: [{address: '[::1]:0'}, {address: '[::1]:0'}]\n"
                                     "policies:\n"
                                     "  - match: {client_id: 'p-*', user: '*'}\n"
                                     "  - match: {listener: '[::1]:0', role: anonymous}\n");
    struct policy_subject subject = {"anonymous", "ada", "[::1]:0", "p-1/2"};
    cr_assert_str_eq(config_match_policy(config, &subject)->name, "policy-1");
    subject.user = NULL;
    cr_assert_str_eq(policy_mismatch(&config->policies[0], &subject).key, "user");
    cr_assert_str_eq(config_match_policy(config, &subject)->name, "policy-2");
    subject.listener = "other";
    cr_assert_eq(config_match_policy(config, &subject), &config->plain);
    config_free(config);
}

Test(config, files_are_read_as_people_save_and_type_them)
{
    setenv("WEIR_TEST_RATE", "20 KIB", 1);
    const char *const *files = WORDS(
        "\xef\xbb\xbfpolicies:\r\n  - throttle:\r\n      bytes_per_second: 20kib\r\n",
        "---\nlimits:\nlog: ~\n" POLICY("throttle: {bytes_per_second: '20480'}") "---\n",
        POLICY("throttle: {bytes_per_second: '${WEIR_TEST_RATE}', message_interval: Unlimited}"),
        POLICY("&a {name: a, throttle: {bytes_per_second: 20KiB}}\n  - {<<: *a, name: b}"),
        "{\"policies\": [{\"throttle\": {\"bytes_per_second\": 2.048e4}}]}");
    for (; *files; files++)
        expect_policy(*files, "/throttle", "{'bytes_per_second': 20480}");
    expect_policy(POLICY("name: a$${b}$c"), "/name", "'a${b}$c'");
    expect_policy(POLICY("queue: {max_in_flight: unlimited}"), "/queue/max_in_flight", "65535");
}

Test(config, an_error_gives_file_line_cause_and_cure)
{
    const struct refusal cases[] = {
        {POLICY("queue:\n      max_byte: 1"),
         "weir.yaml:3: unknown setting \"max_byte\"; did you mean \"max_bytes\"?"},
        {POLICY("queue: {max_bytes: 5 apples}"),
         "weir.yaml:2: max_bytes is \"5 apples\"; its unit is unknown; expected a size such as"},
        {"Limits: {}", "did you mean \"limits\"?"},
        {"log: {colour: red}", "expected one of: level, format, max_lines_per_second"},
        {"log: {level:info}", "put a space after the colon"},
        {"log: {level: warn}", "did you mean \"warning\"?"},
        {"log: {}\n\nlog: {}", ":3: \"log\" is set twice"},
        {"log: [a]", "log is a list; expected keys and values"},
        {"limits: {max_connections: 0}", "for no limit, write unlimited"},
        {"limits: {max_keepalive: 60}", "it needs a unit"},
        {"limits: {max_keepalive: 5ms}", "at least 1s"},
        {"limits: {receive_maximum: 65536}", "at most 65535"},
        {"data_dir: ${WEIR_TEST_UNSET}", "\"WEIR_TEST_UNSET\" is not set"},
        {"data_dir: ${oops", "such as ${NAME}"},
        {"log: {level: ${LEVEL}}", "put a value with ${NAME} in quotes"},
        {"data_dir: ''", "give it a value"},
        {"data_dir: \"a\\0b\"", "no NUL"},
        {"data_dir: !!binary YQ==", "tags are not used"},
        {"log: {}\n---\nlimits: {}", ":2: a second document"},
        {"log:\n\tlevel: info", ":2: not valid YAML"},
        {"\n# caf\xe9 au lait", ":2: invalid trailing UTF-8 octet; save the file as UTF-8"},
        {"just words", "expected keys and values"},
        {"\"a\\nb\": 1", "unknown setting \"a\\u000ab\""},
        {POLICY("throttle: 10"), "expected unthrottled, or throttlers"},
        {POLICY("throttle: {messages_per_second: 0}"), "more than 0"},
        {POLICY("throttle: {burst: 1s}"), "burst limits nothing by itself"},
        {POLICY("throttle: {bytes_per_day: 1}"), "unknown setting"},
        {POLICY("queue: {high_mark: 40}"), "set it below high_mark"},
        {POLICY("conflate: [a/#/b]"), "# comes last"},
        {POLICY("conflate: a, b"), "expected a list"},
        {POLICY("conflate: [{interval: 1s}]"), "filter is missing"},
        {POLICY("priority: [$share/g/a]"), "leave out $share"},
        {POLICY("match: {client_id: *}"), "starts with * in quotes"},
        {POLICY("match: {client_id: *x}"), "put it in quotes"},
        {POLICY("match:"), "match is blank"},
        {POLICY("match: {role: rr}") ROLE(""), ":2: there is no role named \"rr\"; did you mean"},
        {POLICY("match: {role: anonymous}") ROLE(""), "no role named"},
        {POLICY("match: {listener: public}"), "no listener named \"public\""},
        {POLICY("name: a\n  - name: a"), ":3: there is already a policy named \"a\", on line 2"},
        {ROLE("publish: ['a/%x']"), "% must start %c"},
        {ROLE("publish: ['%c+']"), "fills a whole level"},
        {ROLE("\n  - name: r"), "already a role"},
        {ROLE("") "users: [{name: a, role: r}, {name: a, role: r}]", "already a user"},
        {ROLE("") "users: [{name: a, role: r, password_hash: [x]}]", "expected text"},
        {"anonymous: {}\nroles: [{name: anonymous}]", "rename this one"},
        {"users: [{name: a, role: r}]", "no role named \"r\"; none is defined"},
        {"tokens: {algorithm: none, key: k}", "expected one of: ES256"},
        {"listeners: []", "remove it for the defaults"},
        {"listeners:\n  - address: 0.0.0.0:1883", ":2: 0.0.0.0:1883 is beyond loopback"},
        {"listeners: [{address: '[::]:1', tls: {cert: c, key: k}}]", "admit anyone with anonymous"},
        {"listeners: [{address: 1883}]", "an IP address and a port"},
        {"listeners: [{address: '127.0.0.1:65536'}]", "an IP address and a port"},
        {"listeners: [{}, {address: 'localhost:1883'}]", "two listeners use"},
        {"listeners: [{name: a}, {name: a, protocol: http}]", "already a listener"},
        {"listeners:\n  - tls:", "tls is blank"},
        {"listeners: [{tls: {cert: c}}]", "key is missing"},
        {"listeners: [{allowed_hosts: [a]}]", "add protocol: http"},
        {"listeners: [{protocol: http, allowed_origins: ['https://a/']}]", "path or final /"},
        {"listeners: [{protocol: http, allowed_origins: '*'}]", "no wildcard"},
        {POLICY("match: {client_id: “phone-*”}"), "curly quote"},
        {"log:\n  level:\xc2\xa0info\n  format: text", "no-break space"},
        {"```yaml\nlog: {}\n```", "remove the ``` lines"},
    };
    expect_refused(cases, COUNT_OF(cases));
}

Test(config, an_unquoted_hash_never_changes_a_filter_in_silence)
{
    const char *const *files = WORDS(
        POLICY("conflate: #"), POLICY("conflate: # "), POLICY("conflate: #\n    priority: [a]"),
        POLICY("conflate:\n      - #"), POLICY("conflate:\n      - #\n      - a"),
        POLICY("conflate: [#]"), POLICY("conflate: [ # ]\n    priority: [a]"),
        POLICY("conflate: [a, #]"), POLICY("conflate: [a,#]"), POLICY("conflate: [a, #\n      ]"),
        POLICY("conflate: [a, #, b,\n      c]"), POLICY("conflate: [\n      #\n      ]"),
        POLICY("conflate: [ # all\n      ]"), POLICY("conflate: [a,\n      # # all\n      ]"),
        POLICY("conflate: a/ #"), POLICY("conflate: a #"), POLICY("conflate: [a/ #\n      ]"),
        POLICY("conflate:\n      - a/ # remark"), POLICY("conflate:\n      - 'a/' #"),
        POLICY("conflate:\n      - filter: #\n        interval: 1s"),
        POLICY("conflate:\n      - filter: a/ #\n        interval: 1s"),
        POLICY("conflate: [{filter: #, interval: 1s}]"), POLICY("priority: #"),
        POLICY("name: &x a/ #\n    priority: [*x]"),
        "\xef\xbb\xbf# é€😀\r\npolicies:\r\n  - name: é€😀\r\n    priority:\r\n      - é/ #\r\n",
        ROLE("subscribe: # "), ROLE("deny_subscribe:\n      - a/ #"),
        "anonymous: {publish: [#], subscribe: [#]}");
    for (; *files; files++)
        expect_refused(&(struct refusal){*files, "unquoted # starts a comment"}, 1);
}

Test(config, real_comments_around_filters_are_left_alone)
{
    const char *const *files = WORDS(
        POLICY("priority: [a/#, 'b/'] # remark"),
        POLICY("priority: # remark\n      #\n      - a/# # remark\n      - b/\n      #"),
        POLICY("priority: [ # remark\n      a/#, # remark\n      ####\n      'b/' # b\n      ]"));
    for (; *files; files++)
        expect_policy(*files, "/priority", "['a/#', 'b/']");
    expect_policy(POLICY("conflate: '#'"), "/conflate", "['#']");
}

Test(config, size_nesting_and_aliases_are_bounded)
{
    const char *aliases = "a0: &a0 [x]\n";
    for (int i = 1; i < 12; i++)
        aliases = textf("%sa%d: &a%d [%s]\n", aliases, i, i, text_repeat(textf("*a%d,", i - 1), 9));
    const struct refusal cases[] = {
        {aliases, "too large once its aliases"},
        {"log: &a [*a]", "no anchor named"},
        {text_repeat("[", 100000), "nested more than 32 deep"},
        {textf("[%s]", text_repeat("&a a,", 2000)), "at most 1024 anchors"},
        {text_repeat(text_repeat(" ", 1 << 10), 17 << 10), "larger than 16MiB"},
    };
    expect_refused(cases, COUNT_OF(cases));
}

Test(config, a_file_that_cannot_be_read_is_named)
{
    const char *folder = scratch_folder();
    const struct refusal cases[] = {
        {textf("%s/none.yaml", folder), "none.yaml: cannot read the file: No such file"},
        {folder, "cannot read the file: Is a directory"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf error = {0};
        expect_error(config_load(cases[i].input, &error), &error, cases[i]);
    }
}

/* It outlives its config. */
static struct policy_patch *parse_patch(const char *json, enum patch_author author,
                                        struct buf *error)
{
    struct config *config = accepted("");
    struct policy_patch *patch = config_parse_patch(config, bytes_str(json), author, error);
    config_free(config);
    return patch;
}

Test(patch, holds_just_the_keys_that_it_sets)
{
    const char *json = "{\"throttle\": {\"messages_per_second\": 0.5, \"burst\": null},"
                       " \"conflate\": [\"${A}/#\", {\"filter\": \"b\", \"interval\": \"5s\"}]}\n";
    struct policy_patch *patch = parse_patch(json, PATCH_BY_CLIENT, &(struct buf){0});
    cr_assert_eq(patch->throttle->limits[0].value, RATE_ONE / 2);
    cr_assert_eq(patch->throttle->burst_ns, 20 * MILLISECOND);
    cr_assert_eq(patch->throttle->buffer_bytes, 16 << 10);
    cr_assert_str_eq(patch->conflate->items[0].filter, "${A}/#", "only files see the environment");
    cr_assert_eq(patch->conflate->items[1].interval_ns, 5 * SECOND);
    cr_assert_null(patch->queue);
    cr_assert(bytes_equal(patch->json, bytes_str(json)));
    policy_patch_free(patch);

    patch = parse_patch("{\"throttle\": null, \"queue\": {\"max_messages\": 5}}", PATCH_BY_OPERATOR,
                        &(struct buf){0});
    cr_assert(!patch->throttle && !patch->conflate);
    cr_assert(patch->queue->max_messages == 5 && patch->queue->max_bytes == 64 << 20);
    policy_patch_free(patch);
}

Test(patch, a_policy_is_written_as_it_would_be_read)
{
    const char *yaml =
        POLICY("throttle: {messages_per_second: .5, buffer_interval: 0.1s, burst: 0s}\n"
               "    conflate: [a, {filter: b, interval: 90s}]");
    expect_policy(yaml, "/throttle",
                  "{'messages_per_second': 0.5, 'buffer_interval': '100ms', 'burst': '0s'}");
    expect_policy(yaml, "/conflate", "['a', {'filter': 'b', 'interval': '90s'}]");
    expect_policy(yaml, "/queue",
                  "{'max_bytes': 67108864, 'max_messages': 'unlimited', 'overflow': 'disconnect',"
                  " 'max_stored_bytes': 1073741824, 'high_mark': 80, 'low_mark': 50}");
    expect_policy(POLICY("throttle: {}"), "/throttle", "'unthrottled'");
}

Test(patch, a_bad_request_is_refused_by_name)
{
    const struct refusal cases[] = {
        {"", "expected a value at byte 1"},
        {"[]", "expected keys and values"},
        {"{} x", "expected the end at byte 4"},
        {"{}{}", "expected the end"},
        {"{'throttle': 1}", "a key in double quotes"},
        {"{\"conflate\": [\"a\",]}", "expected a value"},
        {"{\"conflate\": [\"a\"", "not valid JSON"},
        {"{\"conflate\": [], \"\\u0063onflate\": []}", "\"conflate\" is set twice"},
        {"{\"throttle\": {\"burst\": \"1s\", \"burst\": \"2s\"}}", "\"burst\" is set twice"},
        {"{\"throtle\": {}}", "did you mean \"throttle\"?"},
        {"{\"queue\": {}}", "unknown setting \"queue\""},
        {"{\"throttle\": {\"messages_per_second\": -1}}", "messages_per_second is -1"},
        {"{\"throttle\": {\"messages_per_second\": NaN}}", "not a number"},
        {"{\"throttle\": {\"bytes_per_second\": 99999999999999999999999}}", "too large"},
        {"{\"throttle\": {\"message_interval\": 100}}", "needs a unit"},
        {"{\"conflate\": [5]}", "an item of conflate is 5"},
        {"{\"conflate\": [null]}", "an item of conflate is null"},
        {"{\"conflate\": true}", "expected a list"},
        {"{\"conflate\": [\"a\\u0000/#\"]}", "no NUL"},
        {"{\"conflate\": [\"\xff\"]}", "must be UTF-8"},
        {text_repeat("[", 1000), "nested more than"},
        {textf("{\"conflate\": [%s\"a\"]}", text_repeat("\"a\",", 1024)), "the most is 1024"},
        {textf("{}%s", text_repeat(" ", 65535)), "the most is 64KiB"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf error = {0};
        expect_error(parse_patch(cases[i].input, PATCH_BY_CLIENT, &error), &error, cases[i]);
    }
}
