#include "base/escape.h"
#include "base/version.h"
#include "tools/source/crew.h"
#include "tools/source/logical/slot.h"
#include "tools/source/plan.h"
#include "tools/source/text.h"

#include <getopt.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "Usage: weir-source --config FILE [--table NAME] [--once] [--reconcile]\n"
    "       weir-source --config FILE --check\n"
    "       weir-source plan --config FILE [--table NAME]\n"
    "       weir-source drop-slot --config FILE --table NAME\n"
    "\n"
    "Copies SQL tables into Weir and keeps them current.\n"
    "\n"
    "  plan               recommend a mode for each table, with what each would cost\n"
    "  drop-slot          drop the replication slot and publication of a retired source\n"
    "\n"
    "  -c, --config FILE  read the sources from this YAML file\n"
    "      --table NAME   take only the source of this Weir table\n"
    "      --once         run each source once, print a line for each, and exit\n"
    "      --reconcile    compare each table in full on the first run\n"
    "      --check        check the config, without connecting, then exit\n"
    "  -h, --help         show this help\n"
    "      --version      show the version\n";

struct arguments {
    const char *command, *path, *table;
    bool only_checks;
    struct errand errand;
};

static bool drop_slot(struct source *source, struct buf *out)
{
    if (!source->config->postgres)
        return fault_set(&source->fault, FAULT_REFUSED, "only a source with postgres has a slot");
    source->db = db_open(source->config, &source->fault);
    if (source->db)
        buf_printf(out, slot_drop(source) ? "dropped the slot %s\n" : "there is no slot %s\n",
                   slot_name(source).text);
    return source_is_well(source);
}

static bool run_command(const struct sources_config *config, const struct errand *errand,
                        bool (*command)(struct source *, struct buf *))
{
    bool is_good = true;
    for (size_t i = 0; i < config->source_count; i++) {
        struct source source = source_new(errand, &config->sources[i]);
        struct buf out = {0};
        if (command(&source, &out)) {
            printf("%s%s", i ? "\n" : "", text_of(&out));
        } else {
            fault_hide(&source.fault, bytes_str(source.config->password));
            source_log(&source, ERROR, "%s", source.fault.message);
            is_good = false;
        }
        source_disconnect(&source);
        buf_fini(&out);
    }
    return is_good;
}

static bool narrow(struct sources_config *config, const char *table, struct buf *error)
{
    for (size_t i = 0; table && i < config->source_count; i++)
        if (!strcmp(config->sources[i].table, table)) {
            config->sources += i;
            config->source_count = 1;
            return true;
        }
    if (table)
        buf_printf(error, "no source fills the table \"%s\"", table);
    return !table;
}

static bool run(const struct arguments *arguments)
{
    struct sources_config config;
    struct buf error = {0}, shown = {0};
    bool is_plan = !strcmp(arguments->command, "plan");
    bool is_good = sources_config_load(&config, arguments->path, !is_plan, &error) &&
                   narrow(&config, arguments->table, &error);
    struct errand errand = arguments->errand;
    errand.weir = &config.weir;
    escape_text(&shown, buf_bytes(&error));
    if (!is_good)
        fprintf(stderr, "weir-source: %s\n", text_of(&shown));
    else if (arguments->only_checks)
        printf("%s is valid\n", arguments->path);
    else if (*arguments->command)
        is_good = run_command(&config, &errand, is_plan ? plan_write : drop_slot);
    else
        is_good = crew_run(&config, errand);
    sources_config_fini(&config);
    buf_fini(&error);
    buf_fini(&shown);
    return is_good;
}

static const char *find_misuse(const struct arguments *arguments, int words)
{
    const char *command = arguments->command;
    if (words > 1 || (words && strcmp(command, "plan") && strcmp(command, "drop-slot")))
        return "the commands are plan and drop-slot; give a config file with --config";
    if (!arguments->path)
        return "--config is missing";
    if (words && (arguments->errand.is_once || arguments->errand.must_reconcile))
        return "--once and --reconcile take no command";
    return !strcmp(command, "drop-slot") && !arguments->table ? "drop-slot needs --table" : NULL;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'}, {"table", required_argument, NULL, 't'},
        {"once", no_argument, NULL, 'o'},         {"reconcile", no_argument, NULL, 'r'},
        {"check", no_argument, NULL, 'k'},        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},      {0},
    };
    struct arguments arguments = {.errand.stop_fd = -1};
    for (int option; (option = getopt_long(argc, argv, "c:h", options, NULL)) != -1;) {
        if (option == 'h' || option == 'v') {
            fputs(option == 'h' ? usage : "weir-source " WEIR_VERSION "\n", stdout);
            return EXIT_SUCCESS;
        }
        if (option == '?') {
            fputs("Try `weir-source --help`.\n", stderr);
            return EXIT_USAGE;
        }
        arguments.path = option == 'c' ? optarg : arguments.path;
        arguments.table = option == 't' ? optarg : arguments.table;
        arguments.errand.is_once |= option == 'o';
        arguments.errand.must_reconcile |= option == 'r';
        arguments.only_checks |= option == 'k';
    }
    arguments.command = optind < argc ? argv[optind] : "";
    const char *misuse = find_misuse(&arguments, argc - optind);
    if (misuse) {
        fprintf(stderr, "weir-source: %s\nTry `weir-source --help`.\n", misuse);
        return EXIT_USAGE;
    }
    /* ODBC drivers give text in the locale's encoding. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* Drivers allocate and free each block of rows: keep that memory rather than map it each time.
     */
    mallopt(M_TRIM_THRESHOLD, 16 * 1024 * 1024);
    mallopt(M_MMAP_THRESHOLD, 8 * 1024 * 1024);
    signal(SIGPIPE, SIG_IGN);
    return run(&arguments) ? EXIT_SUCCESS : EXIT_FAILURE;
}
