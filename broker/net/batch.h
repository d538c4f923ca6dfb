/*
 * What one client is sent in one go: bytes encoded in place, with large payloads borrowed rather
 * than copied.
 *
 *     bytes    [ header | small packet | header |            | small packet ]
 *     loans                                     ^ offset -> payload of a large message
 */
#pragma once

#include "base/buf.h"

#include <sys/uio.h>

enum { BATCH_MAX_LOANS = 128, BATCH_MAX_PIECES = 2 * BATCH_MAX_LOANS + 1 };

struct batch_loan {
    size_t offset; /* it goes before this byte of `bytes` */
    struct bytes data;
    void *owner;
    void (*release)(void *owner);
};

struct batch {
    struct buf bytes;
    size_t start; /* how much of `bytes` is written, or is room left for a frame's header */
    struct batch_loan *loans;
    size_t loan_count, loan_capacity;
    size_t first_loan; /* how many loans are written and released */
    size_t lent_bytes; /* not yet written */
};

static inline size_t batch_size(const struct batch *batch)
{
    return batch->bytes.len - batch->start + batch->lent_bytes;
}

static inline bool batch_can_borrow(const struct batch *batch)
{
    return batch->loan_count < batch->loan_capacity;
}

/* Appends `data` without copying it, and calls `release` once it is written or given up. */
void batch_borrow(struct batch *batch, struct bytes data, void *owner, void (*release)(void *));
/* What is left to write, in at most BATCH_MAX_PIECES pieces. Returns their number. */
size_t batch_pieces(const struct batch *batch, struct iovec *pieces);
/* Marks `count` bytes as written. */
void batch_advance(struct batch *batch, size_t count);
/* Gives up what is left, and keeps the memory. */
void batch_clear(struct batch *batch);
/* Moves what is left into a batch of its own, for batch_free(); NULL if memory runs out. */
struct batch *batch_detach(struct batch *batch);
void batch_free(struct batch *batch);
