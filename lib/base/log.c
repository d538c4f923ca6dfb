#include "base/log.h"

#include "base/escape.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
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
                        struct bytes client, struct bytes message)
{
    buf_append(line, BYTES("{\"time\":\""));
    append_time(line);
    buf_printf(line, "\",\"level\":\"%s\",\"event\":\"%s\"", level_names[level], event);
    if (client.len) {
        buf_append(line, BYTES(",\"client\":"));
        escape_quoted(line, client);
    }
    buf_append(line, BYTES(",\"message\":"));
    escape_quoted(line, message);
    buf_append_byte(line, '}');
}

static void format_text(struct buf *line, enum log_level level, struct bytes client,
                        struct bytes message)
{
    append_time(line);
    buf_printf(line, " %s: ", level_names[level]);
    if (client.len) {
        buf_append(line, BYTES("client "));
        escape_quoted(line, client);
        buf_append(line, BYTES(": "));
    }
    escape_text(line, message);
}

/* A pipe or socket that passes this takes PIPE_BUF bytes without blocking. */
static bool has_room(const struct log *log)
{
    return poll(&(struct pollfd){.fd = fileno(log->file), .events = POLLOUT}, 1, 0) != 0;
}

static void emit(struct log *log, enum log_level level, const char *event, struct bytes client,
                 const char *text)
{
    if (!has_room(log)) {
        log->lost++;
        return;
    }
    struct buf line = {0};
    struct bytes message = bytes_str(text);
    do { /* only a message that is full of escapes goes round again */
        buf_clear(&line);
        if (log->format == LOG_FORMAT_JSON)
            format_json(&line, level, event, log_brief(client), message);
        else
            format_text(&line, level, log_brief(client), message);
        buf_append_byte(&line, '\n');
        message.len /= 2;
    } while (line.len > PIPE_BUF);
    if (!line.failed)
        fwrite(line.data, 1, line.len, log->file);
    buf_fini(&line);
}

static void own_up(struct log *log, enum log_level level, const char *event, uint64_t count,
                   const char *fate)
{
    char message[128];
    snprintf(message, sizeof message, "%" PRIu64 " more lines were %s", count, fate);
    emit(log, level, event, BYTES(""), message);
}

void log_catch_up(struct log *log, mono_ns now)
{
    if (log->lost && has_room(log)) {
        own_up(log, LOG_LEVEL_WARNING, "lines_lost", log->lost, "lost while nothing read the log");
        log->lost = 0;
    }
    for (enum log_level level = 0; level < LOG_LEVELS; level++) {
        struct log_window *window = &log->windows[level];
        if (now < window->opened + SECOND)
            continue;
        if (window->withheld)
            own_up(log, level, "lines_withheld", window->withheld,
                   "withheld by log.max_lines_per_second");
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
