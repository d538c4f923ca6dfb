#include "broker/table/errand.h"

static void run_errands(struct chore *chore)
{
    struct errands *errands = CONTAINER_OF(chore, struct errands, chore);
    mono_ns deadline = clock_now() + ERRAND_SLICE;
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
