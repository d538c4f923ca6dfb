#include "broker/access/workers.h"

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

/* About a tenth of a contended core: a saturated broker still lets clients in. */
enum { NICENESS = 10 };

static void give_way_to_the_loop(void)
{
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    id_t thread = (id_t)gettid();
    setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + NICENESS);
}

static void *run_worker(void *argument)
{
    struct workers *workers = argument;
    give_way_to_the_loop();
    pthread_mutex_lock(&workers->lock);
    while (!workers->is_stopping) {
        if (list_is_empty(&workers->waiting)) {
            pthread_cond_wait(&workers->wake_worker, &workers->lock);
            continue;
        }
        struct task *task = CONTAINER_OF(list_shift(&workers->waiting), struct task, link);
        task->is_started = true;
        pthread_mutex_unlock(&workers->lock);
        task->work(task);

        pthread_mutex_lock(&workers->lock);
        list_append(&workers->worked, &task->link);
        /* The loop would preempt this thread, and then wait for it to let go of the lock. */
        pthread_mutex_unlock(&workers->lock);
        ev_async_send(workers->loop->ev, &workers->wake_loop);
        pthread_mutex_lock(&workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

static void finish_tasks(struct ev_loop *ev, ev_async *watcher, int events)
{
    (void)ev, (void)events;
    struct workers *workers = CONTAINER_OF(watcher, struct workers, wake_loop);
    struct list worked;
    pthread_mutex_lock(&workers->lock);
    list_take(&worked, &workers->worked);
    pthread_mutex_unlock(&workers->lock);
    for (struct list *link; (link = list_shift(&worked));) {
        struct task *task = CONTAINER_OF(link, struct task, link);
        task->finish(task);
    }
}

static void start_thread(struct workers *workers)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (!pthread_create(&workers->threads[workers->thread_count], NULL, run_worker, workers))
        workers->thread_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void workers_init(struct workers *workers, struct loop *loop, size_t max_threads)
{
    *workers = (struct workers){
        .loop = loop,
        .max_threads = min_u64(max_u64(max_threads, 1), WORKERS_MAX_THREADS),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake_worker = PTHREAD_COND_INITIALIZER,
    };
    list_init(&workers->waiting);
    list_init(&workers->worked);
    ev_async_init(&workers->wake_loop, finish_tasks);
    ev_async_start(loop->ev, &workers->wake_loop);
}

void workers_fini(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->is_stopping = true;
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_broadcast(&workers->wake_worker);
    for (size_t i = 0; i < workers->thread_count; i++)
        pthread_join(workers->threads[i], NULL);
    ev_async_stop(workers->loop->ev, &workers->wake_loop);
}

/* The first waiting task of a later turn, or the head of the list. */
static struct list *first_after(struct workers *workers, uint64_t turn)
{
    struct list *link = &workers->waiting;
    while (link->prev != &workers->waiting &&
           CONTAINER_OF(link->prev, struct task, link)->turn > turn)
        link = link->prev;
    return link;
}

bool workers_submit(struct workers *workers, struct task *task)
{
    if (workers->thread_count < workers->max_threads)
        start_thread(workers);
    if (!workers->thread_count)
        return false;
    pthread_mutex_lock(&workers->lock);
    task->is_started = false;
    list_append(first_after(workers, task->turn), &task->link); /* just ahead of that one */
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->wake_worker);
    return true;
}

bool workers_withdraw(struct workers *workers, struct task *task)
{
    pthread_mutex_lock(&workers->lock);
    bool is_waiting = !task->is_started;
    if (is_waiting)
        list_remove(&task->link);
    pthread_mutex_unlock(&workers->lock);
    return is_waiting;
}

struct task *workers_withdraw_after(struct workers *workers, uint64_t turn)
{
    struct task *last = NULL;
    pthread_mutex_lock(&workers->lock);
    if (first_after(workers, turn) != &workers->waiting) {
        last = CONTAINER_OF(workers->waiting.prev, struct task, link);
        list_remove(&last->link);
    }
    pthread_mutex_unlock(&workers->lock);
    return last;
}
