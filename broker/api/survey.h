/*
 * Looking at every session without holding up delivery. A round walks the sessions a slice per
 * pass of the loop, for all the surveys that were waiting when it began.
 */
#pragma once

#include "broker/api/totals.h"

struct surveyor;

struct survey {
    struct list link;  /* list_remove() cancels the survey */
    bool settles;      /* it needs counters that are up to date, which costs a look at every slot */
    bool wants_totals; /* it goes round again if a reload comes meanwhile */
    /* Optional. A session may end at any time after its visit. */
    void (*visit)(struct survey *survey, struct session *session);
    void (*finish)(struct survey *survey, struct surveyor *surveyor);
};

struct surveyor {
    struct hub *hub;
    struct list waiting, walking;
    struct chore slice;
    mono_ns paused_at;
    struct totals *totals; /* for `finish`, if it wanted them; NULL if memory ran out */
};

void surveyor_init(struct surveyor *surveyor, struct hub *hub);
void survey_start(struct surveyor *surveyor, struct survey *survey);
/* Call it once no survey is left, and before hub_fini(). */
void surveyor_fini(struct surveyor *surveyor);

/* Costs are counted in conflation slots. */
enum { SURVEY_COST_OF_VISIT = 32 };

/* What it costs to measure or settle a session. */
static inline size_t survey_cost(const struct session *session)
{
    return SURVEY_COST_OF_VISIT + (size_t)session->subscriber.flow.slot_count;
}
