/* Timers and lists. */
#include "base/list.h"
#include "base/timer.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum { ALARMS = 64 };

/* Beside each timer, all that a naive model needs: when it is due. */
struct model {
    struct timers timers;
    struct alarm {
        struct timer timer;
        struct model *model;
        mono_ns due;
    } alarms[ALARMS];
    unsigned seed, random;
    size_t fired;
};

static mono_ns earliest(const struct model *model)
{
    mono_ns first = NEVER;
    for (size_t i = 0; i < ALARMS; i++) {
        ASSERT(timer_is_set(&model->alarms[i].timer) == (model->alarms[i].due != NEVER));
        first = min_u64(first, model->alarms[i].due);
    }
    return first;
}

static void change_one(struct model *model, mono_ns now)
{
    struct alarm *alarm = &model->alarms[rand_r(&model->random) % ALARMS];
    int choice = rand_r(&model->random) % 10;
    alarm->due = choice < 2 ? NEVER : now + 1 + (mono_ns)(rand_r(&model->random) % 200);
    if (choice == 0)
        timer_cancel(&alarm->timer);
    else
        timer_set(&model->timers, &alarm->timer, alarm->due);
}

static void fire(struct timer *timer, mono_ns now)
{
    struct alarm *alarm = CONTAINER_OF(timer, struct alarm, timer);
    struct model *model = alarm->model;
    mono_ns due = alarm->due;
    alarm->due = NEVER;
    cr_assert(due <= now && due <= earliest(model), "out of turn, with seed %u", model->seed);
    if (model->fired++ % 2)
        change_one(model, now);
}

Test(timers, agree_with_a_naive_model_even_when_changed_while_firing)
{
    for (unsigned seed = 1; seed <= 10; seed++) {
        struct model model = {.seed = seed, .random = seed};
        for (size_t i = 0; i < ALARMS; i++)
            model.alarms[i] = (struct alarm){{.fire = fire}, &model, NEVER};
        mono_ns now = 0;
        for (int step = 0; step < 3000; step++) {
            change_one(&model, now);
            if (step % 8 == 0) {
                now += (mono_ns)(rand_r(&model.random) % 30);
                timers_run(&model.timers, now);
            }
            cr_assert(timers_next(&model.timers) == earliest(&model) && earliest(&model) > now,
                      "step %d, with seed %u", step, seed);
        }
        cr_assert_gt(model.fired, 100);
    }
}

Test(timers, an_unlimited_span_never_ends)
{
    cr_assert_eq(clock_after(5, UNLIMITED), NEVER);
    cr_assert_eq(clock_after(5, 2), 7);
}

struct digit {
    int value;
    struct list link;
};

static int number_on(struct list *head)
{
    int number = 0;
    LIST_EACH (digit, head, struct digit, link)
        number = number * 10 + digit->value;
    return number;
}

Test(list, keeps_order_through_removals_and_moves)
{
    struct digit digits[] = {{.value = 1}, {.value = 2}, {.value = 3}, {.value = 4}, {.value = 5}};
    struct list head, other, empty;
    list_init(&head);
    for (size_t i = 0; i < COUNT_OF(digits); i++)
        list_append(&head, &digits[i].link);
    LIST_EACH (digit, &head, struct digit, link)
        if (digit->value % 2 == 0)
            list_remove(&digit->link);
    list_remove(&digits[1].link);
    cr_assert_eq(number_on(&head), 135);

    list_take(&other, &head);
    cr_assert_eq(list_shift(&other), &digits[0].link);
    cr_assert_not(list_is_linked(&digits[0].link));
    cr_assert_eq(number_on(&other), 35);
    list_take(&empty, &head);
    cr_assert(list_is_empty(&head) && !list_shift(&empty));
}
