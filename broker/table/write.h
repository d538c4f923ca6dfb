/*
 * Changes to one table that stand or fall together. Each is applied at once and can be undone, so
 * a write must be committed or aborted before anything else runs.
 */
#pragma once

#include "broker/route/router.h"
#include "broker/table/table.h"

struct write {
    struct table *table;
    bool skips_unchanged;
    size_t count; /* of the rows that it has changed */
    uint64_t time;
    size_t log_start, memory_before;
    struct buf undo;
    struct misfit misfit;
};

enum write_outcome { WRITE_DONE, WRITE_MISFIT, WRITE_NO_ROOM, WRITE_NO_MEMORY };

struct write write_begin(struct table *table);
/* Empty `json` removes the row. After any other outcome than WRITE_DONE it must be aborted. */
enum write_outcome write_put(struct write *write, struct bytes key, struct bytes json,
                             struct bytes note);
/* Appends what went wrong. Call it before aborting. */
void write_explain(const struct write *write, enum write_outcome outcome, struct buf *out);
void write_abort(struct write *write);

/* Before committing: routes each change to MQTT subscribers. */
void write_publish(struct write *write);
void write_commit(struct write *write);

/* The `publish` of a struct annex. */
bool write_message(struct annex *annex, struct msg *msg, struct subscriber *origin, uint8_t *reason,
                   const char **why);
