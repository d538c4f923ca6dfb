/*
 * The event loop. One pass reads every ready socket, fires due timers, and then flushes each
 * connection that was marked, in one write.
 */
#pragma once

#include "base/list.h"
#include "base/log.h"
#include "base/timer.h"
#include "broker/net/batch.h"

#include <ev.h>

/* Work for the end of a pass, done before the flush. See loop_defer(). */
struct chore {
    struct list link;
    void (*run)(struct chore *chore);
};

struct loop {
    struct ev_loop *ev;
    struct log *log;
    mono_ns now; /* read once a pass, and again by loop_tick() */
    mono_ns pass_started;
    uint64_t busy_time;   /* a running mean of how long a pass takes before flush_slice() */
    uint64_t wall_offset; /* wall time less `now`; see loop_follow_wall_clock() */
    struct timers timers;

    struct list chores;
    struct list conns;
    struct buf readable;          /* pointers to connections, the last to become ready first */
    struct list resumed;          /* the other connections: they have unused input to offer again */
    struct list shaking_hands;    /* or input for a TLS handshake, which waits its turn */
    struct list marked;           /* connections with something to send */
    struct list marked_little;    /* the same for those under conn_keep_little() */
    struct list closed;           /* to be freed once no callback holds them */
    size_t conn_count;            /* those that still have a handler */
    size_t lingering;             /* and those that only wait for their peer to finish */
    size_t max_conns;             /* that the descriptor limit has room for */
    uint64_t bytes_in, bytes_out; /* on sockets, since the start */
    uint64_t bytes_in_flushed;    /* `bytes_in` at the last flush */
    size_t *account;              /* see conn_charge() */
    size_t uncharged_input;       /* what the other connections hold of theirs */

    /* Shared by all connections, which own a buffer only while a packet is partly in or out. */
    struct batch batch;
    struct batch_loan loans[BATCH_MAX_LOANS];
    struct buf input, ciphertext_in, ciphertext_out;
    struct bio_method_st *tls_plumbing;

    bool has_virtual_time; /* the caller sets `now`, and no clock is read */
    ev_prepare before_wait;
    ev_check after_wait, after_events;
    ev_idle keep_awake;
    ev_io alarm; /* a timerfd: libev's own timers round up to a millisecond */
    mono_ns alarm_at;
};

bool loop_init(struct loop *loop, struct log *log);
/* Closes whatever connections remain, with no last words. loop_fini() does so too. */
void loop_close_all(struct loop *loop);
void loop_fini(struct loop *loop);
/* Runs until loop_stop(). */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);
/* Whether any connection is still waiting for its socket to take something. */
bool loop_has_unsent(const struct loop *loop);
/* Sends what is marked without waiting for the end of the pass. It frees nothing. */
void loop_flush(struct loop *loop);

/*
 * Runs a chore at the end of this pass, once however often it is asked for. One that defers itself
 * runs again in the next pass, which is how long work is done in slices. list_remove() on its link
 * cancels it.
 */
void loop_defer(struct loop *loop, struct chore *chore);

/* Call it now and then, as the wall clock can be set. */
static inline void loop_follow_wall_clock(struct loop *loop)
{
    loop->wall_offset = clock_wall() - clock_now();
}

/* Brings `now` up to date, for a promise about time that a long pass must not blur. */
static inline mono_ns loop_tick(struct loop *loop)
{
    if (!loop->has_virtual_time)
        loop->now = clock_now();
    return loop->now;
}
