#include "tools/load/soak/watcher.h"

#include "tools/load/soak/payload.h"
#include "tools/load/soak/soak.h"
#include "weir/weir.h"

#include <inttypes.h>
#include <pthread.h>

#define LONGEST_NAP (20 * MILLISECOND)
#define CLIENTS "/v1/clients/"
#define PAGE "100"

enum { MAX_COMPARED = 200 }; /* clients of each group */
enum duty { DUTY_MEDDLE, DUTY_WATCH, DUTY_STOP };

struct watcher {
    struct soak *soak;
    struct weir_client *client;
    pthread_t thread;
    bool has_thread;
    _Atomic enum duty duty;
    _Atomic uint64_t queued, queued_bytes, anonymous_bytes;
    uint64_t dice, page_offset, matched;
    bool *overridden[SCENARIO_MAX_GROUPS]; /* for each client of a group that is retuned */
};

/* The answer lasts until the next call, and is empty if this one fails. */
static struct weir_value call(struct watcher *watcher, struct weir_request request)
{
    struct finding *finding = &watcher->soak->findings[CHECK_API];
    struct weir_value answer = {0};
    struct weir_error error;
    finding->examined++;
    if (weir_call(watcher->client, &request, &answer, &error) == WEIR_OK)
        return answer;
    finding_add(finding, 1, request.path, "%s", error.message);
    return (struct weir_value){0};
}

static uint64_t number_in(struct weir_value object, const char *key)
{
    int64_t number = 0;
    weir_value_int64(weir_value_member(object, key), &number);
    return (uint64_t)number;
}

static void check_balance(struct watcher *watcher, struct weir_value counters, const char *who)
{
    static const char *const fates[] = {"sent", "conflated", "expired", "dropped", "queued"};
    struct finding *finding = &watcher->soak->findings[CHECK_COUNTERS];
    uint64_t matched = number_in(counters, "matched"), sum = 0;
    for (size_t i = 0; i < COUNT_OF(fates); i++)
        sum += number_in(counters, fates[i]);
    finding->examined++;
    if (sum != matched)
        finding_add(finding, 1, who, "matched %" PRIu64 ", but accounts for %" PRIu64, matched,
                    sum);
}

/* Returns how many there were. */
static size_t check_balances(struct watcher *watcher, struct weir_value list)
{
    struct weir_value item;
    size_t count = 0;
    for (size_t at = 0; weir_value_next(list, &at, NULL, &item); count++) {
        char name[64];
        weir_value_text(weir_value_member(item, "id"), name, sizeof name);
        check_balance(watcher, item, name);
    }
    return count;
}

/* A policy's own totals need not balance: a client that changes policy takes its queue along. */
static void read_totals(struct watcher *watcher)
{
    struct weir_value stats = call(watcher, (struct weir_request){.path = "/v1/stats"});
    if (!stats.len)
        return;
    struct weir_value memory = weir_value_member(stats, "memory");
    watcher->queued = number_in(stats, "queued");
    watcher->queued_bytes = number_in(memory, "queued_bytes");
    watcher->anonymous_bytes = number_in(memory, "anonymous_bytes");
    check_balance(watcher, stats, "the broker");
    uint64_t matched = number_in(stats, "matched");
    if (matched < watcher->matched)
        finding_add(&watcher->soak->findings[CHECK_COUNTERS], 1, "the broker",
                    "matched fell from %" PRIu64 " to %" PRIu64, watcher->matched, matched);
    watcher->matched = matched;
}

static void read_next_page(struct watcher *watcher)
{
    struct units_text offset = units_format(UNIT_COUNT, watcher->page_offset);
    const char *query[] = {"sort", "id", "limit", PAGE, "offset", offset.text, NULL};
    struct weir_value page =
        call(watcher, (struct weir_request){.path = "/v1/clients", .query = query});
    watcher->page_offset += check_balances(watcher, weir_value_member(page, "clients"));
    if (watcher->page_offset >= number_in(page, "total"))
        watcher->page_offset = 0;
}

static struct weir_value call_table(struct watcher *watcher, const struct source *source,
                                    struct weir_request request)
{
    char name[32];
    snprintf(name, sizeof name, "soak_%s_%s", watcher->soak->run, source->plan->group.name);
    request.path = "/v1/tables/";
    request.name = name;
    return call(watcher, request);
}

static void each_table(struct watcher *watcher,
                       void (*visit)(struct watcher *, const struct source *))
{
    for (size_t g = 0; g < watcher->soak->scenario->publisher_count; g++)
        if (watcher->soak->sources[g].plan->table)
            visit(watcher, &watcher->soak->sources[g]);
}

/* A short history, so that it is full, and memory level, early in the run. */
static void make_table(struct watcher *watcher, const struct source *source)
{
    char body[192];
    snprintf(
        body, sizeof body,
        "{\"topic\":\"%s\",\"columns\":{\"n\":\"BIGINT\"},\"history\":{\"max_bytes\":\"1MiB\"}}",
        source->root);
    call_table(watcher, source, (struct weir_request){"PUT", .body = body});
}

static void remove_table(struct watcher *watcher, const struct source *source)
{
    call_table(watcher, source, (struct weir_request){.method = "DELETE"});
}

static void scan_table(struct watcher *watcher, const struct source *source)
{
    call_table(watcher, source,
               (struct weir_request){.after_name = "/scan", .body = "{\"where\":\"n > 0\"}"});
}

static void compare_table(struct watcher *watcher, const struct source *source)
{
    struct finding *finding = &watcher->soak->findings[CHECK_LAST_VALUE];
    struct weir_request scan = {.after_name = "/scan",
                                .body = "{\"fetch_size\":\"unlimited\",\"columns\":[\"n\"]}"};
    struct weir_value rows = weir_value_member(call_table(watcher, source, scan), "rows"), row;
    uint64_t wanted = 0, right = 0, count = 0;
    for (size_t topic = 0; topic < source->plan->topics; topic++)
        wanted += source->published[topic] > 0;
    for (size_t at = 0; weir_value_next(rows, &at, NULL, &row); count++) {
        char key[32];
        weir_value_text(weir_value_member(row, "key"), key, sizeof key);
        uint64_t topic = payload_number(bytes_str(key));
        right += topic < source->plan->topics &&
                 number_in(weir_value_member(row, "row"), "n") + 1 == source->published[topic];
    }
    finding->examined += wanted;
    if (right != wanted || count != wanted)
        finding_add(finding, max_u64(max_u64(wanted, count) - right, 1), source->plan->group.name,
                    "its table has %" PRIu64 " rows, with %" PRIu64 " of the %" PRIu64
                    " last values",
                    count, right, wanted);
}

static void observe(struct watcher *watcher)
{
    read_totals(watcher);
    read_next_page(watcher);
    each_table(watcher, scan_table);
}

static void reload(struct watcher *watcher)
{
    call(watcher, (struct weir_request){"POST", .path = "/v1/reload"});
}

/* NULL terms lift the override. */
static void override(struct watcher *watcher, size_t group, size_t index, const struct terms *terms)
{
    const struct audience *audience = &watcher->soak->audiences[group];
    struct buf body = {0};
    if (terms)
        scenario_write_terms(&body, terms, audience->source->root);
    if (!body.failed && (terms || watcher->overridden[group][index]))
        call(watcher, (struct weir_request){terms ? "PUT" : "DELETE", CLIENTS,
                                            audience->receivers[index].member.client.caller.id,
                                            "/policy", .body = (const char *)body.data});
    watcher->overridden[group][index] = terms;
    buf_fini(&body);
}

static void retune(struct watcher *watcher)
{
    for (size_t g = 0; g < watcher->soak->scenario->subscriber_count; g++) {
        const struct subscriber_group *plan = watcher->soak->audiences[g].plan;
        if (!plan->retune_count)
            continue;
        size_t choice = dice_roll(&watcher->dice) % (plan->retune_count + 1);
        override(watcher, g, dice_roll(&watcher->dice) % plan->group.count,
                 choice < plan->retune_count ? &plan->retune[choice] : NULL);
    }
}

static void lift_overrides(struct watcher *watcher)
{
    for (size_t g = 0; g < watcher->soak->scenario->subscriber_count; g++)
        for (size_t i = 0;
             watcher->overridden[g] && i < watcher->soak->audiences[g].plan->group.count; i++)
            override(watcher, g, i, NULL);
}

struct chore {
    void (*run)(struct watcher *watcher);
    uint64_t every;
    mono_ns done_at;
};

static void do_chores(struct watcher *watcher, enum duty duty, struct chore *chores, size_t count)
{
    while (watcher->duty == duty) {
        uint64_t nap = LONGEST_NAP;
        for (struct chore *chore = chores; chore < chores + count; chore++) {
            if (!chore->every)
                continue;
            nap = min_u64(nap, chore->every);
            if (clock_now() < chore->done_at + chore->every)
                continue;
            chore->done_at = clock_now();
            chore->run(watcher);
        }
        nanosleep(&(struct timespec){.tv_nsec = (long)nap}, NULL);
    }
}

static void *watch(void *context)
{
    struct watcher *watcher = context;
    const struct soak *soak = watcher->soak;
    struct chore chores[] = {
        {observe, min_u64(soak->timeline.period, SECOND), 0},
        {reload, soak->scenario->reload_every, soak->started},
        {retune, soak->scenario->retune_every, soak->started},
    };
    do_chores(watcher, DUTY_MEDDLE, chores, COUNT_OF(chores));
    lift_overrides(watcher);
    do_chores(watcher, DUTY_WATCH, chores, 1);
    return NULL;
}

static bool make_room(struct soak *soak)
{
    struct watcher *watcher = soak->watcher = arena_alloc(&soak->arena, sizeof *watcher);
    for (size_t g = 0; watcher && g < soak->scenario->subscriber_count; g++) {
        const struct subscriber_group *plan = soak->audiences[g].plan;
        if (plan->retune_count &&
            !(watcher->overridden[g] = arena_alloc(&soak->arena, plan->group.count)))
            return false;
    }
    return watcher;
}

bool watcher_open(struct soak *soak)
{
    const struct target *target = soak->target;
    if (!target->api)
        return true;
    struct weir_client_options options = {
        target->api, target->user, target->password, .ca = target->ca,
        .timeout_ms = (int64_t)(max_u64(soak->scenario->patience, 30 * SECOND) / MILLISECOND)};
    struct weir_error error = {.message = "out of memory"};
    if (!make_room(soak) || weir_client_new(&options, &soak->watcher->client, &error) != WEIR_OK) {
        swarm_fail(&soak->swarm, NULL, "%s", error.message);
        return false;
    }
    struct watcher *watcher = soak->watcher;
    const struct finding *calls = &soak->findings[CHECK_API];
    watcher->soak = soak;
    watcher->dice = dice_roll(&soak->dice);
    read_totals(watcher);
    if (!calls->faults)
        each_table(watcher, make_table);
    if (calls->faults) {
        swarm_fail(&soak->swarm, NULL, "%s", calls->examples[0]);
        weir_client_free(watcher->client);
    }
    return !calls->faults;
}

void watcher_start(struct watcher *watcher)
{
    if (!watcher)
        return;
    watcher->has_thread = !pthread_create(&watcher->thread, NULL, watch, watcher);
    if (!watcher->has_thread)
        swarm_fail(&watcher->soak->swarm, NULL, "cannot start a thread");
}

void watcher_read(const struct watcher *watcher, double *values)
{
    if (!watcher)
        return;
    values[MEASURE_QUEUED] = (double)watcher->queued;
    values[MEASURE_QUEUED_BYTES] = (double)watcher->queued_bytes;
    values[MEASURE_ANONYMOUS_BYTES] = (double)watcher->anonymous_bytes;
}

void watcher_stop_meddling(struct watcher *watcher)
{
    if (watcher)
        watcher->duty = DUTY_WATCH;
}

void watcher_stop(struct watcher *watcher)
{
    if (!watcher || !watcher->has_thread)
        return;
    watcher->duty = DUTY_STOP;
    pthread_join(watcher->thread, NULL);
}

/* Only a client that never left, and has nothing on the way, must have got all that was sent. */
static void compare_client(struct watcher *watcher, const struct receiver *receiver)
{
    if (receiver->member.connections > 1 || receiver->audience->plan->may_lose ||
        !receiver_is_settled(receiver))
        return;
    const char *id = receiver->member.client.caller.id;
    struct weir_value client = call(watcher, (struct weir_request){.path = CLIENTS, .name = id});
    if (!client.len)
        return;
    check_balance(watcher, client, id);
    uint64_t sent = number_in(client, "sent");
    if (sent != receiver->packets)
        finding_add(&watcher->soak->findings[CHECK_COUNTERS], 1, id,
                    "got %" PRIu64 " messages, but Weir counts %" PRIu64 " as sent",
                    receiver->packets, sent);
}

void watcher_compare(struct watcher *watcher)
{
    if (!watcher)
        return;
    read_totals(watcher);
    each_table(watcher, compare_table);
    for (size_t g = 0; g < watcher->soak->scenario->subscriber_count; g++) {
        const struct audience *audience = &watcher->soak->audiences[g];
        uint64_t count = audience->plan->group.count;
        for (size_t i = 0; i < count; i += count / MAX_COMPARED + 1)
            compare_client(watcher, &audience->receivers[i]);
    }
}

void watcher_close(struct watcher *watcher)
{
    if (!watcher)
        return;
    each_table(watcher, remove_table);
    weir_client_free(watcher->client);
}
