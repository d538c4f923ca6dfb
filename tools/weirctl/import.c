/*
 * One batch is read while the broker stores the one before, and never more than one is sent. So
 * whatever stops an import, the table holds the lines up to some point and none after it.
 */
#include "base/clock.h"
#include "tools/weirctl/call.h"
#include "tools/weirctl/print.h"
#include "tools/weirctl/rowfile.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BATCH_BYTES = 1 << 20, DEFAULT_BATCH_ROWS = 10000, MAX_BATCH_ROWS = 1000000 };
/* How long rows from a pipe wait for others to join them: after the last, and after the first. */
enum { QUIET_MS = 100 };
#define LONGEST_HOLD SECOND

struct load {
    struct weir_batch *batch;
    uint64_t *line_numbers; /* of each of its rows */
};

struct import {
    struct job *job;
    const char *table, *path;
    struct rowfile file;
    uint64_t file_bytes; /* 0 if unknown */
    uint64_t batch_rows;
    struct weir_write_options options;
    struct load filling, sent;
    uint64_t rows, changed;
    mono_ns send_by, reported_at;
    bool is_on_terminal;
};

static void report_progress(struct import *import)
{
    mono_ns now = clock_now();
    if (now - import->reported_at < (import->is_on_terminal ? 100 * MILLISECOND : SECOND))
        return;
    import->reported_at = now;
    fprintf(stderr, "weirctl: %" PRIu64 " rows so far", import->rows);
    if (import->file_bytes >= import->file.bytes_taken)
        fprintf(stderr, " (%" PRIu64 "%%)", import->file.bytes_taken * 100 / import->file_bytes);
    fputs(import->is_on_terminal ? "\r" : "\n", stderr);
}

static bool stop_at(struct import *import, uint64_t line, const char *why, bool is_certain)
{
    if (!import->rows && is_certain)
        return job_fail(import->job, EXIT_FAILURE, "%s: line %" PRIu64 ": %s; nothing is imported",
                        import->path, line, why);
    const char *fate = is_certain ? "and none from there on" : "and one more batch may be";
    return job_fail(import->job, EXIT_FAILURE,
                    "%s: line %" PRIu64 ": %s; the %" PRIu64 " rows before it are imported, %s",
                    import->path, line, why, import->rows, fate);
}

static bool start(struct import *import)
{
    struct weir_error error;
    return weir_write_start(import->job->client, import->table, import->sent.batch,
                            &import->options, &error) == WEIR_OK ||
           call_fail(import->job, &error);
}

/* Leaves out what is true only of the batch: the line within it, and that none of it was written.
 */
static const char *reason_in(char *message)
{
    int len = 0;
    sscanf(message, "line %*u: %n", &len);
    char *ending = strrchr(message, ';');
    if (ending && !strcmp(ending, "; nothing was written"))
        *ending = '\0';
    return message + len;
}

/* A store that fails before it has synced a write may yet have kept it. */
static bool was_turned_away(const struct weir_error *error)
{
    return error->status == WEIR_REFUSED && strcmp(error->code, "not_durable") != 0;
}

/* Waits for the batch that was sent. If one of its rows is refused, writes those before it. */
static bool settle(struct import *import)
{
    struct load *sent = &import->sent;
    struct weir_error error;
    struct weir_written written;
    uint64_t bad_line = 0;
    for (size_t count; (count = weir_batch_count(sent->batch));) {
        if (weir_write_finish(import->job->client, &written, &error) == WEIR_OK) {
            import->rows += count;
            import->changed += written.changed;
            weir_batch_clear(sent->batch);
            report_progress(import);
            continue;
        }
        if (!error.line || error.line > count)
            return stop_at(import, sent->line_numbers[0], error.message, was_turned_away(&error));
        bad_line = sent->line_numbers[error.line - 1];
        weir_batch_truncate(sent->batch, error.line - 1);
        if (error.line > 1 && !start(import))
            return false;
    }
    return !bad_line || stop_at(import, bad_line, reason_in(error.message), true);
}

static bool send_batch(struct import *import)
{
    if (!settle(import))
        return false;
    struct load emptied = import->sent;
    import->sent = import->filling;
    import->filling = emptied;
    return !weir_batch_count(import->sent.batch) || start(import);
}

static bool is_due(const struct import *import, size_t count)
{
    return count == import->batch_rows || weir_batch_bytes(import->filling.batch) >= BATCH_BYTES ||
           (!import->file_bytes && clock_read(CLOCK_MONOTONIC_COARSE) > import->send_by);
}

static bool load_all(struct import *import)
{
    for (;;) {
        struct load *load = &import->filling;
        size_t count = weir_batch_count(load->batch);
        bool is_idle = !count && !weir_batch_count(import->sent.batch);
        struct weir_error error;
        enum rowfile_step step =
            rowfile_next(&import->file, is_idle ? -1 : QUIET_MS, load->batch, &error);
        if (step == ROWFILE_ROW) {
            if (!count)
                import->send_by = clock_now() + LONGEST_HOLD;
            load->line_numbers[count++] = import->file.line_number;
            if (!is_due(import, count) || send_batch(import))
                continue;
            return false;
        }
        if (!send_batch(import) || !settle(import))
            return false;
        if (step == ROWFILE_FAULT)
            return stop_at(import, import->file.line_number, error.message, true);
        if (step == ROWFILE_END)
            return true;
    }
}

static bool open_input(struct import *import)
{
    struct job *job = import->job;
    bool is_file = job->operand_count > 1 && strcmp(job->operands[1], "-") != 0;
    import->path = is_file ? job->operands[1] : "standard input";
    import->file.fd = is_file ? open(import->path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
    struct stat facts;
    if (import->file.fd < 0 || fstat(import->file.fd, &facts))
        return job_fail(job, EXIT_FAILURE, "%s: %s", import->path, strerror(errno));
    import->file_bytes = S_ISREG(facts.st_mode) ? (uint64_t)facts.st_size : 0;
    return true;
}

static bool make_load(struct import *import, struct load *load)
{
    *load = (struct load){weir_batch_new(), calloc(import->batch_rows, sizeof(uint64_t))};
    return (load->batch && load->line_numbers) || job_no_memory(import->job);
}

static void free_load(struct load *load)
{
    weir_batch_free(load->batch);
    free(load->line_numbers);
}

/* A write of no rows, which finds a wrong table or password before any input is used up. */
static bool try_table(struct import *import)
{
    struct weir_error error;
    return start(import) && (weir_write_finish(import->job->client, NULL, &error) == WEIR_OK ||
                             call_fail(import->job, &error));
}

static bool run_import(struct job *job)
{
    struct import import = {
        .job = job,
        .table = job->operands[0],
        .file = {.fd = -1, .key_column = job_flag(job, "key_column")},
        .batch_rows = DEFAULT_BATCH_ROWS,
        .options = {.skip_unchanged = job_flag(job, "skip_unchanged")},
        .reported_at = clock_now(),
        .is_on_terminal = isatty(STDERR_FILENO),
    };
    bool is_done =
        job_number(job, "batch_size", UNIT_COUNT, 1, MAX_BATCH_ROWS, &import.batch_rows) &&
        call_client(job) && open_input(&import) && make_load(&import, &import.filling) &&
        make_load(&import, &import.sent) && try_table(&import) && load_all(&import);
    if (import.is_on_terminal)
        fputs("\033[K", stderr);
    if (job_flag(job, "json") && job->status != EXIT_USAGE)
        print_line("{\"imported\":%" PRIu64 ",\"changed\":%" PRIu64 ",\"complete\":%s}",
                   import.rows, import.changed, is_done ? "true" : "false");
    else if (is_done)
        print_line("imported %" PRIu64 " rows into %s; %" PRIu64 " changed it", import.rows,
                   import.table, import.changed);
    free_load(&import.filling);
    free_load(&import.sent);
    rowfile_fini(&import.file);
    if (import.file.fd >= 0)
        close(import.file.fd);
    return is_done;
}

static const struct flag import_flags[] = {
    {"key_column", "NAME", .doc = "Each line is a row, and this member is its key"},
    {"batch_size", "N", .doc = "Most rows in one write; 10000 by default"},
    {"skip_unchanged", .doc = "A row that is stored already causes no event"},
    {0},
};

const struct command command_import = {
    "import",
    "TABLE [FILE]",
    "Write rows from JSON lines, in a file or on standard input",
    "weirctl import orders orders.jsonl --key_column id",
    1,
    2,
    {import_flags},
    run_import,
};
