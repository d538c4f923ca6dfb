#include "broker/api/ranking.h"
#include "broker/api/survey.h"
#include "broker/session/tuning.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

Test(ranking, keeps_the_first_in_order_of_key_and_then_id)
{
    enum { OFFERED = 300 };
    unsigned seed = 1;
    for (size_t most = 1; most < OFFERED + 50; most += 23) {
        struct ranking ranking = {.most = most, .reverses_ids = most % 2};
        struct rank all[OFFERED];
        for (size_t i = 0; i < OFFERED; i++) {
            all[i] = (struct rank){(uint64_t)rand_r(&seed) % 20, textf("%d-%zu", rand_r(&seed), i)};
            ranking_offer(&ranking, all[i].key, all[i].id);
        }
        qsort_r(all, OFFERED, sizeof *all, ranking_compare, &ranking);
        cr_assert_eq(ranking_count(&ranking), min_u64(most, OFFERED));
        while (ranking_count(&ranking)) {
            struct rank last = ranking_pop(&ranking);
            cr_assert_str_eq(last.id, all[ranking_count(&ranking)].id);
            free(last.id);
        }
        ranking_fini(&ranking);
    }
}

enum { SESSIONS = 2000 };

static struct loop loop;
static struct hub hub;
static struct surveyor crew;
static struct config *config;

static void open_hub(void)
{
    config = config_load(NULL, &(struct buf){0});
    cr_assert(loop_init(&loop, &(struct log){0}) && hub_init(&hub, &loop, NULL, config));
    surveyor_init(&crew, &hub);
}

static void close_hub(void)
{
    surveyor_fini(&crew);
    hub_fini(&hub);
    loop_fini(&loop);
    config_free(config);
}

TestSuite(survey, .init = open_hub, .fini = close_hub);

struct roll {
    struct survey survey;
    unsigned visits[SESSIONS];
    bool is_finished;
};

/* Slow enough that a round cannot fit in one slice. */
static void dawdle(struct survey *survey, struct session *session)
{
    (void)survey, (void)session;
    for (mono_ns start = clock_now(); clock_now() < start + 10 * MICROSECOND;)
        continue;
}

static void count(struct survey *survey, struct session *session)
{
    long number = strtol(session->id, NULL, 10);
    cr_assert_lt(number, SESSIONS, "a session that began during the round was visited");
    CONTAINER_OF(survey, struct roll, survey)->visits[number]++;
    dawdle(survey, session);
}

static void finish(struct survey *survey, struct surveyor *surveyor)
{
    (void)surveyor;
    CONTAINER_OF(survey, struct roll, survey)->is_finished = true;
}

Test(survey, callers_share_a_round_that_outlasts_sessions_ending_between_slices)
{
    for (int i = 0; i < SESSIONS; i++)
        session_new(&hub, bytes_str(textf("%d", i)));
    struct roll rolls[3];
    for (size_t i = 0; i < COUNT_OF(rolls); i++) {
        rolls[i] = (struct roll){.survey = {.settles = i, .visit = count, .finish = finish}};
        survey_start(&crew, &rolls[i].survey);
    }

    int slices = 0;
    for (; !rolls[0].is_finished; slices++) {
        struct chore *chore = CONTAINER_OF(list_shift(&loop.chores), struct chore, link);
        chore->run(chore);
        list_remove(&rolls[2].survey.link);
        if (hub.walk.next)
            session_free(hub.walk.next);
        if (hub.walk.last)
            session_free(hub.walk.last);
        session_new(&hub, bytes_str(textf("%d", SESSIONS + slices)));
    }
    cr_assert_gt(slices, 2);
    cr_assert(rolls[1].is_finished && !rolls[2].is_finished);
    for (int i = 0; i < SESSIONS; i++) {
        unsigned wanted = session_find(&hub, bytes_str(textf("%d", i))) != NULL;
        cr_assert(rolls[0].visits[i] == wanted && rolls[1].visits[i] == wanted, "session %d", i);
    }
}

struct sum {
    struct survey survey;
    uint64_t sent;
};

static void keep_sum(struct survey *survey, struct surveyor *surveyor)
{
    CONTAINER_OF(survey, struct sum, survey)->sent = surveyor->totals->all.counters.sent;
}

Test(survey, totals_are_summed_in_slices_and_count_each_message_once)
{
    for (int i = 0; i < SESSIONS; i++) {
        struct session *session = session_new(&hub, bytes_str(textf("%d", i)));
        tuning_move_to_tally(session, hub.tallies);
        session_flow(session)->counters.sent = 7;
    }
    for (int round = 0; round < 2; round++) {
        struct sum sum = {.survey = {.wants_totals = true, .visit = dawdle, .finish = keep_sum}};
        survey_start(&crew, &sum.survey);
        for (int slices = 0; !sum.sent; slices++) {
            struct chore *chore = CONTAINER_OF(list_shift(&loop.chores), struct chore, link);
            chore->run(chore);
            if (hub.walk.next) { /* one that is yet to be counted, and one that has been */
                session_free(hub.walk.next);
                session_free(hub.sessions);
            }
            if (round && slices == 2)
                hub.census = NULL; /* as a reload does */
        }
        cr_assert_eq(sum.sent, 7 * SESSIONS);
    }
}
