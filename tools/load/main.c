#include "base/version.h"
#include "tools/load/bench.h"
#include "tools/load/demo.h"
#include "tools/load/options.h"
#include "tools/load/soak/command.h"

#include <openssl/ssl.h>
#include <signal.h>
#include <stdlib.h>

static const char *find_objection(const struct options *options, const struct endpoint *endpoint)
{
    const struct scheme *scheme = endpoint->scheme;
    if (options->workload->needs_tls && !scheme->tls)
        return "this workload needs a --url with TLS, such as mqtts://";
    if (options->workload->needs_websocket && !scheme->websocket)
        return "this workload needs a --url with ws:// or wss://";
    if (scheme->protocol != ENDPOINT_MQTT && (options->user || options->shape.is_mqtt5))
        return "MQTT 5 and --user need an MQTT broker";
    if (options->command == COMMAND_DEMO)
        return demo_objection(&options->shape);
    return swarm_dialect(endpoint)->objection(&options->shape);
}

/* Left to choose, brokers and systems pick algorithms whose costs differ many times over. */
static void even_out_tls(SSL_CTX *tls)
{
    SSL_CTX_set_ciphersuites(tls, "TLS_AES_128_GCM_SHA256");
    SSL_CTX_set1_groups_list(tls, "X25519:P-256:P-384:P-521");
}

static int run(const struct options *options, const struct endpoint *endpoint)
{
    if (endpoint->tls)
        even_out_tls(endpoint->tls);
    struct log log = {.file = stderr, .level = LOG_LEVEL_INFO, .max_lines_per_second = UNLIMITED};
    struct swarm settings = {endpoint, swarm_dialect(endpoint), &log, .timeout = options->timeout};
    struct caller caller = {
        .shape = &options->shape,
        .user = options->user,
        .password = getenv("WEIR_PASSWORD"),
        .policy = options->policy,
    };
    struct traffic *traffic = traffic_new(settings, &caller);
    if (!traffic)
        return EXIT_FAILURE;

    struct report report = {.workload = options->workload->name};
    if (options->command == COMMAND_DEMO)
        demo_run(traffic, stdout);
    else
        bench_run(traffic, (pid_t)options->pid, &report);
    bool has_failed = traffic->swarm.has_failed;
    traffic_free(traffic);
    if (!has_failed && options->command == COMMAND_BENCH)
        (options->is_json ? report_print_json : report_print_table)(&report, stdout);
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_command(const struct options *options, struct buf *error)
{
    if (options->command == COMMAND_HELP) {
        options_print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (options->command == COMMAND_VERSION) {
        puts("weir-load " WEIR_VERSION);
        return EXIT_SUCCESS;
    }
    struct endpoint endpoint;
    if (!endpoint_parse(&endpoint, options->url, error))
        return EXIT_USAGE;
    const char *objection = find_objection(options, &endpoint);
    if (objection) {
        buf_printf(error, "%s", objection);
        return EXIT_USAGE;
    }
    int status =
        endpoint_resolve(&endpoint, options->ca, error) ? run(options, &endpoint) : EXIT_FAILURE;
    endpoint_fini(&endpoint);
    return status;
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    struct options options;
    struct buf error = {0};
    int status = EXIT_USAGE;
    if (argc > 1 && !strcmp(argv[1], "soak"))
        status = soak_command(argc - 1, argv + 1, &error);
    else if (options_parse(&options, argc, argv, &error))
        status = run_command(&options, &error);
    if (error.len)
        fprintf(stderr, "weir-load: %.*s\n%s", BYTES_ARG(buf_bytes(&error)),
                status == EXIT_USAGE ? "See weir-load --help.\n" : "");
    buf_fini(&error);
    return fflush(stdout) ? EXIT_FAILURE : status;
}
