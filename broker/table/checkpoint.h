/*
 * A table on disk: its definition, its rows as of some change, and the log since before that.
 *
 * A checkpoint saves the blocks that have changed, a few at a time, while writes go on. So a saved
 * block may be newer than the checkpoint; as each change names its place, replaying the log over
 * it still gives the right rows.
 */
#pragma once

#include "broker/table/table.h"

void checkpoint_init(struct table *table);
void checkpoint_fini(struct table *table);
/* Trims the history, erases the records that nothing needs, and starts a checkpoint if it is time.
 */
void checkpoint_review(struct table *table);

void checkpoint_save_definition(const struct table *table);
void checkpoint_save_source(const struct table *table);
void checkpoint_erase(const struct table *table);

/* Reads a table back from its value in SPACE_TABLES. On failure says why, and returns NULL. */
struct table *checkpoint_load(struct tables *tables, struct view *view, uint64_t id,
                              struct bytes definition, struct buf *error);
