/* A line chart over time, as an HTML figure with inline SVG. Its words must need no escaping. */
#pragma once

#include "base/buf.h"

struct plot {
    const char *title, *unit;
    double scale; /* of a value, in that unit */
    const double *seconds;
    size_t count;
    double drain_from; /* in seconds; what follows is shaded */
    struct plot_line {
        const char *name;
        const double *values; /* NULL for no line; NAN for a gap */
    } lines[2];
};

/* Writes nothing if there is no value to show. */
void plot_write(struct buf *out, const struct plot *plot);
