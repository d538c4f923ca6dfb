/*
 * The store's thread. It is handed one round of work at a time: it makes a group durable, runs
 * some reads, and says later how that went. Nothing above this knows where a group is kept.
 */
#pragma once

#include "broker/store/disk.h"
#include "broker/store/store.h"

/* The engine's from engine_start() until the loop is told that it has finished. */
struct round {
    struct bytes group; /* may be empty */
    struct list jobs;
    int error; /* of the group, for mdb_strerror() */
    uint64_t backlog_bytes, file_bytes;
};

struct engine {
    struct disk disk;
    struct ev_loop *ev;
    ev_async finished;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct round *round; /* NULL when idle */
    bool has_thread, must_stop;
};

/* The caller has initialised `finished`. Call engine_close() either way. */
bool engine_open(struct engine *engine, struct ev_loop *ev, const char *folder, struct buf *error);
void engine_close(struct engine *engine);
void engine_start(struct engine *engine, struct round *round);
/* Whether the round has finished. It blocks until it has, if asked to. */
bool engine_has_finished(struct engine *engine, bool waits);
