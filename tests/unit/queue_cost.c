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
