#include "broker/api/reply.h"

#include "base/escape.h"

#include <inttypes.h>
#include <json-c/json.h>

void reply_key(struct buf *out, const char *key)
{
    if (out->len && !strchr("{[", out->data[out->len - 1]))
        buf_append_byte(out, ',');
    if (!key)
        return;
    buf_append_byte(out, '"');
    buf_append(out, bytes_str(key));
    buf_append(out, BYTES("\":"));
}

void reply_open(struct buf *out, const char *key, char bracket)
{
    reply_key(out, key);
    buf_append_byte(out, (uint8_t)bracket);
}

void reply_close(struct buf *out, char bracket)
{
    buf_append_byte(out, (uint8_t)bracket);
}

static void reply_raw(struct buf *out, const char *key, const char *json)
{
    reply_key(out, key);
    buf_append(out, bytes_str(json));
}

void reply_null(struct buf *out, const char *key)
{
    reply_raw(out, key, "null");
}

void reply_flag(struct buf *out, const char *key, bool value)
{
    reply_raw(out, key, value ? "true" : "false");
}

void reply_number(struct buf *out, const char *key, uint64_t value)
{
    if (value == UNLIMITED) {
        reply_null(out, key);
        return;
    }
    reply_key(out, key);
    buf_printf(out, "%" PRIu64, value);
}

void reply_text(struct buf *out, const char *key, const char *value)
{
    if (value)
        reply_bytes(out, key, bytes_str(value));
    else
        reply_null(out, key);
}

void reply_bytes(struct buf *out, const char *key, struct bytes value)
{
    reply_key(out, key);
    escape_quoted(out, value);
}

void reply_json(struct buf *out, const char *key, struct json_object *value)
{
    const char *text =
        value ? json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE) : NULL;
    reply_raw(out, key, text);
    out->failed |= !text;
    json_object_put(value);
}

void reply_send(struct http_request *request, struct buf *out)
{
    buf_append(out, BYTES("}\n"));
    http_respond(request, 200, HTTP_JSON, out);
}

void reply_error(struct http_request *request, int status, const char *code, struct buf *message)
{
    if (message->failed)
        reply_no_memory(request);
    else
        http_respond_error(request, status, code, "%.*s", BYTES_ARG(buf_bytes(message)));
    buf_fini(message);
}

void reply_no_memory(struct http_request *request)
{
    http_respond(request, 503, HTTP_JSON, &(struct buf){.failed = true});
}
