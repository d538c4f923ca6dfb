/* A real broker, in a folder of its own, on free loopback ports. */
#pragma once

#include "mqtt/packet.h"
#include "tests/support/process.h"

/* The listeners of a config that names none. The last two come with `.tls = true`. */
enum { LISTENER_MQTT, LISTENER_HTTP, LISTENER_MQTT_TLS, LISTENER_HTTP_TLS, MAX_LISTENERS = 8 };

struct broker_options {
    const char *yaml;
    bool tls;           /* makes the files of certificates_make() in the folder */
    const char *folder; /* for a test that puts files there first */
    const char *const *env;
    enum mqtt_version version; /* for clients that name none; MQTT_V5 by default */
    unsigned max_descriptors, soft_descriptors;
};

struct broker {
    struct broker_options options;
    const char *folder, *config_path;
    struct process *process;
    int ports[MAX_LISTENERS]; /* in the order of the config */
    int unreserved_ports;     /* of those that are pinned */
    const char *allowed_errors[8];
};

/* broker_start("limits: {max_packet_size: 1KiB}", .tls = true) returns once it is ready. */
#define broker_start(...) broker_start_with((struct broker_options){.yaml = __VA_ARGS__})
struct broker *broker_start_with(struct broker_options options);
/* Sends SIGTERM, and expects exit code 0 and no `error:` line that was not allowed. */
void broker_stop(struct broker *broker);
/* kill -9 */
void broker_kill(struct broker *broker);
/* After a stop or a kill: starts it on the same folder, with a new log and new ports. */
void broker_restart(struct broker *broker);
/* Writes the ports in use into the config, so that a restart keeps them. */
void broker_pin_ports(struct broker *broker);
void broker_signal(struct broker *broker, int signal);
/* Rewrites the config file, and tells the broker nothing. */
void broker_configure(struct broker *broker, const char *yaml);

const char *broker_log(struct broker *broker);
/* Waits until the log holds `text`, or holds it so many times. */
void broker_await_log(struct broker *broker, const char *text);
void broker_await_logs(struct broker *broker, const char *text, size_t times);
/* Lets broker_stop() pass `error:` lines that hold `text`. */
void broker_allow_error(struct broker *broker, const char *text);

/* The path of a file in its folder, such as "ca.pem". */
const char *broker_path(const struct broker *broker, const char *name);
/* A listener's port as text, for a command line. */
const char *broker_port(const struct broker *broker, int listener);
/* "http://127.0.0.1:PORT" and `path`, for the usual HTTP listener. */
const char *broker_url(const struct broker *broker, const char *path);
