/*
 * A growable byte buffer; all zeros is an empty one. A failed allocation sets `failed` and turns
 * later appends into no-ops, so a writer checks once, at the end.
 */
#pragma once

#include "base/bytes.h"

struct buf {
    uint8_t *data;
    size_t len;
    size_t capacity;
    bool failed;
};

bool buf_grow(struct buf *buf, size_t extra);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
/* Removes the first `count` bytes. */
void buf_consume(struct buf *buf, size_t count);
/* Frees the memory and leaves an empty buffer. */
void buf_fini(struct buf *buf);

/* Room for `extra` bytes at the end, or NULL. The caller adds what it wrote to `len`. */
static inline uint8_t *buf_reserve(struct buf *buf, size_t extra)
{
    if (UNLIKELY(buf->capacity - buf->len <= extra) && !buf_grow(buf, extra))
        return NULL;
    return buf->data + buf->len;
}

static inline void buf_append(struct buf *buf, struct bytes b)
{
    uint8_t *at = buf_reserve(buf, b.len);
    if (at) {
        bytes_copy(at, b);
        buf->len += b.len;
    }
}

static inline void buf_append_byte(struct buf *buf, uint8_t byte)
{
    buf_append(buf, bytes_of(&byte, 1));
}

static inline struct bytes buf_bytes(const struct buf *buf)
{
    return bytes_of(buf->data, buf->len);
}

static inline void buf_swap(struct buf *a, struct buf *b)
{
    struct buf was_a = *a;
    *a = *b;
    *b = was_a;
}

/* Empties the buffer and keeps its memory. */
static inline void buf_clear(struct buf *buf)
{
    buf->len = 0;
    buf->failed = false;
}
