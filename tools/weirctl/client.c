/* The commands about one client's state: client and kick. */
#include "tools/weirctl/call.h"
#include "tools/weirctl/print.h"
#include "tools/weirctl/terms.h"
#include "tools/weirctl/words.h"

#include <inttypes.h>
#include <stdio.h>

static const char *meaning_of(const char *state)
{
    static const char *const meanings[][2] = {
        {"throttle", "throttle: it is at its limit"},
        {"interval", "interval: a conflation interval is running"},
        {"acks", "acks: it has not acknowledged what it was sent"},
        {"disk", "disk: what comes next is being saved"},
        {"socket", "socket: it is not reading, or its link is full"},
        {"offline", "its return"},
        {"-", "nothing"},
    };
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (!strcmp(state, meanings[i][0]))
            return meanings[i][1];
    return state;
}

static void show_queue(struct json_object *client)
{
    print_field("waiting on", "%s", meaning_of(words_state(client)));
    print_field("lag", "%s", words_age(member_number(client, "oldest_ms")).text);
    print_field("queued", "%s (%s)", member_text(client, "queued"),
                words_size(member_number(client, "queued_bytes")).text);
    if (member_flag(client, "connected"))
        print_field("in flight", "%s of %s", member_text(client, "in_flight"),
                    member_text(client, "max_in_flight"));
    print_field("matched", "%s", member_text(client, "matched"));
    print_field("sent", "%s (%s)", member_text(client, "sent"),
                words_size(member_number(client, "sent_bytes")).text);
    for (const char *const *key = QUERY("conflated", "expired", "dropped"); *key; key++)
        print_field(*key, "%s", member_text(client, *key));
}

static void show_subscriptions(struct json_object *client)
{
    struct json_object *subscriptions = json_object_object_get(client, "subscriptions");
    size_t shown = array_count(subscriptions);
    uint64_t count = member_number(client, "subscription_count");
    for (size_t i = 0; i < shown; i++) {
        struct json_object *item = json_object_array_get_idx(subscriptions, i);
        print_field(i ? "" : "subscriptions", "%s (QoS %s)", member_text(item, "filter"),
                    member_text(item, "qos"));
    }
    if (!count)
        print_field("subscriptions", "none");
    else if (count > shown)
        print_field("", "and %" PRIu64 " more", count - shown);
}

static void show_client(struct json_object *client)
{
    print_field("id", "%s", member_text(client, "id"));
    if (member_flag(client, "connected"))
        print_field("connected", "from %s to the listener %s", member_text(client, "address"),
                    member_text(client, "listener"));
    else
        print_field("connected", "no");
    print_field("session", "%s", member_flag(client, "persistent") ? "persistent" : "clean");
    print_field("user", "%s", member_text(client, "user"));
    print_field("role", "%s", member_text(client, "role"));
    show_subscriptions(client);
    putchar('\n');
    show_queue(client);
    putchar('\n');
    print_field("policy", "%s", member_text(client, "policy"));
    terms_print(client);
    print_field("override", "%s", words_patch(json_object_object_get(client, "override")).text);
    print_field("requested", "%s", words_patch(json_object_object_get(client, "requested")).text);
}

static bool run_client(struct job *job)
{
    return call_and_show(job, (struct call){.path = "/v1/clients/", .id = job->operands[0]},
                         show_client);
}

const struct command command_client = {
    "client",
    "ID",
    "Show one client, and what holds it up",
    "weirctl client phone-7",
    1,
    1,
    .run = run_client,
};

static void show_kick(struct json_object *outcome)
{
    print_line("%s %s; its session %s", member_text(outcome, "id"),
               member_flag(outcome, "was_connected") ? "is disconnected" : "was not connected",
               member_flag(outcome, "session_ended") ? "has ended" : "remains (see --end_session)");
}

static bool run_kick(struct job *job)
{
    const char *ends = job_flag(job, "end_session") ? "true" : NULL;
    struct call call = {"DELETE", "/v1/clients/", job->operands[0],
                        .query = QUERY("end_session", ends)};
    return call_and_show(job, call, show_kick);
}

static const struct flag kick_flags[] = {
    {"end_session", .doc = "Also end a persistent session, and discard its backlog"},
    {0},
};

const struct command command_kick = {
    "kick", "ID", "Disconnect a client", "weirctl kick phone-7", 1, 1, {kick_flags}, run_kick,
};
