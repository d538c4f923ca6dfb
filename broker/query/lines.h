/* The lines of an answer, and their framing as JSON lines or as events. */
#pragma once

#include "broker/query/query.h"

/* Event ids that are no watermark: after the first a client starts afresh, and after the second
 * it is not to come back. */
#define EVENT_ID_UNRESUMABLE "start"
#define EVENT_ID_FINAL "end"

struct event_id {
    char text[WATERMARK_LEN + 18];
};

/* The id of an event before which `rows_sent` rows were sent, and all changes up to `number`. */
struct event_id lines_id(const struct query *query, uint64_t number, uint64_t rows_sent);
/* `id` may be NULL. */
size_t lines_framed_size(const struct query *query, struct bytes line, const char *id);
void lines_frame(const struct query *query, struct bytes line, const char *id, struct buf *out);

/* These build a line in query->line. With no block, the row is gone; one too wide is empty. */
struct bytes lines_header(struct query *query);
struct bytes lines_row(struct query *query, struct bytes key, const struct block *block,
                       size_t slot);
struct bytes lines_error(struct query *query, const struct failure *failure);
struct bytes lines_number(struct query *query, const char *before, uint64_t number,
                          const char *after);
/* Frames a line for it, if more changes have been dropped than the reader knows. */
void lines_tell_of_drops(struct query *query, struct buf *out);
