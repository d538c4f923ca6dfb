#include "broker/api/durable.h"

#include "broker/api/reply.h"

struct pending {
    struct store_waiter waiter;
    struct http_request *request;
    void (*answer)(struct http_request *request);
};

bool durable_is_possible(struct http_request *request)
{
    const char *fault = keeper_fault(&api_hub(request)->keeper);
    if (fault)
        http_respond_error(request, 507, "store_failed", "nothing was changed: %s", fault);
    return !fault;
}

static void cancel(void *owner)
{
    struct pending *pending = owner;
    list_remove(&pending->waiter.link);
    free(pending);
}

static void on_disk(struct store_waiter *waiter, const char *fault)
{
    struct pending *pending = CONTAINER_OF(waiter, struct pending, waiter);
    if (fault)
        http_respond_error(pending->request, 503, "not_durable",
                           "it took effect, but a restart may undo it: %s", fault);
    else
        pending->answer(pending->request);
    free(pending);
}

void durable_answer(struct http_request *request, void (*answer)(struct http_request *request))
{
    struct store *store = api_hub(request)->keeper.store;
    if (!store) {
        answer(request);
        return;
    }
    struct pending *pending = malloc(sizeof *pending);
    if (!pending) {
        reply_no_memory(request);
        return;
    }
    *pending = (struct pending){{.done = on_disk}, request, answer};
    store_wait(store, &pending->waiter);
    http_defer(request, cancel, pending);
}
