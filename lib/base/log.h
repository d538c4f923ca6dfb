/* One line per event, as text or JSON. Whatever a peer supplied stays text on that one line. */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"

#include <stdio.h>

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR, LOG_LEVELS };
enum log_format { LOG_FORMAT_TEXT, LOG_FORMAT_JSON };

struct log {
    FILE *file; /* NULL discards everything */
    enum log_level level;
    enum log_format format;
    uint64_t max_lines_per_second; /* for each level, so that chatter cannot hide an error */
    struct log_window {
        mono_ns opened;
        uint64_t lines, withheld;
    } windows[LOG_LEVELS];
    uint64_t lost; /* lines that `file` had no room for: the log never waits for its reader */
};

/* `event` is a fixed word for programs to match on. `client` may be empty. */
void log_write(struct log *log, enum log_level level, const char *event, struct bytes client,
               const char *format, ...) PRINTF_LIKE(5, 6);
/* Reports lines that were withheld or lost. Call it about once a second. */
void log_catch_up(struct log *log, mono_ns now);

/* The start of a peer's text, so that a long topic leaves room on the line for what follows. */
static inline struct bytes log_brief(struct bytes text)
{
    return bytes_of(text.data, min_u64(text.len, 256));
}

#define log_debug(log, event, ...) log_write(log, LOG_LEVEL_DEBUG, event, BYTES(""), __VA_ARGS__)
#define log_info(log, event, ...) log_write(log, LOG_LEVEL_INFO, event, BYTES(""), __VA_ARGS__)
#define log_warning(log, event, ...) \
    log_write(log, LOG_LEVEL_WARNING, event, BYTES(""), __VA_ARGS__)
#define log_error(log, event, ...) log_write(log, LOG_LEVEL_ERROR, event, BYTES(""), __VA_ARGS__)
