/* Messages that travel together arrive exactly as they would have one by one. */
#include "tests/support/queues.h"

#include <criterion/criterion.h>

enum { READERS = 70, SEEDS = 30, STEPS = 20 };

static const char *const topics[] = {"p/a", "p/b", "p/c", "q/a"};

struct world {
    struct queues *sides[2]; /* the second uses convoys */
    unsigned seed, step;
    bool has_gathered;
};

static void populate(struct queues *queues, unsigned seed)
{
    srandom(seed);
    struct reader_rules rules = {.conflate = roll(3) ? "p/#" : NULL};
    bool some_persist = !roll(4);
    for (size_t i = 0; i < READERS; i++) {
        struct reader *reader = reader_new(queues);
        flow_set_persistent(reader_flow(reader), some_persist && roll(2));
        /* A slot that is pushed late has a later value, which limits would tell apart. */
        if (!rules.conflate && !roll(3))
            reader->limits.max_messages = 1 + roll(400);
        reader->limits.overflow = roll(3);
        reader_set_rules(reader, rules);
        reader_subscribe(reader, "#", (uint8_t)roll(3), false);
    }
    if (!roll(3))
        reader_subscribe(queues->readers[0], "q/a", 1, false);
}

static void post_burst(struct world *world)
{
    struct convoy *convoy = &world->sides[1]->router.convoy;
    convoy_open(convoy);
    for (unsigned left = roll(4) ? roll(8) : roll(600); left; left--) {
        const char *topic = topics[roll(COUNT_OF(topics))];
        struct post post = {.qos = roll(8) ? roll(2) : 2};
        for (size_t side = 0; side < 2; side++)
            queues_post(world->sides[side], topic, post);
        world->has_gathered |= convoy->load.count > 1;
    }
    convoy_close(convoy);
}

static void compare(struct world *world, size_t index, unsigned takes)
{
    struct reader *alone = world->sides[0]->readers[index];
    struct reader *together = world->sides[1]->readers[index];
    for (struct taken expected = {.serial = 1}; takes-- && expected.serial;) {
        expected = reader_take(alone);
        struct taken taken = reader_take(together);
        CHECK(world, taken.serial == expected.serial && taken.grant.qos == expected.grant.qos);
    }
    CHECK(world, reader_balances(alone) && reader_balances(together));
    CHECK(world, alone->must_disconnect == together->must_disconnect);
    CHECK(world, !memcmp(&reader_flow(alone)->counters, &reader_flow(together)->counters,
                         sizeof(struct flow_counters)));
}

Test(convoy, changes_nothing_that_a_subscriber_can_see)
{
    struct world world = {0};
    for (world.seed = 1; world.seed <= SEEDS; world.seed++) {
        for (size_t side = 0; side < 2; side++)
            populate(world.sides[side] = queues_new(), world.seed);
        for (world.step = 0; world.step < STEPS; world.step++) {
            post_burst(&world);
            bool all_drain = roll(2);
            for (size_t i = 0; i < READERS; i++)
                compare(&world, i, all_drain ? UINT32_MAX : roll(6));
        }
        for (size_t side = 0; side < 2; side++)
            queues_free(world.sides[side]);
    }
    cr_assert(world.has_gathered);
}
