#include "broker/store/engine.h"

#include "broker/store/backlog.h"
#include "broker/store/records.h"

static void commit(struct disk *disk, struct round *round)
{
    struct view view;
    txn_begin(&view, disk->env, 0);
    records_apply(&view, round->group);
    round->backlog_bytes = backlog_totals(&view).bytes;
    round->error = txn_end(&view);
    round->file_bytes = disk_size(disk);
    if (round->error == MDB_PANIC)
        disk_reopen(disk);
}

static void run_jobs(struct disk *disk, struct list *jobs)
{
    LIST_EACH (job, jobs, struct store_job, link) {
        struct view view;
        txn_begin(&view, disk->env, MDB_RDONLY);
        job->run(job, &view);
        txn_end(&view);
    }
}

static void *work(void *context)
{
    struct engine *engine = context;
    pthread_mutex_lock(&engine->lock);
    while (!engine->must_stop) {
        struct round *round = engine->round;
        if (!round) {
            pthread_cond_wait(&engine->changed, &engine->lock);
            continue;
        }
        pthread_mutex_unlock(&engine->lock);
        if (round->group.len)
            commit(&engine->disk, round);
        run_jobs(&engine->disk, &round->jobs);
        pthread_mutex_lock(&engine->lock);
        engine->round = NULL;
        pthread_mutex_unlock(&engine->lock);
        pthread_cond_broadcast(&engine->changed);
        ev_async_send(engine->ev, &engine->finished);
        pthread_mutex_lock(&engine->lock);
    }
    pthread_mutex_unlock(&engine->lock);
    return NULL;
}

bool engine_open(struct engine *engine, struct ev_loop *ev, const char *folder, struct buf *error)
{
    engine->ev = ev;
    pthread_mutex_init(&engine->lock, NULL);
    pthread_cond_init(&engine->changed, NULL);
    if (!disk_open(&engine->disk, folder, error))
        return false;
    ev_async_start(ev, &engine->finished);
    int code = pthread_create(&engine->thread, NULL, work, engine);
    if (code)
        buf_printf(error, "cannot start the store's thread: %s", strerrordesc_np(code));
    else
        pthread_setname_np(engine->thread, "weir-store");
    engine->has_thread = !code;
    return engine->has_thread;
}

void engine_close(struct engine *engine)
{
    if (engine->has_thread) {
        pthread_mutex_lock(&engine->lock);
        engine->must_stop = true;
        pthread_mutex_unlock(&engine->lock);
        pthread_cond_broadcast(&engine->changed);
        pthread_join(engine->thread, NULL);
    }
    ev_async_stop(engine->ev, &engine->finished);
    disk_close(&engine->disk);
}

void engine_start(struct engine *engine, struct round *round)
{
    pthread_mutex_lock(&engine->lock);
    engine->round = round;
    pthread_mutex_unlock(&engine->lock);
    pthread_cond_broadcast(&engine->changed);
}

bool engine_has_finished(struct engine *engine, bool waits)
{
    pthread_mutex_lock(&engine->lock);
    while (waits && engine->round)
        pthread_cond_wait(&engine->changed, &engine->lock);
    bool has_finished = !engine->round;
    pthread_mutex_unlock(&engine->lock);
    return has_finished;
}
