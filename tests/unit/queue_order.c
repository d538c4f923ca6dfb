/* Orders of events that random operations seldom find. */
#include "tests/support/queues.h"

#include <criterion/criterion.h>

static const struct reader_rules paced = {.paced = "#", .interval_ns = SECOND};

/* A reader whose interval on "t" has just begun. */
static struct reader *start_interval(struct queues *queues)
{
    struct reader *reader = reader_new(queues);
    reader_set_rules(reader, paced);
    reader_subscribe(reader, "t", 1, false);
    uint32_t first = POST(queues, "t", .qos = 0);
    cr_assert_eq(reader_take(reader).serial, first);
    return reader;
}

static void resubscribe(struct reader *reader)
{
    reader_subscribe(reader, "t", 1, false);
    subscriber_send_retained(&reader->subscriber, BYTES("t"));
}

static uint32_t take_last(struct queues *queues, struct reader *reader)
{
    uint32_t last = 0;
    for (int second = 0; second < 10; second++) {
        queues_advance(queues, SECOND);
        for (struct taken taken; (taken = reader_take(reader)).serial;)
            last = taken.serial;
    }
    return last;
}

Test(queue_order, nothing_is_conflated_once_conflation_is_off)
{
    struct queues *queues = queues_new();
    struct reader *reader = start_interval(queues);
    uint32_t parked = POST(queues, "t", .qos = 1);
    cr_assert_eq(reader_take(reader).serial, 0);
    reader_set_rules(reader, (struct reader_rules){0});
    POST(queues, "t", .qos = 1);
    POST(queues, "t", .qos = 1);
    queues_advance(queues, 0);
    for (uint32_t serial = parked; serial <= queues->last_serial; serial++)
        cr_assert_eq(reader_take(reader).serial, serial);
    queues_free(queues);
}

Test(queue_order, a_retained_message_survives_an_older_value_of_the_same_pass)
{
    struct queues *queues = queues_new();
    struct reader *reader = start_interval(queues);
    POST(queues, "t", .qos = 1);
    subscriber_remove(&reader->subscriber, BYTES("t"));
    uint32_t newest = POST(queues, "t", .qos = 1, .retain = true);
    resubscribe(reader);
    cr_assert_eq(reader_take(reader).serial, 0);
    cr_assert_eq(take_last(queues, reader), newest);
    queues_free(queues);
}

static void expect_live_value_last(bool is_retained_parked)
{
    struct queues *queues = queues_new();
    POST(queues, "t", .qos = 1, .retain = true);
    struct reader *reader = start_interval(queues);
    POST(queues, "t", .qos = 0);
    resubscribe(reader);
    if (is_retained_parked)
        cr_assert_eq(reader_take(reader).serial, 0);
    uint32_t newest = POST(queues, "t", .qos = 0);
    cr_assert_eq(take_last(queues, reader), newest);
    queues_free(queues);
}

Test(queue_order, a_live_value_does_not_overtake_a_retained_message)
{
    expect_live_value_last(false);
}

Test(queue_order, nor_one_that_waits_for_the_interval)
{
    expect_live_value_last(true);
}

Test(queue_order, a_drop_does_not_let_a_retained_message_pass_an_older_value)
{
    struct queues *queues = queues_new();
    struct reader *reader = reader_new(queues);
    reader->limits.overflow = OVERFLOW_DROP_OLDEST;
    reader->limits.max_messages = 3;
    reader_set_rules(reader, (struct reader_rules){.conflate = "t"});
    reader_subscribe(reader, "t", 0, false);
    reader_subscribe(reader, "other", 0, false);
    POST(queues, "other", .qos = 0);
    reader_take(reader); /* so that the retained messages have the next turn */
    POST(queues, "t", .qos = 0);
    subscriber_remove(&reader->subscriber, BYTES("t"));
    uint32_t newest = POST(queues, "t", .retain = true);
    resubscribe(reader);
    for (int i = 0; i < 3; i++)
        POST(queues, "other", .qos = 0);
    cr_assert_eq(reader_take(reader).serial, newest - 1);
    cr_assert_eq(reader_take(reader).serial, newest);
    queues_free(queues);
}

Test(queue_order, nor_does_a_change_of_priority)
{
    struct queues *queues = queues_new();
    struct reader *reader = reader_new(queues);
    reader_set_rules(reader, (struct reader_rules){.priority = "t"});
    reader_subscribe(reader, "t", 0, false);
    POST(queues, "t", .qos = 0);
    reader_take(reader);
    uint32_t older = POST(queues, "t", .qos = 0);
    POST(queues, "t", .retain = true);
    resubscribe(reader);
    reader_set_rules(reader, (struct reader_rules){0});
    cr_assert_eq(reader_take(reader).serial, older);
    queues_free(queues);
}

Test(queue_order, nor_does_a_place_with_two_values)
{
    struct queues *queues = queues_new();
    struct reader *reader = reader_new(queues);
    reader_subscribe(reader, "t", 1, false);
    uint32_t first = POST(queues, "t", .qos = 1);
    POST(queues, "t", .qos = 0);
    subscriber_remove(&reader->subscriber, BYTES("t"));
    POST(queues, "t", .retain = true);
    resubscribe(reader);
    reader_set_rules(reader, (struct reader_rules){.conflate = "t"});
    for (uint32_t serial = first; serial <= queues->last_serial; serial++)
        cr_assert_eq(reader_take(reader).serial, serial);
    queues_free(queues);
}

Test(queue_order, a_retained_message_that_was_missed_offline_arrives)
{
    struct queues *queues = queues_new();
    struct reader *reader = start_interval(queues);
    subscriber_set_online(&reader->subscriber, false);
    POST(queues, "t", .qos = 1);
    uint32_t newest = POST(queues, "t", .retain = true);
    subscriber_set_online(&reader->subscriber, true);
    resubscribe(reader);
    cr_assert_eq(reader_take(reader).serial, 0);
    cr_assert_eq(take_last(queues, reader), newest);
    queues_free(queues);
}

Test(queue_order, turning_conflation_on_keeps_a_message_at_its_qos)
{
    struct queues *queues = queues_new();
    struct reader *reader = reader_new(queues);
    reader_subscribe(reader, "t", 0, false);
    POST(queues, "t", .qos = 0);
    reader_subscribe(reader, "t", 1, false);
    uint32_t reliable = POST(queues, "t", .qos = 1);
    POST(queues, "t", .qos = 2);
    reader_set_rules(reader, (struct reader_rules){.conflate = "t"});
    subscriber_set_online(&reader->subscriber, false);
    subscriber_set_online(&reader->subscriber, true);
    cr_assert_eq(reader_take(reader).serial, reliable);
    queues_free(queues);
}
