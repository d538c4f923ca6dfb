#include "tools/load/options.h"

#include "tools/load/demo.h"
#include "tools/load/feed.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

#define AT(member) offsetof(struct options, member)
#define PREFIX_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_/"

enum { MILLION = 1000000, MAX_PREFIX = 200, MAX_TEXT = 65535 };

enum kind { TEXT, COUNT, LIMIT, SECONDS, CHOICE, SWITCH };

struct flag {
    const char *name;
    const char *argument; /* for a CHOICE, the words that stand for 0, 1 and so on */
    const char *initial, *doc;
    enum kind kind;
    size_t offset;
    uint64_t min, max;
};

/* clang-format off */
static const struct flag flags[] = {
    {"url", "URL", "mqtt://127.0.0.1:1883",
     "mqtt, mqtts, ws, wss, nats, nats+tls, redis or rediss", TEXT, AT(url), 1, MAX_TEXT},
    {"ca", "FILE", NULL, "Trust this authority instead of the system's", TEXT, AT(ca), 1, MAX_TEXT},
    {"user", "NAME", NULL, "MQTT user, whose password is in WEIR_PASSWORD",
     TEXT, AT(user), 1, MAX_TEXT},
    {"pid", "PID", NULL, "Measure this process's CPU time and memory",
     COUNT, AT(pid), 1, INT32_MAX},
    {"json", NULL, NULL, "Print the figures as JSON", SWITCH, AT(is_json), 0, 1},
    {"timeout", "S", "10", "Fail after this many seconds without progress",
     SECONDS, AT(timeout), MILLISECOND, 600 * SECOND},
    {"seconds", "S", "1", "Publish for this long",
     SECONDS, AT(shape.duration), MILLISECOND, 600 * SECOND},
    {"messages", "N", "unlimited", "Stop sooner, at this count",
     LIMIT, AT(shape.messages), 1, INT64_MAX},
    {"mode", "stream|thinned|idle|durable|slow", "stream", "What is checked and measured",
     CHOICE, AT(shape.mode), 0, 0},
    {"publishers", "N", "1", "They take turns", COUNT, AT(shape.publishers), 1, MILLION},
    {"subscribers", "N", "100", "Each has a connection", COUNT, AT(shape.subscribers), 1, MILLION},
    {"topics", "N", "64", "They take turns", COUNT, AT(shape.topics), 1, 10 * MILLION},
    {"prefix", "TEXT", "bench", "Topics are PREFIX/00 and so on",
     TEXT, AT(shape.prefix), 1, MAX_PREFIX},
    {"subscribe", "all|one", "all", "To a wildcard, or to one topic each",
     CHOICE, AT(shape.is_unicast), 0, 0},
    {"payload", "BYTES", "64", "Size of each payload",
     COUNT, AT(shape.payload_bytes), sizeof(struct stamp), MAX_PAYLOAD_BYTES},
    {"qos", "0|1", "0", "Both ways", CHOICE, AT(shape.qos), 0, 0},
    {"mqtt", "3.1.1|5", "3.1.1", "Protocol version", CHOICE, AT(shape.is_mqtt5), 0, 0},
    {"sessions", "clean|persistent", "clean", "What MQTT subscribers ask for",
     CHOICE, AT(shape.is_persistent), 0, 0},
    {"window", "N", "4096", "Stay at most this far ahead of any subscriber",
     COUNT, AT(shape.window), 1, 10 * MILLION},
    {"in-flight", "N", "65535", "Unacknowledged messages of one publisher",
     COUNT, AT(shape.in_flight), 1, UINT16_MAX},
    {"rate", "N", "unlimited", "Messages a second, from all publishers together",
     LIMIT, AT(shape.rate), 1, 100 * MILLION},
    {"client-rate", "N", "10", "Messages a second that a thinned subscriber is due, or a slow one reads",
     COUNT, AT(shape.client_rate), 1, 100 * MILLION},
    {"policy", "JSON", NULL, "Subscribers ask Weir for this policy; needs --mqtt 5",
     TEXT, AT(policy), 1, MAX_TEXT},
};
/* clang-format on */

static bool parse_choice(const char *words, const char *text, uint64_t *value)
{
    for (*value = 0; *words; ++*value) {
        size_t len = strcspn(words, "|");
        if (bytes_equal(bytes_of(words, len), bytes_str(text)))
            return true;
        words += len + (words[len] == '|');
    }
    return false;
}

static bool parse_number(const struct flag *flag, const char *text, uint64_t *value)
{
    char *end;
    double number = strtod(text, &end) * (flag->kind == SECONDS ? (double)SECOND : 1);
    if (*end || !(number >= (double)flag->min && number <= (double)flag->max))
        return false;
    *value = (uint64_t)number;
    return flag->kind == SECONDS || (double)*value == number;
}

static bool parse_value(const struct flag *flag, const char *text, void *to)
{
    switch (flag->kind) {
    case TEXT:
        *(const char **)to = text;
        return strlen(text) >= flag->min && strlen(text) <= flag->max;
    case SWITCH:
        *(uint64_t *)to = true;
        return true;
    case CHOICE:
        return parse_choice(flag->argument, text, to);
    default:
        *(uint64_t *)to = UNLIMITED;
        return (flag->kind == LIMIT && !strcmp(text, "unlimited")) || parse_number(flag, text, to);
    }
}

static void explain(const struct flag *flag, const char *text, struct buf *error)
{
    buf_printf(error, "--%s is \"%s\"; expected ", flag->name, text);
    if (flag->kind == CHOICE)
        buf_printf(error, "%s", flag->argument);
    else if (flag->kind == SECONDS)
        buf_printf(error, "%g to %g", (double)flag->min / SECOND, (double)flag->max / SECOND);
    else
        buf_printf(error, "%" PRIu64 " to %" PRIu64 "%s", flag->min, flag->max,
                   flag->kind == TEXT    ? " characters"
                   : flag->kind == LIMIT ? ", or unlimited"
                                         : "");
}

/* A flag that was given wins over the workload, and that over the flag's initial value. */
static bool apply(struct options *options, const struct flag *flag, const char *given,
                  struct buf *error)
{
    void *to = (char *)options + flag->offset;
    bool is_set = flag->kind == TEXT ? *(const char **)to != NULL : *(uint64_t *)to != 0;
    const char *text = given || is_set ? given : flag->initial;
    if (!text || parse_value(flag, text, to))
        return true;
    explain(flag, text, error);
    return false;
}

static const char *find_conflict(const struct options *options)
{
    const struct shape *shape = &options->shape;
    if (shape->prefix[strspn(shape->prefix, PREFIX_LETTERS)])
        return "--prefix may hold letters, digits, -, _ and /";
    if ((shape->mode == MODE_THINNED || shape->mode == MODE_SLOW) && shape->rate == UNLIMITED)
        return "a thinned or slow run needs --rate";
    if (shape->mode == MODE_DURABLE && !shape->qos)
        return "a durable run needs --qos 1";
    if (shape->mode == MODE_IDLE && !options->pid)
        return "an idle run measures memory, so it needs --pid";
    if (options->policy && !shape->is_mqtt5)
        return "--policy needs --mqtt 5";
    return NULL;
}

static bool take_words(struct options *options, int count, char **words, struct buf *error)
{
    if (count == 1 && !strcmp(words[0], "demo")) {
        options->command = COMMAND_DEMO;
        options->workload = &demo_workload;
    } else if ((count == 1 || count == 2) && !strcmp(words[0], "bench")) {
        options->workload = count == 2 ? workload_find(words[1]) : &workloads[0];
        if (!options->workload)
            buf_printf(error, "there is no workload \"%s\"", words[1]);
    } else {
        buf_printf(error, "expected \"bench [WORKLOAD]\", \"soak SCENARIO\" or \"demo\"");
    }
    return options->workload;
}

void options_explain_refusal(int code, char **argv, struct buf *error)
{
    buf_printf(error, code == ':' ? "%s needs a value" : "unknown option %s", argv[optind - 1]);
}

/* Notes the text of each flag. Stops at --help or --version. */
static bool take_flags(struct options *options, int argc, char **argv, const char **given,
                       struct buf *error)
{
    struct option known[COUNT_OF(flags) + 3] = {
        [COUNT_OF(flags)] = {"help", no_argument, NULL, COMMAND_HELP},
        {"version", no_argument, NULL, COMMAND_VERSION},
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        known[i] = (struct option){.name = flags[i].name, .has_arg = flags[i].kind != SWITCH};
    optind = 0;
    for (int code, index; (code = getopt_long(argc, argv, ":", known, &index)) != -1;) {
        if (code == ':' || code == '?') {
            options_explain_refusal(code, argv, error);
            return false;
        }
        if (code) {
            options->command = (enum command)code;
            break;
        }
        given[index] = optarg ? optarg : "";
    }
    return true;
}

bool options_parse(struct options *options, int argc, char **argv, struct buf *error)
{
    const char *given[COUNT_OF(flags)] = {0};
    *options = (struct options){.command = COMMAND_BENCH};
    if (!take_flags(options, argc, argv, given, error))
        return false;
    if (options->command != COMMAND_BENCH)
        return true;
    if (!take_words(options, argc - optind, argv + optind, error))
        return false;
    options->shape = options->workload->changes;
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (!apply(options, &flags[i], given[i], error))
            return false;
    const char *conflict = find_conflict(options);
    if (conflict)
        buf_printf(error, "%s", conflict);
    return !conflict;
}

void options_print_help(FILE *to)
{
    fputs("Usage: weir-load bench [WORKLOAD] [OPTION...]   Measure an MQTT, NATS or Redis server\n"
          "       weir-load demo [OPTION...]               Watch Weir's throttlers at work\n"
          "       weir-load soak SCENARIO [OPTION...]      Soak an MQTT broker; see soak --help\n"
          "       weir-load --help | --version\n\n"
          "A run fails if a message is lost, repeated, reordered or damaged.\n\nWorkloads:\n",
          to);
    for (size_t i = 0; i < workload_count; i++)
        fprintf(to, "  %-10s %s\n", workloads[i].name, workloads[i].summary);
    fputs("\nOptions, which override the workload. The values of fan-100 are in brackets:\n", to);
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        int len = fprintf(to, "  --%s %s", flag->name, flag->argument ? flag->argument : "");
        fprintf(to, "%*s%s", len < 22 ? 22 - len : 2, "", flag->doc);
        if (flag->initial)
            fprintf(to, " [%s]", flag->initial);
        fputc('\n', to);
    }
}
