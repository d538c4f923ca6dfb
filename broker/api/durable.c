#include "broker/api/durable.h"

#include "broker/api/reply.h"

struct pending {
    struct store_waiter waiter;
    struct http_request *request;
    void (*answer)(struct http_request *request); /* or NULL, to send `body` */
    struct buf body;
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
    buf_fini(&pending->body);
    free(pending);
}

static void on_disk(struct store_waiter *waiter, const char *fault)
{
    struct pending *pending = CONTAINER_OF(waiter, struct pending, waiter);
    if (fault)
        http_respond_error(pending->request, 503, "not_durable",
                           "it took effect, but a restart may undo it: %s", fault);
    else if (pending->answer)
        pending->answer(pending->request);
    else
        reply_send(pending->request, &pending->body);
    cancel(pending);
}

static void await_disk(struct pending wanted)
{
    struct pending *pending = malloc(sizeof *pending);
    if (!pending) {
        buf_fini(&wanted.body);
        reply_no_memory(wanted.request);
        return;
    }
    *pending = wanted;
    pending->waiter.done = on_disk;
    store_wait(api_hub(wanted.request)->keeper.store, &pending->waiter);
    http_defer(wanted.request, cancel, pending);
}

void durable_answer(struct http_request *request, void (*answer)(struct http_request *request))
{
    if (api_hub(request)->keeper.store)
        await_disk((struct pending){.request = request, .answer = answer});
    else
        answer(request);
}

void durable_send(struct http_request *request, struct buf *out)
{
    await_disk((struct pending){.request = request, .body = *out});
    *out = (struct buf){0};
}
