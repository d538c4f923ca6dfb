/* One soak: everybody joins, publishers run for the duration, and then what is owed must arrive. */
#pragma once

#include "tools/load/soak/checks.h"
#include "tools/load/soak/dice.h"
#include "tools/load/soak/receiver.h"
#include "tools/load/soak/sender.h"
#include "tools/load/soak/timeline.h"

#include <sys/types.h>

/* The broker, as the command line gives it. */
struct target {
    struct endpoint endpoints[TRANSPORTS]; /* with no scheme where there is none */
    const char *api, *ca, *user, *password;
    pid_t pid;
};

enum phase { PHASE_JOINING, PHASE_PUBLISHING, PHASE_DRAINING, PHASE_ENDING };

struct soak {
    const struct scenario *scenario;
    const struct target *target;
    char run[7]; /* keeps this run's ids and topics apart from any other's */
    struct log log;
    struct swarm swarm;
    struct timers timers;
    struct arena arena;
    struct buf topic, payload; /* scratch */
    uint64_t dice;

    struct source *sources;
    struct audience *audiences;
    struct watcher *watcher; /* NULL without Weir's API */

    enum phase phase;
    mono_ns started;
    uint64_t published_for;
    uint64_t connected, awaited;
    uint64_t progress; /* rises with each sign that the broker is getting somewhere */
    bool was_interrupted;

    struct finding findings[CHECKS];
    struct timeline timeline;
};

/* NULL if memory runs out. */
struct soak *soak_new(const struct scenario *scenario, const struct target *target);
void soak_free(struct soak *soak);
/* Returns false, having logged why, if it never got as far as publishing. */
bool soak_run(struct soak *soak);
bool soak_has_passed(const struct soak *soak);

/* Has a client connect, once few enough others are awaited. It lowers `awaited` when it is ready.
 */
void soak_call(struct member *member);
