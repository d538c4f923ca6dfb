/* A borrowed run of bytes. It owns nothing and need not end in NUL. */
#pragma once

#include "base/check.h"

#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t len;
};

#define BYTES(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})
/* The two arguments of "%.*s". */
#define BYTES_ARG(b) (int)(b).len, ((b).len ? (const char *)(b).data : "")

static inline struct bytes bytes_of(const void *data, size_t len)
{
    return (struct bytes){data, len};
}

/* NULL gives no bytes. */
static inline struct bytes bytes_str(const char *text)
{
    return bytes_of(text, text ? strlen(text) : 0);
}

static inline struct bytes bytes_skip(struct bytes b, size_t count)
{
    return count ? bytes_of(b.data + count, b.len - count) : b;
}

static inline bool bytes_start_with(struct bytes b, struct bytes prefix)
{
    return b.len >= prefix.len && (!prefix.len || !memcmp(b.data, prefix.data, prefix.len));
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.len == b.len && bytes_start_with(a, b);
}

/* Copies `b` to `to` and returns the end of the copy. */
static inline uint8_t *bytes_copy(void *to, struct bytes b)
{
    return b.len ? mempcpy(to, b.data, b.len) : to;
}

/* A copy that ends in NUL, for the caller to free; NULL if memory runs out. */
static inline char *bytes_dup(struct bytes b)
{
    return strndup(b.len ? (const char *)b.data : "", b.len);
}
