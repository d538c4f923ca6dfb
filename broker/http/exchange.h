/*
 * One request and its answer: what the files of this folder share.
 *
 *     HEAD -> CHECKING -> BODY -> HANDLING -> DEFERRED -> ANSWERED or STREAMING
 *       `-> UPGRADING
 *
 * A stage that is not needed is skipped, and a refusal goes from any of them to ANSWERED.
 */
#pragma once

#include "broker/http/http.h"
#include "broker/http/origin.h"

#include <llhttp.h>

enum stage {
    STAGE_HEAD,
    STAGE_CHECKING,
    STAGE_BODY,
    STAGE_HANDLING,
    STAGE_DEFERRED,
    STAGE_ANSWERED,
    STAGE_STREAMING,
    STAGE_UPGRADING,
};

struct http_server {
    struct access *access;
    struct http_service service;
    llhttp_settings_t parser_settings;
    struct list peers, websockets;
    size_t body_bytes; /* of all requests in hand */
};

/* A connection. Between requests this is all that it holds. */
struct peer {
    struct list link;
    struct http_server *server;
    struct conn *conn;
    struct exchange *exchange;
    struct timer deadline;
    uint64_t progress; /* what had been read, or was left to write, when the deadline was set */
    bool is_one_too_many, is_half_closed;
    bool is_done; /* its last response is on the way out */
};

struct exchange {
    struct http_request request;
    struct peer *peer;
    enum stage stage;

    llhttp_t parser;
    size_t head_size;   /* as sent */
    struct buf head;    /* the target, then each header's name and value; a NUL after each */
    struct buf decoded; /* what `params` and `query` point into */
    struct buf body;
    uint64_t max_body_size;
    struct bytes host, query; /* as sent */
    bool has_unread_body, keeps_alive, is_crowded_out;
    struct access_job *job;

    struct buf headers; /* for the response */
    struct buf out;     /* ready to be sent, ahead of `content` */
    struct bytes content;
    void *content_memory; /* to free, if it is not static */
    const struct http_source *source;
    void (*cancel)(void *owner);
    void *owner;
};

static inline struct exchange *exchange_of(const struct http_request *request)
{
    return CONTAINER_OF(request, struct exchange, request);
}

static inline const struct limits *peer_limits(const struct peer *peer)
{
    return peer->conn->listener->limits;
}

static inline bool exchange_is_http_1_0(const struct exchange *exchange)
{
    return exchange->parser.http_major == 1 && exchange->parser.http_minor == 0;
}

/* peer.c: allows `span` from now, or until the caller's token expires if that is sooner. */
void peer_allow_time(struct peer *peer, uint64_t span);

/* parse.c */
void parse_settings_init(llhttp_settings_t *settings);
/* Reads on in the head or the body, adding to *used. True once it is whole and was not refused. */
bool parse_some(struct exchange *exchange, struct bytes in, size_t *used);
void parse_refuse_large_body(struct exchange *exchange);
/* In a whole head, the value of the first such header after the value `after`, which may be NULL.
 */
const char *parse_next_header(const struct exchange *exchange, const char *name, const char *after);

/* routes.c */
void routes_split_target(struct exchange *exchange);
/* Sets the route, `params` and `query`, or else answers the request and returns false. */
bool routes_find(struct exchange *exchange);

/* admit.c: takes a request from its whole head to its body, and from there to its handler. */
void admit_head(struct exchange *exchange);
void admit_body(struct exchange *exchange);
/* Whether the caller may go on under a new config. */
bool admit_again(struct exchange *exchange);

/* presented.c: what a request says about who sent it. */
bool presented_as_forwarded(const struct http_request *request);
struct visit presented_visit(const struct exchange *exchange);
/* From a Bearer header, or else the cookie. */
struct bytes presented_token(const struct exchange *exchange);
/* access_check() on all of that. */
struct access_answer presented_check(struct exchange *exchange, access_done *done);

/* response.c */
void response_no_memory(struct exchange *exchange);
/* Appends what is ready. Returns whether the response is now complete. */
bool response_fill(struct exchange *exchange, struct batch *batch, size_t budget);

/* upgrade.c: the WebSocket handshake, and then the handover from within `fill`. */
void upgrade_offer(struct exchange *exchange);
bool upgrade_hand_over(struct exchange *exchange);
