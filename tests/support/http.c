#include "tests/support/http.h"

#include <criterion/criterion.h>
#include <curl/curl.h>
#include <stdlib.h>

static size_t collect(char *data, size_t size, size_t count, void *buf)
{
    buf_append(buf, bytes_of(data, size * count));
    return size * count;
}

static void aim(CURL *curl, const struct broker *broker, const struct http_call *call)
{
    int usual = call->tls ? LISTENER_HTTP_TLS : LISTENER_HTTP;
    curl_easy_setopt(curl, CURLOPT_URL,
                     textf("%s://127.0.0.1:%d%s", call->tls ? "https" : "http",
                           broker->ports[call->listener ? call->listener : usual], call->path));
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)(PATIENCE / SECOND));
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)!strcmp(call->method, "HEAD"));
    curl_easy_setopt(curl, CURLOPT_USERNAME, call->user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, call->password);
    if (call->body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body);
    if (call->tls)
        curl_easy_setopt(curl, CURLOPT_CAINFO, broker_path(broker, "ca.pem"));
    if (call->certificate) {
        const char *path = broker_path(broker, call->certificate);
        curl_easy_setopt(curl, CURLOPT_SSLCERT, textf("%s.pem", path));
        curl_easy_setopt(curl, CURLOPT_SSLKEY, textf("%s.key", path));
    }
}

struct http_answer http_with(struct broker *broker, struct http_call call)
{
    struct curl_slist *headers = NULL;
    for (const char *const *header = call.headers; header && *header; header++)
        headers = curl_slist_append(headers, *header);
    struct buf head = {0}, body = {0};
    CURL *curl = curl_easy_init();
    aim(curl, broker, &call);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &head);
    CURLcode result = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);

    struct http_answer answer = {
        .status = (int)status,
        .headers = (const char *)scratch_take(&head).data,
        .body = (const char *)scratch_take(&body).data,
    };
    answer.json = json_of(answer.body);
    cr_assert_eq(result, CURLE_OK, "%s %s: %s", call.method, call.path, curl_easy_strerror(result));
    cr_assert(!call.status || call.status == status, "%s %s gave %ld, not %d: %.1000s", call.method,
              call.path, status, call.status, answer.body);
    return answer;
}

const char *answer_header(struct http_answer answer, const char *name)
{
    const char *start = textf("\r\n%s:", name), *at = strcasestr(answer.headers, start);
    if (!at)
        return NULL;
    at += strlen(start);
    at += strspn(at, " ");
    return scratch_copy(bytes_of(at, strcspn(at, "\r")));
}

static void put_at_exit(int status, void *json)
{
    (void)status;
    json_object_put(json);
}

struct json_object *json_of(const char *text)
{
    struct json_object *json = json_tokener_parse(text);
    on_exit(put_at_exit, json);
    return json;
}

struct json_object *json_at(struct json_object *json, const char *pointer)
{
    struct json_object *value = NULL;
    cr_assert(!json_pointer_get(json, pointer, &value), "no %s in %s", pointer,
              json_object_to_json_string(json));
    return value;
}

int64_t json_int_at(struct json_object *json, const char *pointer)
{
    struct json_object *value = json_at(json, pointer);
    cr_assert(json_object_is_type(value, json_type_int), "%s is not an integer in %s", pointer,
              json_object_to_json_string(json));
    return json_object_get_int64(value);
}

const char *json_text_at(struct json_object *json, const char *pointer)
{
    struct json_object *value = json_at(json, pointer);
    return value ? json_object_get_string(value) : "null";
}

void expect_json(struct json_object *json, const char *pointer, const char *wanted)
{
    struct json_object *value = json_of(wanted);
    cr_assert(value || !strcmp(wanted, "null"), "not JSON: %s", wanted);
    cr_assert(json_object_equal(json_at(json, pointer), value), "%s is not %s in %s", pointer,
              wanted, json_object_to_json_string(json));
}
