#include "tools/source/key.h"

#include "base/utf8.h"
#include "tools/source/text.h"

#include <stdlib.h>

/* How many bytes at the start of `text` stand for themselves. */
static size_t plain_len(struct bytes text)
{
    size_t len = 0;
    while (len < text.len) {
        uint8_t lead = text.data[len];
        size_t step = lead < 0x80 ? 1 : utf8_char_len(bytes_skip(text, len));
        bool is_control =
            lead < ' ' || lead == 0x7F || (lead == 0xC2 && step && text.data[len + 1] < 0xA0);
        if (!step || is_control || lead == '%' || lead == '/' || lead == '+' || lead == '#')
            break;
        len += step;
    }
    return len;
}

static void write_value(struct buf *key, struct bytes text)
{
    if (!text.len)
        buf_append_byte(key, '%');
    while (text.len) {
        size_t len = plain_len(text);
        if (len)
            buf_append(key, bytes_of(text.data, len));
        else
            buf_printf(key, "%%%02X", text.data[len++]);
        text = bytes_skip(text, len);
    }
}

const struct column *key_write(struct buf *key, const struct order *order, const struct bytes *row)
{
    buf_clear(key);
    for (size_t i = 0; i < order->count; i++) {
        struct bytes value = row[order->columns[i]->index];
        if (!value.data)
            return order->columns[i];
        if (i)
            buf_append_byte(key, '/');
        write_value(key, value);
    }
    return NULL;
}

const char *key_value(struct bytes key, size_t index, struct buf *value)
{
    buf_clear(value);
    for (size_t at = 0, part = 0; at < key.len && part <= index; at++) {
        const uint8_t *here = key.data + at;
        if (*here == '/') {
            part++;
        } else if (part == index && *here != '%') {
            buf_append_byte(value, *here);
        } else if (part == index && at + 2 < key.len && here[1] != '/') {
            buf_append_byte(value, strtoul((char[]){here[1], here[2], '\0'}, NULL, 16));
            at += 2;
        }
    }
    return text_of(value);
}
