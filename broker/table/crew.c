#include "broker/table/crew.h"

#include "base/clock.h"

#include <sched.h>
#include <signal.h>

/* A scan's next slice mostly comes sooner than a thread could sleep and be woken. */
#define LINGER (200 * MICROSECOND)

static void linger(const struct crew *crew, uint64_t round)
{
    for (mono_ns until = clock_now() + LINGER; crew->round == round && clock_now() < until;)
        sched_yield();
}

static void *help(void *context)
{
    struct crew *crew = context;
    struct sieve sieve = {0};
    uint64_t done_round = 0;
    pthread_mutex_lock(&crew->lock);
    while (!crew->must_stop) {
        void *job = crew->job;
        if (!job || crew->round == done_round) {
            pthread_cond_wait(&crew->called, &crew->lock);
            continue;
        }
        done_round = crew->round;
        crew->busy++;
        pthread_mutex_unlock(&crew->lock);
        crew->work(job, &sieve);
        crew->busy--;
        linger(crew, done_round);
        pthread_mutex_lock(&crew->lock);
    }
    pthread_mutex_unlock(&crew->lock);
    sieve_fini(&sieve);
    return NULL;
}

static void start_helpers(struct crew *crew)
{
    cpu_set_t cpus;
    sigset_t all, before;
    size_t cores = sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (crew->helper_count < min_u64(cores - 1, CREW_MAX_HELPERS) &&
           !pthread_create(&crew->helpers[crew->helper_count], NULL, help, crew))
        pthread_setname_np(crew->helpers[crew->helper_count++], "weir-scan");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    crew->has_started = true;
    crew->callers_cpu = -1;
}

void crew_init(struct crew *crew)
{
    *crew = (struct crew){.lock = PTHREAD_MUTEX_INITIALIZER, .called = PTHREAD_COND_INITIALIZER};
}

void crew_fini(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->must_stop = true;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->called);
    for (size_t i = 0; i < crew->helper_count; i++)
        pthread_join(crew->helpers[i], NULL);
}

/* Linux tends to wake a thread on its waker's core, where the two would only take turns. */
static void keep_helpers_apart(struct crew *crew)
{
    int cpu = sched_getcpu();
    cpu_set_t others;
    if (cpu == crew->callers_cpu || cpu < 0 || sched_getaffinity(0, sizeof others, &others))
        return;
    crew->callers_cpu = cpu;
    CPU_CLR(cpu, &others);
    for (size_t i = 0; i < crew->helper_count; i++)
        pthread_setaffinity_np(crew->helpers[i], sizeof others, &others);
}

void crew_run(struct crew *crew, crew_work *work, void *job, struct sieve *sieve)
{
    if (!crew->has_started)
        start_helpers(crew);
    keep_helpers_apart(crew);
    pthread_mutex_lock(&crew->lock);
    crew->work = work;
    crew->job = job;
    pthread_mutex_unlock(&crew->lock);
    crew->round++;
    pthread_cond_broadcast(&crew->called);

    work(job, sieve);

    pthread_mutex_lock(&crew->lock);
    crew->job = NULL;
    pthread_mutex_unlock(&crew->lock);
    while (crew->busy) /* each has only the few blocks in its hands to finish */
        sched_yield();
}
