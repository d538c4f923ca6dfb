#include "base/log.h"

#include "base/escape.h"

#include <inttypes.h>
#include <stdarg.h>

enum { MAX_MESSAGE = 1024 };

static const char *const level_names[LOG_LEVELS] = {"debug", "info", "warning", "error"};

static void append_time(struct buf *line)
{
    uint64_t wall = clock_wall();
    time_t seconds = (time_t)(wall / SECOND);
    struct tm utc;
    char date[32];
    strftime(date, sizeof date, "%FT%T", gmtime_r(&seconds, &utc));
    buf_printf(line, "%s.%03uZ", date, (unsigned)(wall % SECOND / MILLISECOND));
}

static void format_json(struct buf *line, enum log_level level, const char *event,
                        struct bytes client, const char *message)
{
    buf_append(line, BYTES("{\"time\":\""));
    append_time(line);
    buf_printf(line, "\",\"level\":\"%s\",\"event\":\"%s\"", level_names[level], event);
    if (client.len) {
        buf_append(line, BYTES(",\"client\":"));
        escape_quoted(line, client);
    }
    buf_append(line, BYTES(",\"message\":"));
    escape_quoted(line, bytes_str(message));
    buf_append_byte(line, '}');
}

static void format_text(struct buf *line, enum log_level level, struct bytes client,
                        const char *message)
{
    append_time(line);
    buf_printf(line, " %s: ", level_names[level]);
    if (client.len) {
        buf_append(line, BYTES("client "));
        escape_quoted(line, client);
        buf_append(line, BYTES(": "));
    }
    escape_text(line, bytes_str(message));
}

static void emit(struct log *log, enum log_level level, const char *event, struct bytes client,
                 const char *message)
{
    struct buf line = {0};
    client = log_brief(client);
    if (log->format == LOG_FORMAT_JSON)
        format_json(&line, level, event, client, message);
    else
        format_text(&line, level, client, message);
    buf_append_byte(&line, '\n');
    if (!line.failed)
        fwrite(line.data, 1, line.len, log->file);
    buf_fini(&line);
}

void log_catch_up(struct log *log, mono_ns now)
{
    for (enum log_level level = 0; level < LOG_LEVELS; level++) {
        struct log_window *window = &log->windows[level];
        if (now < window->opened + SECOND)
            continue;
        if (window->withheld) {
            char message[96];
            snprintf(message, sizeof message,
                     "%" PRIu64 " more lines were withheld by log.max_lines_per_second",
                     window->withheld);
            emit(log, level, "lines_withheld", BYTES(""), message);
        }
        *window = (struct log_window){.opened = now};
    }
}

void log_write(struct log *log, enum log_level level, const char *event, struct bytes client,
               const char *format, ...)
{
    if (!log->file || level < log->level)
        return;
    log_catch_up(log, clock_now());
    struct log_window *window = &log->windows[level];
    if (window->lines++ >= log->max_lines_per_second) {
        window->withheld++;
        return;
    }
    char message[MAX_MESSAGE];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    emit(log, level, event, client, message);
}
