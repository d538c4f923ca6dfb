/* The HTTP server with routes of the tests' own, on one end of a socket pair. */
#pragma once

#include "broker/http/http.h"
#include "tests/support/gate.h"

#define HOST "Host: localhost\r\n"
#define GET(path, headers) "GET " path " HTTP/1.1\r\n" HOST headers "\r\n"
#define POST(path, headers) "POST " path " HTTP/1.1\r\n" HOST headers "\r\n"

enum { RIG_LARGE_SIZE = 5 * 1000 * 1000 };

struct rig {
    struct gate gate;
    struct listener listener;
    struct http_server *server;
    int fd;
    struct conn *conn;
    bool has_ended; /* the server has closed its end */

    struct http_request *held; /* by GET /later or GET /stream */
    int releases;              /* calls of `cancel` and `closed` */
    const char *next_piece;    /* for the stream, with what it says next */
    enum http_flow next_flow;
};

/* What /echo/{a}/{b...}, /admin and /open answer: "a|b|q|body|user", q being from the query. */
struct rig *rig_start(const char *yaml);
void rig_reload(struct rig *rig, const char *yaml);
/* Replaces the connection with a new one. */
void rig_connect(struct rig *rig);
void rig_hang_up(struct rig *rig);

/* Sends `text`, runs the loop until nothing more happens, and returns what came back. */
const char *rig_say(struct rig *rig, const char *text);
/* The same on a new connection, waiting for an answer, which must have this status. */
const char *rig_ask(struct rig *rig, const char *text, int status);
/* Waits until `part` has come back, and returns all that has. */
const char *rig_await(struct rig *rig, const char *part);
const char *rig_let_pass(struct rig *rig, uint64_t span);
