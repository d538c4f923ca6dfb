#include "base/escape.h"
#include "base/version.h"
#include "broker/server/server.h"

#include <getopt.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "Usage: weir [--config FILE] [--check]\n"
    "\n"
    "An MQTT broker that gives every subscriber data at the rate it can take.\n"
    "With no config it serves MQTT on 127.0.0.1:1883 and HTTP on 127.0.0.1:8083.\n"
    "\n"
    "  -c, --config FILE  read settings from this YAML file; SIGHUP reads it again\n"
    "      --check        check the config and the files that it names, then exit\n"
    "  -h, --help         show this help\n"
    "      --version      show the version\n";

static bool serve(const char *path, struct buf *error)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is a full disk, not a crash */

    struct server server;
    bool has_started = server_init(&server, path, error);
    bool is_saved = has_started && server_run(&server);
    if (has_started && !is_saved)
        buf_printf(error, "%s; changes that were never acknowledged are lost",
                   store_fault(server.store));
    server_fini(&server);
    return is_saved;
}

static int run(const char *path, bool only_checks)
{
    struct buf error = {0}, shown = {0};
    bool is_good = only_checks ? server_check(path, &error) : serve(path, &error);
    escape_text(&shown, buf_bytes(&error));
    if (!is_good)
        fprintf(stderr, "weir: %.*s\n", BYTES_ARG(buf_bytes(&shown)));
    else if (only_checks)
        printf("%s is valid\n", path ? path : "the default config");
    buf_fini(&error);
    buf_fini(&shown);
    return is_good ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'},
        {"check", no_argument, NULL, 'k'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    const char *path = NULL;
    bool only_checks = false;
    for (int option; (option = getopt_long(argc, argv, "c:h", options, NULL)) != -1;) {
        if (option == 'c') {
            path = optarg;
        } else if (option == 'k') {
            only_checks = true;
        } else if (option == 'h' || option == 'v') {
            fputs(option == 'h' ? usage : "weir " WEIR_VERSION "\n", stdout);
            return EXIT_SUCCESS;
        } else {
            fputs("Try `weir --help`.\n", stderr);
            return EXIT_USAGE;
        }
    }
    if (optind < argc) {
        fprintf(stderr, "weir: unexpected argument \"%s\"; give a config file with --config\n",
                argv[optind]);
        return EXIT_USAGE;
    }
    return run(path, only_checks);
}
