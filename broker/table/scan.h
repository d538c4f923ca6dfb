/* A pass over a table's rows, in order of place, that can stop anywhere and go on later. */
#pragma once

#include "broker/table/reach.h"

enum executor { EXECUTOR_CALLER_RUNS, EXECUTOR_PARALLEL };

/* By executor, and then NULL. */
extern const char *const executor_names[];

struct scan {
    const struct predicate *where;
    const bool *partitions; /* whether each is wanted; NULL for all */
    enum executor executor;
    bool skims;      /* the visitor reads few of the rows, so they are not fetched ahead */
    size_t readings; /* how often a visitor that never stops for room may read a row */
    row_place place; /* the next to look at */
};

enum scan_outcome {
    SCAN_OUT_OF_TIME,
    SCAN_STOPPED,
    SCAN_ENDED,
    SCAN_TOO_COSTLY,
};

/* Returns false to stop before this row, which then comes first the next time. */
typedef bool scan_visitor(void *context, const struct block *block, row_place place);

/* Visits the matching rows that are within reach. `wanted` is a guess at how many will be taken. */
enum scan_outcome scan_run(struct scan *scan, const struct reach *reach, mono_ns deadline,
                           size_t wanted, scan_visitor *visit, void *context);
