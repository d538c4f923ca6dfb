#include "weir/json.h"

#include <inttypes.h>

struct jtext_walk json_enter(const struct jtext_walk *outer, char opener)
{
    return jtext_walk(bytes_of(outer->at, (size_t)(outer->end - outer->at)), opener);
}

void json_leave(struct jtext_walk *outer, const struct jtext_walk *inner)
{
    outer->at = inner->at;
    outer->has_failed |= inner->has_failed;
}

struct weir_value json_take(struct jtext_walk *walk)
{
    const uint8_t *start = walk->at;
    struct bytes name, value;
    if (*start == '{' || *start == '[') {
        struct jtext_walk inner = json_enter(walk, (char)*start);
        while (jtext_next(&inner, &name, &value))
            continue;
        json_leave(walk, &inner);
    } else {
        jtext_take(walk, &value);
    }
    return json_value(bytes_of(start, walk->has_failed ? 0 : (size_t)(walk->at - start)));
}

const char *json_string(struct weir_value value)
{
    if (!value.len || *value.json != '"')
        return NULL;
    struct bytes escaped = jtext_unquote(json_bytes(value));
    uint8_t *text = (uint8_t *)escaped.data;
    text[memchr(text, '\\', escaped.len) ? jtext_unescape(escaped, text, escaped.len)
                                         : escaped.len] = '\0';
    return (const char *)text;
}

void json_put_name(struct buf *out, const char *name)
{
    if (out->len && !strchr("{[", out->data[out->len - 1]))
        buf_append_byte(out, ',');
    if (name) {
        jtext_append_string(out, bytes_str(name));
        buf_append_byte(out, ':');
    }
}

void json_put_text(struct buf *out, const char *name, const char *text)
{
    if (text) {
        json_put_name(out, name);
        jtext_append_string(out, bytes_str(text));
    }
}

void json_put_texts(struct buf *out, const char *name, const char *const *texts)
{
    if (!texts)
        return;
    json_put_name(out, name);
    buf_append_byte(out, '[');
    while (*texts)
        json_put_text(out, NULL, *texts++);
    buf_append_byte(out, ']');
}

void json_put_number(struct buf *out, const char *name, uint64_t number)
{
    if (number) {
        json_put_name(out, name);
        buf_printf(out, "%" PRIu64, number);
    }
}

bool json_put_object(struct buf *out, struct bytes object)
{
    struct jtext_walk walk = jtext_walk(object, '{');
    const uint8_t *inside = walk.at;
    for (struct bytes name, value; jtext_next(&walk, &name, &value);)
        continue;
    if (!jtext_is_whole(&walk))
        return false;
    struct bytes trimmed = bytes_of(inside - 1, (size_t)(walk.at - inside) + 1);
    if (memchr(trimmed.data, '\n', trimmed.len))
        jtext_append_on_one_line(out, trimmed);
    else
        buf_append(out, trimmed);
    return true;
}
