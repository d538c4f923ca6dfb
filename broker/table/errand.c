#include "broker/table/errand.h"

static void run_errands(struct chore *chore)
{
    struct errands *errands = CONTAINER_OF(chore, struct errands, chore);
    /* As long as the pass has taken, so that followers keep up with a flood of writes. */
    mono_ns now = clock_now(), spent = now - errands->loop->now;
    mono_ns deadline = now + min_u64(max_u64(spent, ERRAND_SLICE), 4 * ERRAND_SLICE);
    for (struct list *link; (link = list_shift(&errands->ready));) {
        struct errand *errand = CONTAINER_OF(link, struct errand, link);
        errand->run(errand, deadline);
        if (clock_now() >= deadline)
            break;
    }
    if (!list_is_empty(&errands->ready))
        loop_defer(errands->loop, chore);
}

void errands_init(struct errands *errands, struct loop *loop)
{
    *errands = (struct errands){.loop = loop, .chore.run = run_errands};
    list_init(&errands->ready);
}

void errand_wake(struct errand *errand)
{
    if (!list_is_linked(&errand->link))
        list_append(&errand->errands->ready, &errand->link);
    loop_defer(errand->errands->loop, &errand->errands->chore);
}
