/* The calls that a source makes to its table in Weir. A failure goes to the fault. */
#pragma once

#include "tools/source/shape.h"
#include "weir/weir.h"

struct target {
    const struct source_config *config;
    struct fault *fault;
    struct weir_client *client;
    struct weir_batch *batch;
    uint64_t version; /* of the state: a commit fails if anyone else has made one */
    struct {
        char key[200];
        size_t bytes;
    } largest; /* of the rows put so far, to explain a batch that is too large */
    bool is_committing;
};

/* `row` is a JSON object. */
typedef void target_visitor(void *context, const char *key, struct bytes row);

struct target_found {
    struct bytes state; /* JSON, which lasts until the next call; none if the table is new */
    uint64_t changes;   /* to its rows, ever */
};

struct target_found target_open(struct target *target, const struct weir_config *weir,
                                const struct source_config *config, struct fault *fault);
void target_close(struct target *target);

uint64_t target_count_rows(struct target *target);
/*
 * Creates the table, or changes its columns. While it has rows of an older shape, columns that are
 * new or of a new type stay undeclared, so that both kinds of row fit.
 */
void target_define(struct target *target, const struct shape *shape, bool has_old_rows);

/* Adds to the batch. `row` is a JSON object, or empty for a removal. */
void target_put(struct target *target, const char *key, struct bytes row);
/*
 * Sends the batch and the state, to be committed together, and does not wait for the answer. Call
 * target_finish_commit() before anything but target_put().
 */
void target_start_commit(struct target *target, const char *state);
/* Returns how many rows the commit changed, once it is durable; 0 if none was started. */
uint64_t target_finish_commit(struct target *target);

/* Visits the rows that match `where`, or all if it is NULL. The visitor may make other calls. */
void target_scan(struct target *target, const char *where, bool keys_only, target_visitor *visit,
                 void *context);
