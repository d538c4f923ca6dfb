/* Restarts, and a broker whose disk fails on demand. */
#pragma once

#include "tests/support/scenario.h"

#define PERSISTENT .persistent = true

/* Like Test(), but twice: the body's restart(broker) is once a kill -9, and once a clean stop. */
#define Restarts(suite, name)                                      \
    static void restarts_##name(void (*restart)(struct broker *)); \
    Test(suite, name##_after_kill)                                 \
    {                                                              \
        restarts_##name(restart_after_kill);                       \
    }                                                              \
    Test(suite, name##_after_stop)                                 \
    {                                                              \
        restarts_##name(restart_after_stop);                       \
    }                                                              \
    static void restarts_##name(void (*restart)(struct broker *))

void restart_after_kill(struct broker *broker);
void restart_after_stop(struct broker *broker);

/* Returns once all that the broker has done is on disk, even what no ack has promised. */
void settle(struct broker *broker);
/* A figure from /healthz, such as "backlog_bytes". */
int64_t store_figure(struct broker *broker, const char *name);
/* Waits until /healthz has this status, and returns the answer. */
struct http_answer await_health(struct broker *broker, const char *status);
const char *store_path(const struct broker *broker);

/* Leaves an offline session with one subscription, at QoS 2. */
void leave_session(struct broker *broker, const char *id, const char *filter);
/* Connects, and expects the session to be there. */
#define resume(broker, ...) expect_resumed(client_connect(broker, __VA_ARGS__, .persistent = true))
struct client *expect_resumed(struct client *client);
/* Publishes the numbers from `first` to `last` at QoS 1, padded to `len`, many at a time. */
void pour(struct client *client, const char *topic, int first, int last, int len);
/* Has the broker read this config. */
void reconfigure(struct broker *broker, const char *yaml);

/* A fault is "block-sync", "fail-sync" or "fail-header". */
struct broker *broker_start_on_faulty_disk(const char *yaml);
void disk_break(struct broker *broker, const char *fault);
void disk_mend(struct broker *broker, const char *fault);
/* Waits until a sync has met "block-sync". */
void disk_await_blocked(struct broker *broker);

unsigned number_from_environment(const char *name, unsigned usual);
