#include "tests/support/table.h"

#include <ctype.h>

const char *quoted(const char *text)
{
    char *copy = scratch_copy(bytes_str(text));
    for (char *at = copy; (at = strchr(at, '`'));)
        *at = '"';
    return copy;
}

struct json_object *table_post(struct broker *broker, const char *path, const char *body,
                               int status)
{
    return http(broker, "POST", textf("/v1/tables/%s", path), quoted(body), .status = status).json;
}

struct json_object *table_define(struct broker *broker, const char *name, const char *body,
                                 int status)
{
    return http(broker, "PUT", textf("/v1/tables/%s", name), quoted(body), .status = status).json;
}

const char *put_order(struct broker *broker, const char *key, const char *row)
{
    return json_text_at(
        table_post(broker, "orders/rows", textf("{`key`: `%s`, `row`: %s}", key, row), 200),
        "/watermark");
}

void put_orders(struct broker *broker, int first, int last, int n, size_t padding)
{
    struct buf body = {0};
    const char *pad = text_repeat("x", padding);
    for (int key = first; key <= last; key++)
        buf_printf(&body, "{`key`:`%d`,`row`:{`n`:%d,`status`:`%s`}}\n", key, n, pad);
    table_post(broker, "orders/rows", (const char *)scratch_take(&body).data, 200);
}

static const char *query_body(const char *sql, const char *policy)
{
    struct json_object *text = json_object_new_string(quoted(sql));
    const char *body = textf("{\"sql\": %s, \"policy\": %s}", json_object_to_json_string(text),
                             policy ? quoted(policy) : "null");
    json_object_put(text);
    return body;
}

struct json_object *pull_query(struct broker *broker, const char *sql)
{
    char *lines = textf("[%s", http(broker, "POST", "/v1/query", query_body(sql, NULL)).body);
    for (char *at = lines; (at = strchr(at, '\n'));)
        *at = at[1] ? ',' : ']';
    return json_of(lines);
}

size_t json_count_at(struct json_object *json, const char *pointer)
{
    return json_object_array_length(json_at(json, pointer));
}

static const char *percent_encoded(const char *text)
{
    struct buf out = {0};
    for (text = quoted(text); *text; text++)
        buf_printf(&out, isalnum(*text) ? "%c" : "%%%02x", *text);
    return (const char *)scratch_take(&out).data;
}

static const char *take_line(struct answer *answer)
{
    for (;;) {
        struct bytes rest = bytes_skip(buf_bytes(&answer->in), answer->used);
        char *end = rest.len ? memchr(rest.data, '\n', rest.len) : NULL;
        if (end) {
            *end = '\0';
            answer->used += (size_t)(end - (const char *)rest.data) + 1;
            return (const char *)rest.data;
        }
        buf_consume(&answer->in, answer->used);
        answer->used = 0;
        if (!stream_read(&answer->stream, &answer->in))
            return NULL;
    }
}

static void free_input(int status, void *answer)
{
    (void)status;
    buf_fini(&((struct answer *)answer)->in);
}

/* In HTTP/1.0, which has no chunks to undo. */
struct answer *ask_with(struct broker *broker, struct asking asking)
{
    struct answer *answer = scratch_alloc(sizeof *answer);
    on_exit(free_input, answer);
    const char *body = asking.is_events ? "" : query_body(asking.sql, asking.policy);
    const char *start = !asking.is_events
                            ? "POST /v1/query"
                            : textf("GET /v1/query?sql=%s&policy=%s", percent_encoded(asking.sql),
                                    percent_encoded(asking.policy ? asking.policy : "null"));
    answer->stream =
        stream_open(broker, (struct stream_options){LISTENER_HTTP, .small_buffer = true});
    stream_write(&answer->stream,
                 bytes_str(textf("%s HTTP/1.0\r\nHost: localhost\r\nLast-Event-ID: %s\r\n%s"
                                 "Content-Length: %zu\r\n\r\n%s",
                                 start, asking.last_id ? asking.last_id : "",
                                 asking.headers ? asking.headers : "", strlen(body), body)));
    expect_contains(take_line(answer), " 200 ");
    while (strcmp(take_line(answer), "\r") != 0)
        continue;
    return answer;
}

struct json_object *answer_take(struct answer *answer)
{
    char id[sizeof answer->last_id];
    memcpy(id, answer->last_id, sizeof id);
    for (const char *line; (line = take_line(answer));) {
        if (!strncmp(line, "id: ", 4))
            snprintf(id, sizeof id, "%s", line + 4);
        if (!strchr(line, '{'))
            continue;
        struct json_object *json = json_tokener_parse(strchr(line, '{'));
        cr_assert(json, "not JSON: %s", line);
        memcpy(answer->last_id, id, sizeof id);
        return json;
    }
    return NULL;
}

struct json_object *answer_next(struct answer *answer)
{
    struct json_object *line = answer_take(answer);
    cr_assert(line, "the answer ended");
    struct json_object *kept = json_of(json_object_to_json_string(line));
    json_object_put(line);
    return kept;
}

void expect_line(struct answer *answer, const char *wanted)
{
    expect_json(answer_next(answer), "", wanted);
}

size_t skip_to(struct answer *answer, const char *key)
{
    for (size_t count = 0;; count++) {
        struct json_object *line = answer_take(answer);
        cr_assert(line, "the answer ended before a line with %s", key);
        bool is_found = json_object_object_get_ex(line, key, NULL);
        json_object_put(line);
        if (is_found)
            return count;
    }
}

void answer_close(struct answer *answer)
{
    stream_close(&answer->stream);
}
