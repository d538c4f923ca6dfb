/*
 * Threads that help the loop with one slice of a scan. The loop works alongside them, and goes on
 * only when they have stopped, so the rows that they read need no locks.
 */
#pragma once

#include "sql/predicate.h"

#include <pthread.h>

enum { CREW_MAX_HELPERS = 7 };

typedef void crew_work(void *job, struct sieve *sieve);

struct crew {
    pthread_t helpers[CREW_MAX_HELPERS];
    size_t helper_count;
    int callers_cpu; /* which the helpers stay off */
    bool has_started;

    pthread_mutex_t lock;
    pthread_cond_t called;
    crew_work *work;
    void *job; /* NULL unless helpers may join in */
    _Atomic uint64_t round;
    _Atomic size_t busy;
    bool must_stop;
};

void crew_init(struct crew *crew);
void crew_fini(struct crew *crew);
/* Runs `work` here with `sieve`, and on each helper that wakes in time to be of use. */
void crew_run(struct crew *crew, crew_work *work, void *job, struct sieve *sieve);
