#include "tools/weirctl/clients.h"
#include "tools/weirctl/terminal.h"
#include "tools/weirctl/terms.h"
#include "tools/weirctl/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The alternate screen, with no cursor and no wrapping. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"
#define CLEAR_SCREEN "\033[H\033[J"

enum { LINES_ABOVE_CLIENTS = 6, CLIENTS_WITH_NO_SCREEN = 20 };

static const char *const sorts[] = {"oldest_ms", "queued", "queued_bytes", "dropped", "sent", "id"};

struct sample {
    struct json_object *stats, *page;
};

struct top {
    struct job *job;
    const char *sort;
    size_t rows, width;
    bool has_screen, has_begun;
    struct terminal terminal;
    struct sample now, before;
};

static void sample_fini(struct sample *sample)
{
    json_object_put(sample->stats);
    json_object_put(sample->page);
}

static bool take_sample(struct top *top)
{
    struct winsize size;
    if (top->has_screen && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col) {
        top->rows =
            min_u64(max_u64(size.ws_row, LINES_ABOVE_CLIENTS + 2) - LINES_ABOVE_CLIENTS - 1, 1000);
        top->width = size.ws_col;
    }
    sample_fini(&top->before);
    top->before = top->now;
    top->now.stats = call_api(top->job, (struct call){.path = "/v1/stats"});
    top->now.page = clients_fetch(top->job, top->sort, units_format(UNIT_COUNT, top->rows).text);
    return top->now.page;
}

/* Per second, between the two samples; "-" if the counter is new or has started again. */
static struct words rate(const struct top *top, struct json_object *now, struct json_object *before,
                         const char *key)
{
    uint64_t start = member_number(top->before.stats, "uptime_ms");
    uint64_t end = member_number(top->now.stats, "uptime_ms");
    uint64_t first = member_number(before, key), last = member_number(now, key);
    if (!before || end <= start || last < first)
        return (struct words){"-"};
    return words_count((double)(last - first) * 1000 / (double)(end - start));
}

static void show_totals(const struct top *top)
{
    struct json_object *stats = top->now.stats, *before = top->before.stats;
    struct json_object *waiting = json_object_object_get(stats, "waiting");
    struct json_object *memory = json_object_object_get(stats, "memory");
    print_line("weir %s, up %s; by %s%s", member_text(stats, "version"),
               words_age(member_number(stats, "uptime_ms")).text, top->sort,
               top->has_screen ? "   [s] sort  [q] quit" : "");
    print_line("per second  %s in, %s sent, %s conflated, %s dropped",
               rate(top, stats, before, "received").text, rate(top, stats, before, "sent").text,
               rate(top, stats, before, "conflated").text,
               rate(top, stats, before, "dropped").text);
    print_line("clients     %s connected, %s offline; %s queued in %s",
               member_text(stats, "connected"), member_text(stats, "offline"),
               words_count((double)member_number(stats, "queued")).text,
               words_size(member_number(memory, "queued_bytes")).text);
    print_line("waiting on  %s socket, %s acks, %s throttle, %s interval, %s disk",
               member_text(waiting, "socket"), member_text(waiting, "acks"),
               member_text(waiting, "throttle"), member_text(waiting, "interval"),
               member_text(waiting, "disk"));
}

static struct json_object *find_client(struct json_object *page, const char *id)
{
    struct json_object *clients = json_object_object_get(page, "clients");
    for (size_t i = 0; i < array_count(clients); i++)
        if (!strcmp(member_text(json_object_array_get_idx(clients, i), "id"), id))
            return json_object_array_get_idx(clients, i);
    return NULL;
}

static void show_clients(const struct top *top)
{
    struct json_object *clients = json_object_object_get(top->now.page, "clients");
    struct grid grid = {.layout = CLIENTS_LAYOUT("rr")};
    grid_add_titles(&grid, CLIENTS_TITLES("IN/S|SENT/S"));
    for (size_t i = 0; i < array_count(clients); i++) {
        struct json_object *client = json_object_array_get_idx(clients, i);
        struct json_object *before = find_client(top->before.page, member_text(client, "id"));
        clients_start_row(&grid, client);
        grid_add(&grid, "%s", rate(top, client, before, "matched").text);
        grid_add(&grid, "%s", rate(top, client, before, "sent").text);
        clients_end_row(&grid, client);
    }
    grid_print(&grid, top->width);
}

static void show_json(struct top *top)
{
    struct json_object *clients = json_object_object_get(top->now.page, "clients");
    if (terms_put(top->job, top->now.stats, "clients", json_object_get(clients)))
        print_json(top->now.stats);
}

static void show(struct top *top)
{
    if (job_flag(top->job, "json")) {
        show_json(top);
        return;
    }
    fputs(top->has_screen ? CLEAR_SCREEN : top->before.stats ? "\n" : "", stdout);
    show_totals(top);
    putchar('\n');
    show_clients(top);
}

/* A broker that restarts is worth waiting for. */
static void show_outage(struct job *job)
{
    fputs(CLEAR_SCREEN, stdout);
    print_line("%.*s", BYTES_ARG(buf_bytes(&job->error)));
    print_line("trying again   [q] quit");
    buf_clear(&job->error);
    job->status = 0;
}

static void change_sort(struct top *top)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(sorts) && strcmp(sorts[i], top->sort) != 0)
        i++;
    top->sort = sorts[(i + 1) % COUNT_OF(sorts)];
}

/* Returns false to quit. */
static bool pause_until(struct top *top, mono_ns until)
{
    if (!top->has_screen) {
        struct timespec when = {(time_t)(until / SECOND), (long)(until % SECOND)};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &when, NULL);
        return true;
    }
    enum terminal_event event;
    while ((event = terminal_wait(&top->terminal, until)) == TERMINAL_INPUT) {
        char key;
        if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q')
            return false;
        if (key == 's') {
            change_sort(top);
            break;
        }
    }
    return event != TERMINAL_INTERRUPTED;
}

static void refresh(struct top *top, uint64_t every, uint64_t count)
{
    mono_ns next;
    do {
        next = clock_now() + every;
        if (take_sample(top))
            show(top);
        else if (top->has_screen && top->job->status != EXIT_USAGE && top->has_begun)
            show_outage(top->job);
        top->has_begun = true;
    } while (!top->job->status && !fflush(stdout) && --count && pause_until(top, next));
}

static bool run(struct job *job)
{
    uint64_t every = SECOND, count = UNLIMITED;
    if (!job_number(job, "every", UNIT_DURATION, 10 * MILLISECOND, 3600 * SECOND, &every) ||
        !job_number(job, "count", UNIT_COUNT, 1, UNLIMITED, &count))
        return false;
    const char *sort = job_flag(job, "sort");
    struct top top = {job, sort ? sort : sorts[0], CLIENTS_WITH_NO_SCREEN, .width = SIZE_MAX};
    top.has_screen = count == UNLIMITED && !job_flag(job, "json") && isatty(STDOUT_FILENO) &&
                     terminal_take(&top.terminal, ECHO | ICANON);
    if (top.has_screen) {
        setvbuf(stdout, NULL, _IOFBF, 0); /* a frame in few writes does not flicker */
        fputs(ENTER_SCREEN, stdout);
    }
    refresh(&top, every, count);
    if (top.has_screen) {
        fputs(LEAVE_SCREEN, stdout);
        fflush(stdout);
        terminal_restore(&top.terminal);
    }
    sample_fini(&top.now);
    sample_fini(&top.before);
    return !job->status;
}

static const struct flag top_flags[] = {
    {"every", "DURATION", .doc = "How often to refresh; 1s by default"},
    {"count", "N", .doc = "Print this many refreshes, one below the other, and stop"},
    {0},
};

const struct command command_top = {
    "top",
    "",
    "Watch the clients that are furthest behind",
    "weirctl top --policy phones",
    .flags = {clients_filter_flags, top_flags},
    .run = run,
};
