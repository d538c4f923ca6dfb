/* A figure from weir-load counts only because this check can fail. */
#include "tools/load/order.h"

#include <criterion/criterion.h>

#define NUMBERS(...)    \
    (const int[])       \
    {                   \
        __VA_ARGS__, -1 \
    }

static const struct shape one_publisher = {.publishers = 1, .topics = 4};
static const struct shape two_publishers = {.publishers = 2, .topics = 4};
static const struct shape unicast = {.publishers = 2, .topics = 3, .is_unicast = true};
static const struct shape thinned = {.mode = MODE_THINNED, .publishers = 1, .topics = 2};

/* The first verdict against what subscriber 1 gets. */
static enum order_verdict judge(const struct shape *shape, const int *numbers)
{
    struct order order;
    cr_assert(order_init(&order, shape, 1));
    enum order_verdict verdict = ORDER_OK;
    for (; *numbers >= 0 && verdict == ORDER_OK; numbers++)
        verdict = order_take(&order, (uint64_t)*numbers);
    order_fini(&order);
    return verdict;
}

Test(load_order, a_whole_stream_passes)
{
    cr_assert_eq(judge(&one_publisher, NUMBERS(0, 1, 2, 3, 4, 5)), ORDER_OK);
}

Test(load_order, a_gap_fails)
{
    cr_assert_eq(judge(&one_publisher, NUMBERS(1)), ORDER_GAP);
    cr_assert_eq(judge(&one_publisher, NUMBERS(0, 1, 3)), ORDER_GAP);
    cr_assert_eq(judge(&two_publishers, NUMBERS(0, 1, 2, 5)), ORDER_GAP);
    cr_assert_eq(judge(&unicast, NUMBERS(1, 4, 13)), ORDER_GAP);
}

Test(load_order, a_duplicate_fails)
{
    cr_assert_eq(judge(&one_publisher, NUMBERS(0, 1, 1)), ORDER_REPEAT);
    cr_assert_eq(judge(&two_publishers, NUMBERS(0, 1, 2, 1)), ORDER_REPEAT);
    cr_assert_eq(judge(&unicast, NUMBERS(1, 4, 1)), ORDER_REPEAT);
    cr_assert_eq(judge(&thinned, NUMBERS(6, 6)), ORDER_REPEAT);
}

Test(load_order, a_swap_fails)
{
    cr_assert_eq(judge(&one_publisher, NUMBERS(0, 2, 1)), ORDER_GAP);
    cr_assert_eq(judge(&two_publishers, NUMBERS(0, 3, 1)), ORDER_GAP);
    cr_assert_eq(judge(&unicast, NUMBERS(7, 1)), ORDER_GAP);
    cr_assert_eq(judge(&thinned, NUMBERS(4, 2)), ORDER_REPEAT);
}

Test(load_order, publishers_may_interleave)
{
    cr_assert_eq(judge(&two_publishers, NUMBERS(1, 3, 5, 0, 2, 7, 4)), ORDER_OK);
    cr_assert_eq(judge(&unicast, NUMBERS(4, 10, 1, 7)), ORDER_OK);
}

Test(load_order, a_message_for_another_subscriber_fails)
{
    cr_assert_eq(judge(&unicast, NUMBERS(1, 2)), ORDER_STRAY);
}

Test(load_order, a_thinned_subscriber_counts_what_each_topic_skips)
{
    struct order order;
    cr_assert(order_init(&order, &thinned, 0));
    for (const int *number = NUMBERS(0, 7, 4, 8, 9); *number >= 0; number++)
        cr_assert_eq(order_take(&order, (uint64_t)*number), ORDER_OK);
    cr_assert_eq(order.received, 5);
    cr_assert_eq(order.skipped, 5);
    cr_assert_eq(order_position(&order), 10);
    order_fini(&order);
}

Test(load_order, a_subscriber_is_behind_until_it_has_all_that_it_is_due)
{
    for (uint64_t published = 0; published < 20; published++) {
        struct order order;
        cr_assert(order_init(&order, &unicast, 2));
        for (uint64_t number = 2; number < published; number += 3) {
            cr_assert_lt(order_position(&order), published);
            cr_assert_eq(order_take(&order, number), ORDER_OK);
        }
        cr_assert_geq(order_position(&order), published);
        cr_assert_eq(order_due(&order, published), order.received);
        order_fini(&order);
    }
}
