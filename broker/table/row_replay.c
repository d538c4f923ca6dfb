#include "broker/table/row_replay.h"

#include "broker/route/replay.h"
#include "broker/table/tables.h"
#include "mqtt/topic.h"

/* Rows looked at in one read, before other clients get their turn. */
enum { MOST_STEPS = 4096 };

/* What one replay has yet to read of one table. */
struct leg {
    struct list link; /* on the table, until that is read or gone */
    struct row_replay *replay;
    struct table *table;
    row_place place, end;
    uint64_t began; /* a row written after this change has been sent live */
};

struct row_replay {
    struct feed feed;
    struct feed **handle;
    struct flow *flow;
    struct bytes filter;
    size_t leg_count, legs_done;
    struct leg legs[];
};

void row_note_of(const struct msg *msg, struct buf *note)
{
    buf_clear(note);
    buf_append_byte(note, msg->qos);
    buf_append(note, msg_props(msg));
}

struct msg *row_message(const struct table *table, const struct row *row)
{
    struct tables *tables = table->tables;
    struct bytes note = row->note_len ? row_note(row) : BYTES("\1");
    const struct mqtt_publish publish = {
        .topic = table_topic(table, row_key(row), &tables->topic),
        .payload = row_json(row),
        .props.raw = bytes_skip(note, 1),
        .qos = note.data[0],
        .retain = true,
    };
    struct hub *hub = tables->hub;
    return tables->topic.failed ? NULL
                                : msg_new(&hub->router.flows.memory, &publish, hub->loop->now);
}

static const struct row *step(struct leg *leg)
{
    struct table *table = leg->table;
    const struct shelf *shelf = rows_seek(&table->rows, &leg->place);
    if (!shelf || leg->place >= leg->end) {
        list_remove(&leg->link);
        return NULL;
    }
    size_t from = place_in_block(leg->place), slot = mask_next(&shelf->block->live, from);
    leg->place += slot - from;
    if (slot == BLOCK_ROWS || leg->place++ >= leg->end || shelf->stamps[slot].written > leg->began)
        return NULL;
    const struct row *row = shelf->block->rows[slot];
    return topic_covers(leg->replay->filter,
                        table_topic(table, row_key(row), &table->tables->topic))
               ? row
               : NULL;
}

static bool read_next(struct feed *feed, struct msg **msg, mono_ns now)
{
    (void)now;
    struct row_replay *replay = CONTAINER_OF(feed, struct row_replay, feed);
    *msg = NULL;
    for (int i = 0; i < MOST_STEPS && replay->legs_done < replay->leg_count; i++) {
        struct leg *leg = &replay->legs[replay->legs_done];
        const struct row *row = list_is_linked(&leg->link) ? step(leg) : NULL;
        replay->legs_done += !list_is_linked(&leg->link);
        if (!row)
            continue;
        if (!(*msg = row_message(leg->table, row)))
            flow_cut(replay->flow, FLOW_OUT_OF_MEMORY);
        return true;
    }
    return replay->legs_done < replay->leg_count;
}

static void replay_free(struct feed *feed)
{
    struct row_replay *replay = CONTAINER_OF(feed, struct row_replay, feed);
    for (size_t i = 0; i < replay->leg_count; i++)
        list_remove(&replay->legs[i].link);
    *replay->handle = NULL;
    free(replay);
}

/* Returns false if no row of the table can match. */
static bool plan_leg(struct table *table, struct bytes filter, struct leg *leg)
{
    *leg = (struct leg){.table = table, .end = NOWHERE, .began = table->history.last};
    if (!table->rows.count || !topic_overlaps(filter, table_filter(table, &table->tables->topic)))
        return false;
    if (!topic_is_name(filter))
        return true;
    leg->place = rows_find(&table->rows, bytes_skip(filter, table->prefix.len + 1));
    leg->end = leg->place + 1;
    return leg->place != NOWHERE;
}

bool row_replay_start(struct annex *annex, struct flow *flow, struct bytes filter,
                      struct grant grant, struct feed **handle)
{
    struct tables *tables = CONTAINER_OF(annex, struct tables, annex);
    struct leg leg;
    size_t count = 0;
    LIST_EACH (table, &tables->all, struct table, link)
        count += plan_leg(table, filter, &leg);
    if (!count)
        return true;
    struct row_replay *replay = malloc(sizeof *replay + count * sizeof leg + filter.len);
    if (!replay)
        return false;
    grant.keeps_retain = true;
    *replay = (struct row_replay){.feed = {.read = read_next, .free = replay_free, .grant = grant},
                                  .handle = handle,
                                  .flow = flow,
                                  .filter = bytes_of(replay->legs + count, filter.len)};
    bytes_copy(replay->legs + count, filter);
    LIST_EACH (table, &tables->all, struct table, link)
        if (replay->leg_count < count && plan_leg(table, filter, &leg)) {
            leg.replay = replay;
            replay->legs[replay->leg_count] = leg;
            list_append(&table->replays, &replay->legs[replay->leg_count++].link);
        }
    *handle = &replay->feed;
    flow_add_feed(flow, &replay->feed, filter);
    return true;
}

void row_replay_make_way(struct table *table, const struct change *change, uint64_t written,
                         const struct msg *live, const struct flow *origin)
{
    struct msg *old = NULL;
    if (!change_before(change)->json_len)
        return;
    LIST_EACH (leg, &table->replays, struct leg, link) {
        struct row_replay *replay = leg->replay;
        if (written > leg->began || change->place < leg->place || change->place >= leg->end ||
            !topic_covers(replay->filter, msg_topic(live)))
            continue;
        if (old || (old = row_message(table, change_before(change))))
            replay_send_early(replay->flow, replay->feed.grant, old, live, origin);
        else
            flow_cut(replay->flow, FLOW_OUT_OF_MEMORY);
    }
    msg_unref(old);
}

void row_replay_forget(struct table *table)
{
    while (list_shift(&table->replays))
        continue;
}
