#include "sql/jtext.h"

#include "base/escape.h"
#include "base/utf8.h"

#include <ctype.h>
#include <endian.h>

/* Each skip_ function returns the end of what it skipped, or NULL if that is malformed. */

static inline const uint8_t *skip_spaces(const uint8_t *at, const uint8_t *end)
{
    while (at < end && *at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

/* Stops at a quote, a backslash, a control character or a byte that is not ASCII. */
static inline const uint8_t *skip_plain(const uint8_t *at, const uint8_t *end)
{
    const uint64_t ones = UINT64_MAX / 255;
    for (uint64_t word; end - at >= 8; at += 8) {
        memcpy(&word, at, 8);
        word = le64toh(word);
        uint64_t stops = (word | (word - ones * ' ') | ((word ^ ones * '"') - ones) |
                          ((word ^ ones * '\\') - ones)) &
                         ones * 0x80;
        if (stops)
            return at + __builtin_ctzll(stops) / 8;
    }
    while (at < end && *at >= ' ' && *at < 0x80 && *at != '"' && *at != '\\')
        at++;
    return at;
}

static const uint8_t *skip_special(const uint8_t *at, const uint8_t *end)
{
    size_t left = (size_t)(end - at);
    if (*at != '\\') {
        size_t len = *at < ' ' ? 0 : utf8_char_len(bytes_of(at, left));
        return len ? at + len : NULL;
    }
    if (left >= 6 && at[1] == 'u')
        return isxdigit(at[2]) && isxdigit(at[3]) && isxdigit(at[4]) && isxdigit(at[5]) ? at + 6
                                                                                        : NULL;
    return left >= 2 && memchr("\"\\/bfnrt", at[1], 8) ? at + 2 : NULL;
}

static inline const uint8_t *skip_string(const uint8_t *at, const uint8_t *end)
{
    for (at++; at && (at = skip_plain(at, end)) < end; at = skip_special(at, end))
        if (LIKELY(*at == '"'))
            return at + 1;
    return NULL;
}

static inline const uint8_t *skip_digits(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *start = at;
    while (at < end && (unsigned)(*at - '0') < 10)
        at++;
    return at > start ? at : NULL;
}

static inline const uint8_t *skip_number(const uint8_t *at, const uint8_t *end)
{
    at += *at == '-';
    at = at < end && *at == '0' ? at + 1 : skip_digits(at, end);
    if (at && at < end && *at == '.')
        at = skip_digits(at + 1, end);
    if (at && at < end && (*at | 0x20) == 'e')
        at = skip_digits(at + 1 + (end - at > 1 && (at[1] == '+' || at[1] == '-')), end);
    return at;
}

static const uint8_t *skip_word(const uint8_t *at, const uint8_t *end, struct bytes word)
{
    return bytes_start_with(bytes_of(at, (size_t)(end - at)), word) ? at + word.len : NULL;
}

static const uint8_t *skip_nested(const uint8_t *at, const uint8_t *end, unsigned depth)
{
    if (depth >= JTEXT_MAX_DEPTH)
        return NULL;
    struct jtext_walk walk = jtext_walk(bytes_of(at, (size_t)(end - at)), (char)*at);
    walk.depth = depth + 1;
    for (struct bytes name, value; jtext_next(&walk, &name, &value);)
        continue;
    return walk.has_failed ? NULL : walk.at;
}

static inline const uint8_t *skip_value(const uint8_t *at, const uint8_t *end, unsigned depth)
{
    switch (at < end ? *at : 0) {
    case 0:
        return NULL;
    case '"':
        return skip_string(at, end);
    case '{':
    case '[':
        return skip_nested(at, end, depth);
    case 't':
        return skip_word(at, end, BYTES("true"));
    case 'f':
        return skip_word(at, end, BYTES("false"));
    case 'n':
        return skip_word(at, end, BYTES("null"));
    default:
        return skip_number(at, end);
    }
}

struct jtext_walk jtext_walk(struct bytes text, char opener)
{
    if (!text.len)
        return (struct jtext_walk){.at = text.data, .end = text.data, .has_failed = true};
    const uint8_t *end = text.data + text.len, *at = skip_spaces(text.data, end);
    bool is_open = at < end && *at == (uint8_t)opener;
    return (struct jtext_walk){.at = at + is_open,
                               .end = end,
                               .closer = opener == '{' ? '}' : ']',
                               .has_failed = !is_open};
}

static bool fail(struct jtext_walk *walk, const uint8_t *at)
{
    walk->at = at;
    walk->has_failed = true;
    return false;
}

static inline bool step(struct jtext_walk *walk, struct bytes *name)
{
    const uint8_t *end = walk->end, *at = skip_spaces(walk->at, end), *after;
    if (UNLIKELY(walk->has_failed || at == end))
        return fail(walk, at);
    if (*at == walk->closer) {
        walk->at = at + 1;
        return false;
    }
    if (walk->has_started) {
        if (*at != ',')
            return fail(walk, at);
        at = skip_spaces(at + 1, end);
    }
    walk->has_started = true;
    if (walk->closer == '}') {
        if (at == end || *at != '"' || !(after = skip_string(at, end)))
            return fail(walk, at);
        *name = bytes_of(at + 1, (size_t)(after - at) - 2);
        at = skip_spaces(after, end);
        if (at == end || *at != ':')
            return fail(walk, at);
        at = skip_spaces(at + 1, end);
    }
    walk->at = at;
    return at < end || fail(walk, at);
}

static inline bool take(struct jtext_walk *walk, struct bytes *value)
{
    const uint8_t *at = walk->at, *after = skip_value(at, walk->end, walk->depth);
    if (!after)
        return fail(walk, at);
    *value = bytes_of(at, (size_t)(after - at));
    walk->at = after;
    return true;
}

__attribute__((flatten)) bool jtext_next(struct jtext_walk *walk, struct bytes *name,
                                         struct bytes *value)
{
    return step(walk, name) && take(walk, value);
}

bool jtext_step(struct jtext_walk *walk, struct bytes *name)
{
    return step(walk, name);
}

bool jtext_take(struct jtext_walk *walk, struct bytes *value)
{
    return take(walk, value);
}

bool jtext_is_whole(const struct jtext_walk *walk)
{
    return !walk->has_failed && skip_spaces(walk->at, walk->end) == walk->end;
}

struct bytes jtext_value(struct bytes text)
{
    return bytes_of(text.data,
                    (size_t)(skip_value(text.data, text.data + text.len, 0) - text.data));
}

bool jtext_is_number(struct bytes text)
{
    return text.len && skip_number(text.data, text.data + text.len) == text.data + text.len;
}

bool jtext_is_blank(struct bytes text)
{
    return !text.len || skip_spaces(text.data, text.data + text.len) == text.data + text.len;
}

static uint32_t read_hex(const uint8_t *at)
{
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++)
        unit = unit << 4 | (at[i] <= '9' ? at[i] - '0' : (at[i] | 0x20) - 'a' + 10);
    return unit;
}

/* Takes one escape off the front. Half a surrogate pair stands for U+FFFD. */
static uint32_t take_escape(struct bytes *text)
{
    const uint8_t *at = text->data;
    if (at[1] != 'u') {
        static const char letters[] = "bfnrt";
        const char *letter = strchr(letters, at[1]);
        *text = bytes_skip(*text, 2);
        return letter ? (uint32_t) "\b\f\n\r\t"[letter - letters] : at[1];
    }
    uint32_t unit = read_hex(at + 2);
    *text = bytes_skip(*text, 6);
    if (unit >> 11 != 0xD800 >> 11)
        return unit;
    uint32_t low = bytes_start_with(*text, BYTES("\\u")) ? read_hex(at + 8) : 0;
    if (unit >= 0xDC00 || low >> 10 != 0xDC00 >> 10)
        return 0xFFFD;
    *text = bytes_skip(*text, 6);
    return 0x10000 + ((unit & 0x3FF) << 10 | (low & 0x3FF));
}

size_t jtext_unescape(struct bytes escaped, uint8_t *to, size_t room)
{
    size_t len = 0;
    while (escaped.len && len < room) {
        if (escaped.data[0] != '\\') {
            to[len++] = escaped.data[0];
            escaped = bytes_skip(escaped, 1);
            continue;
        }
        uint32_t code = take_escape(&escaped);
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        to[len++] = (uint8_t)((more ? 0xFF80 >> more : 0) | code >> 6 * more);
        while (more-- && len < room)
            to[len++] = 0x80 | (code >> 6 * more & 0x3F);
    }
    return len;
}

struct bytes jtext_plain(struct bytes escaped, struct buf *scratch)
{
    if (LIKELY(!memchr(escaped.data, '\\', escaped.len)))
        return escaped;
    scratch->len = 0;
    uint8_t *to = buf_reserve(scratch, escaped.len);
    return to ? bytes_of(to, jtext_unescape(escaped, to, escaped.len)) : BYTES("");
}

void jtext_append_on_one_line(struct buf *out, struct bytes value)
{
    size_t start = out->len;
    buf_append(out, value);
    for (size_t i = start; (value.data[0] == '{' || value.data[0] == '[') && i < out->len; i++)
        if (out->data[i] < ' ')
            out->data[i] = ' ';
}

void jtext_append_string(struct buf *out, struct bytes text)
{
    uint8_t *at = text.len && skip_plain(text.data, text.data + text.len) == text.data + text.len
                      ? buf_reserve(out, text.len + 2)
                      : NULL;
    if (!at) {
        escape_quoted(out, text);
        return;
    }
    *at = '"';
    *bytes_copy(at + 1, text) = '"';
    out->len += text.len + 2;
}
