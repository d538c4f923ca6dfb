/*
 * Rows in the order of a column that grows: a timestamp or a counter. A transaction takes its value
 * early and may commit late, behind rows that were already copied. So a lane keeps two marks:
 *
 *     ---- settled ----|---- read again ----|---- new ---->
 *                    floor               position
 *
 * To raise the floor, a lane notes the highest value there is. Once `overlap` has passed and, on
 * PostgreSQL, every transaction then open has ended, nothing more can appear below that value; one
 * more re-read, and it is the floor. A quiet table therefore costs no re-reading at all.
 */
#pragma once

#include "tools/source/source.h"

struct lane {
    size_t number; /* of its marks in the state */
    const struct column *column;
    const struct column *tie_break; /* optional; the key comes after it */
    const struct column *unset;     /* optional: takes only rows where this is NULL */
    bool only_appends;              /* a row that Weir has is not taken again */
};

/* Sets the marks for a load that starts now. */
void lane_mark(struct source *source, struct lane lane);
void lane_follow(struct source *source, struct lane lane);
