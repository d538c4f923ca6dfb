/*
 * Counts each session once, over many passes of the loop. One that is about to end or to change
 * tallies is counted then, so no message is missed or counted twice, and totals never go back.
 */
#pragma once

#include "broker/session/session.h"

/* It is under way while hub.census points at it. A reload abandons it. */
struct census {
    void (*count)(struct census *census, struct session *session, bool is_ending);
};

/* Sessions that begin after this are left out. */
static inline void census_begin(struct hub *hub, struct census *census)
{
    hub->census = census;
    hub->census_number++;
}

static inline void census_include(struct session *session, bool is_ending)
{
    struct hub *hub = session_hub(session);
    if (!hub->census || session->census_number == hub->census_number)
        return;
    session->census_number = hub->census_number;
    hub->census->count(hub->census, session, is_ending);
}
