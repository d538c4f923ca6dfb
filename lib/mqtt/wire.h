/* MQTT's integers and strings (section 1.5), read and written. */
#pragma once

#include "base/buf.h"
#include "base/utf8.h"
#include "mqtt/packet.h"

/* After the first fault every read gives zero or nothing, so a decoder checks once, at the end. */
struct wire_reader {
    struct bytes rest;
    uint8_t reason; /* MQTT_SUCCESS until the first fault */
    const char *why;
};

static inline void wire_fail(struct wire_reader *in, enum mqtt_reason reason, const char *why)
{
    if (!in->reason) {
        in->reason = reason;
        in->why = why;
    }
    in->rest.len = 0;
}

static inline struct bytes wire_take(struct wire_reader *in, size_t len)
{
    if (UNLIKELY(len > in->rest.len)) {
        wire_fail(in, MQTT_MALFORMED_PACKET, "a field runs past the end of the packet");
        return BYTES("");
    }
    struct bytes taken = {in->rest.data, len};
    in->rest = bytes_skip(in->rest, len);
    return taken;
}

static inline uint32_t wire_take_uint(struct wire_reader *in, size_t width)
{
    struct bytes taken = wire_take(in, width);
    if (UNLIKELY(taken.len != width))
        return 0;
    uint32_t value = 0;
    for (size_t i = 0; i < width; i++)
        value = value << 8 | taken.data[i];
    return value;
}

static inline uint8_t wire_take_u8(struct wire_reader *in)
{
    return (uint8_t)wire_take_uint(in, 1);
}

static inline uint16_t wire_take_u16(struct wire_reader *in)
{
    return (uint16_t)wire_take_uint(in, 2);
}

static inline uint32_t wire_take_varint(struct wire_reader *in)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 28; shift += 7) {
        uint8_t byte = wire_take_u8(in);
        value |= (uint32_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    wire_fail(in, MQTT_MALFORMED_PACKET, "a length has more than four bytes");
    return 0;
}

static inline struct bytes wire_take_binary(struct wire_reader *in)
{
    return wire_take(in, wire_take_u16(in));
}

static inline struct bytes wire_take_text(struct wire_reader *in)
{
    struct bytes text = wire_take_binary(in);
    if (UNLIKELY(!utf8_is_text(text)))
        wire_fail(in, MQTT_MALFORMED_PACKET, "a string is not UTF-8, or contains U+0000");
    return text;
}

static inline size_t wire_varint_len(size_t value)
{
    return value < 1 << 7 ? 1 : value < 1 << 14 ? 2 : value < 1 << 21 ? 3 : 4;
}

/* Each wire_put writes into room that the caller has made, and returns the end. */
static inline uint8_t *wire_put_varint(uint8_t *at, size_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline uint8_t *wire_put_uint(uint8_t *at, uint32_t value, size_t width)
{
    for (size_t i = 0; i < width; i++)
        at[i] = (uint8_t)(value >> 8 * (width - 1 - i));
    return at + width;
}

static inline void wire_append_varint(struct buf *out, size_t value)
{
    uint8_t bytes[sizeof value + 2];
    buf_append(out, bytes_of(bytes, (size_t)(wire_put_varint(bytes, value) - bytes)));
}

static inline void wire_append_uint(struct buf *out, uint32_t value, size_t width)
{
    uint8_t bytes[sizeof value];
    wire_put_uint(bytes, value, width);
    buf_append(out, bytes_of(bytes, width));
}

static inline void wire_append_binary(struct buf *out, struct bytes b)
{
    ASSERT(b.len <= MQTT_MAX_STRING);
    wire_append_uint(out, (uint32_t)b.len, 2);
    buf_append(out, b);
}
