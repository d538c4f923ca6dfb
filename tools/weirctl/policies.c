/* The commands about the config: explain and reload. */
#include "tools/weirctl/call.h"
#include "tools/weirctl/print.h"
#include "tools/weirctl/terms.h"
#include "tools/weirctl/words.h"

#include <stdio.h>

static void show_skipped(struct json_object *skipped)
{
    const char *policy = member_text(skipped, "policy"), *key = member_text(skipped, "key");
    const char *pattern = member_text(skipped, "pattern");
    if (json_object_object_get(skipped, "value"))
        print_field("skipped", "%s: %s \"%s\" does not match \"%s\"", policy, key,
                    member_text(skipped, "value"), pattern);
    else
        print_field("skipped", "%s: there is no %s to match \"%s\"", policy, key, pattern);
}

static void show_explanation(struct json_object *answer)
{
    for (const char *const *key = QUERY("client_id", "user", "role", "listener"); *key; key++)
        print_field(*key, "%s", member_text(answer, *key));
    putchar('\n');
    struct json_object *skipped = json_object_object_get(answer, "skipped");
    for (size_t i = 0; i < array_count(skipped); i++)
        show_skipped(json_object_array_get_idx(skipped, i));
    struct json_object *policy = json_object_object_get(answer, "policy");
    struct words match = words_settings(json_object_object_get(policy, "match"));
    print_field("policy", "%s: it matches %s", member_text(policy, "name"),
                *match.text ? match.text : "whoever is left");
    terms_print(policy);
    print_field("override", "%s", words_patch(json_object_object_get(answer, "override")).text);
}

static const struct flag explain_flags[] = {
    {"user", "NAME", .doc = "The client's user (to sign in, put --user before explain)"},
    {"role", "NAME", .doc = "Its role; by default that of its user"},
    {"listener", "NAME", .doc = "Its listener; by default the first for MQTT"},
    {0},
};

static bool run_explain(struct job *job)
{
    struct call call = {
        .path = "/v1/explain",
        .query = QUERY("client_id", job->operand_count ? job->operands[0] : NULL, "user",
                       job_value(job, &explain_flags[0]), "role", job_flag(job, "role"), "listener",
                       job_flag(job, "listener")),
    };
    return call_and_show(job, call, show_explanation);
}

const struct command command_explain = {
    "explain",
    "[ID]",
    "Say which policy a client would get, and why",
    "weirctl explain phone-7 --user ada --listener public",
    0,
    1,
    {explain_flags},
    run_explain,
};

static void show_reload(struct json_object *answer)
{
    if (json_object_object_get(answer, "path"))
        print_line("reloaded %s", member_text(answer, "path"));
    else
        print_line("nothing to reload: the broker was started with no --config");
}

static bool run_reload(struct job *job)
{
    return call_and_show(job, (struct call){"POST", .path = "/v1/reload"}, show_reload);
}

const struct command command_reload = {
    "reload",          "", "Put the config file in force: all of it, or none", "weirctl reload",
    .run = run_reload,
};
