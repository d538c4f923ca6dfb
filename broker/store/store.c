#include "broker/store/store.h"

#include "broker/store/backlog.h"
#include "broker/store/engine.h"
#include "broker/store/records.h"

#include <errno.h>
#include <stdlib.h>

enum {
    CONGESTED_BYTES = 8 * 1024 * 1024,
    KEPT_BUFFER_BYTES = 1024 * 1024, /* a larger buffer is freed once its group is done */
};

/* How long a write that nobody waits for may stay in memory, and how soon a failed one is retried.
 */
#define LAZY_TIME (250 * MILLISECOND)

struct store {
    struct loop *loop;
    struct engine engine;
    struct round round;
    bool is_busy; /* the engine has `round` */

    struct buf open, sealed; /* `sealed` is empty once it is durable */
    size_t expected_bytes;
    uint64_t open_ticket, durable_ticket;
    uint64_t backlog_bytes, file_bytes;
    mono_ns sealed_at;
    struct list writers, waiters, jobs;
    bool is_due; /* the open group should go as soon as the engine is free */
    struct chore dispatcher;
    struct timer lazy;
    char fault[160];
};

const char *store_fault(const struct store *store)
{
    return store->fault[0] ? store->fault : NULL;
}

uint64_t store_open_ticket(const struct store *store)
{
    return store->open_ticket;
}

uint64_t store_durable_ticket(const struct store *store)
{
    return store->durable_ticket;
}

uint64_t store_backlog_bytes(const struct store *store)
{
    return store->backlog_bytes;
}

struct store_status store_status(const struct store *store)
{
    if (!store)
        return (struct store_status){0};
    return (struct store_status){
        .fault = store_fault(store),
        .waiting_ns = store->sealed.len ? store->loop->now - store->sealed_at : 0,
        .file_bytes = store->file_bytes,
        .backlog_bytes = store->backlog_bytes,
        .commits = store->durable_ticket,
    };
}

bool store_is_congested(const struct store *store)
{
    return store->open.len + store->expected_bytes > CONGESTED_BYTES;
}

static bool has_open_work(const struct store *store)
{
    return store->open.len || store->open.failed || !list_is_empty(&store->writers);
}

static void hurry(struct store *store)
{
    store->is_due |= !store_fault(store); /* during a fault, only the timer tries again */
    loop_defer(store->loop, &store->dispatcher);
}

static void on_lazy_timer(struct timer *timer, mono_ns now)
{
    (void)now;
    struct store *store = CONTAINER_OF(timer, struct store, lazy);
    store->is_due = true;
    hurry(store);
}

static void start_lazy_timer(struct store *store)
{
    if (!timer_is_set(&store->lazy))
        timer_set(&store->loop->timers, &store->lazy, store->loop->now + LAZY_TIME);
}

static void add_record(struct store *store, enum record_kind kind, struct store_key key,
                       struct bytes value)
{
    records_append(&store->open, kind, key, &value, 1);
    start_lazy_timer(store);
}

void store_put(struct store *store, struct store_key key, struct bytes value)
{
    add_record(store, RECORD_PUT, key, value);
}

void store_put_built(struct store *store, struct store_key key, struct buf *value)
{
    store_put(store, key, buf_bytes(value));
    store->open.failed |= value->failed;
    buf_clear(value);
}

void store_lose_write(struct store *store)
{
    store->open.failed = true;
    start_lazy_timer(store);
}

void store_delete(struct store *store, struct store_key key)
{
    add_record(store, RECORD_DELETE, key, BYTES(""));
}

void store_delete_range(struct store *store, struct store_range range)
{
    add_record(store, RECORD_DELETE_RANGE, range.first, bytes_of(&range.last, sizeof range.last));
}

void store_update_backlogs(struct store *store, const struct backlog_batch *batch,
                           const struct buf *bodies, const struct buf *updates)
{
    const struct bytes parts[] = {bytes_of(batch, sizeof *batch), buf_bytes(bodies),
                                  buf_bytes(updates)};
    records_append(&store->open, RECORD_BACKLOG, (struct store_key){0}, parts, COUNT_OF(parts));
    store->open.failed |= bodies->failed || updates->failed;
}

void store_touch(struct store *store, struct store_writer *writer)
{
    if (list_is_linked(&writer->link))
        return;
    list_append(&store->writers, &writer->link);
    start_lazy_timer(store);
}

void store_expect(struct store *store, size_t bytes)
{
    store->expected_bytes += bytes;
}

void store_wait(struct store *store, struct store_waiter *waiter)
{
    list_remove(&waiter->link);
    list_append(&store->waiters, &waiter->link);
    waiter->ticket = store->open_ticket - !has_open_work(store);
    hurry(store);
}

void store_read_later(struct store *store, struct store_job *job)
{
    list_append(&store->jobs, &job->link);
    hurry(store);
}

bool store_read_now(struct store *store, void (*read)(void *context, struct view *view),
                    void *context)
{
    struct view view;
    txn_begin(&view, store->engine.disk.env, MDB_RDONLY);
    read(context, &view);
    return !txn_end(&view);
}

int store_copy(struct store *store, int fd)
{
    return disk_copy(&store->engine.disk, fd);
}

const char *store_error_text(int code)
{
    return mdb_strerror(code);
}

static void set_fault(struct store *store, const char *cause)
{
    bool is_new = !store_fault(store);
    snprintf(store->fault, sizeof store->fault, "the store cannot write: %s", cause);
    if (is_new)
        log_error(store->loop->log, "store_failed", "%s; durable writes are refused meanwhile",
                  store->fault);
}

static void seal(struct store *store)
{
    for (struct list *link; (link = list_shift(&store->writers));) {
        struct store_writer *writer = CONTAINER_OF(link, struct store_writer, link);
        writer->write(writer);
    }
    timer_cancel(&store->lazy);
    if (store->open.failed) { /* part of the group is lost, so the disk can never catch up */
        set_fault(store, "memory ran out, and the broker must be restarted");
        buf_fini(&store->open);
        store->open.failed = true;
        return;
    }
    struct buf empty = store->sealed;
    store->sealed = store->open;
    store->open = empty;
    store->expected_bytes = 0;
    store->sealed_at = store->loop->now;
    store->open_ticket++;
    if (!store->sealed.len)
        store->durable_ticket++;
}

static void tell_waiters(struct store *store)
{
    struct list waiters;
    list_take(&waiters, &store->waiters);
    for (struct list *link; (link = list_shift(&waiters));) {
        struct store_waiter *waiter = CONTAINER_OF(link, struct store_waiter, link);
        if (waiter->ticket <= store->durable_ticket)
            waiter->done(waiter, NULL);
        else if (store_fault(store))
            waiter->done(waiter, store->fault);
        else
            list_append(&store->waiters, link);
    }
}

static void start_round(struct store *store)
{
    if (store->is_due && !store->sealed.len && has_open_work(store))
        seal(store);
    store->round.group = store->is_due ? buf_bytes(&store->sealed) : BYTES("");
    store->is_due = false;
    if (!store->round.group.len && list_is_empty(&store->jobs))
        return;
    list_take(&store->round.jobs, &store->jobs);
    store->is_busy = true;
    engine_start(&store->engine, &store->round);
}

static void dispatch(struct chore *chore)
{
    struct store *store = CONTAINER_OF(chore, struct store, dispatcher);
    if (store->is_busy && !store_fault(store))
        return; /* the end of the round comes back here */
    if (!store->is_busy)
        start_round(store);
    tell_waiters(store);
}

static void note_commit(struct store *store, int error)
{
    if (error) {
        /* LMDB reports a short write, which is how a disk often fills, as EIO. */
        set_fault(store, error == EIO ? "input/output error, or a full disk" : mdb_strerror(error));
        store->is_due = false;
        start_lazy_timer(store);
        return;
    }
    if (store_fault(store)) {
        log_info(store->loop->log, "store_recovered", "the store can write again");
        store->fault[0] = '\0';
        store->is_due = true;
    }
    if (store->sealed.capacity > KEPT_BUFFER_BYTES)
        buf_fini(&store->sealed);
    buf_clear(&store->sealed);
    store->durable_ticket++;
    store->backlog_bytes = store->round.backlog_bytes;
    store->file_bytes = store->round.file_bytes;
}

static void finish_round(struct store *store)
{
    store->is_busy = false;
    if (store->round.group.len)
        note_commit(store, store->round.error);
    tell_waiters(store);
    for (struct list *link; (link = list_shift(&store->round.jobs));) {
        struct store_job *job = CONTAINER_OF(link, struct store_job, link);
        job->done(job);
    }
    loop_defer(store->loop, &store->dispatcher);
}

static void on_finished(struct ev_loop *ev, ev_async *watcher, int events)
{
    (void)ev, (void)events;
    struct store *store = CONTAINER_OF(watcher, struct store, engine.finished);
    if (store->is_busy && engine_has_finished(&store->engine, false))
        finish_round(store);
}

bool store_flush(struct store *store)
{
    for (bool has_tried = false;; has_tried = true) {
        if (store->is_busy && engine_has_finished(&store->engine, true))
            finish_round(store);
        store->is_due = !has_tried || !store_fault(store);
        start_round(store);
        if (!store->is_busy)
            return !store_fault(store);
    }
}

static void read_totals(void *store, struct view *view)
{
    ((struct store *)store)->backlog_bytes = backlog_totals(view).bytes;
}

struct store *store_open(struct loop *loop, const char *folder, struct buf *error)
{
    struct store *store = malloc(sizeof *store);
    if (!store) {
        buf_printf(error, "out of memory");
        return NULL;
    }
    *store = (struct store){
        .loop = loop, .open_ticket = 1, .dispatcher.run = dispatch, .lazy.fire = on_lazy_timer};
    list_init(&store->writers);
    list_init(&store->waiters);
    list_init(&store->jobs);
    ev_async_init(&store->engine.finished, on_finished);
    if (!engine_open(&store->engine, loop->ev, folder, error)) {
        store_close(store);
        return NULL;
    }
    store_read_now(store, read_totals, store);
    store->file_bytes = disk_size(&store->engine.disk);
    return store;
}

void store_close(struct store *store)
{
    engine_close(&store->engine);
    timer_cancel(&store->lazy);
    list_remove(&store->dispatcher.link);
    /* Whoever is still on these may yet take itself off. */
    while (list_shift(&store->writers) || list_shift(&store->waiters))
        continue;
    buf_fini(&store->open);
    buf_fini(&store->sealed);
    free(store);
}
