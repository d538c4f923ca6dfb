/*
 * One table being copied, on a thread of its own. Rows move one way:
 *
 *     database -> mode -> sink -> Weir
 *
 * Any fault ends the run and drops all that is in memory. The next run starts from the state in
 * Weir, exactly as a new process would.
 */
#pragma once

#include "base/log.h"
#include "tools/source/shape.h"
#include "tools/source/sink.h"
#include "tools/source/state.h"

/* What the sources of one process share. */
struct errand {
    const struct weir_config *weir;
    bool is_once;
    bool must_reconcile; /* on the first run */
    int stop_fd;         /* readable once all should stop */
};

struct source {
    const struct errand *errand;
    const struct source_config *config;
    struct log log;
    struct fault fault;
    struct db *db;
    struct shape shape;
    struct state state;
    struct sink sink;
    struct stream *stream; /* logical_replication's, while it is open */
    mono_ns run_started;
    mono_ns reread_after[MAX_LANES], reconcile_after;
    bool has_fitted; /* its mode has passed the check, and Weir has accepted its table, once */
};

#define source_log(source, level, format, ...)                                       \
    log_write(&(source)->log, LOG_LEVEL_##level, "source", BYTES(""), "%s: " format, \
              (source)->config->table, __VA_ARGS__)

static inline bool source_is_well(const struct source *source)
{
    return !source->fault.kind;
}

static inline uint64_t wall_ms(void)
{
    return clock_wall() / MILLISECOND;
}

struct source source_new(const struct errand *errand, const struct source_config *config);
/* Connects if need be, and reads the shape afresh. */
bool source_look(struct source *source);
/* Waits for up to `span`, or until `fd` (-1 for none) is readable. False if it is time to stop. */
bool source_wait(struct source *source, int fd, uint64_t span);
/* Closes its connections and forgets all that is not in Weir, but for the fault. */
void source_disconnect(struct source *source);
