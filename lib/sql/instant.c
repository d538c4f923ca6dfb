#include "sql/instant.h"

struct reading {
    struct bytes rest;
    bool has_failed;
};

static bool take(struct reading *in, char c)
{
    bool is_found = in->rest.len && in->rest.data[0] == (uint8_t)c;
    in->rest = bytes_skip(in->rest, is_found);
    return is_found;
}

static void need(struct reading *in, char c)
{
    in->has_failed |= !take(in, c);
}

static bool is_at_digit(const struct reading *in)
{
    return in->rest.len && (unsigned)(in->rest.data[0] - '0') < 10;
}

static int take_number(struct reading *in, int digits, int least, int most)
{
    int number = 0;
    for (; digits && is_at_digit(in); digits--, in->rest = bytes_skip(in->rest, 1))
        number = number * 10 + in->rest.data[0] - '0';
    in->has_failed |= digits || number < least || number > most;
    return in->has_failed ? least : number;
}

/* Days since 1970, in the Gregorian calendar. */
static int64_t take_date(struct reading *in)
{
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    enum { DAYS_BEFORE_1970 = 719528 };
    int year = take_number(in, 4, 0, 9999);
    need(in, '-');
    int month = take_number(in, 2, 1, 12);
    need(in, '-');
    bool is_leap = year % 4 == 0 && (year % 100 || year % 400 == 0);
    int day = take_number(in, 2, 1,
                          days_before[month] - days_before[month - 1] + (is_leap && month == 2));
    int earlier_leap_days = (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    return year * 365 + earlier_leap_days + days_before[month - 1] + (is_leap && month > 2) + day -
           1 - DAYS_BEFORE_1970;
}

static uint64_t take_fraction(struct reading *in)
{
    uint64_t ticks = 0, unit = INSTANT_TICKS_PER_SECOND;
    do
        ticks += (unit /= 10) * (uint64_t)take_number(in, 1, 0, 9);
    while (unit > 1 && is_at_digit(in));
    return ticks;
}

/* Seconds ahead of UTC. */
static int take_zone(struct reading *in)
{
    int sign = take(in, '+') ? 1 : take(in, '-') ? -1 : 0;
    if (!sign) {
        (void)(take(in, 'Z') || take(in, 'z'));
        return 0;
    }
    int minutes = 60 * take_number(in, 2, 0, 23);
    if (take(in, ':') || in->rest.len)
        minutes += take_number(in, 2, 0, 59);
    return sign * minutes * 60;
}

bool instant_parse(struct bytes text, struct instant *instant)
{
    struct reading in = {.rest = text};
    *instant = (struct instant){.seconds = take_date(&in) * 86400};
    if (take(&in, 'T') || take(&in, 't') || take(&in, ' ')) {
        int seconds = 3600 * take_number(&in, 2, 0, 23);
        need(&in, ':');
        seconds += 60 * take_number(&in, 2, 0, 59);
        if (take(&in, ':')) {
            seconds += take_number(&in, 2, 0, 60);
            instant->ticks = take(&in, '.') ? take_fraction(&in) : 0;
        }
        instant->seconds += seconds - take_zone(&in);
    }
    return !in.has_failed && !in.rest.len;
}
