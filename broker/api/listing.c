/*
 * GET /v1/clients, in two steps that both run in slices: a survey ranks every session by a cheap
 * key, and then only the page is measured and written.
 */
#include "broker/api/calls.h"
#include "broker/api/describe.h"
#include "broker/api/query.h"
#include "broker/api/ranking.h"
#include "broker/api/reply.h"

/* In the unit of survey_cost(). */
enum { COST_OF_SLICE = 128 * 1024, COST_OF_WRITING = 1024 };

enum sort {
    BY_OLDEST,
    BY_ID,
    BY_QUEUED,
    BY_SENT,
    BY_SENT_BYTES,
    BY_EXPIRED,
    BY_DROPPED,
    BY_QUEUED_BYTES, /* this and the rest are known only by visiting every slot */
    BY_MATCHED,
    BY_CONFLATED,
};

static const char *const sort_words[] = {"oldest_ms",  "id",        "queued",  "sent",
                                         "sent_bytes", "expired",   "dropped", "queued_bytes",
                                         "matched",    "conflated", NULL};
static const char *const order_words[] = {"asc", "desc", NULL};

struct listing_query {
    enum sort sort;
    const char *order, *search, *policy, *waiting_on;
    bool connected;
    uint64_t offset, limit;
};

static const struct setting query_rows[] = {
    {SETTING(struct listing_query, sort, setting_choice), .words = sort_words},
    {SETTING(struct listing_query, order, setting_word), .words = order_words},
    {SETTING(struct listing_query, search, query_text)},
    {SETTING(struct listing_query, policy, query_text)},
    {SETTING(struct listing_query, connected, setting_flag)},
    {SETTING(struct listing_query, waiting_on, setting_word), .words = pressure_wait_names + 1},
    {QUERY_OFFSET(struct listing_query)},
    {QUERY_LIMIT(struct listing_query)},
};

static const struct settings_table query_table =
    SETTINGS_TABLE(struct listing_query, query_rows, NULL);

struct listed {
    struct rank rank;
    struct buf json;
};

struct listing {
    struct http_request *request;
    struct listing_query query;
    bool is_descending, asks_connected;
    struct survey survey;
    struct ranking ranking;
    uint64_t total;
    struct chore measurer;
    size_t row_count;
    struct listed rows[];
};

static void listing_free(void *owner)
{
    struct listing *listing = owner;
    list_remove(&listing->survey.link);
    list_remove(&listing->measurer.link);
    ranking_fini(&listing->ranking);
    for (size_t i = 0; i < listing->row_count; i++) {
        free(listing->rows[i].rank.id);
        buf_fini(&listing->rows[i].json);
    }
    free(listing);
}

static uint64_t key_of(const struct listing *listing, const struct session *session,
                       struct measured measured)
{
    const struct flow *flow = &session->subscriber.flow;
    const uint64_t values[] = {
        [BY_OLDEST] = measured.oldest_ns / MILLISECOND,
        [BY_QUEUED] = flow->queued,
        [BY_SENT] = flow->counters.sent,
        [BY_SENT_BYTES] = session->sent_bytes,
        [BY_EXPIRED] = flow->counters.expired,
        [BY_DROPPED] = flow->counters.dropped,
        [BY_QUEUED_BYTES] = measured.queued_bytes,
        [BY_MATCHED] = flow->counters.matched,
        [BY_CONFLATED] = flow->counters.conflated,
    };
    uint64_t value = values[listing->query.sort];
    return listing->is_descending ? ~value : value;
}

static bool is_wanted(const struct listing *listing, const struct session *session)
{
    const struct listing_query *query = &listing->query;
    const char *user = session->identity.user;
    if (listing->asks_connected && query->connected != (session->attachment != NULL))
        return false;
    if (query->policy && strcmp(query->policy, session->tally->policy->name) != 0)
        return false;
    if (query->waiting_on && query->waiting_on != pressure_waiting_on(session))
        return false;
    return !query->search || strcasestr(session->id, query->search) ||
           (user && strcasestr(user, query->search));
}

static void visit(struct survey *survey, struct session *session)
{
    struct listing *listing = CONTAINER_OF(survey, struct listing, survey);
    if (!is_wanted(listing, session))
        return;
    struct measured measured = {0};
    if (listing->query.sort == BY_OLDEST)
        measured.oldest_ns = flow_lag_ns(session_flow(session));
    else if (listing->query.sort == BY_QUEUED_BYTES)
        flow_measure(session_flow(session), &measured.queued_bytes, &measured.oldest_ns);
    listing->total++;
    ranking_offer(&listing->ranking, key_of(listing, session, measured), session->id);
}

static void answer(struct listing *listing)
{
    /* Again, since the figures have moved on: the page is in the order of what it shows. */
    qsort_r(listing->rows, listing->row_count, sizeof(struct listed), ranking_compare,
            &listing->ranking);
    struct buf out = {.failed = listing->ranking.heap.failed};
    reply_open(&out, NULL, '{');
    reply_open(&out, "clients", '[');
    for (size_t i = 0; i < listing->row_count; i++) {
        reply_open(&out, NULL, '{');
        buf_append(&out, buf_bytes(&listing->rows[i].json));
        out.failed |= listing->rows[i].json.failed;
        reply_close(&out, '}');
    }
    reply_close(&out, ']');
    describe_page(&out, listing->total, listing->query.offset, listing->query.limit);
    reply_send(listing->request, &out);
    listing_free(listing);
}

/* Returns what it cost. */
static size_t measure_row(struct listing *listing, struct rank rank)
{
    struct session *session = session_find(api_hub(listing->request), bytes_str(rank.id));
    if (!session) {
        free(rank.id);
        listing->total--;
        return 0;
    }
    struct listed *row = &listing->rows[listing->row_count++];
    row->rank =
        (struct rank){key_of(listing, session, describe_client(&row->json, session)), rank.id};
    return COST_OF_WRITING + survey_cost(session);
}

static void measure_page(struct chore *chore)
{
    struct listing *listing = CONTAINER_OF(chore, struct listing, measurer);
    for (size_t cost = 0; ranking_count(&listing->ranking) > listing->query.offset;) {
        if (cost >= COST_OF_SLICE) {
            loop_defer(api_hub(listing->request)->loop, chore);
            return;
        }
        cost += measure_row(listing, ranking_pop(&listing->ranking));
    }
    answer(listing);
}

static void finish(struct survey *survey, struct surveyor *surveyor)
{
    loop_defer(surveyor->hub->loop, &CONTAINER_OF(survey, struct listing, survey)->measurer);
}

void listing_get(struct http_request *request)
{
    struct listing_query query = {0};
    if (!query_read(request, &query_table, &query))
        return;
    struct listing *listing = calloc(1, sizeof *listing + query.limit * sizeof(struct listed));
    if (!listing) {
        reply_no_memory(request);
        return;
    }
    bool is_descending = query.order ? !strcmp(query.order, "desc") : query.sort != BY_ID;
    *listing = (struct listing){
        .request = request,
        .query = query,
        .is_descending = is_descending,
        .asks_connected = bytes_str(http_query(request, "connected")).len > 0,
        .survey = {.settles = query.sort >= BY_QUEUED_BYTES, .visit = visit, .finish = finish},
        .ranking = {.most = query.offset + query.limit,
                    .reverses_ids = is_descending && query.sort == BY_ID},
        .measurer.run = measure_page,
    };
    http_defer(request, listing_free, listing);
    survey_start(&api_of(request)->surveyor, &listing->survey);
}
