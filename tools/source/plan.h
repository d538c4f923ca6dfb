/* Which modes fit a table, which is best, and what each would cost. */
#pragma once

#include "tools/source/mode/mode.h"

/* Refuses the source's mode if it does not fit the shape, and names one that does. */
bool plan_approve(struct source *source);
/* Appends the report of `weir-source plan`. */
bool plan_write(struct source *source, struct buf *out);
