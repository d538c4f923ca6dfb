/*
 * A query whose answer is being streamed. It is a session like any other, so policies, throttlers,
 * conflation, limits and counters apply to it as they do to an MQTT client.
 *
 *     rows --- scan, as they can be sent ------------------+--> throttlers --> lines
 *     log ---- follower --> predicate --> dues --> queue --/    (after the snapshot)
 */
#pragma once

#include "broker/http/http.h"
#include "broker/query/dues.h"
#include "broker/query/sorter.h"
#include "broker/session/session.h"
#include "broker/table/follower.h"
#include "broker/table/scan.h"

struct queries {
    struct list pushing; /* the push queries that have not ended */
    uint64_t last_number;
};

enum phase {
    PHASE_GATHERING, /* for ORDER BY or COUNT */
    PHASE_SORTING,
    PHASE_SORTED,
    PHASE_SCANNING,
    PHASE_SCANNED, /* the marker waits until what the snapshot saw is durable */
    PHASE_LIVE,
    PHASE_ENDING, /* only the last line is left */
};

/* How far the snapshot had come while the table stood at some change. */
struct mark {
    uint64_t change;
    row_place place;
};

struct query {
    struct attachment attachment;
    struct list link;
    struct hub *hub;
    struct http_request *request;
    char id[24];
    char *sql;
    char table_name[TABLE_MAX_NAME + 1];
    mono_ns started;
    struct statement *statement;
    bool is_events; /* Server-Sent Events, not JSON lines */

    enum phase phase;
    struct scan scan;
    struct sorter sorter;
    uint64_t count;

    struct follower follower;
    uint64_t began;           /* the table's last change when the query did */
    uint64_t scanned;         /* and when its snapshot ended */
    struct buf marks;         /* oldest first */
    size_t marks_done;        /* the last of these still holds for the follower's next change */
    uint64_t columns_version; /* that the first line was written for */
    bool is_resumed;
    struct dues dues;

    uint64_t rows_sent, told_dropped;
    struct buf ready; /* lines that wait for nothing */
    struct buf line;
    struct timer pulse;
    bool was_heard; /* since the last pulse */
};

/* What a caller asks for. query_start() takes `statement` and `policy` whatever the outcome. */
struct query_order {
    struct table *table;
    struct statement *statement;
    struct policy_patch *policy;
    const char *sql;
    bool is_events;
    const char *last_event_id; /* NULL for none */
};

void queries_init(struct queries *queries);
/* After a reload: ends the push queries whose callers may no longer read any row. */
void queries_review(struct queries *queries);
/* Answers the request, with a stream or an error. */
void query_start(struct queries *queries, struct http_request *request, struct query_order order);
/* Ends the answer: with an error, or as complete if `failure` is NULL. Safe during routing. */
void query_end(struct query *query, const struct failure *failure);

static inline struct flow *query_flow(const struct query *query)
{
    return session_flow(query->attachment.session);
}

static inline struct reach query_reach(const struct query *query)
{
    return reach_of(query->follower.reader.table, &query->attachment.session->identity);
}
