/* The commands about overrides: throttle and overrides. */
#include "tools/weirctl/call.h"
#include "tools/weirctl/print.h"
#include "tools/weirctl/terms.h"
#include "tools/weirctl/words.h"

#include <stdlib.h>

static const struct flag throttle_flags[] = {
    {"unthrottled", .doc = "Send as fast as the socket takes"},
    {"unconflated", .doc = "Conflate nothing"},
    {"clear", .doc = "Remove the override, and return the client to its policy"},
    {0},
};

/* KEY=VALUE reaches the throttlers of plug-ins, which have no flags. */
static bool add_operands(struct job *job, struct json_object *changes)
{
    for (size_t i = 1; i < job->operand_count && !job->status; i++) {
        const char *operand = job->operands[i], *equals = strchr(operand, '=');
        if (!equals)
            return job_fail(job, EXIT_USAGE,
                            "\"%s\" is no setting; write one such as --messages_per_second 10",
                            operand);
        char *key = strndup(operand, (size_t)(equals - operand));
        if (key)
            terms_set(job, changes, key, equals + 1);
        else
            job_no_memory(job);
        free(key);
    }
    return !job->status;
}

static bool add_switches(struct job *job, struct json_object *changes)
{
    bool unthrottled = job_flag(job, "unthrottled"), unconflated = job_flag(job, "unconflated");
    if (unthrottled && json_object_object_get(changes, "throttle"))
        return job_fail(job, EXIT_USAGE, "--unthrottled cannot go with a throttler");
    if (unconflated && json_object_object_get(changes, "conflate"))
        return job_fail(job, EXIT_USAGE, "--unconflated cannot go with --conflate");
    return (!unthrottled ||
            terms_put(job, changes, "throttle", json_object_new_string("unthrottled"))) &&
           (!unconflated || terms_put(job, changes, "conflate", json_object_new_array()));
}

static void fill_in(struct job *job, struct json_object *to, struct json_object *from)
{
    if (!to || !json_object_is_type(from, json_type_object))
        return;
    json_object_object_foreach (from, key, value) {
        if (value && !json_object_object_get(to, key))
            terms_put(job, to, key, json_object_get(value));
    }
}

/* The API replaces an override whole, and its queue whole; a person means only what was typed. */
static bool keep_the_rest(struct job *job, struct json_object *changes)
{
    struct json_object *now = call_api(
        job, (struct call){.path = "/v1/explain", .query = QUERY("client_id", job->operands[0])});
    struct json_object *override = json_object_object_get(now, "override");
    struct json_object *queue = json_object_object_get(override, "queue");
    if (!queue)
        queue = json_object_object_get(json_object_object_get(now, "policy"), "queue");
    fill_in(job, json_object_object_get(changes, "queue"), queue);
    fill_in(job, changes, override);
    json_object_put(now);
    return !job->status;
}

static void show_override(struct json_object *answer)
{
    const char *id = member_text(answer, "id");
    struct json_object *override = json_object_object_get(answer, "override");
    print_line("%s: %s", id,
               override ? words_patch(override).text : "no override; its policy applies");
    if (override && !member_flag(answer, "connected"))
        print_note("no client \"%s\" is connected; the override waits for one", id);
}

static bool apply(struct job *job, struct json_object *changes)
{
    struct call call = {.path = "/v1/clients/", .id = job->operands[0], .after_id = "/policy"};
    bool has_changes = json_object_object_length(changes);
    if (job_flag(job, "clear")) {
        if (has_changes)
            return job_fail(job, EXIT_USAGE, "--clear cannot go with a setting");
        call.method = "DELETE";
    } else if (has_changes) {
        if (!keep_the_rest(job, changes))
            return false;
        call.method = "PUT";
        call.body = changes;
    }
    return call_and_show(job, call, show_override);
}

static bool run_throttle(struct job *job)
{
    struct json_object *changes = terms_from_flags(job);
    bool is_done =
        changes && add_operands(job, changes) && add_switches(job, changes) && apply(job, changes);
    json_object_put(changes);
    return is_done;
}

const struct command command_throttle = {
    "throttle",
    "ID [KEY=VALUE...]",
    "Retune one client at once, keeping its queue",
    "weirctl throttle phone-7 --messages_per_second 5 --conflate 'prices/#'",
    1,
    SIZE_MAX,
    {terms_request_flags, throttle_flags, terms_queue_flags},
    run_throttle,
};

static void show_overrides(struct json_object *page)
{
    struct json_object *overrides = json_object_object_get(page, "overrides");
    for (size_t i = 0; i < array_count(overrides); i++) {
        struct json_object *item = json_object_array_get_idx(overrides, i);
        print_line("%s%s: %s", member_text(item, "id"),
                   member_flag(item, "connected") ? "" : " (not connected)",
                   words_patch(json_object_object_get(item, "override")).text);
    }
    if (!member_number(page, "total"))
        print_note("there are no overrides");
    call_note_page(page, array_count(overrides));
}

static bool run_overrides(struct job *job)
{
    struct call call = {
        .path = "/v1/overrides",
        .query = QUERY("limit", job_flag(job, "limit"), "offset", job_flag(job, "offset")),
    };
    return call_and_show(job, call, show_overrides);
}

const struct command command_overrides = {
    "overrides",
    "",
    "List the clients that have been retuned",
    "weirctl overrides",
    .flags = {call_page_flags},
    .run = run_overrides,
};
