/* Calls to the broker's HTTP API. */
#pragma once

#include "tools/weirctl/command.h"
#include "weir/weir.h"

#include <json-c/json.h>

struct call {
    const char *method; /* GET by default */
    /* The path is these three, with `id` percent-encoded. */
    const char *path, *id, *after_id;
    const char *const *query; /* names and values in turn, up to a NULL name; skips a NULL value */
    struct json_object *body;
};

#define QUERY(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The job's one client, made from its flags; or NULL after job_fail(). */
struct weir_client *call_client(struct job *job);
/* job_fail(), with advice and the exit status that fit. */
bool call_fail(struct job *job, const struct weir_error *error);

/* The answer, for the caller to put; or NULL after job_fail(). */
struct json_object *call_api(struct job *job, struct call call);
/* Makes the call, and prints its answer as JSON if the job asks for that, or else with `show`. */
bool call_and_show(struct job *job, struct call call, void (*show)(struct json_object *answer));

/* For a list in pages: --limit and --offset, and a note if `shown` is not all of it. */
extern const struct flag call_page_flags[];
void call_note_page(struct json_object *page, size_t shown);
