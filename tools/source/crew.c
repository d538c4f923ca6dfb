#include "tools/source/crew.h"

#include "tools/source/run.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { GRACE_SECONDS = 2 };

struct crew {
    struct errand errand;
    atomic_size_t running;
    atomic_bool has_failed;
};

struct worker {
    struct crew *crew;
    struct source source;
    pthread_t thread;
};

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct crew *crew = worker->crew;
    bool is_good = run_source(&worker->source);
    if (!is_good)
        crew->has_failed = true;
    if (!--crew->running || (!is_good && !crew->errand.is_once))
        eventfd_write(crew->errand.stop_fd, 1);
    return NULL;
}

static int catch_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static _Noreturn void give_up(void)
{
    perror("weir-source: cannot start");
    _exit(EXIT_FAILURE);
}

bool crew_run(const struct sources_config *config, struct errand errand)
{
    errand.stop_fd = eventfd(0, EFD_CLOEXEC);
    struct crew crew = {.errand = errand, .running = config->source_count};
    struct pollfd ends[] = {{catch_signals(), POLLIN, 0}, {errand.stop_fd, POLLIN, 0}};
    struct worker *workers = calloc(config->source_count, sizeof *workers);
    if (!workers || ends[0].fd < 0 || ends[1].fd < 0)
        give_up();
    for (size_t i = 0; i < config->source_count; i++) {
        workers[i] =
            (struct worker){&crew, .source = source_new(&crew.errand, &config->sources[i])};
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]))
            give_up();
    }
    while (poll(ends, COUNT_OF(ends), -1) < 0)
        continue;
    if (errand.is_once && crew.running)
        crew.has_failed = true;
    eventfd_write(errand.stop_fd, 1);
    /* A driver cannot be interrupted, and ending at any moment is safe. */
    struct timespec deadline = {.tv_sec = time(NULL) + GRACE_SECONDS};
    for (size_t i = 0; i < config->source_count; i++)
        if (pthread_timedjoin_np(workers[i].thread, NULL, &deadline))
            _exit(crew.has_failed);
    free(workers);
    return !crew.has_failed;
}
