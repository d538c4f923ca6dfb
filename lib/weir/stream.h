/*
 * The lines of a query's answer, as rows. It knows nothing of threads or of who takes them.
 *
 *     socket --pump--> channel.received --whole lines--> lines --take--> row
 *
 * Pumping never touches `lines`, so it leaves the row that was last taken intact.
 */
#pragma once

#include "weir/channel.h"

struct stream {
    struct channel channel;
    bool has_snapshot_end;
    /* How it ends, once that has been read: WEIR_END or a failure. Rows may lie before that. */
    struct weir_error ending;

    struct buf lines;
    size_t taken_bytes;
    _Atomic uint64_t dropped; /* as of the lines taken */

    struct buf header; /* holds the names below */
    const char *query_id;
    struct weir_column *columns;
    size_t column_count;
    struct weir_value *values;
};

/* `stream` is all zeros at first, and needs stream_close() even if this fails. */
enum weir_status stream_open(struct stream *stream, const struct weir_client_options *client,
                             const char *sql, const struct weir_query_options *options,
                             struct weir_error *error);
void stream_close(struct stream *stream);

/* Reads ahead a little, without waiting, and looks there for the ending. */
void stream_pump(struct stream *stream);
/* False if no row has been read yet, or with an ending if none is left. */
bool stream_take(struct stream *stream, struct weir_row *row);
