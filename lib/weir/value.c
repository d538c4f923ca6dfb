#include "weir/json.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_EXPONENT = 1 << 30, LONGEST_ESCAPE = sizeof "\\ud83d\\ude00" - 1 };

enum weir_kind weir_value_kind(struct weir_value value)
{
    switch (value.len ? *value.json : 'n') {
    case 'n':
        return WEIR_NULL;
    case 't':
    case 'f':
        return WEIR_BOOLEAN;
    case '"':
        return WEIR_STRING;
    case '[':
        return WEIR_ARRAY;
    case '{':
        return WEIR_OBJECT;
    default:
        return WEIR_NUMBER;
    }
}

bool weir_value_bool(struct weir_value value, bool *out)
{
    if (weir_value_kind(value) != WEIR_BOOLEAN)
        return false;
    *out = *value.json == 't';
    return true;
}

static int64_t read_exponent(const char *at, const char *end)
{
    int64_t size = 0;
    for (const char *digit = at; digit < end; digit++)
        if (isdigit(*digit) && size < MAX_EXPONENT)
            size = size * 10 + *digit - '0';
    return end - at > 1 && at[1] == '-' ? -size : size;
}

/* Subtracts, as the negative range is the larger. */
static bool shift_in(int64_t *negated, int digit)
{
    return !__builtin_mul_overflow(*negated, 10, negated) &&
           !__builtin_sub_overflow(*negated, digit, negated);
}

bool weir_value_int64(struct weir_value value, int64_t *out)
{
    if (!jtext_is_number(json_bytes(value)))
        return false;
    bool is_negative = *value.json == '-';
    const char *digits = value.json + is_negative, *end = value.json + value.len, *stop = digits;
    while (stop < end && isdigit(*stop))
        stop++;
    int64_t whole_digits = stop - digits, negated = 0;
    while (stop < end && (*stop | 0x20) != 'e')
        stop++;
    whole_digits += read_exponent(stop, end);
    for (const char *at = digits; at < stop; at++)
        if (*at != '.' && (whole_digits-- > 0 ? !shift_in(&negated, *at - '0') : *at != '0'))
            return false;
    while (negated && whole_digits-- > 0)
        if (!shift_in(&negated, 0))
            return false;
    if (!is_negative && negated == INT64_MIN)
        return false;
    *out = is_negative ? negated : -negated;
    return true;
}

bool weir_value_double(struct weir_value value, double *out)
{
    if (!jtext_is_number(json_bytes(value)))
        return false;
    char *text = bytes_dup(json_bytes(value));
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    double number = text && plain ? strtod_l(text, NULL, plain) : NAN;
    if (plain)
        freelocale(plain);
    free(text);
    if (isfinite(number))
        *out = number;
    return isfinite(number);
}

/* The length of the piece that `escaped` starts with: one byte, an escape, or a surrogate pair. */
static size_t piece_len(struct bytes escaped)
{
    const uint8_t *at = escaped.data;
    if (at[0] != '\\' || at[1] != 'u')
        return at[0] == '\\' ? 2 : 1;
    bool is_high = (at[2] | 0x20) == 'd' && strchr("89abAB", at[3]);
    bool is_pair = is_high && bytes_start_with(bytes_skip(escaped, 6), BYTES("\\u")) &&
                   (at[8] | 0x20) == 'd' && (at[9] | 0x20) >= 'c';
    return is_pair ? LONGEST_ESCAPE : 6;
}

/* Takes the first piece off `escaped`, and gives its text in `plain`. */
static struct bytes take_piece(struct bytes *escaped, uint8_t plain[static LONGEST_ESCAPE])
{
    struct bytes piece = bytes_of(escaped->data, piece_len(*escaped));
    *escaped = bytes_skip(*escaped, piece.len);
    return bytes_of(plain, jtext_unescape(piece, plain, LONGEST_ESCAPE));
}

size_t weir_value_text(struct weir_value value, char *out, size_t size)
{
    bool is_string = weir_value_kind(value) == WEIR_STRING;
    struct bytes text = is_string ? jtext_unquote(json_bytes(value)) : json_bytes(value);
    size_t room = size ? size - 1 : 0, len = text.len;
    if (is_string && memchr(text.data, '\\', text.len)) {
        len = jtext_unescape(text, (uint8_t *)out, room);
        uint8_t plain[LONGEST_ESCAPE];
        if (len == room) /* it may have been cut short */
            for (len = 0; text.len;)
                len += take_piece(&text, plain).len;
    } else {
        bytes_copy(out, bytes_of(text.data, min_u64(len, room)));
    }
    if (size)
        out[min_u64(len, room)] = '\0';
    return len;
}

static bool is_spelling_of(struct bytes escaped, struct bytes name)
{
    if (!memchr(escaped.data, '\\', escaped.len))
        return bytes_equal(escaped, name);
    for (uint8_t plain[LONGEST_ESCAPE]; escaped.len;) {
        struct bytes piece = take_piece(&escaped, plain);
        if (!bytes_start_with(name, piece))
            return false;
        name = bytes_skip(name, piece.len);
    }
    return !name.len;
}

struct weir_value weir_value_member(struct weir_value object, const char *name)
{
    struct jtext_walk walk = jtext_walk(json_bytes(object), '{');
    struct weir_value found = {"", 0};
    /* Of two with one name, the last counts, as in the broker. */
    for (struct bytes escaped, wanted = bytes_str(name); jtext_step(&walk, &escaped);) {
        struct weir_value value = json_take(&walk);
        if (is_spelling_of(escaped, wanted))
            found = value;
    }
    return found;
}

bool weir_value_next(struct weir_value container, size_t *position, struct weir_value *name,
                     struct weir_value *value)
{
    bool is_object = weir_value_kind(container) == WEIR_OBJECT;
    struct bytes text = json_bytes(container), escaped;
    struct jtext_walk walk = jtext_walk(text, is_object ? '{' : '[');
    if (*position) {
        walk.at = text.data + *position;
        walk.has_started = true;
    }
    if (!jtext_step(&walk, &escaped))
        return false;
    *value = json_take(&walk);
    if (name)
        *name = json_value(is_object ? bytes_of(escaped.data - 1, escaped.len + 2) : BYTES(""));
    *position = (size_t)(walk.at - text.data);
    return !walk.has_failed;
}
