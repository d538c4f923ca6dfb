/* A router and its queues with no sockets or sessions, on a clock that the test moves. */
#pragma once

#include "broker/flow/pull.h"
#include "broker/route/subscriber.h"

enum { QUEUES_MAX_READERS = 256 };

/* A subscriber whose socket is always full, so that it is judged at each push. */
struct reader {
    struct subscriber subscriber;
    struct queue_policy limits;
    bool must_disconnect, must_end; /* what its queue has asked for */
    bool was_evicted;
};

struct queues {
    struct router router;
    struct timers timers;
    mono_ns now;
    struct histogram waits;
    uint32_t last_serial;
    struct reader *readers[QUEUES_MAX_READERS];
    size_t reader_count;
};

struct post {
    uint8_t qos;
    bool retain, is_request;
    uint32_t expiry_seconds; /* 0 for none */
    size_t padding;
    struct reader *origin;
};

/* Messages are numbered from 1 in the order of publishing. A `serial` of 0 is no message. */
struct taken {
    uint32_t serial;
    struct grant grant;
};

/* Filters, or NULL. `paced` is conflated with `interval_ns`. */
struct reader_rules {
    const char *conflate, *priority, *deny, *paced;
    uint64_t interval_ns;
};

struct queues *queues_new(void);
/* Fails the test unless every byte that was counted has come back. */
void queues_free(struct queues *queues);
void queues_advance(struct queues *queues, uint64_t span);
uint32_t queues_post(struct queues *queues, const char *topic, struct post post);
#define POST(queues, topic, ...) queues_post(queues, topic, (struct post){__VA_ARGS__})

/* Online and persistent, with no limits. */
struct reader *reader_new(struct queues *queues);
/* Ends its session and starts another, with the same limits. */
void reader_restart(struct reader *reader);
void reader_set_rules(struct reader *reader, struct reader_rules rules);
void reader_subscribe(struct reader *reader, const char *filter, uint8_t qos, bool no_local);
struct taken reader_take(struct reader *reader);
/* Settles the counters, and says whether they balance. */
bool reader_balances(struct reader *reader);

static inline struct flow *reader_flow(struct reader *reader)
{
    return &reader->subscriber.flow;
}

/* From 0 to `bound` - 1, by random(). */
unsigned roll(unsigned bound);
/* A NULL filter covers nothing. */
bool covers(const char *filter, const char *topic);

/* Names the seed and step. Unlike cr_assert(), it costs nothing when it holds. */
#define CHECK(world, condition) \
    if (!(condition))           \
    cr_assert_fail("%s: seed %u, step %u", #condition, (world)->seed, (world)->step)
