/* A buffer that holds a string. */
#pragma once

#include "base/buf.h"

/* Ends it with a NUL that `len` does not count. Gives "" if memory has run out. */
static inline const char *text_of(struct buf *buf)
{
    uint8_t *end = buf_reserve(buf, 1);
    if (!end)
        return "";
    *end = '\0';
    return (const char *)buf->data;
}

static inline void text_set(struct buf *buf, struct bytes text)
{
    buf_clear(buf);
    buf_append(buf, text);
}

static inline bool text_is(const struct buf *buf, const char *text)
{
    return bytes_equal(buf_bytes(buf), bytes_str(text));
}

/* Appends `text` between two `quote`s, with each one inside it doubled, as SQL wants. */
static inline void text_append_quoted(struct buf *buf, struct bytes text, uint8_t quote)
{
    buf_append_byte(buf, quote);
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] == quote)
            buf_append_byte(buf, quote);
        buf_append_byte(buf, text.data[i]);
    }
    buf_append_byte(buf, quote);
}
