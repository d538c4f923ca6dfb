/*
 * Stored messages, by serial number. Each is kept once, with a count of the backlogs that hold it,
 * and goes when that reaches zero. Small ones share a page; a large one lies apart, so that
 * changing its count does not rewrite it.
 */
#pragma once

#include "base/buf.h"
#include "broker/store/txn.h"

/* Works on one chunk at a time, which suits serials that come in runs. Start with just `view`. */
struct chunks {
    struct view *view;
    int64_t bytes; /* added, less removed */
    struct buf chunk;
    uint64_t first_serial, last_serial; /* of `chunk`; the latter is its key */
    size_t offset;                      /* where the last search ended */
    bool is_changed;
};

/* Serials must go up, and be above all that are stored. Do not mix it with the calls below. */
void chunks_add(struct chunks *chunks, uint64_t serial, uint32_t holds, struct bytes body);
void chunks_release(struct chunks *chunks, uint64_t serial);
/* *body is good until the next call. */
bool chunks_get(struct chunks *chunks, uint64_t serial, struct bytes *body);
/* Writes what is changed, and frees the memory. It may be used again afterwards. */
void chunks_finish(struct chunks *chunks);
