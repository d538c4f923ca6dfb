#include "tests/support/broker.h"

#include "tests/support/certificates.h"

#include <criterion/criterion.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

#define LISTENER(protocol, more) "  - {protocol: " protocol ", address: \"127.0.0.1:0\"" more "}\n"
#define LISTENERS(more) LISTENER("mqtt", more) LISTENER("http", more)

void broker_configure(struct broker *broker, const char *yaml)
{
    /* They go last, so that an error's line number is that of the test's own text. */
    if (!strstr(yaml, "listeners:"))
        yaml = textf("%s\nlisteners:\n" LISTENERS("") "%s", yaml,
                     broker->options.tls ? LISTENERS(", tls: {cert: server.pem, key: server.key}")
                                         : "");
    broker->config_path = file_write(broker->folder, "weir.yaml", yaml);
}

static void read_ports(struct broker *broker, const char *log)
{
    const char *mark = "listening on ";
    for (int i = 0; i < MAX_LISTENERS && (log = strstr(log, mark)); i++) {
        log += strlen(mark);
        const char *colon = memrchr(log, ':', strcspn(log, " \n"));
        broker->ports[i] = (int)strtol(colon + 1, NULL, 10);
    }
}

void broker_restart(struct broker *broker)
{
    struct process *process = process_start(WORDS(program("weir"), "--config", broker->config_path),
                                            .folder = broker->folder, .env = broker->options.env,
                                            .max_descriptors = broker->options.max_descriptors,
                                            .soft_descriptors = broker->options.soft_descriptors);
    broker->process = process;
    bool is_json = process_await(process, process->err_path, "\n", 1)[0] == '{';
    read_ports(broker,
               process_await(process, process->err_path, is_json ? "ready\"}\n" : "ready\n", 1));
}

struct broker *broker_start_with(struct broker_options options)
{
    struct broker *broker = scratch_alloc(sizeof *broker);
    options.version = options.version ? options.version : MQTT_V5;
    broker->options = options;
    broker->folder = options.folder ? options.folder : scratch_folder();
    if (options.tls)
        certificates_make(broker->folder);
    broker_configure(broker, options.yaml);
    broker_restart(broker);
    return broker;
}

static bool is_allowed(const struct broker *broker, const char *line)
{
    for (size_t i = 0; i < COUNT_OF(broker->allowed_errors) && broker->allowed_errors[i]; i++)
        if (strstr(line, broker->allowed_errors[i]))
            return true;
    return false;
}

static void expect_no_errors(struct broker *broker)
{
    char *rest = file_read(broker->process->err_path);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        bool is_error = strstr(line, "Z error: ") || strstr(line, "\"level\":\"error\"");
        cr_assert(!is_error || is_allowed(broker, line), "the broker logged: %s", line);
    }
}

/*
 * Keeps the kernel from giving a pinned port to another test while the broker is down. A socket
 * that is bound but not listening refuses clients, and lets the broker bind again.
 */
static void reserve_ports(struct broker *broker)
{
    for (; broker->unreserved_ports; broker->unreserved_ports--) {
        struct sockaddr_in address = {.sin_family = AF_INET,
                                      .sin_port =
                                          htons(broker->ports[broker->unreserved_ports - 1]),
                                      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
        int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        if (bind(fd, (struct sockaddr *)&address, sizeof address))
            close(fd);
    }
}

void broker_stop(struct broker *broker)
{
    expect_status(process_end(broker->process, SIGTERM), 0);
    reserve_ports(broker);
    expect_no_errors(broker);
}

void broker_kill(struct broker *broker)
{
    expect_status(process_end(broker->process, SIGKILL), 128 + SIGKILL);
    reserve_ports(broker);
    expect_no_errors(broker);
}

void broker_pin_ports(struct broker *broker)
{
    const char *yaml = file_read(broker->config_path), *any = "127.0.0.1:0";
    int listener = 0;
    for (const char *at; (at = strstr(yaml, any));)
        yaml = textf("%.*s127.0.0.1:%d%s", (int)(at - yaml), yaml, broker->ports[listener++],
                     at + strlen(any));
    broker->unreserved_ports = listener;
    broker_configure(broker, yaml);
}

void broker_signal(struct broker *broker, int signal)
{
    cr_assert(process_is_running(broker->process), "the broker has ended:\n%s", broker_log(broker));
    kill(broker->process->pid, signal);
}

const char *broker_log(struct broker *broker)
{
    return file_read(broker->process->err_path);
}

void broker_await_logs(struct broker *broker, const char *text, size_t times)
{
    process_await(broker->process, broker->process->err_path, text, times);
}

void broker_await_log(struct broker *broker, const char *text)
{
    broker_await_logs(broker, text, 1);
}

void broker_allow_error(struct broker *broker, const char *text)
{
    size_t count = 0;
    while (broker->allowed_errors[count])
        ASSERT(++count < COUNT_OF(broker->allowed_errors));
    broker->allowed_errors[count] = text;
}

const char *broker_path(const struct broker *broker, const char *name)
{
    return textf("%s/%s", broker->folder, name);
}

const char *broker_port(const struct broker *broker, int listener)
{
    return textf("%d", broker->ports[listener]);
}

const char *broker_url(const struct broker *broker, const char *path)
{
    return textf("http://127.0.0.1:%d%s", broker->ports[LISTENER_HTTP], path);
}
