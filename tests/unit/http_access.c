#include "broker/http/origin.h"
#include "tests/support/http_rig.h"

#define ADA "Authorization: Basic YWRhOnQ6ZWE=\r\n" /* ada, "t:ea" */
#define BOB "Authorization: basic Ym9iOnJpY2U=\r\n" /* bob, "rice" */
#define APP "Origin: https://app.example\r\n"
#define EVIL "Origin: https://evil.example\r\n"
#define ROLES "roles: [{name: phone}, {name: boss, admin: true}]\n"

static const char *with_users(const char *more)
{
    return textf(ROLES "users: [{name: ada, role: boss, password_hash: '%s'},"
                       "{name: bob, role: phone, password_hash: '%s'}]\n%s",
                 quick_hash("t:ea"), quick_hash("rice"), more);
}

static const char *allowing(const char *keys)
{
    return textf("listeners: [{protocol: http, address: '127.0.0.1:0', %s}]\n", keys);
}

Test(http_access, each_route_admits_its_callers)
{
    struct rig *rig = rig_start(with_users(""));
    rig_ask(rig, GET("/open", "Authorization: nonsense\r\n"), 200);
    expect_contains(rig_ask(rig, GET("/echo/a/b", ""), 401), "WWW-Authenticate: Basic ");
    expect_contains(rig_ask(rig, GET("/admin", "X-Requested-With: a\r\n"), 401), ": Bearer ");
    expect_contains(rig_ask(rig, GET("/echo/a/b", BOB), 200), "|bob");
    rig_ask(rig, GET("/admin", BOB), 403);
    expect_contains(rig_ask(rig, GET("/admin", ADA), 200), "|ada");
    expect_contains(rig_say(rig, GET("/admin", "")), "401 Unauthorized");

    rig_reload(rig, with_users("anonymous: {}"));
    rig_ask(rig, GET("/echo/a/b", ""), 200);
    rig_ask(rig, GET("/admin", ""), 401);
    for (const char *const *value = WORDS("Basic YWRhOng=", "Basic YWRh", "Basic =", "Basic ====",
                                          "Basic !!!!", "Digest a", "Bearer a");
         *value; value++)
        rig_ask(rig, textf(GET("/echo/a/b", "Authorization: %s\r\n"), *value), 401);
}

Test(http_access, a_body_waits_for_the_check)
{
    struct rig *rig = rig_start(with_users(""));
    expect_contains(rig_ask(rig, POST("/echo/a/b", BOB "Content-Length: 2\r\n") "hi", 200),
                    "hi|bob");
    rig_ask(rig, POST("/echo/a/b", ADA "Expect: 100-continue\r\nContent-Length: 2\r\n"), 100);
    expect_contains(rig_say(rig, "hi"), "hi|ada");

    const char *smuggled = GET("/open", "");
    const char *answer = rig_ask(
        rig, textf(POST("/echo/a/b", "Content-Length: %zu\r\n") "%s", strlen(smuggled), smuggled),
        401);
    cr_assert(rig->has_ended && !strstr(answer, "200 OK"));
}

Test(http_access, a_token_comes_as_bearer_or_cookie_and_its_expiry_ends_a_stream)
{
    struct issuer issuer = issuer_make("HS256");
    struct rig *rig = rig_start(textf(ROLES "tokens: {%s}", issuer.yaml));
    const char *token = issuer_sign(
        issuer, textf("{'sub': 'tom', 'role': 'phone', 'exp': %f}", seconds_from_now(500)));
    for (const char *const *line = WORDS("Authorization: Bearer %s", "Cookie: a=b; weir_token=%s",
                                         "Cookie: a=b\r\nCookie: weir_token=\"%s\"; c=d");
         *line; line++)
        expect_contains(rig_ask(rig, textf(GET("/echo/a/b", "%s\r\n"), textf(*line, token)), 200),
                        "|tom");
    rig_ask(rig, textf(GET("/echo/a/b", "Cookie: not_weir_token=%s\r\n"), token), 401);

    rig_ask(rig, textf(GET("/stream", "Cookie: weir_token=%s\r\n"), token), 200);
    rig_let_pass(rig, 400 * SECOND);
    cr_assert(!rig->has_ended);
    cr_assert_str_empty(rig_let_pass(rig, 100 * SECOND));
    cr_assert(rig->has_ended && rig->releases == 1);
}

Test(http_access, a_reload_ends_only_what_it_no_longer_allows)
{
    struct rig *rig = rig_start("");
    rig_say(rig, GET("/later", ""));
    rig_reload(rig, "anonymous: {admin: true}");
    rig_say(rig, "");
    cr_assert_eq(rig->held->identity.role, rig->gate.config->anonymous);
    rig_reload(rig, "anonymous: {}");
    rig_say(rig, "");
    cr_assert(rig->has_ended && rig->releases == 1);

    rig_connect(rig);
    rig_say(rig, POST("/echo/a/b", "Content-Length: 2\r\n") "h");
    rig_reload(rig, ROLES);
    expect_contains(rig_say(rig, "i"), "401 Unauthorized");
}

Test(http_access, with_no_rules_a_forwarded_request_is_refused)
{
    struct rig *rig = rig_start("");
    for (const char *const *name = WORDS("Forwarded", "x-forwarded-for", "X-Real-IP", "Via"); *name;
         name++) {
        expect_contains(rig_ask(rig, textf(GET("/admin", "%s: a\r\n"), *name), 403),
                        "access rules");
        rig_ask(rig, textf(GET("/open", "%s: a\r\n"), *name), 200);
    }
    rig_reload(rig, with_users(""));
    rig_ask(rig, GET("/admin", ADA "X-Forwarded-For: a\r\n"), 200);
}

Test(http_access, a_loopback_listener_answers_only_to_its_own_names)
{
    struct rig *rig = rig_start(allowing("allowed_hosts: [weir.example]"));
    const char *format = "GET /open HTTP/1.1\r\nHost: %s\r\n\r\n";
    for (const char *const *host = WORDS("LOCALHOST:1", "127.9.0.1:80", "[::1]", "[::1]:1",
                                         "a.localhost", "weir.example:8443");
         *host; host++)
        rig_ask(rig, textf(format, *host), 200);
    for (const char *const *host = WORDS("evil.example", "127.0.0.1.evil.example", "notlocalhost",
                                         "localhost.evil.example", "weir.example.org", "10.0.0.1");
         *host; host++)
        expect_contains(rig_ask(rig, textf(format, *host), 403), "allowed_hosts");
    rig_ask(rig, GET("http://evil.example/open", ""), 403);
}

Test(http_access, a_listed_origin_gets_cors_and_a_foreign_one_nothing)
{
    struct rig *rig = rig_start(with_users(allowing("allowed_origins: ['https://app.example']")));
    const char *preflight = "OPTIONS /admin HTTP/1.1\r\n" HOST
                            "Access-Control-Request-Headers: authorization\r\n%s\r\n";
    const char *answer = rig_ask(rig, textf(preflight, APP), 204);
    expect_contains(answer, "Access-Control-Allow-Methods: GET, HEAD");
    expect_contains(answer, "Access-Control-Allow-Headers: authorization");
    answer = rig_ask(rig, GET("/admin", APP), 401);
    expect_contains(answer, "Access-Control-Allow-Origin: https://app.example\r\n");
    expect_contains(answer, "Access-Control-Allow-Credentials: true");
    rig_ask(rig, GET("/admin", ADA APP "Sec-Fetch-Site: cross-site\r\n"), 200);
    rig_ask(rig, GET("/admin", ADA "Origin: http://localhost:5173\r\n"), 200);

    cr_assert_null(strstr(rig_ask(rig, textf(preflight, EVIL), 403), "Access-Control"));
    rig_ask(rig, POST("/echo/a/b", ADA EVIL), 403);
    rig_ask(rig, POST("/echo/a/b", ADA "Empty:\r\n" EVIL), 403);
    rig_ask(rig, POST("/echo/a/b", ADA "Blank: \t\r\n" EVIL), 403);
    rig_ask(rig, POST("/echo/a/b", ADA "Origin: null\r\n"), 403);
    rig_ask(rig, GET("/admin", ADA "Sec-Fetch-Site: cross-site\r\n"), 403);
    rig_ask(rig, GET("/admin", ADA "Sec-Fetch-Site: same-site\r\n"), 403);
    rig_ask(rig, GET("/admin", ADA "Sec-Fetch-Site: none\r\n"), 200);
    rig_ask(rig, GET("/open", "Sec-Fetch-Site: cross-site\r\n"), 200);
}

Test(http_access, a_public_listener_trusts_its_own_origin_alone)
{
    const struct {
        const char *origin, *host;
        bool is_secure, is_trusted;
    } cases[] = {
        {"https://a.example", "A.example", true, true},
        {"https://a.example", "a.example:443", true, true},
        {"https://a.example", "a.example", false, true}, /* behind a proxy */
        {"http://a.example:8443", "a.example:8443", true, true},
        {"http://a.example", "a.example", true, false},
        {"https://a.example:444", "a.example", true, false},
        {"https://b.a.example", "a.example", true, false},
        {"http://localhost", "a.example", false, false},
        {"", "", false, false},
    };
    const struct listener_config listener = {0};
    cr_assert(origin_host_is_allowed(&listener, BYTES("any.example")));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_eq(origin_is_allowed(&listener, bytes_str(cases[i].origin),
                                       bytes_str(cases[i].host), cases[i].is_secure),
                     cases[i].is_trusted, "case %zu", i);
}
