#include "broker/query/lines.h"

#include "base/escape.h"
#include "sql/jtext.h"

#include <inttypes.h>

#define EVENT_ID BYTES("id: ")
#define EVENT_DATA BYTES("data: ")

struct event_id lines_id(const struct query *query, uint64_t number, uint64_t rows_sent)
{
    struct event_id id = {EVENT_ID_UNRESUMABLE};
    const struct table *table = query->follower.reader.table;
    /* Asked again, a * would give the added columns, which the rows sent so far lack. */
    if (query_flow(query)->counters.dropped || query->columns_version != table->columns_version)
        return id;
    memcpy(id.text, watermark_of(table, number).text, WATERMARK_LEN);
    if (query->statement->limit != UNLIMITED)
        snprintf(id.text + WATERMARK_LEN, sizeof id.text - WATERMARK_LEN, ".%" PRIx64, rows_sent);
    return id;
}

size_t lines_framed_size(const struct query *query, struct bytes line, const char *id)
{
    return query->is_events
               ? (id ? EVENT_ID.len + strlen(id) + 1 : 0) + EVENT_DATA.len + line.len + 2
               : line.len + 1;
}

void lines_frame(const struct query *query, struct bytes line, const char *id, struct buf *out)
{
    if (query->is_events && id) {
        buf_append(out, EVENT_ID);
        buf_append(out, bytes_str(id));
        buf_append_byte(out, '\n');
    }
    if (query->is_events)
        buf_append(out, EVENT_DATA);
    buf_append(out, line);
    buf_append(out, query->is_events ? BYTES("\n\n") : BYTES("\n"));
}

/* A failure stays set, so that a line that was cut short breaks the stream. */
static struct buf *start_line(struct query *query)
{
    query->line.len = 0;
    return &query->line;
}

struct bytes lines_header(struct query *query)
{
    const struct output *first = query->statement->outputs;
    struct buf *out = start_line(query);
    if (query->statement->emits_changes)
        buf_printf(out, "{\"query_id\":\"%s\",\"column_names\":[", query->id);
    else
        buf_printf(out, "{\"query_id\":null,\"column_names\":[");
    for (const struct output *output = first; output; output = output->next) {
        escape_quoted(out, output->name);
        buf_append(out, output->next ? BYTES(",") : BYTES(""));
    }
    buf_printf(out, "],\"column_types\":[");
    for (const struct output *output = first; output; output = output->next)
        buf_printf(out, "\"%s\"%s", sql_type_names[output->operand.type], output->next ? "," : "");
    buf_printf(out, "]}");
    return buf_bytes(out);
}

struct bytes lines_row(struct query *query, struct bytes key, const struct block *block,
                       size_t slot)
{
    struct buf *out = start_line(query);
    buf_append(out, BYTES("{\"key\":"));
    jtext_append_string(out, key);
    buf_append(out, BYTES(",\"row\":"));
    if (!block)
        buf_append(out, BYTES("null"));
    else if (!statement_append_array(query->statement, block, slot, out))
        return BYTES("");
    buf_append_byte(out, '}');
    return buf_bytes(out);
}

struct bytes lines_error(struct query *query, const struct failure *failure)
{
    struct buf *out = start_line(query);
    buf_printf(out, "{\"error\":{\"code\":\"%s\",\"message\":", failure->code);
    escape_quoted(out, bytes_str(failure->message));
    buf_printf(out, "}}");
    return buf_bytes(out);
}

struct bytes lines_number(struct query *query, const char *before, uint64_t number,
                          const char *after)
{
    buf_printf(start_line(query), "%s%" PRIu64 "%s", before, number, after);
    return buf_bytes(&query->line);
}

void lines_tell_of_drops(struct query *query, struct buf *out)
{
    uint64_t dropped = query_flow(query)->counters.dropped;
    if (dropped == query->told_dropped)
        return;
    query->told_dropped = dropped;
    lines_frame(query, lines_number(query, "{\"dropped\":", dropped, "}"), EVENT_ID_UNRESUMABLE,
                out);
}
