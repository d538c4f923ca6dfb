/* POST /v1/tables/T/changes */
#include "broker/api/calls.h"
#include "broker/api/reply.h"
#include "broker/api/table_call.h"
#include "broker/session/tuning.h"
#include "broker/table/follower.h"
#include "sql/jtext.h"

/* A page ends here even if it has fewer events than it may. */
enum { MOST_PAGE_BYTES = 8 << 20 };

enum event_type { EVENT_CREATED, EVENT_UPDATED, EVENT_REMOVED, EVENT_TYPES };

static const char *const event_names[] = {"created", "updated", "removed", NULL};

struct changes_body {
    struct selection selection;
    const char *watermark, *since;
    const enum event_type *event_types;
    size_t event_type_count;
    uint64_t page_size, long_poll;
};

static const struct setting body_rows[] = {
    {SELECTION_WHERE(struct changes_body)},
    {SELECTION_COLUMNS(struct changes_body)},
    {SETTING(struct changes_body, watermark, setting_text)},
    {SETTING(struct changes_body, since, setting_text)},
    {SETTING(struct changes_body, event_types, setting_list), .item = &setting_choice,
     .words = event_names},
    {SETTING(struct changes_body, page_size, setting_number), .unlimited = UNLIMITED,
     .initial = "1000"},
    {SETTING(struct changes_body, long_poll, setting_number), .unit = UNIT_DURATION,
     .may_be_zero = true, .max = 3600 * SECOND, .initial = "10s"},
};

static const struct settings_table body_table =
    SETTINGS_TABLE(struct changes_body, body_rows, NULL);

struct changes_call {
    struct follower follower;
    struct http_request *request;
    struct statement *statement;
    bool gives_whole_rows;
    bool wants[EVENT_TYPES];
    uint64_t since; /* ns since 1970 */
    uint64_t due;   /* it reads at least up to this change, unless the page fills */
    uint64_t room;  /* for events */
    bool has_events;
    struct timer patience;
    struct buf out;
};

static void call_free(void *owner)
{
    struct changes_call *call = owner;
    follower_stop(&call->follower);
    timer_cancel(&call->patience);
    statement_free(call->statement);
    buf_fini(&call->out);
    free(call);
}

static void add_entry(struct changes_call *call, const char *key, const struct block *block,
                      const struct mask *matching, size_t slot)
{
    reply_key(&call->out, key);
    if (!mask_has(matching, slot))
        buf_append(&call->out, BYTES("null"));
    else if (!table_call_append_row(call->statement, call->gives_whole_rows, block, slot,
                                    &call->out))
        call->follower.reader.failure = &failure_too_wide;
}

static void add_word(struct buf *out, const char *key, struct bytes text)
{
    reply_key(out, key);
    jtext_append_string(out, text);
}

static void add_event(struct changes_call *call, const struct excerpt *excerpt,
                      const struct matches *matches, size_t slot)
{
    enum event_type type = !mask_has(&matches->before, slot) ? EVENT_CREATED
                           : mask_has(&matches->after, slot) ? EVENT_UPDATED
                                                             : EVENT_REMOVED;
    if (!call->wants[type])
        return;
    struct buf *out = &call->out;
    struct watermark watermark = watermark_of(call->follower.reader.table, excerpt->first + slot);
    reply_open(out, NULL, '{');
    add_word(out, "type", bytes_str(event_names[type]));
    add_word(out, "key", row_key(change_after(excerpt->changes[slot])));
    add_entry(call, "entry", excerpt->after, &matches->after, slot);
    add_entry(call, "old_entry", excerpt->before, &matches->before, slot);
    add_word(out, "watermark", bytes_str(watermark.text));
    reply_close(out, '}');
    call->has_events = true;
    call->room = out->len < MOST_PAGE_BYTES && !call->follower.reader.failure ? call->room - 1 : 0;
}

static void add_events(struct changes_call *call, const struct excerpt *excerpt,
                       const struct matches *matches)
{
    struct follower *follower = &call->follower;
    struct reach reach = reach_of(follower->reader.table, &call->request->identity);
    struct mask concerned = mask_either(matches->after, matches->before);
    for (; call->room && follower->done < matches->last; follower->done++) {
        size_t slot = follower->done + 1 - excerpt->first;
        const struct change *change = excerpt->changes[slot];
        if (mask_has(&concerned, slot) && change->time >= call->since &&
            reach_has(&reach, change_after(change)))
            add_event(call, excerpt, matches, slot);
    }
}

static bool is_ready(struct changes_call *call)
{
    struct follower *follower = &call->follower;
    return follower->done <= history_durable(&follower->reader.table->history) &&
           (!call->room ||
            (follower->done >= call->due && (call->has_events || !timer_is_set(&call->patience))));
}

static void run(struct errand *errand, mono_ns deadline)
{
    struct changes_call *call = CONTAINER_OF(errand, struct changes_call, follower.reader.errand);
    struct follower *follower = &call->follower;
    struct matches matches;
    for (const struct excerpt *excerpt;
         call->room && (excerpt = follower_next(follower, call->statement->where, &matches));) {
        add_events(call, excerpt, &matches);
        if (clock_now() >= deadline) {
            errand_wake(errand);
            break;
        }
    }
    struct table *table = follower->reader.table;
    if (follower->reader.failure) {
        table_call_fail(call->request, follower->reader.failure);
    } else if (is_ready(call)) {
        reply_close(&call->out, ']');
        reply_text(&call->out, "watermark", watermark_of(table, follower->done).text);
        reply_send(call->request, &call->out);
    } else if (follower->done > table->history.durable && store_fault(table->tables->store)) {
        table_call_fail(call->request, &failure_disk);
    } else {
        return;
    }
    call_free(call);
}

static void on_patience(struct timer *timer, mono_ns now)
{
    (void)now;
    errand_wake(&CONTAINER_OF(timer, struct changes_call, patience)->follower.reader.errand);
}

/* Returns NULL, or why it cannot start there. */
static const struct failure *find_start(struct changes_call *call, struct table *table,
                                        const struct changes_body *body)
{
    static const struct failure both = {400, "bad_request", "give watermark or since, not both"};
    static const struct failure bad_time = {400, "bad_request",
                                            "since is a time such as \"2030-01-31T12:00:00Z\""};
    uint64_t *start = &call->follower.done;
    struct instant since;
    *start = table->history.last;
    if (body->watermark) {
        const struct failure *failure =
            body->since ? &both : watermark_parse(table, body->watermark, start, NULL);
        return failure || table_remembers(table, *start) ? failure : &failure_too_old;
    }
    if (!body->since)
        return NULL;
    if (!instant_parse(bytes_str(body->since), &since))
        return &bad_time;
    if (since.seconds >= 0)
        call->since = min_u64((uint64_t)since.seconds, UINT64_MAX / SECOND - 1) * SECOND +
                      since.ticks / (INSTANT_TICKS_PER_SECOND / SECOND);
    history_trim(&table->history);
    return history_seek(&table->history, call->since, start) ? NULL : &failure_too_old;
}

static void start(struct http_request *request, struct table *table,
                  const struct changes_body *body)
{
    struct loop *loop = api_hub(request)->loop;
    struct changes_call *call = malloc(sizeof *call);
    if (!call) {
        reply_no_memory(request);
        return;
    }
    *call = (struct changes_call){.request = request,
                                  .gives_whole_rows = !body->selection.columns.items,
                                  .due = history_durable(&table->history),
                                  .room = body->page_size,
                                  .patience.fire = on_patience};
    const struct failure *failure = find_start(call, table, body);
    if (failure)
        table_call_fail(request, failure);
    if (failure || !(call->statement = table_call_compose(request, table, &body->selection))) {
        call_free(call);
        return;
    }
    memset(call->wants, !body->event_types, sizeof call->wants);
    for (size_t i = 0; i < body->event_type_count; i++)
        call->wants[body->event_types[i]] = true;
    if (body->long_poll)
        timer_set(&loop->timers, &call->patience, loop->now + body->long_poll);
    buf_append(&call->out, BYTES("{\"events\":["));
    http_defer(request, call_free, call);
    table_reader_start(&call->follower.reader, table, run);
}

static bool is_free_of_intervals(struct http_request *request, const struct table *table)
{
    struct policy_subject subject = {request->identity.role->name, request->identity.user,
                                     request->conn->listener->config->name, ""};
    const struct policy *policy = config_match_policy(api_hub(request)->config, &subject);
    struct bytes filter = table_filter(table, &table->tables->topic);
    if (!table->tables->topic.failed && !tuning_rules_have_interval_on(&policy->conflate, filter))
        return true;
    http_respond_error(request, 403, "forbidden",
                       "changes cannot keep to the conflation interval that the policy \"%s\" sets "
                       "on these rows; use a push query",
                       policy->name);
    return false;
}

void changes_post(struct http_request *request)
{
    struct changes_body body = {0};
    struct arena arena = {0};
    struct table *table = table_call_find(request);
    if (table && table_call_may_read(request, table) && is_free_of_intervals(request, table) &&
        table_call_read_body(request, &body_table, &body, &arena))
        start(request, table, &body);
    arena_fini(&arena);
}
