/*
 * A few threads that do slow work for the loop, in order of turn and at a low priority. They
 * start when they are first needed.
 */
#pragma once

#include "broker/net/loop.h"

#include <pthread.h>

enum { WORKERS_MAX_THREADS = 8 };

struct task {
    struct list link;
    void (*work)(struct task *task);   /* on another thread */
    void (*finish)(struct task *task); /* afterwards, on the loop */
    uint64_t turn;                     /* tasks of the same turn go in order of arrival */
    bool is_started;
};

struct workers {
    struct loop *loop;
    pthread_t threads[WORKERS_MAX_THREADS];
    size_t thread_count, max_threads;
    ev_async wake_loop;

    pthread_mutex_t lock; /* for all that follows, and each task's `link` and `is_started` */
    pthread_cond_t wake_worker;
    struct list waiting, worked;
    bool is_stopping;
};

void workers_init(struct workers *workers, struct loop *loop, size_t max_threads);
/* Waits for the work in hand. No task is touched afterwards, and none is finished. */
void workers_fini(struct workers *workers);

/* Returns false if there is no thread and none can be started. */
bool workers_submit(struct workers *workers, struct task *task);
/* Takes a task back. Returns false if it is too late for that, and `finish` will be called. */
bool workers_withdraw(struct workers *workers, struct task *task);
/* Takes back the last task that waits, if its turn comes after `turn`. Otherwise NULL. */
struct task *workers_withdraw_after(struct workers *workers, uint64_t turn);
