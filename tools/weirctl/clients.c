#include "tools/weirctl/clients.h"

#include "tools/weirctl/words.h"

const struct flag clients_filter_flags[] = {
    {"sort", "KEY",
     .doc = "oldest_ms (the lag; default), id, queued, queued_bytes, sent, dropped..."},
    {"order", "asc|desc", .doc = "Largest first by default"},
    {"search", "TEXT", .doc = "Only ids or users that contain this"},
    {"policy", "NAME", .doc = "Only clients with this policy"},
    {"waiting_on", "WHAT", .doc = "Only those held up by throttle, interval, acks, disk or socket"},
    {"connected", "true|false", .doc = "Only those that are connected, or offline"},
    {0},
};

struct json_object *clients_fetch(struct job *job, const char *sort, const char *limit)
{
#define AS_GIVEN(name) name, job_flag(job, name)
    return call_api(job,
                    (struct call){
                        .path = "/v1/clients",
                        .query = QUERY("sort", sort, "limit", limit, AS_GIVEN("offset"),
                                       AS_GIVEN("order"), AS_GIVEN("search"), AS_GIVEN("policy"),
                                       AS_GIVEN("waiting_on"), AS_GIVEN("connected")),
                    });
}

void clients_start_row(struct grid *grid, struct json_object *client)
{
    grid_add(grid, "%s", member_text(client, "id"));
    grid_add(grid, "%s", words_age(member_number(client, "oldest_ms")).text);
    grid_add(grid, "%s", words_state(client));
    grid_add(grid, "%s", member_text(client, "queued"));
}

void clients_end_row(struct grid *grid, struct json_object *client)
{
    grid_add(grid, "%s", member_text(client, "dropped"));
    grid_add(grid, "%s", words_brief_throttle(json_object_object_get(client, "throttle")).text);
    grid_add(grid, "%s%s", member_text(client, "policy"),
             member_flag(client, "overridden") ? "+override" : "");
    grid_add(grid, "%s", words_size(member_number(client, "queued_bytes")).text);
    grid_add(grid, "%s", member_text(client, "user"));
}

static void show_page(struct json_object *page)
{
    struct json_object *clients = json_object_object_get(page, "clients");
    struct grid grid = {.layout = CLIENTS_LAYOUT("rr")};
    grid_add_titles(&grid, CLIENTS_TITLES("SENT|CONFLATED"));
    for (size_t i = 0; i < array_count(clients); i++) {
        struct json_object *client = json_object_array_get_idx(clients, i);
        clients_start_row(&grid, client);
        grid_add(&grid, "%s", member_text(client, "sent"));
        grid_add(&grid, "%s", member_text(client, "conflated"));
        clients_end_row(&grid, client);
    }
    grid_print(&grid, SIZE_MAX);
    call_note_page(page, array_count(clients));
}

static bool run(struct job *job)
{
    const char *limit = job_flag(job, "limit");
    bool is_json = job_flag(job, "json");
    /* People get a screenful, so that the worst client does not scroll away. */
    struct json_object *page = clients_fetch(job, job_flag(job, "sort"),
                                             limit     ? limit
                                             : is_json ? "1000"
                                                       : "20");
    if (!page)
        return false;
    (is_json ? print_json : show_page)(page);
    json_object_put(page);
    return true;
}

const struct command command_clients = {
    "clients",
    "",
    "List clients, furthest behind first",
    "weirctl clients --waiting_on socket",
    .flags = {clients_filter_flags, call_page_flags},
    .run = run,
};
