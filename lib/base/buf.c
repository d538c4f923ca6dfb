#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

bool buf_grow(struct buf *buf, size_t extra)
{
    size_t capacity = max_u64(max_u64(buf->capacity * 2, FIRST_CAPACITY), buf->len + extra + 1);
    uint8_t *data = buf->failed ? NULL : realloc(buf->data, capacity);
    if (!data) {
        buf->failed = true;
        buf->capacity = buf->len; /* so that a smaller append cannot succeed after the gap */
        return false;
    }
    buf->data = data;
    buf->capacity = capacity;
    return true;
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int len = vsnprintf(NULL, 0, format, values);
    va_end(values);
    ASSERT(len >= 0);

    char *at = (char *)buf_reserve(buf, (size_t)len + 1);
    if (!at)
        return;
    va_start(values, format);
    vsnprintf(at, (size_t)len + 1, format, values);
    va_end(values);
    buf->len += (size_t)len;
}

void buf_consume(struct buf *buf, size_t count)
{
    ASSERT(count <= buf->len);
    buf->len -= count;
    if (count && buf->len)
        memmove(buf->data, buf->data + count, buf->len);
}

void buf_fini(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
