/* weir-load's two ways to check a delivery: by comparing a run of bytes, and by parsing. */
#include "tests/support/scratch.h"
#include "tools/load/feed.h"

#include <criterion/criterion.h>

#define NUMBERS(...)    \
    (const int[])       \
    {                   \
        __VA_ARGS__, -1 \
    }

enum { PUBLISHED = 4 };

static const struct setup {
    const struct dialect *dialect;
    uint64_t qos, is_mqtt5;
} setups[] = {
    {&dialect_mqtt, 0, false}, {&dialect_mqtt, 1, true},   {&dialect_mqtt, 1, false},
    {&dialect_nats, 0, false}, {&dialect_redis, 0, false},
};

static struct feed *publish_some(const struct setup *setup)
{
    struct shape *shape = scratch_alloc(sizeof *shape);
    *shape = (struct shape){.publishers = 1,
                            .topics = 3,
                            .payload_bytes = 20,
                            .qos = setup->qos,
                            .is_mqtt5 = setup->is_mqtt5,
                            .window = 8,
                            .rate = UNLIMITED,
                            .prefix = "t"};
    struct feed *feed = scratch_alloc(sizeof *feed);
    cr_assert(feed_init(feed, shape, setup->dialect));
    struct buf out = {0};
    for (uint64_t number = 0; number < PUBLISHED; number++)
        feed_publish(feed, &out, (struct stamp){.number = number}, 1);
    buf_fini(&out);
    return feed;
}

/* What a broker would send, with packet ids from 0x0701. */
static struct bytes deliver(const struct setup *setup, const struct feed *feed, const int *numbers)
{
    struct buf stream = {0};
    for (uint8_t id = 1; *numbers >= 0; numbers++, id++) {
        char *payload = scratch_copy(buf_bytes(&feed->payload));
        struct stamp stamp = {.number = (uint64_t)*numbers};
        memcpy(payload, &stamp, sizeof stamp);
        size_t start = stream.len;
        setup->dialect->deliver(&stream, feed->shape,
                                bytes_str(textf("t%c%d", setup->dialect->separator, *numbers % 3)),
                                bytes_of(payload, feed->payload.len));
        if (setup->qos)
            memcpy(stream.data + start + feed->delivered.id_at, (uint8_t[]){7, id}, 2);
    }
    return scratch_take(&stream);
}

static size_t match(struct feed *feed, struct bytes stream, struct bytes *acks)
{
    struct buf out = {0};
    size_t count = feed_match(feed, stream, 0, &out);
    *acks = scratch_take(&out);
    return count;
}

static bool parses_as_ours(const struct setup *setup, const struct feed *feed, struct bytes frame)
{
    struct buf out = {0};
    struct stamp stamp;
    struct event event = setup->dialect->parse(frame, feed->shape, &out);
    buf_fini(&out);
    return event.type == EVENT_MESSAGE && event.size == frame.len &&
           feed_recognize(feed, &event, &stamp);
}

Test(load_feed, whole_frames_in_order_match_and_are_acknowledged)
{
    for (const struct setup *setup = setups; setup < setups + COUNT_OF(setups); setup++) {
        struct feed *feed = publish_some(setup);
        struct bytes acks, stream = deliver(setup, feed, NUMBERS(0, 1, 2, 3));
        cr_assert_eq(match(feed, stream, &acks), 4);
        stream.len--;
        cr_assert_eq(match(feed, stream, &acks), 3);
        cr_assert(bytes_equal(acks, hex(setup->qos ? "40020701 40020702 40020703" : "")));
        feed_fini(feed);
    }
}

Test(load_feed, a_gap_a_duplicate_or_a_swap_does_not_match)
{
    for (const struct setup *setup = setups; setup < setups + COUNT_OF(setups); setup++) {
        struct feed *feed = publish_some(setup);
        struct bytes acks;
        cr_assert_eq(match(feed, deliver(setup, feed, NUMBERS(0, 1, 3)), &acks), 0);
        cr_assert_eq(match(feed, deliver(setup, feed, NUMBERS(0, 1, 1, 2)), &acks), 0);
        cr_assert_eq(match(feed, deliver(setup, feed, NUMBERS(0, 2, 1, 3)), &acks), 0);
        cr_assert_eq(acks.len, 0);
        feed_fini(feed);
    }
}

Test(load_feed, a_message_that_was_never_published_is_not_accepted)
{
    for (const struct setup *setup = setups; setup < setups + COUNT_OF(setups); setup++) {
        struct feed *feed = publish_some(setup);
        struct bytes acks;
        cr_assert_eq(match(feed, deliver(setup, feed, NUMBERS(0, 1, 2, 3, 4)), &acks), PUBLISHED);
        cr_assert_not(parses_as_ours(setup, feed, deliver(setup, feed, NUMBERS(PUBLISHED))));
        feed_fini(feed);
    }
}

Test(load_feed, a_changed_topic_or_payload_is_not_accepted)
{
    for (const struct setup *setup = setups; setup < setups + COUNT_OF(setups); setup++) {
        struct feed *feed = publish_some(setup);
        struct bytes acks, frame = deliver(setup, feed, NUMBERS(0));
        cr_assert(parses_as_ours(setup, feed, frame));
        const size_t places[] = {feed->delivered.topic_at + 2, feed->delivered.stamp_at + 19};
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            char *changed = scratch_copy(frame);
            changed[places[i]] ^= 1;
            cr_assert_eq(match(feed, bytes_of(changed, frame.len), &acks), 0);
            cr_assert_not(parses_as_ours(setup, feed, bytes_of(changed, frame.len)));
        }
        feed_fini(feed);
    }
}

Test(load_feed, part_of_a_frame_is_left_for_the_next_read)
{
    for (const struct setup *setup = setups; setup < setups + COUNT_OF(setups); setup++) {
        struct feed *feed = publish_some(setup);
        struct bytes frame = deliver(setup, feed, NUMBERS(0));
        struct buf out = {0};
        while (--frame.len)
            cr_assert_eq(setup->dialect->parse(frame, feed->shape, &out).type, EVENT_INCOMPLETE);
        cr_assert_eq(out.len, 0);
        feed_fini(feed);
    }
}
