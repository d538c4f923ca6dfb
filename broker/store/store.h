/*
 * Durable state, as a log of groups. The loop adds records to the open group and never waits. A
 * sealed group goes to the engine, on the store's thread, and is kept whole or not at all.
 *
 *     loop:    put, put, delete | seal | put, delete ...        | seal
 *     engine:                          | append, sync | done ---^ waiters, jobs
 *
 * Whatever is written or touched within one callback of the loop lands in one group. A group that
 * fails is tried again until it succeeds, so the disk always catches up with memory; meanwhile
 * store_fault() says why, and callers refuse new durable work.
 */
#pragma once

#include "broker/net/loop.h"
#include "broker/store/view.h"

struct backlog_batch;
struct store;

/* State that changes often is written once a group, when that is sealed. */
struct store_writer {
    struct list link; /* list_remove() cancels it */
    void (*write)(struct store_writer *writer);
};

struct store_waiter {
    struct list link; /* list_remove() cancels it */
    /* `fault` is NULL once everything written before store_wait() is on disk. */
    void (*done)(struct store_waiter *waiter, const char *fault);
    uint64_t ticket;
};

/* A read that must not hold up the loop. It cannot be cancelled, and must stay allocated. */
struct store_job {
    struct list link;
    /* On the store's thread. It sees every earlier write, unless the store has a fault. */
    void (*run)(struct store_job *job, struct view *view);
    void (*done)(struct store_job *job); /* on the loop */
};

/* Makes the folder and the store if there are none. On failure it has changed nothing. */
struct store *store_open(struct loop *loop, const char *folder, struct buf *error);
/* Commits what is left and finishes all jobs. Returns false if something could not be saved. */
bool store_flush(struct store *store);
void store_close(struct store *store);

/* Runs `read` at once, on this thread. It is for start-up. Returns false if a read failed. */
bool store_read_now(struct store *store, void (*read)(void *context, struct view *view),
                    void *context);
void store_read_later(struct store *store, struct store_job *job);

/* These reach the disk within a second, or sooner if somebody waits. */
void store_put(struct store *store, struct store_key key, struct bytes value);
/* Puts a value that was built in `value`, and empties that. One that has failed is a fault. */
void store_put_built(struct store *store, struct store_key key, struct buf *value);
/* Memory ran out for something that had to be written: nothing more is, until a restart. */
void store_lose_write(struct store *store);
void store_delete(struct store *store, struct store_key key);
void store_delete_range(struct store *store, struct store_range range);
/* Only from a writer, and once a group. See backlog.h. */
void store_update_backlogs(struct store *store, const struct backlog_batch *batch,
                           const struct buf *bodies, const struct buf *updates);
void store_touch(struct store *store, struct store_writer *writer);
/* Counts bytes that a touched writer is holding for the open group, for store_is_congested(). */
void store_expect(struct store *store, size_t bytes);

/* `done` is called later, never from within this call. Waiting again moves a waiter. */
void store_wait(struct store *store, struct store_waiter *waiter);
/* The number of the open group, and of the last one on disk. */
uint64_t store_open_ticket(const struct store *store);
uint64_t store_durable_ticket(const struct store *store);

/* NULL while writes succeed; otherwise the cause, in words. */
const char *store_fault(const struct store *store);
/* Whether so much is waiting for the disk that writers should pause until their wait ends. */
bool store_is_congested(const struct store *store);
/* What the backlogs of all sessions took at the last commit. */
uint64_t store_backlog_bytes(const struct store *store);

struct store_status {
    const char *fault;
    uint64_t waiting_ns; /* how long the oldest sealed group has been on its way to the disk */
    uint64_t file_bytes, backlog_bytes;
    uint64_t commits;
};

/* For reports. Accepts NULL. */
struct store_status store_status(const struct store *store);

/* Writes a consistent copy of the store. It blocks, so it is for another thread. Returns 0 or a
 * code. */
int store_copy(struct store *store, int fd);
const char *store_error_text(int code);
