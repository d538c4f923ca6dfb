/* Values as they lie on disk: fixed fields in the machine's byte order, as LMDB's own are. */
#pragma once

#include "base/buf.h"

/* After a read past the end, every read gives zeros or nothing. */
struct unpacker {
    struct bytes rest;
    bool failed;
};

#define PACK(out, value) buf_append(out, bytes_of(&(value), sizeof(value)))
#define UNPACK(in, value) unpack_into(in, &(value), sizeof(value))

static inline struct bytes unpack_raw(struct unpacker *in, size_t len)
{
    if (UNLIKELY(len > in->rest.len)) {
        *in = (struct unpacker){.failed = true};
        return BYTES("");
    }
    struct bytes taken = bytes_of(in->rest.data, len);
    in->rest = bytes_skip(in->rest, len);
    return taken;
}

static inline void unpack_into(struct unpacker *in, void *value, size_t size)
{
    struct bytes taken = unpack_raw(in, size);
    if (LIKELY(taken.len == size))
        memcpy(value, taken.data, size);
    else
        memset(value, 0, size);
}

/* Bytes after their length, in 32 bits. */
static inline void pack_bytes(struct buf *out, struct bytes b)
{
    uint32_t len = (uint32_t)b.len;
    PACK(out, len);
    buf_append(out, b);
}

static inline struct bytes unpack_bytes(struct unpacker *in)
{
    uint32_t len;
    UNPACK(in, len);
    return unpack_raw(in, len);
}
