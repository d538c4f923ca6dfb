#include "base/escape.h"

#include "base/utf8.h"

/* Line separators, and the marks that reverse the text after them. 0 for any other character. */
static unsigned layout_control(const uint8_t *at, size_t len)
{
    unsigned code = len == 3 && at[0] == 0xE2 ? 0x2000 | (at[1] & 0x3FU) << 6 | (at[2] & 0x3FU) : 0;
    return (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) ? code : 0;
}

static bool is_plain(uint8_t byte)
{
    return byte >= ' ' && byte < 0x7F && byte != '"' && byte != '\\';
}

static void escape(struct buf *out, struct bytes text, bool quoted)
{
    while (text.len) {
        size_t plain = 0;
        while (plain < text.len && is_plain(text.data[plain]))
            plain++;
        buf_append(out, bytes_of(text.data, plain));
        if (!(text = bytes_skip(text, plain)).len)
            break;
        size_t len = utf8_char_len(text);
        uint8_t lead = text.data[0];
        if (!len)
            buf_append(out, BYTES("\xEF\xBF\xBD"));
        else if (lead < 0x20 || lead == 0x7F || (lead == 0xC2 && text.data[1] < 0xA0))
            buf_printf(out, "\\u%04x", text.data[len - 1]);
        else if (layout_control(text.data, len))
            buf_printf(out, "\\u%04x", layout_control(text.data, len));
        else if (quoted && (lead == '"' || lead == '\\'))
            buf_printf(out, "\\%c", lead);
        else
            buf_append(out, bytes_of(text.data, len));
        text = bytes_skip(text, len ? len : 1);
    }
}

void escape_text(struct buf *out, struct bytes text)
{
    escape(out, text, false);
}

void escape_quoted(struct buf *out, struct bytes text)
{
    buf_append_byte(out, '"');
    escape(out, text, true);
    buf_append_byte(out, '"');
}
