#include "broker/api/survey.h"

/*
 * A slice takes an eighth of the time that the rest of the pass took, within these bounds: an idle
 * broker stays prompt, and a saturated one still answers.
 */
#define SHORTEST_SLICE (250 * MICROSECOND)
#define LONGEST_SLICE (4 * MILLISECOND)
enum { SHARE_OF_PASS = 8, COST_BETWEEN_CLOCK_READS = 4096 };

static size_t visit(struct surveyor *surveyor, struct session *session)
{
    bool is_settled = false;
    size_t cost = 0;
    LIST_EACH (survey, &surveyor->walking, struct survey, link) {
        if (survey->settles && !is_settled) {
            flow_settle(session_flow(session));
            is_settled = true;
        }
        if (survey->visit)
            survey->visit(survey, session);
        cost += survey->settles ? survey_cost(session) : SURVEY_COST_OF_VISIT;
    }
    census_include(session, false);
    return cost;
}

/* Returns whether the round is over. */
static bool walk(struct surveyor *surveyor, mono_ns until)
{
    size_t cost = 0;
    for (struct session *session;
         !list_is_empty(&surveyor->walking) && (session = walk_next(&surveyor->hub->walk));) {
        if ((cost += visit(surveyor, session)) < COST_BETWEEN_CLOCK_READS)
            continue;
        cost = 0;
        if ((surveyor->paused_at = clock_now()) >= until)
            return false;
    }
    return true;
}

static void begin_round(struct surveyor *surveyor)
{
    list_take(&surveyor->walking, &surveyor->waiting);
    walk_begin(&surveyor->hub->walk, surveyor->hub->sessions);
    LIST_EACH (survey, &surveyor->walking, struct survey, link)
        if (survey->wants_totals && !surveyor->totals)
            surveyor->totals = totals_begin(surveyor->hub);
}

static void finish_round(struct surveyor *surveyor)
{
    bool is_spoilt = surveyor->totals && !totals_end(surveyor->totals, surveyor->hub);
    for (struct list *link; (link = list_shift(&surveyor->walking));) {
        struct survey *survey = CONTAINER_OF(link, struct survey, link);
        if (is_spoilt && survey->wants_totals)
            survey_start(surveyor, survey);
        else
            survey->finish(survey, surveyor);
    }
    free(surveyor->totals);
    surveyor->totals = NULL;
}

static void run_slice(struct chore *chore)
{
    struct surveyor *surveyor = CONTAINER_OF(chore, struct surveyor, slice);
    struct hub *hub = surveyor->hub;
    mono_ns now = clock_now();
    if (list_is_empty(&surveyor->walking)) {
        finish_round(surveyor); /* its surveys may all have been cancelled */
        begin_round(surveyor);
        surveyor->paused_at = now;
    }
    uint64_t share = (now - surveyor->paused_at) / SHARE_OF_PASS;
    if (walk(surveyor, now + min_u64(max_u64(share, SHORTEST_SLICE), LONGEST_SLICE)))
        finish_round(surveyor);
    if (!list_is_empty(&surveyor->walking) || !list_is_empty(&surveyor->waiting))
        loop_defer(hub->loop, chore);
}

void surveyor_init(struct surveyor *surveyor, struct hub *hub)
{
    *surveyor = (struct surveyor){.hub = hub, .slice.run = run_slice};
    list_init(&surveyor->waiting);
    list_init(&surveyor->walking);
}

void survey_start(struct surveyor *surveyor, struct survey *survey)
{
    list_append(&surveyor->waiting, &survey->link);
    loop_defer(surveyor->hub->loop, &surveyor->slice);
}

void surveyor_fini(struct surveyor *surveyor)
{
    finish_round(surveyor);
    list_remove(&surveyor->slice.link);
}
