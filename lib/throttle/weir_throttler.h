/*
 * What a throttler is. The built-in ones and plug-ins both use this header, and it needs nothing
 * else from Weir.
 *
 * A throttler only says when the next message may go. It does no I/O, reads no clock, and keeps
 * all that it knows of a client in `state`: an array of words that starts as zeros, belongs to the
 * session, and may be moved or saved at any time, so it holds no pointers.
 *
 * `now` is in nanoseconds since 1970-01-01 UTC. It is set from the system's date and then runs
 * steadily: it never goes back for one client, even across a restart.
 */
#ifndef WEIR_THROTTLER_H
#define WEIR_THROTTLER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEIR_THROTTLER_VERSION 1
#define WEIR_MAX_STATE_WORDS 64

/* How a throttler's value is written, and what it then receives. */
enum weir_unit {
    WEIR_UNIT_COUNT,    /* `100`: the number */
    WEIR_UNIT_SIZE,     /* `20KiB`: bytes */
    WEIR_UNIT_DURATION, /* `250ms`: nanoseconds */
    WEIR_UNIT_RATE,     /* `0.5`: billionths */
};

struct weir_limit {
    uint64_t value; /* 1 to INT64_MAX */
    uint64_t burst_ns;
    uint64_t buffer_bytes;
};

struct weir_throttler {
    const char *name; /* its key under `throttle:`; a-z, 0-9 and _ */
    const char *doc;  /* its promise, in a sentence */
    enum weir_unit unit;
    uint32_t state_words;
    /* Whether a client loses nothing by waking a little late, so that messages may be batched. */
    bool forgives_lateness;

    /*
     * When a message of this size may go; `now` or earlier means at once. It is asked again
     * before the message goes, as another throttler may have held it for longer.
     */
    uint64_t (*ready_at)(const uint64_t *state, const struct weir_limit *limit, size_t bytes,
                         uint64_t now);
    /* A message of this size has gone. */
    void (*charge)(uint64_t *state, const struct weir_limit *limit, size_t bytes, uint64_t now);
    /*
     * Optional: the limit is changing. A throttler that is taken off a client keeps its state and
     * is retuned to a burst of 0; one that is added later is retuned from a burst of 0.
     */
    void (*retune)(uint64_t *state, const struct weir_limit *before, const struct weir_limit *after,
                   uint64_t now);
};

struct weir_plugin {
    uint32_t version; /* WEIR_THROTTLER_VERSION; it comes first in every version */
    uint32_t count;
    const struct weir_throttler *throttlers;
};

/* The one symbol that a plug-in defines. */
__attribute__((visibility("default"))) extern const struct weir_plugin weir_plugin;

#endif
