/*
 * All that a source remembers. It is kept in Weir and committed with each batch of rows, so the two
 * cannot disagree. The broker reads its figures for /metrics, and the dashboard shows them.
 */
#pragma once

#include "base/buf.h"

enum { MAX_LANES = 2 };

struct counts {
    uint64_t ingested;   /* rows that the mode picked up */
    uint64_t changed;    /* rows created, updated or removed in Weir, however they were found */
    uint64_t reread;     /* rows read again in search of late commits */
    uint64_t reconciled; /* rows read for a full comparison */
};

/* See lane.h. */
struct lane_marks {
    struct buf position, floor, next_floor;
    struct buf awaited; /* transactions that were open when next_floor was read */
    uint64_t next_floor_at_ms;
};

/* What these mean is up to the mode. An empty one is unset. */
struct marks {
    struct buf cursor; /* all before it has been copied */
    struct buf next;   /* the cursor once the run in progress ends */
    struct buf after;  /* how far that run has got */
    struct lane_marks lanes[MAX_LANES];
};

enum phase { PHASE_LOAD, PHASE_RELOAD, PHASE_FOLLOW };

/* Times are in milliseconds since 1970. */
struct state {
    struct buf mode, status, error;
    uint64_t updated_at_ms, every_ms, runs;
    struct counts total, run;
    uint64_t run_ms;
    struct {
        struct buf period; /* a day or a month */
        uint64_t used, limit;
    } quota;

    struct buf fingerprint; /* of the shape that was copied */
    uint64_t phase, reconciled_at_ms;
    struct marks marks;
};

void state_write(const struct state *state, struct buf *out);
/* Replaces the state. What the JSON lacks is left unset. False if memory runs out. */
bool state_read(struct state *state, struct bytes json);
void state_clear_marks(struct state *state);
void state_fini(struct state *state);
