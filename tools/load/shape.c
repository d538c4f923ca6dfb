#include "tools/load/shape.h"

#include <string.h>

const struct workload workloads[] = {
    {"fan-100", "100 subscribers", .changes = {0}},
    {"fan-5000", "5,000 subscribers", .changes = {.subscribers = 5000, .window = 256}},
    {"pipe", "1 subscriber", .changes = {.subscribers = 1, .window = 32768}},
    {"unicast", "100 publishers; 1,000 subscribers with a topic each",
     .changes = {.publishers = 100,
                 .subscribers = 1000,
                 .topics = 1000,
                 .is_unicast = true,
                 .window = 65536}},
    {"tls-100", "fan-100 over TLS", .needs_tls = true},
    {"qos1", "10 subscribers at QoS 1", .changes = {.subscribers = 10, .qos = 1, .window = 2048}},
    {"large", "fan-100 with 16 KiB payloads", .changes = {.payload_bytes = 16384, .window = 64}},
    {"mqtt5-100", "fan-100 over MQTT 5", .changes = {.is_mqtt5 = true}},
    {"ws-100", "fan-100 over WebSocket", .needs_websocket = true},
    {"firehose", "1,000,000 updates a second, thinned to 10 for each of 5,000 subscribers",
     .changes = {.mode = MODE_THINNED,
                 .subscribers = 5000,
                 .topics = 1000,
                 .rate = 1000000,
                 .duration = 10 * SECOND}},
    {"slow", "100,000 updates a second, and a subscriber that can read 1,000",
     .changes = {.mode = MODE_SLOW,
                 .subscribers = 1,
                 .topics = 100,
                 .rate = 100000,
                 .client_rate = 1000,
                 .duration = 5 * SECOND}},
    {"idle", "memory for each of 10,000 subscribed clients",
     .changes = {.mode = MODE_IDLE, .subscribers = 10000}},
    {"idle-tls", "idle over TLS", .needs_tls = true,
     .changes = {.mode = MODE_IDLE, .subscribers = 10000}},
    {"latency", "2,000 messages a second to 10 subscribers",
     .changes = {.subscribers = 10, .rate = 2000}},
    {"durable", "QoS 1 from 10 publishers into an offline session, or a Redis stream",
     .changes = {.mode = MODE_DURABLE,
                 .publishers = 10,
                 .subscribers = 1,
                 .qos = 1,
                 .in_flight = 500,
                 .messages = 2000000}},
    {"durable-1", "durable, with one message at a time",
     .changes = {.mode = MODE_DURABLE, .subscribers = 1, .qos = 1, .in_flight = 1}},
    {"away-10000", "QoS 1 into 10,000 offline sessions, 100 messages at a time",
     .changes = {.mode = MODE_DURABLE,
                 .subscribers = 10000,
                 .qos = 1,
                 .in_flight = 100,
                 .messages = 1000}},
    {"kept-10000", "QoS 1 to 10,000 connected persistent sessions",
     .changes = {.subscribers = 10000, .qos = 1, .is_persistent = true, .window = 128}},
};

const size_t workload_count = COUNT_OF(workloads);

const struct workload *workload_find(const char *name)
{
    for (size_t i = 0; i < workload_count; i++)
        if (!strcmp(workloads[i].name, name))
            return &workloads[i];
    return NULL;
}
