#include "tools/source/mode/mode.h"

static void mark_nothing(struct source *source)
{
    (void)source;
}

/* Reading everything is what this mode does, so a reload is ingested like any other run. */
static void load(struct source *source, enum tally tally)
{
    (void)tally;
    mode_mark_and_load(source, TALLY_INGESTED, mark_nothing);
}

static void follow(struct source *source)
{
    load(source, TALLY_INGESTED);
}

const struct mode mode_full_load = {
    .load = load,
    .follow = follow,
    .summary = "reads every row on every run",
};
