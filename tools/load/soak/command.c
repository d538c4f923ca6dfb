#include "tools/load/soak/command.h"

#include "base/version.h"
#include "tools/load/options.h"
#include "tools/load/soak/results.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

static const char help[] =
    "Usage: weir-load soak SCENARIO.yaml [OPTION...]\n\n"
    "Runs the scenario's publishers and subscribers against an MQTT broker, and exits with 1 if\n"
    "the broker breaks a promise. An interrupt ends publishing early, and still gives a report.\n\n"
    "  --url URL       Where the broker is. Give one for each transport that the scenario uses:\n"
    "                  mqtt, mqtts, ws or wss [mqtt://127.0.0.1:1883]\n"
    "  --api URL       Weir's HTTP API: for counters, memory, reloads, retuning and tables\n"
    "  --pid PID       Watch this process's memory, for any broker on this machine\n"
    "  --ca FILE       Trust this authority instead of the system's\n"
    "  --user NAME     The user, whose password is in WEIR_PASSWORD\n"
    "  --duration D    Publish for this long, such as 30m, whatever the scenario says\n"
    "  --json FILE     Write every figure here\n"
    "  --html FILE     Write a report with plots here\n"
    "  --check         Only read the scenario, and say what it would run\n";

enum flag { URL, API, PID, CA, USER, DURATION, JSON, HTML, CHECK, HELP, VERSION, FLAGS };

struct request {
    const char *given[FLAGS];
    struct target target;
    struct scenario scenario;
    struct buf *error;
};

static bool add_url(struct request *request, const char *url)
{
    struct endpoint endpoint;
    if (!endpoint_parse(&endpoint, url, request->error))
        return false;
    for (enum transport t = 0; t < TRANSPORTS; t++) {
        if (!strcmp(endpoint.scheme->name, scenario_transports[t]) &&
            !request->target.endpoints[t].scheme) {
            request->target.endpoints[t] = endpoint;
            return true;
        }
    }
    buf_printf(request->error, "--url is \"%s\"; give at most one each of mqtt, mqtts, ws and wss",
               url);
    return false;
}

static bool take_flags(struct request *request, int argc, char **argv)
{
    static const char *const names[FLAGS] = {"url",  "api",  "pid",   "ca",   "user",   "duration",
                                             "json", "html", "check", "help", "version"};
    struct option known[FLAGS + 1] = {0};
    for (enum flag flag = 0; flag < FLAGS; flag++)
        known[flag] =
            (struct option){.name = names[flag], .has_arg = flag < CHECK, .val = (int)flag};
    for (int code; (code = getopt_long(argc, argv, ":", known, NULL)) != -1;) {
        if (code >= FLAGS) {
            options_explain_refusal(code, argv, request->error);
            return false;
        }
        request->given[code] = optarg ? optarg : "";
        if (code == URL && !add_url(request, optarg))
            return false;
    }
    return request->given[URL] || add_url(request, "mqtt://127.0.0.1:1883");
}

static bool take_numbers(struct request *request)
{
    const char *duration = request->given[DURATION], *pid = request->given[PID];
    uint64_t *span = &request->scenario.duration, number = 0;
    if (duration && (units_parse(UNIT_DURATION, bytes_str(duration), span) || *span < SECOND ||
                     *span > SCENARIO_MAX_DURATION))
        buf_printf(request->error, "--duration is \"%s\"; expected 1s to 720h", duration);
    else if (pid &&
             (units_parse(UNIT_COUNT, bytes_str(pid), &number) || !number || number > INT32_MAX))
        buf_printf(request->error, "--pid is \"%s\"; expected a process id", pid);
    request->target.pid = (pid_t)number;
    return !request->error->len;
}

static const struct group *group_at(const struct scenario *scenario, size_t index)
{
    if (index < scenario->publisher_count)
        return &scenario->publishers[index].group;
    index -= scenario->publisher_count;
    return index < scenario->subscriber_count ? &scenario->subscribers[index].group : NULL;
}

static void describe(const struct scenario *scenario)
{
    printf("Publishes for %s.\n", units_format(UNIT_DURATION, scenario->duration).text);
    const struct group *group;
    for (size_t i = 0; (group = group_at(scenario, i)); i++)
        printf("%-*s %6" PRIu64 " %-11s at QoS %" PRIu64 " over %s\n", SCENARIO_MAX_NAME,
               group->name, group->count,
               i < scenario->publisher_count ? "publishers" : "subscribers", group->qos,
               scenario_transports[group->transport]);
}

static bool has_what_it_needs(const struct request *request)
{
    const struct group *group;
    for (size_t i = 0; (group = group_at(&request->scenario, i)); i++) {
        if (!request->target.endpoints[group->transport].scheme) {
            buf_printf(request->error, "the group %s needs a --url that starts with %s://",
                       group->name, scenario_transports[group->transport]);
            return false;
        }
    }
    if (scenario_needs_api(&request->scenario) && !request->target.api)
        buf_printf(request->error, "reload_every, retune and table need Weir's --api");
    return !request->error->len;
}

static bool write_to(FILE *file, results_writer *writer, const struct soak *soak)
{
    struct buf text = {0};
    if (writer)
        writer(&text, soak);
    bool is_written = !text.failed && (!text.len || fwrite(text.data, text.len, 1, file));
    buf_fini(&text);
    return is_written;
}

/* With no writer it only tries the file, so that a wrong path does not cost a whole run. */
static bool save(struct request *request, enum flag flag, results_writer *writer,
                 const struct soak *soak)
{
    const char *path = request->given[flag];
    if (!path)
        return true;
    FILE *file = fopen(path, "we");
    bool is_written = file && write_to(file, writer, soak);
    if (file && !fclose(file) && is_written)
        return true;
    buf_printf(request->error, "cannot write %s: %s", path, strerror(errno));
    return false;
}

static int run(struct request *request)
{
    for (enum transport t = 0; t < TRANSPORTS; t++)
        if (request->target.endpoints[t].scheme &&
            !endpoint_resolve(&request->target.endpoints[t], request->target.ca, request->error))
            return EXIT_FAILURE;
    if (!save(request, JSON, NULL, NULL) || !save(request, HTML, NULL, NULL))
        return EXIT_FAILURE;
    struct soak *soak = soak_new(&request->scenario, &request->target);
    if (!soak) {
        buf_printf(request->error, "out of memory");
        return EXIT_FAILURE;
    }
    bool has_passed = soak_run(soak) && write_to(stdout, results_write_text, soak) &&
                      save(request, JSON, results_write_json, soak) &&
                      save(request, HTML, results_write_html, soak) && soak_has_passed(soak);
    soak_free(soak);
    return has_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_scenario(struct request *request, const char *path)
{
    if (!scenario_load(&request->scenario, path, request->error) || !take_numbers(request))
        return EXIT_USAGE;
    if (request->given[CHECK]) {
        describe(&request->scenario);
        return EXIT_SUCCESS;
    }
    request->target.api = request->given[API];
    request->target.ca = request->given[CA];
    request->target.user = request->given[USER];
    request->target.password = request->target.user ? getenv("WEIR_PASSWORD") : NULL;
    return has_what_it_needs(request) ? run(request) : EXIT_USAGE;
}

int soak_command(int argc, char **argv, struct buf *error)
{
    struct request request = {.error = error};
    if (!take_flags(&request, argc, argv))
        return EXIT_USAGE;
    if (request.given[HELP] || request.given[VERSION]) {
        fputs(request.given[HELP] ? help : "weir-load " WEIR_VERSION "\n", stdout);
        return EXIT_SUCCESS;
    }
    if (argc - optind != 1) {
        buf_printf(error, "soak takes one scenario file");
        return EXIT_USAGE;
    }
    int status = run_scenario(&request, argv[optind]);
    for (enum transport t = 0; t < TRANSPORTS; t++)
        endpoint_fini(&request.target.endpoints[t]);
    scenario_fini(&request.scenario);
    return status;
}
