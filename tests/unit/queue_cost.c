/* What routing costs, shown by what it touches and keeps rather than by a clock. */
#include "tests/support/queues.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/mman.h>

enum { MIB = 1024 * 1024 };

/* The subscribers are on pages that cannot be read, so a publish that looks at one crashes. */
Test(queue_cost, a_publish_does_not_touch_subscribers_that_all_wait)
{
    enum { READERS = 200, UPDATES = 1000 };
    struct queues *queues = queues_new();
    struct reader *model = reader_new(queues);
    size_t size = READERS * sizeof *model;
    struct reader *readers =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (struct reader *reader = readers; reader < readers + READERS; reader++) {
        subscriber_init(&reader->subscriber, &queues->router, reader_flow(model)->ops,
                        &model->limits);
        subscriber_set_online(&reader->subscriber, true);
        reader_set_rules(reader, (struct reader_rules){.conflate = "#"});
        reader_subscribe(reader, "prices/#", 1, false);
        if ((reader - readers) % 2)
            reader_subscribe(reader, "prices/tea", 0, false);
    }
    POST(queues, "prices/tea", .qos = 0);
    size_t memory = queues->router.flows.memory;

    cr_assert_eq(mprotect(readers, size, PROT_NONE), 0);
    for (int i = 0; i < UPDATES; i++)
        POST(queues, "prices/tea", .qos = 0);
    cr_assert_eq(mprotect(readers, size, PROT_READ | PROT_WRITE), 0);

    cr_assert_eq(queues->router.flows.memory, memory);
    for (struct reader *reader = readers; reader < readers + READERS; reader++) {
        cr_assert_eq(reader_take(reader).serial, UPDATES + 1);
        cr_assert_eq(reader_flow(reader)->counters.conflated, UPDATES);
        subscriber_fini(&reader->subscriber);
    }
    munmap(readers, size);
    queues_free(queues);
}

static void expect_bounded_cache(struct reader_rules rules)
{
    enum { TOPIC_SIZE = 2048 };
    struct queues *queues = queues_new();
    struct reader *reader = reader_new(queues);
    reader_set_rules(reader, rules);
    reader_subscribe(reader, "#", 0, false);
    size_t most = 0, taken = 0, count = 64 * MIB / TOPIC_SIZE;
    for (size_t i = 0; i < count; i++) {
        char topic[TOPIC_SIZE];
        snprintf(topic, sizeof topic, "%0*zu", TOPIC_SIZE - 1, i);
        uint32_t serial = POST(queues, topic, .qos = 0);
        taken += reader_take(reader).serial == serial;
        queues_advance(queues, MILLISECOND);
        most = max_u64(most, queues->router.topic_memory + queues->router.flows.memory);
    }
    cr_assert_eq(taken, count);
    cr_assert_lt(most, 17 * MIB);
    queues_free(queues);
}

Test(queue_cost, topics_that_never_repeat_keep_the_cache_bounded)
{
    expect_bounded_cache((struct reader_rules){0});
}

Test(queue_cost, so_do_conflated_ones_with_an_interval)
{
    expect_bounded_cache((struct reader_rules){.paced = "#", .interval_ns = 100 * MILLISECOND});
}

/* Slots cannot be dropped, so drops happen deep in the queue, where they leave holes. */
static void drop_among_slots(enum overflow overflow)
{
    enum { SLOTS = 300, ROOM = 100, FLOOD = 5000 };
    struct queues *queues = queues_new();
    struct reader *reader = reader_new(queues);
    reader->limits.max_messages = SLOTS + ROOM;
    reader->limits.overflow = overflow;
    reader_set_rules(reader, (struct reader_rules){.conflate = "c/#"});
    reader_subscribe(reader, "#", 0, false);

    /* The list that the queue stands for. */
    struct {
        uint32_t serial;
        bool is_slot;
    } list[SLOTS + ROOM + 1];
    size_t len = 0, slots = 0;
    srandom(overflow);
    for (int i = 0; i < FLOOD; i++) {
        char topic[16] = "u";
        list[len].is_slot = slots < SLOTS && !roll(4);
        if (list[len].is_slot)
            snprintf(topic, sizeof topic, "c/%d", i);
        slots += list[len].is_slot;
        list[len++].serial = POST(queues, topic, .qos = 0);
        if (len > SLOTS + ROOM) {
            size_t gone = overflow == OVERFLOW_DROP_OLDEST ? 0 : len - 1;
            while (list[gone].is_slot)
                gone += overflow == OVERFLOW_DROP_OLDEST ? 1 : SIZE_MAX;
            memmove(&list[gone], &list[gone + 1], (--len - gone) * sizeof *list);
        }
        if (!roll(10)) {
            cr_assert_eq(reader_take(reader).serial, list[0].serial);
            slots -= list[0].is_slot;
            memmove(&list[0], &list[1], --len * sizeof *list);
        }
    }
    cr_assert_leq(reader_flow(reader)->queue.len, 2 * (SLOTS + ROOM) + 1);
    for (size_t i = 0; i < len; i++)
        cr_assert_eq(reader_take(reader).serial, list[i].serial);
    cr_assert_eq(reader_take(reader).serial, 0);
    cr_assert(reader_balances(reader));
    queues_free(queues);
}

Test(queue_cost, drops_among_many_slots_take_the_oldest_and_keep_the_ring_bounded)
{
    drop_among_slots(OVERFLOW_DROP_OLDEST);
}

Test(queue_cost, drops_among_many_slots_take_the_newest_and_keep_the_ring_bounded)
{
    drop_among_slots(OVERFLOW_DROP_NEWEST);
}
