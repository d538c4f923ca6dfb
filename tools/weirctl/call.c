#include "tools/weirctl/call.h"

#include "base/clock.h"
#include "tools/weirctl/print.h"
#include "tools/weirctl/words.h"

#include <stdlib.h>

static const char *advice_for(const struct weir_error *error)
{
    if (error->http_status)
        return error->http_status == 401 ? JOB_SIGN_IN_ADVICE : "";
    switch (error->status) {
    case WEIR_TLS:
        return "; --ca names the authority to trust, and --cert and --key your own certificate";
    case WEIR_UNREACHABLE:
    case WEIR_BAD_ANSWER:
        return "; is weir running, is --url or WEIR_URL its http listener, and is http:// or "
               "https:// right for it?";
    default:
        return "";
    }
}

bool call_fail(struct job *job, const struct weir_error *error)
{
    bool is_usage = error->http_status == 400 || error->status == WEIR_MISUSE;
    return job_fail(job, is_usage ? EXIT_USAGE : EXIT_FAILURE, "%s%s", error->message,
                    advice_for(error));
}

struct weir_client *call_client(struct job *job)
{
    const char *url = job_flag(job, "url");
    uint64_t timeout_ns;
    if (url && strstr(url, "://") && strncasecmp(url, "http", strlen("http")) != 0)
        job_fail(job, EXIT_USAGE, "%s needs an http:// or https:// URL, and not %s",
                 job->command->name, url);
    if (job->status || !job_timeout(job, &timeout_ns))
        return NULL;
    struct weir_client_options options = {
        .url = url,
        .user = job_flag(job, "user"),
        .password = job_flag(job, "password"),
        .token = job_flag(job, "token"),
        .ca = job_flag(job, "ca"),
        .cert = job_flag(job, "cert"),
        .key = job_flag(job, "key"),
        .timeout_ms = (int64_t)(timeout_ns / MILLISECOND),
    };
    struct weir_error error;
    if (!job->client && weir_client_new(&options, &job->client, &error) != WEIR_OK)
        call_fail(job, &error);
    return job->client;
}

struct json_object *call_api(struct job *job, struct call call)
{
    if (!call_client(job))
        return NULL;
    struct weir_request request = {call.method,   call.path,  call.id,
                                   call.after_id, call.query, NULL};
    if (call.body)
        request.body = json_object_to_json_string_ext(call.body, JSON_C_TO_STRING_NOSLASHESCAPE);
    struct weir_value answer;
    struct weir_error error;
    if (weir_call(job->client, &request, &answer, &error) != WEIR_OK) {
        call_fail(job, &error);
        return NULL;
    }
    char *text = strndup(answer.json, answer.len);
    struct json_object *json = text ? json_tokener_parse(text) : NULL;
    free(text);
    if (!json)
        job_no_memory(job);
    return json;
}

bool call_and_show(struct job *job, struct call call, void (*show)(struct json_object *answer))
{
    struct json_object *answer = call_api(job, call);
    if (!answer)
        return false;
    (job_flag(job, "json") ? print_json : show)(answer);
    json_object_put(answer);
    return true;
}

const struct flag call_page_flags[] = {
    {"limit", "N", .doc = "Show this many, at most 1000"},
    {"offset", "N", .doc = "Skip this many"},
    {0},
};

void call_note_page(struct json_object *page, size_t shown)
{
    if (shown < member_number(page, "total"))
        print_note("%zu of %s; --limit and --offset show more", shown, member_text(page, "total"));
}
