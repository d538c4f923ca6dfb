/* Reads rows from JSON lines, a line at a time. */
#pragma once

#include "base/buf.h"
#include "weir/weir.h"

struct rowfile {
    int fd;
    const char *key_column; /* if set, a line is the row itself, and this member is its key */
    uint64_t line_number;   /* of the last line that was taken */
    uint64_t bytes_taken;

    struct buf text, key;
    size_t start, searched; /* in `text`: the next line, and how far it has no line break */
    bool has_ended;
};

enum rowfile_step {
    ROWFILE_ROW,   /* one was added to the batch */
    ROWFILE_QUIET, /* nothing more came within the wait */
    ROWFILE_END,
    ROWFILE_FAULT, /* at `line_number`; the error's message says what */
};

/* A negative wait has no end. */
enum rowfile_step rowfile_next(struct rowfile *file, int wait_ms, struct weir_batch *batch,
                               struct weir_error *error);
/* Leaves `fd` open. */
void rowfile_fini(struct rowfile *file);
