#include "base/units.h"

#include "base/clock.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define KILO UINT64_C(1000)
#define KIBI UINT64_C(1024)
#define HOUR (3600 * SECOND)

/* Largest first, and each with the spelling that is written back first. */
static const struct suffix {
    enum unit unit;
    uint64_t scale;
    const char *spellings[6];
} suffixes[] = {
    {UNIT_COUNT, 1, {""}},
    {UNIT_RATE, RATE_ONE, {""}},
    {UNIT_SIZE, KIBI << 30, {"TiB"}},
    {UNIT_SIZE, 1000000000 * KILO, {"TB"}},
    {UNIT_SIZE, KIBI << 20, {"GiB"}},
    {UNIT_SIZE, 1000000 * KILO, {"GB"}},
    {UNIT_SIZE, KIBI << 10, {"MiB"}},
    {UNIT_SIZE, 1000 * KILO, {"MB"}},
    {UNIT_SIZE, KIBI, {"KiB"}},
    {UNIT_SIZE, KILO, {"kB"}},
    {UNIT_SIZE, 1, {"B", "", "byte", "bytes"}},
    {UNIT_DURATION, 24 * HOUR, {"d", "day", "days"}},
    {UNIT_DURATION, HOUR, {"h", "hour", "hours"}},
    {UNIT_DURATION, 60 * SECOND, {"m", "min", "minute", "minutes"}},
    {UNIT_DURATION, SECOND, {"s", "sec", "second", "seconds"}},
    {UNIT_DURATION, MILLISECOND, {"ms", "millisecond", "milliseconds"}},
    {UNIT_DURATION, MICROSECOND, {"us", "µs"}},
    {UNIT_DURATION, 1, {"ns"}},
};

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int64_t exponent;
};

static bool take(struct bytes *text, char c)
{
    bool found = text->len && tolower(text->data[0]) == c;
    *text = bytes_skip(*text, found);
    return found;
}

static bool is_digit_at(struct bytes text, size_t at)
{
    return at < text.len && isdigit(text.data[at]);
}

/* Digits past the nineteenth are too fine to matter, and count as zeros. */
static bool take_digits(struct bytes *text, struct decimal *number, bool is_fraction)
{
    bool found = is_digit_at(*text, 0);
    while (is_digit_at(*text, 0)) {
        bool fits = number->digits < RATE_ONE * RATE_ONE;
        if (fits)
            number->digits = number->digits * 10 + (text->data[0] - '0');
        number->exponent += !fits - is_fraction;
        *text = bytes_skip(*text, 1);
        if (is_digit_at(*text, 1))
            take(text, '_');
    }
    return found;
}

static bool take_decimal(struct bytes *text, struct decimal *number)
{
    take(text, '+');
    bool found = take_digits(text, number, false);
    if (take(text, '.'))
        found |= take_digits(text, number, true);
    if (!found || !take(text, 'e'))
        return found;
    bool is_negative = !take(text, '+') && take(text, '-');
    struct decimal power = {0};
    found = take_digits(text, &power, false);
    number->exponent += (is_negative ? -1 : 1) * (int64_t)min_u64(power.digits, INT32_MAX);
    return found;
}

static struct bytes trim(struct bytes text)
{
    while (take(&text, ' ') || take(&text, '\t') || take(&text, '\n'))
        continue;
    while (text.len && isspace(text.data[text.len - 1]))
        text.len--;
    return text;
}

static uint64_t find_scale(enum unit unit, struct bytes text)
{
    for (const struct suffix *s = suffixes; s < suffixes + COUNT_OF(suffixes); s++)
        for (const char *const *word = s->spellings; s->unit == unit && *word; word++)
            if (strlen(*word) == text.len && !strncasecmp(*word, (const char *)text.data, text.len))
                return s->scale;
    return 0;
}

static const char *apply_scale(struct decimal number, uint64_t scale, uint64_t *value)
{
    unsigned __int128 scaled = (unsigned __int128)number.digits * scale;
    bool is_whole = true;
    for (; number.exponent < 0 && scaled; number.exponent++, scaled /= 10)
        is_whole &= scaled % 10 == 0;
    for (; number.exponent > 0 && scaled && scaled <= INT64_MAX; number.exponent--)
        scaled *= 10;
    if (scaled > INT64_MAX)
        return "it is too large";
    if (!is_whole && scale == 1)
        return "it is not a whole number";
    if (!is_whole && !scaled)
        return "it is too small";
    *value = (uint64_t)scaled;
    return NULL;
}

const char *units_parse(enum unit unit, struct bytes text, uint64_t *value)
{
    struct decimal number = {0};
    text = trim(text);
    if (take(&text, '-'))
        return "it is negative";
    if (!take_decimal(&text, &number))
        return "it is not a number";
    if (take(&text, ','))
        return "a comma can be read in two ways";
    text = trim(text);
    uint64_t scale = find_scale(unit, text);
    if (!scale && (unit == UNIT_COUNT || unit == UNIT_RATE))
        return "it is not a plain number";
    if (!scale)
        return text.len ? "its unit is unknown" : "it needs a unit";
    if (unit == UNIT_SIZE && text.len == 2 && isupper(text.data[0]) && text.data[1] == 'b')
        return "its unit may mean bits, and sizes are in bytes";
    return apply_scale(number, scale, value);
}

const char *units_expected(enum unit unit)
{
    static const char *const expected[] = {
        [UNIT_COUNT] = "a whole number such as 100",
        [UNIT_SIZE] = "a size such as 512, 20KiB or 1MB",
        [UNIT_DURATION] = "a duration such as 250ms, 5s or 24h",
        [UNIT_RATE] = "a number such as 10 or 0.5",
    };
    return expected[unit];
}

struct units_text units_format(enum unit unit, uint64_t value)
{
    struct units_text out = {"unlimited"};
    if (value == UNLIMITED)
        return out;
    if (!value)
        return unit == UNIT_DURATION ? (struct units_text){"0s"} : (struct units_text){"0"};
    for (const struct suffix *s = suffixes; s < suffixes + COUNT_OF(suffixes); s++) {
        if (s->unit == unit && value % s->scale == 0) {
            snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", value / s->scale, s->spellings[0]);
            return out;
        }
    }
    int len = snprintf(out.text, sizeof out.text, "%" PRIu64 ".%09" PRIu64, value / RATE_ONE,
                       value % RATE_ONE);
    while (out.text[--len] == '0')
        out.text[len] = '\0';
    return out;
}
