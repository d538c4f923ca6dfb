/*
 * Long work on a table, done in slices. All errands share one short stretch of each pass of the
 * loop and take turns in it, so however many there are, delivery is held up no longer.
 */
#pragma once

#include "broker/net/loop.h"

#define ERRAND_SLICE (500 * MICROSECOND)

/* Rows with more text than this to be read are taken in pieces, to keep a slice short. */
enum { ERRAND_PIECE_BYTES = 256 << 10 };

struct errands {
    struct loop *loop;
    struct list ready;
    struct chore chore;
};

struct errand {
    struct list link;
    struct errands *errands;
    /* It returns soon after the deadline, and may wake or free its errand. */
    void (*run)(struct errand *errand, mono_ns deadline);
};

void errands_init(struct errands *errands, struct loop *loop);
void errand_wake(struct errand *errand);

static inline void errand_cancel(struct errand *errand)
{
    list_remove(&errand->link);
}

/* How many rows make a piece, if `count` of them have `cost` bytes to be read. */
static inline uint64_t errand_piece(uint64_t count, uint64_t cost)
{
    return max_u64(count * ERRAND_PIECE_BYTES / cost, 1);
}
