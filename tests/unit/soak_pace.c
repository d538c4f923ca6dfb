/* The soak's throttle check, held against the real throttlers. */
#include "throttle/throttle.h"
#include "throttle/throttlers.h"
#include "tools/load/soak/dice.h"
#include "tools/load/soak/pace.h"

#include <criterion/criterion.h>

enum { MESSAGES = 20000, BUFFER_BYTES = 4096 };

static const struct {
    const struct weir_throttler *throttler;
    uint64_t lawful, too_fast;
    struct rates rates;
} cases[] = {
    {&throttler_messages_per_second,
     100 * RATE_ONE,
     102 * RATE_ONE,
     {.messages_per_second = 100 * RATE_ONE, .burst = 20 * MILLISECOND}},
    {&throttler_bytes_per_second,
     10000,
     10200,
     {.bytes_per_second = 10000, .burst = 20 * MILLISECOND}},
    {&throttler_message_interval,
     50 * MILLISECOND,
     49 * MILLISECOND,
     {.message_interval = 50 * MILLISECOND}},
    {&throttler_buffer_interval,
     SECOND,
     900 * MILLISECOND,
     {.buffer_interval = SECOND, .buffer_size = BUFFER_BYTES}},
};

/* The sender has a backlog, but for a rare pause. Reading is delayed by up to `max_delay`. */
static size_t faults_of(size_t index, uint64_t value, uint64_t max_delay)
{
    struct throttle_spec spec = {
        1, {{cases[index].throttler, value}}, 20 * MILLISECOND, .buffer_bytes = BUFFER_BYTES};
    struct throttle *throttle = NULL;
    struct pace pace = {0};
    mono_ns now = SECOND;
    struct sending sent = {0};
    uint64_t dice = index;
    size_t faults = 0;
    cr_assert(throttle_tune(&throttle, &spec, now));
    for (size_t i = 0; i < MESSAGES; i++) {
        size_t bytes = 50 + dice_roll(&dice) % (i % 500 ? 200 : 20000);
        now = max_u64(now + (i % 5000 ? 0 : 60 * SECOND), throttle_ready_at(throttle, bytes, now));
        throttle_charge(throttle, bytes, now);
        sent.after = dice_roll(&dice) % 20 ? sent.after : now;
        sent.before = max_u64(sent.before, now + (i % 100 ? 0 : dice_roll(&dice) % max_delay));
        faults += pace_take(&pace, &cases[index].rates, bytes, sent) != NULL;
    }
    throttle_free(throttle);
    return faults;
}

Test(soak_pace, no_delay_makes_a_lawful_sender_look_fast)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (uint64_t delay = 1; delay <= 100 * SECOND; delay *= 10)
            cr_expect_eq(faults_of(i, cases[i].lawful, delay), 0, "case %zu", i);
}

Test(soak_pace, a_sender_that_is_a_little_too_fast_is_caught)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_gt(faults_of(i, cases[i].too_fast, 100 * MILLISECOND), 0, "case %zu", i);
}
