/*
 * An HTTP/1.1 server that knows nothing of what it serves. A request passes these steps, and its
 * body is not read before the last:
 *
 *     head -> Host and Origin -> route -> credentials -> body -> route.handle
 *
 * A connection has one request in hand at a time. The server itself answers HEAD (through the GET
 * route), CORS preflights, 404, 405, and every refusal on the way.
 */
#pragma once

#include "broker/access/access.h"
#include "broker/net/listener.h"

#define HTTP_JSON "application/json"

enum { HTTP_MAX_PARAMS = 2, HTTP_MAX_QUERY_KEYS = 32 };

struct http_pair {
    struct bytes name, value;
};

/*
 * The server's, and valid until the request is answered or cancelled, or its stream is closed.
 * `params` and `query` are percent-decoded, well-formed UTF-8, and followed by a NUL.
 */
struct http_request {
    void *context; /* the service's */
    struct conn *conn;
    const struct http_route *route;
    const char *method;
    struct bytes path; /* as sent, without the query */
    struct bytes params[HTTP_MAX_PARAMS];
    struct http_pair query[HTTP_MAX_QUERY_KEYS]; /* no name is repeated */
    size_t query_count;
    struct bytes body; /* followed by a NUL */
    /* Nobody, on a route for anyone. A reload changes `role`, so do not keep that pointer. */
    struct identity identity;
};

enum http_caller {
    HTTP_FOR_ADMIN,
    HTTP_FOR_ANY_ROLE, /* anonymous too, if that is admitted; the handler checks its rights */
    HTTP_FOR_ANYONE,   /* no credentials are read, and a body is held to max_http_header_size */
};

/*
 * In `path`, "{name}" stands for one segment and a final "{name...}" for the rest. Neither matches
 * nothing. They fill `params` in order. The first route that fits is taken.
 */
struct http_route {
    const char *method, *path;
    enum http_caller caller;
    /* Before it returns, it calls one of http_respond*(), http_defer() and http_stream(). */
    void (*handle)(struct http_request *request);
};

/* What is served. The server copies this struct, and borrows what it points to. */
struct http_service {
    const struct http_route *routes;
    size_t route_count;
    void *context;

    struct http_websocket {
        const char *path;                /* NULL for no WebSocket */
        const char *const *subprotocols; /* ending in NULL */
        /*
         * Calls conn_upgrade() and returns true, or returns false and has taken nothing. `token`
         * is from a Bearer header or the cookie, unchecked, and borrowed for the call.
         */
        bool (*accept)(void *context, struct conn *conn, struct conn_framing *framing,
                       struct bytes token, bool is_forwarded);
        void *context;
    } websocket;
};

struct http_server;

struct http_server *http_server_new(struct access *access, const struct http_service *service);
/* Call it after loop_close_all(). */
void http_server_free(struct http_server *server);
/* A listener_welcome, whose context is the server. */
bool http_server_welcome(void *server, struct conn *conn);
/*
 * After access_use(), while the old config is still allocated; a handler may be the caller. Ends
 * each unfinished request and WebSocket whose caller would no longer be let in.
 */
void http_server_review(struct http_server *server);

/* The value of a header, whose name is given in any case; NULL if there is none. */
const char *http_header(const struct http_request *request, const char *name);
/* The value of a key in the query; NULL if there is none. */
const char *http_query(const struct http_request *request, const char *name);

/*
 * Adds a header to the coming response. Cache-Control (no-store) and Content-Security-Policy
 * (nothing may load or frame it) have defaults, which this replaces.
 *
 * A 401 asks for Basic credentials, on which a browser shows its own dialog. A page with a form of
 * its own avoids that by sending an X-Requested-With header.
 */
void http_add_header(struct http_request *request, const char *name, const char *value);

/* Takes the memory of `body`, and leaves it empty. If it has `failed`, the answer is a 503. */
void http_respond(struct http_request *request, int status, const char *type, struct buf *body);
/* For a body that lives as long as the program. With no body, `type` is NULL. */
void http_respond_static(struct http_request *request, int status, const char *type,
                         struct bytes body);
/* {"error": {"code": ..., "message": ...}}. The message is escaped, so it may quote the caller. */
void http_respond_error(struct http_request *request, int status, const char *code,
                        const char *format, ...) PRINTF_LIKE(4, 5);

/*
 * Promises an answer later. If the connection ends first (the peer leaves, its token expires or it
 * loses its rights), `cancel` is called instead, and the request is gone when that returns.
 */
void http_defer(struct http_request *request, void (*cancel)(void *owner), void *owner);

enum http_flow {
    HTTP_FLOW_MORE,   /* ask again as soon as the socket has room */
    HTTP_FLOW_WAIT,   /* ask again after http_stream_wake() */
    HTTP_FLOW_END,    /* the body is complete */
    HTTP_FLOW_BROKEN, /* cut the connection, so that the body cannot look complete */
};

struct http_source {
    /* Appends up to about `budget` bytes of the body, or none. */
    enum http_flow (*fill)(void *owner, struct batch *batch, size_t budget);
    /* The last call, made once however the stream ends, and never from within http_stream(). */
    void (*closed)(void *owner);
};

/* Answers with a body that is pulled from `source`, in chunks, as fast as the peer takes it. */
void http_stream(struct http_request *request, int status, const char *type,
                 const struct http_source *source, void *owner);
void http_stream_wake(struct http_request *request);
