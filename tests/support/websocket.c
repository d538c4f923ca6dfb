#include "tests/support/websocket.h"

#include <criterion/criterion.h>

void websocket_open(struct stream *stream, const char *headers)
{
    const char *request =
        textf(WEBSOCKET_HANDSHAKE "Sec-WebSocket-Protocol: mqtt\r\n%s\r\n", headers ? headers : "");
    cr_assert(stream_write(stream, bytes_str(request)));
    struct buf head = {0};
    while (stream_read(stream, &head) && !memmem(head.data, head.len, "\r\n\r\n", 4))
        continue;
    expect_contains((const char *)scratch_take(&head).data, "HTTP/1.1 101 ");
}

struct bytes frame_bytes(uint8_t kind, struct bytes payload)
{
    static const uint8_t mask[] = {0x37, 0xfa, 0x21, 0x3d};
    size_t length_size = payload.len < 126 ? 0 : payload.len <= UINT16_MAX ? 2 : 8;
    uint8_t *start = scratch_alloc(2 + length_size + sizeof mask + payload.len), *at = start;
    *at++ = kind;
    *at++ = 0x80 | (length_size == 8 ? 127 : length_size ? 126 : (uint8_t)payload.len);
    while (length_size--)
        *at++ = (uint8_t)(payload.len >> 8 * length_size);
    at = mempcpy(at, mask, sizeof mask);
    for (size_t i = 0; i < payload.len; i++)
        *at++ = payload.data[i] ^ mask[i % sizeof mask];
    return bytes_of(start, (size_t)(at - start));
}

static bool hold(struct stream *stream, struct buf *held, size_t count)
{
    while (held->len < count)
        if (!stream_read(stream, held))
            return false;
    return true;
}

struct frame frame_read(struct stream *stream, struct buf *held)
{
    if (!hold(stream, held, 2))
        return (struct frame){0};
    size_t len = held->data[1], header_size = len == 127 ? 10 : len == 126 ? 4 : 2;
    cr_assert(len < 128, "the broker masked a frame");
    if (!hold(stream, held, header_size))
        return (struct frame){0};
    for (size_t i = 2; i < header_size; i++)
        len = (i == 2 ? 0 : len << 8) | held->data[i];
    if (!hold(stream, held, header_size + len))
        return (struct frame){0};
    const char *payload = scratch_copy(bytes_of(held->data + header_size, len));
    struct frame frame = {held->data[0], bytes_of(payload, len)};
    buf_consume(held, header_size + len);
    return frame;
}
