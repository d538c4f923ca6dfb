/* The little grammars inside HTTP headers. */
#pragma once

#include "base/bytes.h"

#include <strings.h>

static inline bool text_is(struct bytes text, struct bytes word)
{
    return text.len == word.len &&
           (!word.len || !strncasecmp((const char *)text.data, (const char *)word.data, word.len));
}

/* If `text` starts with `prefix`, in any case, removes it. */
static inline bool text_take(struct bytes *text, struct bytes prefix)
{
    if (text->len < prefix.len || !text_is(bytes_of(text->data, prefix.len), prefix))
        return false;
    *text = bytes_skip(*text, prefix.len);
    return true;
}

/* Returns what comes before the first `separator`, or all, and leaves in `text` what follows. */
static inline struct bytes text_cut(struct bytes *text, char separator)
{
    const uint8_t *at = text->len ? memchr(text->data, separator, text->len) : NULL;
    struct bytes before = bytes_of(text->data, at ? (size_t)(at - text->data) : text->len);
    *text = bytes_skip(*text, before.len + (at != NULL));
    return before;
}

static inline struct bytes text_trim(struct bytes text)
{
    while (text.len && (text.data[0] == ' ' || text.data[0] == '\t'))
        text = bytes_skip(text, 1);
    while (text.len && (text.data[text.len - 1] == ' ' || text.data[text.len - 1] == '\t'))
        text.len--;
    return text;
}
