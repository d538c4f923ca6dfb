#include "broker/query/intake.h"

#include "broker/query/lines.h"
#include "broker/table/tables.h"

static const struct failure sort_too_large = {
    400, "sort_too_large", "ORDER BY would pass limits.max_sort_bytes; add a LIMIT or a WHERE"};

static bool count_row(void *context, const struct block *block, row_place place)
{
    (void)block, (void)place;
    ((struct query *)context)->count++;
    return true;
}

static bool gather_row(void *context, const struct block *block, row_place place)
{
    struct query *query = context;
    struct value values[SQL_MAX_ORDERINGS + 1];
    size_t slot = place_in_block(place);
    if (!sorter_wants(&query->sorter, block, slot, values))
        return true;
    struct bytes line = lines_row(query, row_key(block->rows[slot]), block, slot);
    if (query->line.failed || !sorter_add(&query->sorter, values, line))
        query_end(query, &failure_no_memory);
    else if (!line.len)
        query_end(query, &failure_too_wide);
    else if (query->sorter.memory > query->hub->config->limits.max_sort_bytes)
        query_end(query, &sort_too_large);
    return query->phase != PHASE_ENDING;
}

static void gather(struct query *query, mono_ns deadline)
{
    struct reach reach = query_reach(query);
    enum scan_outcome outcome =
        scan_run(&query->scan, &reach, deadline, SIZE_MAX,
                 query->statement->is_count ? count_row : gather_row, query);
    if (outcome == SCAN_TOO_COSTLY)
        query_end(query, &failure_too_costly);
    else if (outcome == SCAN_ENDED)
        query->phase = PHASE_SORTING;
    errand_wake(&query->follower.reader.errand);
    hub_relieve(query->hub); /* which may free the query */
}

static void sort(struct query *query, mono_ns deadline)
{
    enum { BETWEEN_LOOKS_AT_CLOCK = 64 };
    for (size_t i = 1; sorter_settle(&query->sorter); i++)
        if (i % BETWEEN_LOOKS_AT_CLOCK == 0 && clock_now() >= deadline) {
            errand_wake(&query->follower.reader.errand);
            return;
        }
    query->phase = PHASE_SORTED;
    http_stream_wake(query->request);
}

void intake_mark(struct query *query, row_place place)
{
    struct mark mark = {query->follower.reader.table->history.last, place};
    struct mark *end = (struct mark *)query->marks.data + query->marks.len / sizeof mark;
    if (query->marks.len && end[-1].change == mark.change)
        end[-1] = mark;
    else
        buf_append(&query->marks, bytes_of(&mark, sizeof mark));
    query->line.failed |= query->marks.failed;
}

/* Where the snapshot stood when a change was made. */
static row_place scanned_before(struct query *query, uint64_t number)
{
    const struct mark *marks = (const struct mark *)query->marks.data;
    while (query->marks_done < query->marks.len / sizeof *marks &&
           marks[query->marks_done].change < number)
        query->marks_done++;
    return query->marks_done ? marks[query->marks_done - 1].place : 0;
}

static void forget_marks(struct query *query)
{
    if (query->marks_done < 2)
        return;
    buf_consume(&query->marks, (query->marks_done - 1) * sizeof(struct mark));
    query->marks_done = 1;
}

static void queue_change(struct query *query, const struct block *block, size_t slot,
                         struct bytes key, uint64_t number)
{
    struct table *table = query->follower.reader.table;
    struct flow *flow = query_flow(query);
    const struct mqtt_publish publish = {.topic = table_topic(table, key, &table->tables->topic),
                                         .payload = lines_row(query, key, block, slot)};
    struct msg *line = table->tables->topic.failed || query->line.failed
                           ? NULL
                           : msg_new(&flow->flows->memory, &publish, *flow->flows->now);
    if (line && !line->payload_len)
        query_end(query, &failure_too_wide);
    else if (!line || !dues_push(&query->dues, flow, line, number))
        query_end(query, &failure_no_memory);
    msg_unref(line);
}

static void queue_excerpt(struct query *query, const struct excerpt *excerpt,
                          const struct matches *matches, uint64_t last)
{
    struct reach reach = query_reach(query);
    struct mask concerned = mask_either(matches->after, matches->before);
    EACH_SLOT (slot, &concerned) {
        const struct change *change = excerpt->changes[slot];
        uint64_t number = excerpt->first + slot;
        if (number > last || query->phase == PHASE_ENDING)
            break;
        /* The snapshot leaves out rows born after it began, so their changes are all owed. */
        if (number <= query->follower.done || !reach_has(&reach, change_after(change)) ||
            !(query->is_resumed || change->born > query->began ||
              change->place < scanned_before(query, number)))
            continue;
        queue_change(query, mask_has(&matches->after, slot) ? excerpt->after : NULL, slot,
                     row_key(change_after(change)), number);
    }
    query->follower.done = last;
    forget_marks(query);
}

/* What a resumed query missed is read as it can take it, and so cannot overflow its queue. */
static uint64_t room_for_changes(struct query *query)
{
    const struct flow *flow = query_flow(query);
    if (query->follower.done >= query->began || rules_have(flow->rules, RULE_CONFLATE))
        return BLOCK_ROWS;
    /* An excerpt is not much larger than a record, unless it is one change. */
    bool fits_excerpt = flow->limits->max_messages >= 4 * BLOCK_ROWS &&
                        flow->limits->max_bytes >= 8 * HISTORY_RECORD_BYTES;
    return flow->queued ? 0 : fits_excerpt ? BLOCK_ROWS : 1;
}

static void follow(struct query *query, mono_ns deadline)
{
    struct follower *follower = &query->follower;
    struct hub *hub = query->hub;
    struct matches matches;
    const struct excerpt *excerpt;
    for (uint64_t room; query->phase != PHASE_ENDING && (room = room_for_changes(query)) &&
                        (excerpt = follower_next(follower, query->statement->where, &matches));) {
        queue_excerpt(query, excerpt, &matches, min_u64(matches.last, follower->done + room));
        if (clock_now() >= deadline || hub->router.flows.wants_flush) {
            errand_wake(&follower->reader.errand);
            break;
        }
    }
    if (follower->reader.failure)
        query_end(query, follower->reader.failure);
    else if (query->phase == PHASE_SCANNED)
        http_stream_wake(query->request);
    hub_relieve(hub); /* which may finish the answer, and free the query */
}

void intake_run(struct query *query, mono_ns deadline)
{
    if (query->phase == PHASE_GATHERING)
        gather(query, deadline);
    else if (query->phase == PHASE_SORTING)
        sort(query, deadline);
    else if (query->statement->emits_changes)
        follow(query, deadline);
}
