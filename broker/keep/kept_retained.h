/* Retained messages on disk. A topic that changes often is written once a group. */
#pragma once

#include "broker/keep/keeper.h"

/* Also starts watching for changes. Returns false if memory runs out. */
bool kept_retained_restore(struct keeper *keeper, struct view *view);
/* The keeper's `retained_writer`. */
void kept_retained_write(struct store_writer *writer);
void kept_retained_stop(struct keeper *keeper);
