/* Each throttler's promise, on a virtual clock. A failure names its seed. */
#include "throttle/throttle.h"

#include "base/units.h"
#include "throttle/throttlers.h"

#include <criterion/criterion.h>
#include <stdlib.h>

typedef unsigned __int128 wide;

enum { SEEDS = 60, SENDS = 200 };

#define BURST (20 * MILLISECOND)
#define MESSAGES(count)                                              \
    {                                                                \
        &throttler_messages_per_second, (uint64_t)((count)*RATE_ONE) \
    }
#define BYTES_A_SECOND(count)              \
    {                                      \
        &throttler_bytes_per_second, count \
    }
#define GAP(span)                         \
    {                                     \
        &throttler_message_interval, span \
    }
#define BUFFER(span)                     \
    {                                    \
        &throttler_buffer_interval, span \
    }

struct sender {
    struct throttle *throttle;
    mono_ns now;
    size_t count;
    struct sent {
        mono_ns at;
        size_t bytes;
    } log[SENDS];
};

static uint64_t between(uint64_t low, uint64_t high)
{
    return low + ((uint64_t)random() << 31 | (uint64_t)random()) % (high - low + 1);
}

/* As likely to be small as large. */
static uint64_t spread(unsigned low_bits, unsigned high_bits)
{
    uint64_t low = UINT64_C(1) << between(low_bits, high_bits - 1);
    return between(low, 2 * low);
}

static struct throttle_spec spec_of(struct throttle_limit limit, uint64_t burst_ns)
{
    return (struct throttle_spec){1, {limit}, burst_ns, .buffer_bytes = 1000};
}
#define SPEC(limit, burst_ns) spec_of((struct throttle_limit)limit, burst_ns)

static struct throttle_spec random_spec(void)
{
    const struct throttle_limit limits[] = {{&throttler_messages_per_second, spread(24, 50)},
                                            BYTES_A_SECOND(spread(6, 30)),
                                            GAP(spread(8, 32)),
                                            BUFFER(spread(16, 32))};
    struct throttle_spec spec = {.burst_ns = spread(10, 33), .buffer_bytes = spread(6, 15)};
    uint64_t chosen = between(1, 15);
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (chosen >> i & 1)
            spec.limits[spec.count++] = limits[i];
    return spec;
}

static void tune(struct sender *sender, struct throttle_spec spec)
{
    cr_assert(throttle_tune(&sender->throttle, &spec, sender->now));
}

static uint64_t wait_for(const struct sender *sender, size_t bytes)
{
    return max_u64(throttle_ready_at(sender->throttle, bytes, sender->now), sender->now) -
           sender->now;
}

/* Sends one message as the broker would, with a timer that is this late. */
static void send_late(struct sender *sender, size_t bytes, uint64_t lateness)
{
    uint64_t wait = wait_for(sender, bytes);
    if (wait)
        sender->now =
            throttle_wake_at(sender->throttle, sender->now + wait, sender->now) + lateness;
    if (wait_for(sender, bytes))
        cr_assert_fail("a message was still held at the time that it was promised");
    throttle_charge(sender->throttle, bytes, sender->now);
    sender->log[sender->count++ % SENDS] = (struct sent){sender->now, bytes};
}

/* Returns how many went without waiting. */
static size_t send_all_allowed(struct sender *sender, size_t bytes)
{
    size_t count = 0;
    for (; count < 100000 && !wait_for(sender, bytes); count++)
        send_late(sender, bytes, 0);
    return count;
}

static void send_at_random(struct sender *sender)
{
    if (!between(0, 9))
        sender->now += spread(10, 36);
    send_late(sender, spread(1, 14), between(0, 1) ? spread(1, 24) : 0);
}

/* In every span, all but the last message fit in rate × (T + burst). */
static bool keeps_rate(const struct sender *sender, struct throttle_limit limit, uint64_t burst_ns)
{
    bool counts_bytes = limit.throttler == &throttler_bytes_per_second;
    for (size_t first = 0; first < sender->count; first++) {
        wide used = 0;
        for (size_t last = first + 1; last < sender->count; last++) {
            used += counts_bytes ? sender->log[last - 1].bytes : RATE_ONE;
            uint64_t span = sender->log[last].at - sender->log[first].at;
            if (used * SECOND > (wide)limit.value * (span + burst_ns))
                return false;
        }
    }
    return true;
}

static bool keeps_gap(const struct sender *sender, uint64_t gap)
{
    for (size_t i = 1; i < sender->count; i++)
        if (sender->log[i].at - sender->log[i - 1].at < gap)
            return false;
    return true;
}

static bool keeps_buffer(const struct sender *sender, uint64_t interval, uint64_t size)
{
    struct sent opened = sender->log[0];
    for (size_t i = 1; i < sender->count; i++) {
        if (sender->log[i].at - opened.at >= interval)
            opened = sender->log[i];
        else if ((opened.bytes += sender->log[i].bytes) > size)
            return false;
    }
    return true;
}

static void expect_promises(struct sender *sender, struct throttle_spec spec, unsigned seed)
{
    for (size_t i = 0; i < spec.count; i++) {
        struct throttle_limit limit = spec.limits[i];
        bool is_kept = limit.throttler == &throttler_message_interval
                           ? keeps_gap(sender, limit.value)
                       : limit.throttler == &throttler_buffer_interval
                           ? keeps_buffer(sender, limit.value, spec.buffer_bytes)
                           : keeps_rate(sender, limit, spec.burst_ns);
        cr_assert(is_kept, "%s, seed %u", limit.throttler->name, seed);
    }
    throttle_free(sender->throttle);
}

static struct throttle_spec start_at_random(struct sender *sender, unsigned seed)
{
    srandom(seed);
    struct throttle_spec spec = random_spec();
    spec.clock_offset = spread(0, 60);
    *sender = (struct sender){.now = spread(0, 50)};
    tune(sender, spec);
    return spec;
}

Test(throttle, every_stack_keeps_the_promise_of_each_throttler)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct sender sender;
        struct throttle_spec spec = start_at_random(&sender, seed);
        while (sender.count < SENDS)
            send_at_random(&sender);
        expect_promises(&sender, spec, seed);
    }
}

Test(throttle, the_first_message_after_a_quiet_spell_goes_at_once)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct sender sender;
        start_at_random(&sender, seed);
        cr_assert_eq(wait_for(&sender, 1 << 28), 0, "seed %u", seed);
        while (sender.count < SENDS)
            send_at_random(&sender);
        sender.now += 3600 * SECOND;
        cr_assert_eq(wait_for(&sender, 1 << 28), 0, "seed %u", seed);
        throttle_free(sender.throttle);
    }
}

Test(throttle, a_backlog_gets_98_percent_of_a_rate_when_timers_are_up_to_15ms_late)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        srandom(seed);
        bool counts_bytes = seed % 2;
        struct throttle_limit limit = {&throttler_messages_per_second, spread(24, 44)};
        if (counts_bytes)
            limit = (struct throttle_limit)BYTES_A_SECOND(spread(6, 24));
        struct sender sender = {0};
        tune(&sender, spec_of(limit, BURST));
        wide used = 0;
        while (sender.count < 500 || sender.now < 2 * SECOND) {
            size_t bytes = spread(4, 14);
            send_late(&sender, bytes, between(0, 15 * MILLISECOND));
            used += counts_bytes ? bytes : RATE_ONE;
        }
        cr_assert(used * SECOND * 100 >= (wide)limit.value * sender.now * 98, "seed %u", seed);
        throttle_free(sender.throttle);
    }
}

Test(throttle, a_fractional_rate_does_not_drift)
{
    struct sender sender = {0};
    tune(&sender, SPEC(MESSAGES(0.75), BURST));
    while (sender.count <= 3000)
        send_late(&sender, 10, 0);
    cr_assert_eq(sender.now, 4000 * SECOND - BURST);
    throttle_free(sender.throttle);
}

Test(throttle, a_large_message_goes_and_leaves_a_debt_for_any_size)
{
    struct sender sender = {0};
    tune(&sender, SPEC(BYTES_A_SECOND(1000), BURST));
    cr_assert_eq(send_all_allowed(&sender, 1000000), 1);
    cr_assert_eq(wait_for(&sender, 1), 1000 * SECOND - BURST);
    cr_assert_eq(wait_for(&sender, 1000000), 1000 * SECOND - BURST);
    throttle_free(sender.throttle);
}

Test(throttle, idle_time_earns_one_burst_of_a_rate_and_nothing_of_an_interval)
{
    struct sender sender = {0};
    tune(&sender, SPEC(MESSAGES(100), SECOND));
    cr_assert_eq(send_all_allowed(&sender, 10), 101);
    sender.now += 3600 * SECOND;
    cr_assert_eq(send_all_allowed(&sender, 10), 101);
    tune(&sender, SPEC(GAP(MILLISECOND), SECOND));
    sender.now += 3600 * SECOND;
    cr_assert_eq(send_all_allowed(&sender, 10), 1);
    cr_assert_eq(wait_for(&sender, 10), MILLISECOND);
    throttle_free(sender.throttle);
}

Test(throttle, a_buffer_interval_opens_with_its_first_send_and_fills_exactly)
{
    struct sender sender = {0};
    tune(&sender, SPEC(BUFFER(SECOND), BURST));
    sender.now = 700 * MILLISECOND;
    send_late(&sender, 600, 0);
    sender.now += 400 * MILLISECOND;
    cr_assert_eq(wait_for(&sender, 400), 0);
    cr_assert_eq(wait_for(&sender, 401), 600 * MILLISECOND);
    send_late(&sender, 5000, 0);
    cr_assert_eq(sender.now, 1700 * MILLISECOND);
    cr_assert_eq(wait_for(&sender, 1), SECOND, "an oversized message goes alone");
    throttle_free(sender.throttle);
}

Test(throttle, only_a_high_rate_is_batched)
{
    struct sender sender = {0};
    tune(&sender, SPEC(MESSAGES(100000), BURST));
    cr_assert_eq(throttle_wake_at(sender.throttle, 10 * MICROSECOND, 0), BURST / 4);
    cr_assert_eq(throttle_wake_at(sender.throttle, SECOND, 0), SECOND);
    tune(&sender, (struct throttle_spec){2, {GAP(1000), MESSAGES(100000)}, .burst_ns = BURST});
    cr_assert_eq(throttle_wake_at(sender.throttle, 1000, 0), 1000);
    throttle_free(sender.throttle);
}

Test(throttle, an_unthrottled_client_costs_no_memory)
{
    struct sender sender = {.now = 5};
    tune(&sender, (struct throttle_spec){0});
    tune(&sender,
         (struct throttle_spec){2, {{&throttler_unthrottled, 1}, GAP(UNLIMITED)}, .burst_ns = 1});
    cr_assert_null(sender.throttle);
    cr_assert_not(throttle_is_active(NULL));
    cr_assert_eq(send_all_allowed(&sender, SIZE_MAX), 100000);
}

Test(throttle, extreme_values_hold_a_message_for_good_rather_than_wrap)
{
    const struct throttle_spec specs[] = {
        SPEC(BYTES_A_SECOND(1), 0), SPEC(BYTES_A_SECOND(1), INT64_MAX),
        SPEC(GAP(UINT64_MAX - 1), 0), SPEC(BUFFER(UINT64_MAX - 1), 0)};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        struct sender sender = {.now = SECOND};
        tune(&sender, specs[i]);
        cr_assert_eq(send_all_allowed(&sender, SIZE_MAX), 1);
        tune(&sender, SPEC(BYTES_A_SECOND(INT64_MAX), INT64_MAX));
        tune(&sender, specs[i]);
        cr_assert_eq(throttle_ready_at(sender.throttle, 1, sender.now), NEVER, "spec %zu", i);
        throttle_free(sender.throttle);
    }
}

Test(retuning, no_detour_brings_a_waiting_message_forward)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct sender sender;
        struct throttle_spec spec = start_at_random(&sender, seed);
        while (sender.count < SENDS) {
            send_at_random(&sender);
            uint64_t wait = wait_for(&sender, 100);
            for (uint64_t steps = between(0, 3); steps; steps--)
                tune(&sender, between(0, 2) ? random_spec() : (struct throttle_spec){0});
            tune(&sender, spec);
            if (wait_for(&sender, 100) != wait)
                cr_assert_fail("seed %u, message %zu", seed, sender.count);
        }
        expect_promises(&sender, spec, seed);
    }
}

Test(retuning, time_spent_unthrottled_or_with_another_burst_earns_nothing_extra)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct sender sender;
        struct throttle_spec spec = start_at_random(&sender, seed), other = spec;
        while (sender.count < SENDS) {
            other.count = between(0, spec.count);
            other.burst_ns = spread(1, 40);
            tune(&sender, other);
            sender.now += spread(1, 34);
            tune(&sender, spec);
            for (uint64_t sends = between(1, 20); sends && sender.count < SENDS; sends--)
                send_late(&sender, spread(1, 14), 0);
        }
        expect_promises(&sender, spec, seed);
    }
}

Test(retuning, a_larger_burst_or_a_new_throttler_starts_with_no_credit)
{
    struct sender sender = {0};
    tune(&sender, SPEC(MESSAGES(100), BURST));
    send_all_allowed(&sender, 10);
    tune(&sender, SPEC(MESSAGES(100), 60 * SECOND));
    cr_assert_eq(send_all_allowed(&sender, 10), 0);
    tune(&sender, SPEC(BYTES_A_SECOND(1000), 60 * SECOND));
    cr_assert_eq(send_all_allowed(&sender, 10), 1);
    tune(&sender, (struct throttle_spec){0});
    cr_assert_not(throttle_is_active(sender.throttle));
    sender.now += 60 * SECOND;
    tune(&sender, SPEC(MESSAGES(100), 60 * SECOND));
    cr_assert_eq(send_all_allowed(&sender, 10), 1);
    throttle_free(sender.throttle);
}

Test(retuning, a_new_rate_holds_within_a_second)
{
    const struct throttle_spec pairs[][2] = {
        {SPEC(MESSAGES(0.0001), BURST), SPEC(MESSAGES(100), BURST)},
        {SPEC(MESSAGES(1000000), BURST), SPEC(MESSAGES(100), BURST)},
        {SPEC(BYTES_A_SECOND(1), BURST), SPEC(BYTES_A_SECOND(100000), BURST)},
        {SPEC(BYTES_A_SECOND(1 << 30), BURST), SPEC(BYTES_A_SECOND(100000), BURST)},
        {SPEC(GAP(3600 * SECOND), BURST), SPEC(GAP(10 * MILLISECOND), BURST)},
        {SPEC(BUFFER(3600 * SECOND), BURST), SPEC(BUFFER(10 * MILLISECOND), BURST)},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct sender sender = {0};
        tune(&sender, pairs[i][0]);
        send_all_allowed(&sender, 1000);
        tune(&sender, pairs[i][1]);
        for (sender.count = 0; sender.now + wait_for(&sender, 1000) <= SECOND;)
            send_late(&sender, 1000, 0);
        cr_expect(sender.count >= 98 && sender.count <= 103, "pair %zu: %zu", i, sender.count);
        throttle_free(sender.throttle);
    }
}

/* Saves the throttle, and restores it at this date in a process whose own clock reads `now`. */
static void restart(struct sender *sender, const struct throttlers *known, mono_ns now,
                    uint64_t wall_now)
{
    struct buf saved = {0};
    throttle_save(sender->throttle, sender->now, &saved);
    sender->now = now;
    cr_assert_eq(throttle_restore(&sender->throttle, buf_bytes(&saved), known, now, wall_now),
                 THROTTLE_RESTORED);
    buf_fini(&saved);
}

Test(saving, a_restart_on_another_clock_credits_just_the_time_that_passed)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct sender sender;
        struct throttle_spec spec = start_at_random(&sender, seed);
        while (sender.count < 20 || !wait_for(&sender, 100))
            send_late(&sender, spread(8, 14), 0);
        uint64_t wait = wait_for(&sender, 100), downtime = between(0, wait);
        tune(&sender, (struct throttle_spec){0});
        restart(&sender, &throttlers_built_in, spread(0, 50),
                sender.now + spec.clock_offset + downtime);
        cr_assert_not(throttle_is_active(sender.throttle));
        tune(&sender, spec);
        cr_assert_eq(wait_for(&sender, 100), wait - downtime, "seed %u", seed);
        restart(&sender, &throttlers_built_in, spread(0, 50), 0);
        cr_assert_eq(wait_for(&sender, 100), wait - downtime, "date set back, seed %u", seed);
        throttle_free(sender.throttle);
    }
}

Test(saving, a_throttler_that_is_gone_is_left_out)
{
    struct sender sender = {0};
    tune(&sender, (struct throttle_spec){2, {MESSAGES(0.5), GAP(SECOND)}, .burst_ns = 0});
    send_late(&sender, 1, 0);
    restart(&sender, &(struct throttlers){1, {&throttler_message_interval}}, 77, 0);
    cr_assert_eq(wait_for(&sender, 1), SECOND);
    throttle_free(sender.throttle);
    sender.throttle = NULL;
    restart(&sender, &throttlers_built_in, 0, 0);
    cr_assert_null(sender.throttle);
}

Test(saving, the_form_is_fixed_and_a_cut_one_changes_nothing)
{
    const struct bytes form = BYTES("\1\0\0\0\0\0\0\0"
                                    "\2\1\0\0\0\0\0\0"
                                    "\20\0\0\0\0\0\0\0message_interval\1\0\0\0\0\0\0\0"
                                    "\7\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\350\3\0\0\0\0\0\0"
                                    "\2\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\2\1\0\0\0\0\0\0");
    struct sender sender = {.now = 0x102};
    tune(&sender, SPEC(GAP(7), 3));
    send_late(&sender, 1, 0);
    struct buf saved = {0};
    throttle_save(sender.throttle, sender.now, &saved);
    cr_assert(bytes_equal(buf_bytes(&saved), form));
    for (size_t len = 17; len < form.len; len++)
        cr_assert_eq(throttle_restore(&sender.throttle, bytes_of(form.data, len),
                                      &throttlers_built_in, 0, 0),
                     THROTTLE_DAMAGED);
    cr_assert_eq(wait_for(&sender, 1), 7);
    throttle_free(sender.throttle);
    buf_fini(&saved);
}
