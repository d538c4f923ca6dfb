#include "broker/access/rights.h"
#include "tests/support/gate.h"

#define ROLES "roles: [{name: phone}, {name: boss, admin: true}]\n"
#define PASSWORD(name, text) .user = bytes_str(name), .password = bytes_str(text)

static struct gate gate;

static void close_gate(void)
{
    if (gate.access)
        gate_close(&gate);
}

TestSuite(access, .fini = close_gate);

static const char *with_ada(const char *role, const char *hash)
{
    return textf(ROLES "users: [{name: ada, role: %s, password_hash: '%s'}, {name: cam, role: "
                       "phone}]\n",
                 role, hash);
}

static const char *with_tokens(struct issuer issuer, const char *more)
{
    return textf(ROLES "tokens: {%s, %s}", issuer.yaml, more);
}

static void keep_answer(void *context, struct access_answer answer)
{
    *(struct access_answer *)context = answer;
}

static void finish_at_exit(int status, void *identity)
{
    (void)status;
    identity_fini(identity);
}

#define ask(...) ask_with((struct credentials){__VA_ARGS__})
static struct access_answer *ask_with(struct credentials credentials)
{
    if (!credentials.listener)
        credentials.listener = gate.config->listeners;
    struct access_answer *answer = scratch_alloc(sizeof *answer);
    on_exit(finish_at_exit, &answer->identity);
    *answer = access_check(gate.access, &credentials, keep_answer, answer);
    return answer;
}

static struct access_answer *settle(struct access_answer *answer)
{
    for (mono_ns start = clock_now(); answer->verdict == ACCESS_PENDING;) {
        cr_assert(keep_waiting(start));
        ev_run(gate.loop.ev, EVRUN_NOWAIT);
    }
    return answer;
}

static struct identity *expect_role(struct access_answer *answer, const char *role)
{
    cr_assert_eq(settle(answer)->verdict, ACCESS_GRANTED, "%s", answer->why);
    cr_assert_str_eq(answer->identity.role->name, role);
    return &answer->identity;
}

static void expect_wrong(struct access_answer *answer, const char *why)
{
    cr_assert_eq(settle(answer)->verdict, ACCESS_BAD_CREDENTIALS, "wanted: %s", why);
    expect_contains(answer->why, why);
}

static struct access_answer *ask_with_token(struct issuer issuer, const char *more_claims)
{
    const char *claims = textf("{'sub': 'ada', 'role': 'phone'%s}", more_claims);
    return ask(.token = bytes_str(issuer_sign(issuer, claims)));
}

static void expect_bad_keys(const char *yaml, const char *why)
{
    struct config *config = gate_parse(yaml);
    struct buf error = {0};
    cr_assert_null(access_keys_load(config, &error), "%s", yaml);
    expect_contains((const char *)scratch_take(&error).data, why);
    config_free(config);
}

Test(access, with_no_rules_only_local_peers_are_admitted)
{
    gate_open(&gate, "");
    cr_assert_eq(ask(PASSWORD("any", "thing"))->identity.role, &role_with_all_rights);
    cr_assert_eq(ask(.is_forwarded = true)->verdict, ACCESS_NOT_AUTHORIZED);
    cr_assert_eq(ask(.listener = &(struct listener_config){0})->verdict, ACCESS_NOT_AUTHORIZED);
}

Test(access, wrong_credentials_do_not_fall_back_to_anonymous)
{
    gate_open(&gate, textf("%sanonymous: {}", with_ada("phone", quick_hash("tea"))));
    cr_assert_null(expect_role(ask(0), "anonymous")->user);
    expect_wrong(ask(PASSWORD("ada", "rice")), "wrong");
    expect_wrong(ask(.user = BYTES("ada")), "no password");
    expect_wrong(ask(.certificate_name = "eve"), "no known user");
    expect_wrong(ask(.token = BYTES("junk")), "malformed");
}

Test(access, a_password_or_certificate_gives_a_user_and_role)
{
    gate_open(&gate, with_ada("boss", quick_hash("eye.of.tiger")));
    cr_assert_str_eq(expect_role(ask(PASSWORD("ada", "eye.of.tiger")), "boss")->user, "ada");
    cr_assert_str_eq(
        expect_role(ask(.user = BYTES("ada"), .certificate_name = "cam"), "phone")->user, "cam");
    cr_assert_eq(ask(0)->verdict, ACCESS_NOT_AUTHORIZED);
}

Test(access, a_name_with_no_hash_is_checked_like_any_and_never_passes)
{
    gate_open(&gate, with_ada("phone", quick_hash("tea")));
    for (const char *const *name = WORDS("eve", "cam", ""); *name; name++) {
        struct access_answer *answer = ask(PASSWORD(*name, "tea"));
        cr_assert_eq(answer->verdict, ACCESS_PENDING);
        expect_wrong(answer, "wrong user name or password");
    }
}

Test(access, a_verified_password_is_remembered_until_its_hash_changes)
{
    const char *hash = quick_hash("tea");
    gate_open(&gate, with_ada("phone", hash));
    expect_role(ask(PASSWORD("ada", "tea")), "phone");
    expect_wrong(ask(PASSWORD("ada", "rice")), "wrong");
    gate_use(&gate, with_ada("boss", hash));
    cr_assert_eq(ask(PASSWORD("ada", "tea"))->verdict, ACCESS_GRANTED);
    gate_use(&gate, with_ada("boss", quick_hash("rice")));
    expect_wrong(ask(PASSWORD("ada", "tea")), "wrong");
}

Test(access, remembering_is_no_short_cut_for_a_guesser)
{
    gate_open(&gate, with_ada("phone", quick_hash("tea")));
    expect_role(ask(PASSWORD("ada", "tea")), "phone");
    for (int i = 0; i < 20; i++)
        access_cancel(ask(PASSWORD("ada", textf("guess %d", i)))->job);
    struct access_answer *right = ask(PASSWORD("ada", "tea"));
    cr_assert_eq(right->verdict, ACCESS_PENDING);
    expect_role(right, "phone");
    gate.loop.now += SECOND;
    cr_assert_eq(ask(PASSWORD("ada", "tea"))->verdict, ACCESS_GRANTED);
}

Test(access, waiting_checks_are_bounded_and_may_be_cancelled)
{
    struct issuer issuer = issuer_make("HS256");
    gate_open(&gate, textf("%slimits: {max_password_checks: 50}\ntokens: {%s}",
                           with_ada("phone", hash_at_cost("tea", 5000)), issuer.yaml));
    struct access_answer *answers[50];
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        answers[i] = ask(PASSWORD("ada", i % 10 == 9 ? "rice" : "tea"));
    cr_assert_eq(ask(PASSWORD("ada", "tea"))->verdict, ACCESS_BUSY);
    cr_assert_eq(ask_with_token(issuer, "")->verdict, ACCESS_PENDING, "tokens are counted apart");
    access_cancel(answers[0]->job);
    access_cancel(answers[1]->job);
    for (size_t i = 2; i < COUNT_OF(answers); i++)
        cr_assert_eq(settle(answers[i])->verdict,
                     i % 10 == 9 ? ACCESS_BAD_CREDENTIALS : ACCESS_GRANTED);
    cr_assert(answers[0]->verdict == ACCESS_PENDING && answers[1]->verdict == ACCESS_PENDING);
    cr_assert_eq(ask(PASSWORD("ada", "left waiting"))->verdict, ACCESS_PENDING);
}

Test(access, a_flood_of_guesses_delays_only_whoever_sends_it)
{
    gate_open(&gate, textf("%slimits: {max_password_checks: 100}",
                           with_ada("phone", hash_at_cost("tea", 50000))));
    struct access_answer *guesses[100];
    for (size_t i = 0; i < COUNT_OF(guesses); i++)
        guesses[i] = ask(PASSWORD("ada", textf("guess %zu", i)), .source = 1);
    cr_assert_eq(ask(PASSWORD("eve", "another name"), .source = 1)->verdict, ACCESS_BUSY);
    struct access_answer *owner = ask(PASSWORD("ada", "tea"), .source = 2);
    cr_assert_eq(guesses[99]->verdict, ACCESS_BUSY, "the last guess gave up its place");
    expect_role(owner, "phone");
    cr_assert_eq(guesses[98]->verdict, ACCESS_PENDING);
    expect_wrong(guesses[0], "wrong");
}

Test(access, a_check_that_spans_a_reload_is_judged_by_the_new_config)
{
    gate_open(&gate, with_ada("phone", quick_hash("old")));
    struct access_answer *old = ask(PASSWORD("ada", "old")), *new = ask(PASSWORD("ada", "new"));
    gate_use(&gate, with_ada("boss", quick_hash("new")));
    gate_forget_old_config(&gate);
    expect_wrong(old, "wrong");
    expect_role(new, "boss");

    struct issuer first = issuer_make("HS256"), second = issuer_make("ES256");
    gate_use(&gate, with_tokens(first, ""));
    old = ask_with_token(first, ""), new = ask_with_token(second, "");
    gate_use(&gate, with_tokens(second, ""));
    expect_wrong(old, "not signed");
    expect_role(new, "phone");
    old = ask_with_token(second, "");
    gate_use(&gate, ROLES);
    expect_wrong(old, "not accepted");
}

Test(access, a_review_keeps_whoever_would_still_get_in)
{
    const char *hash = quick_hash("tea");
    gate_open(&gate, textf("%sanonymous: {}", with_ada("phone", hash)));
    struct identity *ada = expect_role(ask(PASSWORD("ada", "tea")), "phone");
    struct identity *cam = expect_role(ask(.certificate_name = "cam"), "phone");
    struct identity *far =
        expect_role(ask(.certificate_name = "cam", .is_forwarded = true), "phone");
    struct identity *nobody = expect_role(ask(0), "anonymous");

    gate_use(&gate, with_ada("boss", hash));
    cr_assert(access_review(gate.access, ada) && ada->role->admin);
    cr_assert(!access_review(gate.access, nobody) && nobody->role == &role_with_no_rights);
    gate_use(&gate, with_ada("boss", quick_hash("rice")));
    cr_assert(!access_review(gate.access, ada));
    cr_assert(access_review(gate.access, cam) && access_review(gate.access, far));
    gate_use(&gate, "");
    cr_assert(access_review(gate.access, cam) && cam->role == &role_with_all_rights);
    cr_assert(!access_review(gate.access, far));
}

Test(access, a_token_passes_only_with_the_key_and_its_algorithm)
{
    gate_open(&gate, "");
    const struct issuer issuers[] = {issuer_make("HS256"), issuer_make("RS256"),
                                     issuer_make("ES256")};
    for (const struct issuer *ours = issuers; ours < issuers + COUNT_OF(issuers); ours++) {
        gate_use(&gate, with_tokens(*ours, ""));
        const char *token = issuer_sign(*ours, "{'sub': 'ada', 'role': 'boss'}");
        cr_assert_str_eq(expect_role(ask(PASSWORD("ignored", token)), "boss")->user, "ada");
        for (int len = (int)(strrchr(token, '.') - token); len < (int)strlen(token) - 1; len += 7)
            expect_wrong(ask(.token = bytes_str(textf("%.*s", len, token))), "signed");
        for (const struct issuer *other = issuers; other < issuers + COUNT_OF(issuers); other++)
            if (other != ours)
                expect_wrong(ask_with_token(*other, ""), "signed");
        expect_wrong(ask_with_token((struct issuer){.algorithm = "none"}, ""), "signed");
        struct issuer forger = {.algorithm = "HS256", .private_key = file_read(ours->key_path)};
        expect_wrong(ask_with_token(forger, ""), "signed");
    }
    expect_wrong(ask_with_token(issuer_make("ES256"), ""), "signed");
}

Test(access, a_token_of_another_type_is_refused_by_name)
{
    struct issuer issuer = issuer_make("HS256");
    gate_open(&gate, with_tokens(issuer, ""));
    const char *header =
        "eyJhbGciOiJIUzI1NiIsInR5cCI6ImF0K2p3dCJ9"; /* {"alg":"HS256","typ":"at+jwt"} */
    const char *rest = strchr(issuer_sign(issuer, "{'sub': 'ada', 'role': 'phone'}"), '.');
    expect_wrong(ask(.token = bytes_str(textf("%s%s", header, rest))), "`typ`");
}

Test(access, a_token_is_good_between_its_dates)
{
    struct issuer issuer = issuer_make("HS256");
    gate_open(&gate, with_tokens(issuer, ""));
    const char *dates =
        textf(", 'nbf': %.0f, 'exp': %f", seconds_from_now(1), seconds_from_now(99));
    mono_ns left = expect_role(ask_with_token(issuer, dates), "phone")->expires_at - gate.loop.now;
    cr_assert(left > 99 * SECOND - PATIENCE && left <= 99 * SECOND);
    cr_assert_eq(expect_role(ask_with_token(issuer, ""), "phone")->expires_at, NEVER);
    cr_assert_eq(expect_role(ask_with_token(issuer, ", 'exp': 1e30"), "phone")->expires_at, NEVER);
    for (const char *const *exp = WORDS("0", "-1", "1700000000", "null", "'9999999999'"); *exp;
         exp++)
        expect_wrong(ask_with_token(issuer, textf(", 'exp': %s", *exp)), "expired");
    expect_wrong(ask_with_token(issuer, textf(", 'nbf': %f", seconds_from_now(99))), "yet");
}

Test(access, a_token_names_its_parties_user_and_role)
{
    struct issuer issuer = issuer_make("HS256");
    gate_open(&gate, with_tokens(issuer, ""));
    for (const char *const *claims = WORDS("{'role': 'phone'}", "{'sub': '', 'role': 'phone'}",
                                           "{'sub': 7, 'role': 'phone'}", "{'sub': 'ada'}",
                                           "{'sub': 'ada', 'role': 'king'}");
         *claims; claims++)
        expect_wrong(ask(.token = bytes_str(issuer_sign(issuer, *claims))), "names no");

    gate_use(&gate, with_tokens(issuer, "issuer: us, audience: weir"));
    expect_role(ask_with_token(issuer, ", 'iss': 'us', 'aud': 'weir'"), "phone");
    expect_role(ask_with_token(issuer, ", 'iss': 'us', 'aud': ['web', 'weir']"), "phone");
    expect_wrong(ask_with_token(issuer, ", 'iss': 'them', 'aud': 'weir'"), "issuer");
    expect_wrong(ask_with_token(issuer, ", 'iss': 'us', 'aud': ['web']"), "audience");
    expect_wrong(ask_with_token(issuer, ", 'iss': 'us'"), "audience");
}

Test(access, a_review_holds_a_token_to_the_new_settings)
{
    struct issuer issuer = issuer_make("HS256");
    gate_open(&gate, with_tokens(issuer, ""));
    struct identity *ours = expect_role(ask_with_token(issuer, ", 'iss': 'us'"), "phone");
    struct identity *theirs = expect_role(ask_with_token(issuer, ", 'iss': 'them'"), "phone");
    gate_use(&gate, with_tokens(issuer, "issuer: us"));
    cr_assert(access_review(gate.access, ours) && !access_review(gate.access, theirs));
    cr_assert_eq(ours->role, config_find_role(gate.config, BYTES("phone")));
    gate_use(&gate, with_tokens(issuer_make("HS256"), "issuer: us"));
    cr_assert(!access_review(gate.access, ours));
}

Test(access, unusable_hashes_and_keys_are_named)
{
    expect_bad_keys(with_ada("phone", "hunter2"), "user \"ada\"");
    const char *ec = issuer_make("ES256").key_path;
    const char *word = file_write(scratch_folder(), "key", "short\n");
    const char *cases[][3] = {
        {"ES256", "/no/such/key", "No such file"},
        {"ES256", word, "no PEM public key"},
        {"HS256", word, "at least 32 bytes"},
        {"HS256", ec, "shared secret"},
        {"RS256", ec, "RSA key"},
        {"ES384", ec, "P-384"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_bad_keys(textf(ROLES "tokens: {algorithm: %s, key: %s}", cases[i][0], cases[i][1]),
                        cases[i][2]);
}
