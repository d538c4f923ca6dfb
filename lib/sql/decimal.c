#include "sql/decimal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define LARGEST_EXPONENT INT64_C(100000000000000000)

static int64_t read_exponent(const uint8_t *at, const uint8_t *end)
{
    bool is_negative = *at == '-';
    int64_t value = 0;
    for (at += *at == '-' || *at == '+'; at < end && value < LARGEST_EXPONENT; at++)
        value = value * 10 + (*at - '0');
    return is_negative ? -value : value;
}

struct decimal decimal_of(struct bytes text)
{
    bool is_negative = text.data[0] == '-';
    const uint8_t *first = text.data + is_negative, *end = text.data + text.len;
    const uint8_t *point = NULL, *last = first;
    for (; last < end && *last <= '9'; last++)
        point = *last == '.' ? last : point;
    int64_t exponent = last < end ? read_exponent(last + 1, end) : 0;
    point = point ? point : last;
    while (first < last && *first <= '0')
        first++;
    while (first < last && last[-1] <= '0')
        last--;
    if (first == last)
        return (struct decimal){0};
    return (struct decimal){bytes_of(first, (size_t)(last - first)),
                            exponent + (point - first) + (first > point), is_negative};
}

/* Takes the first digit off; -1 if there is none. */
static inline int take_digit(struct bytes *digits)
{
    if (!digits->len)
        return -1;
    *digits = bytes_skip(*digits, 1 + (digits->data[0] == '.'));
    return digits->data[-1] - '0';
}

static int sign_of(const struct decimal *decimal)
{
    return !decimal->digits.len ? 0 : decimal->is_negative ? -1 : 1;
}

int decimal_compare(const struct decimal *a, const struct decimal *b)
{
    int sign = sign_of(a);
    if (sign != sign_of(b))
        return sign < sign_of(b) ? -1 : 1;
    if (a->exponent != b->exponent)
        return a->exponent < b->exponent ? -sign : sign;
    for (struct bytes left = a->digits, right = b->digits; left.len || right.len;) {
        int difference = take_digit(&left) - take_digit(&right);
        if (difference)
            return difference < 0 ? -sign : sign;
    }
    return 0;
}

bool decimal_to_integer(const struct decimal *decimal, int64_t *integer)
{
    enum { MOST_DIGITS = 19 };
    struct bytes digits = decimal->digits;
    uint64_t most = (uint64_t)INT64_MAX + decimal->is_negative;
    uint64_t size = decimal->exponent > MOST_DIGITS ? UINT64_MAX : 0;
    for (int64_t i = 0; size != UINT64_MAX && i < decimal->exponent; i++)
        size = size * 10 + (uint64_t)(digits.len ? take_digit(&digits) : 0);
    *integer = (int64_t)(decimal->is_negative ? 0 - min_u64(size, most) : min_u64(size, most));
    return size <= most && !digits.len;
}

static double convert_slowly(const struct decimal *decimal)
{
    /* No double lies halfway at more than 767 digits, so beyond those it matters only that there
     * are more. */
    enum { MOST_DIGITS = 800 };
    char text[MOST_DIGITS + 32];
    struct bytes digits = decimal->digits;
    int64_t len = 0;
    while (digits.len && len < MOST_DIGITS)
        text[len++] = (char)('0' + take_digit(&digits));
    if (digits.len)
        text[len++] = '1';
    snprintf(text + len, sizeof text - (size_t)len, "e%" PRId64, decimal->exponent - len);
    return strtod(text, NULL);
}

double decimal_to_double(const struct decimal *decimal)
{
    /* These, and any whole number of 15 digits, are exact, so one operation rounds once. */
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const int64_t most = COUNT_OF(powers) - 1;
    struct bytes digits = decimal->digits;
    int64_t whole = 0, scale = decimal->exponent;
    for (int64_t i = 0; digits.len && i < most; i++, scale--)
        whole = whole * 10 + take_digit(&digits);
    double size = digits.len || scale < -most || scale > most ? convert_slowly(decimal)
                  : scale < 0                                 ? (double)whole / powers[-scale]
                                                              : (double)whole * powers[scale];
    return decimal->is_negative ? -size : size;
}
