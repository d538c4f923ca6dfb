#include "tools/weirctl/call.h"

#include "base/clock.h"
#include "tools/weirctl/print.h"
#include "tools/weirctl/words.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>

enum { MAX_ANSWER_BYTES = 1 << 30 };

struct transfer {
    const struct call *call;
    CURL *curl;
    const char *base;
    struct buf url, answer;
    char error[CURL_ERROR_SIZE];
};

static void append_encoded(struct buf *url, const char *text)
{
    /* Dots too: a client may be called "..". */
    for (const unsigned char *c = (const unsigned char *)text; c && *c; c++)
        buf_printf(url, isalnum(*c) || *c == '-' || *c == '_' ? "%c" : "%%%02X", *c);
}

static void build_url(struct transfer *transfer)
{
    const struct call *call = transfer->call;
    struct buf *url = &transfer->url;
    struct bytes base = bytes_str(transfer->base);
    base.len -= base.len && base.data[base.len - 1] == '/';
    buf_printf(url, "%.*s%s", BYTES_ARG(base), call->path);
    append_encoded(url, call->id);
    buf_append(url, bytes_str(call->after_id));
    char separator = '?';
    for (const char *const *pair = call->query; pair && pair[0]; pair += 2) {
        if (!pair[1])
            continue;
        buf_printf(url, "%c%s=", separator, pair[0]);
        append_encoded(url, pair[1]);
        separator = '&';
    }
    buf_append_byte(url, '\0');
}

static long status_of(const struct transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t receive(char *data, size_t one, size_t len, void *context)
{
    struct transfer *transfer = context;
    if (transfer->call->stream && status_of(transfer) == 200)
        return transfer->call->stream(data, one, len, transfer->call->context);
    buf_append(&transfer->answer, bytes_of(data, len));
    return transfer->answer.failed || transfer->answer.len > MAX_ANSWER_BYTES ? 0 : len;
}

static void present_credentials(CURL *curl, const struct job *job)
{
    const char *token = job_flag(job, "token"), *ca = job_flag(job, "ca");
    if (token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
    } else if (job_flag(job, "user")) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, job_flag(job, "user"));
        curl_easy_setopt(curl, CURLOPT_PASSWORD, job_flag(job, "password"));
    }
    if (ca) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, ca);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(curl, CURLOPT_SSLCERT, job_flag(job, "cert"));
    curl_easy_setopt(curl, CURLOPT_SSLKEY, job_flag(job, "key"));
}

static CURLcode perform(struct transfer *transfer, const struct job *job, uint64_t timeout_ns)
{
    const struct call *call = transfer->call;
    CURL *curl = transfer->curl;
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, transfer->url.data);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* as for pub and sub */
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(curl, call->stream ? CURLOPT_CONNECTTIMEOUT_MS : CURLOPT_TIMEOUT_MS,
                     (long)(timeout_ns / MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    if (call->body) {
        curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
        curl_easy_setopt(
            curl, CURLOPT_POSTFIELDS,
            json_object_to_json_string_ext(call->body, JSON_C_TO_STRING_NOSLASHESCAPE));
    }
    present_credentials(curl, job);
    CURLcode outcome = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    curl_slist_free_all(headers);
    return outcome;
}

static const char *advice_for(CURLcode outcome)
{
    switch (outcome) {
    case CURLE_COULDNT_CONNECT:
        return "; is weir running, and is --url or WEIR_URL its http listener?";
    case CURLE_PEER_FAILED_VERIFICATION:
        return "; --ca names the authority to trust";
    case CURLE_GOT_NOTHING:
    case CURLE_RECV_ERROR:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return "; is that an http listener, and is http:// or https:// right for it?";
    default:
        return "";
    }
}

static struct json_object *read_answer(struct transfer *transfer, struct job *job)
{
    long status = status_of(transfer);
    if (status == 200 && transfer->call->stream)
        buf_append(&transfer->answer, BYTES("{}"));
    buf_append_byte(&transfer->answer, '\0');
    struct json_object *answer =
        transfer->answer.failed ? NULL : json_tokener_parse((const char *)transfer->answer.data);
    struct json_object *error = json_object_object_get(answer, "error");
    if (status / 100 == 2 && json_object_is_type(answer, json_type_object))
        return answer;
    if (error)
        job_fail(job, status == 400 ? EXIT_USAGE : EXIT_FAILURE, "%s%s",
                 member_text(error, "message"),
                 status == 401 ? "; set WEIR_USER and WEIR_PASSWORD, or WEIR_TOKEN" : "");
    else
        job_fail(job, EXIT_FAILURE, "%s answered with status %ld, and not as Weir would",
                 transfer->base, status);
    json_object_put(answer);
    return NULL;
}

struct json_object *call_api(struct job *job, struct call call)
{
    const char *url = job_flag(job, "url");
    uint64_t timeout_ns;
    if (url && strstr(url, "://") && strncasecmp(url, "http", strlen("http")) != 0)
        job_fail(job, EXIT_USAGE, "%s needs an http:// or https:// URL, and not %s",
                 job->command->name, url);
    if (job->status || !job_timeout(job, &timeout_ns))
        return NULL;
    if (!job->curl)
        job->curl = curl_easy_init();
    struct transfer transfer = {&call, job->curl, .base = url ? url : CALL_DEFAULT_URL};
    build_url(&transfer);
    struct json_object *answer = NULL;
    CURLcode outcome = job->curl && !transfer.url.failed ? perform(&transfer, job, timeout_ns)
                                                         : CURLE_OUT_OF_MEMORY;
    if (outcome == CURLE_OK)
        answer = read_answer(&transfer, job);
    else
        job_fail(job, EXIT_FAILURE, "%s: %s%s", transfer.base,
                 *transfer.error ? transfer.error : curl_easy_strerror(outcome),
                 advice_for(outcome));
    buf_fini(&transfer.url);
    buf_fini(&transfer.answer);
    return answer;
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
