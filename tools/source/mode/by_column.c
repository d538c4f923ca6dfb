/* The three modes that follow a column of the table's own. */
#include "tools/source/mode/lane.h"
#include "tools/source/mode/mode.h"

/* Calls `step` for each lane of the source's mode. */
static void each_lane(struct source *source, void (*step)(struct source *, struct lane))
{
    const struct column *stamp = source->shape.timestamp, *counter = source->shape.incrementing;
    switch (source->config->mode) {
    case MODE_APPEND_ONLY:
        step(source, (struct lane){.column = counter, .only_appends = true});
        break;
    case MODE_DELTA_TIMESTAMP:
        step(source, (struct lane){.column = stamp});
        break;
    default:
        /* The counter also finds the new rows that have no timestamp. */
        step(source, (struct lane){.column = stamp, .tie_break = counter});
        step(source, (struct lane){1, counter, .unset = stamp, .only_appends = true});
    }
}

static void mark(struct source *source)
{
    each_lane(source, lane_mark);
}

static void load(struct source *source, enum tally tally)
{
    mode_mark_and_load(source, tally, mark);
}

static void follow(struct source *source)
{
    each_lane(source, lane_follow);
}

static void check_counter(struct source *source, struct buf *why)
{
    const struct column *column = source->shape.incrementing;
    if (!column)
        buf_printf(why, "it needs an incrementing_column");
    else if (column->type->kind != SQL_BIGINT && column->type->kind != SQL_DECIMAL)
        buf_printf(why, "\"%s\" is %s, and incrementing_column must be a whole number",
                   column->name, column->type_name);
}

static void check_stamp(struct source *source, struct buf *why)
{
    const struct column *column = source->shape.timestamp;
    enum sql_type kind = column ? column->type->kind : SQL_JSON;
    bool is_text_time = kind == SQL_STRING && source->db->dialect->has_text_times;
    if (!column)
        buf_printf(why, "it needs a timestamp_column");
    else if (kind != SQL_TIMESTAMP && kind != SQL_BIGINT && !is_text_time)
        buf_printf(why,
                   "\"%s\" is %s, and timestamp_column must be a date with a time, or an integer",
                   column->name, column->type_name);
}

static void check_both(struct source *source, struct buf *why)
{
    check_stamp(source, why);
    if (!why->len)
        check_counter(source, why);
}

const struct mode mode_append_only = {
    check_counter, load, follow,
    .summary = "finds inserts; updates and deletes wait for reconciliation"};

const struct mode mode_delta_timestamp = {
    check_stamp, load, follow,
    .summary = "finds rows whose timestamp is set; deletes wait for reconciliation"};

const struct mode mode_change_data_capture = {
    check_both, load, follow,
    .summary =
        "finds inserts, and updates that set the timestamp; deletes wait for reconciliation"};
