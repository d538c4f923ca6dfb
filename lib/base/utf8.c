#include "base/utf8.h"

size_t utf8_char_len(struct bytes text)
{
    uint8_t lead = text.data[0];
    if (lead < 0x80)
        return 1;
    size_t len = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || text.len < len)
        return 0;

    /* The second byte rules out overlong forms, surrogates and anything past U+10FFFF. */
    uint8_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (text.data[1] < low || text.data[1] > high)
        return 0;
    for (size_t i = 2; i < len; i++)
        if ((text.data[i] & 0xC0) != 0x80)
            return 0;
    return len;
}

/* Whether each of eight bytes is in 1..127. */
static bool is_plain_word(const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return !((word | (word - UINT64_C(0x0101010101010101))) & UINT64_C(0x8080808080808080));
}

bool utf8_is_text(struct bytes text)
{
    while (text.len >= 8 && is_plain_word(text.data))
        text = bytes_skip(text, 8);
    while (text.len) {
        size_t len = text.data[0] ? utf8_char_len(text) : 0;
        if (!len)
            return false;
        text = bytes_skip(text, len);
    }
    return true;
}
