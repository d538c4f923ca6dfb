/* HTTP requests to a broker, and a look at JSON. */
#pragma once

#include "tests/support/broker.h"

#include <json-c/json.h>

struct http_call {
    const char *method, *path;
    const char *body;
    const char *const *headers; /* WORDS("Origin: https://example.com") */
    const char *user, *password;
    int listener; /* by default LISTENER_HTTP, or with `tls` LISTENER_HTTP_TLS */
    bool tls;
    const char *certificate;
    int status; /* if set, the answer must have it */
};

struct http_answer {
    int status;
    const char *headers, *body;
    struct json_object *json; /* NULL unless the body starts with JSON */
};

/* http(broker, "POST", "/v1/publish/a", .body = "1", .status = 200) */
#define http(broker, ...) http_with(broker, (struct http_call){.method = __VA_ARGS__})
struct http_answer http_with(struct broker *broker, struct http_call call);
/* NULL if there is none. */
const char *answer_header(struct http_answer answer, const char *name);

/* Lasts until the test ends. NULL if the text is not JSON. */
struct json_object *json_of(const char *text);
/* The value at a JSON pointer such as "/error/code", which must exist. */
struct json_object *json_at(struct json_object *json, const char *pointer);
int64_t json_int_at(struct json_object *json, const char *pointer);
/* A string's text; any other value as JSON. */
const char *json_text_at(struct json_object *json, const char *pointer);
/* Expects the value at `pointer` to equal `wanted`, which is JSON and may use single quotes. */
void expect_json(struct json_object *json, const char *pointer, const char *wanted);
