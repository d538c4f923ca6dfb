/* The HTTP server, and WebSocket frames after an upgrade. The first byte says how input is cut. */
#include "broker/http/http.h"

#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char CONFIG[] = "{roles: [{name: r}], users: [{name: u, role: r}], anonymous: {},"
                             " limits: {max_http_header_size: 600, max_packet_size: 300}}";

static void echo(struct http_request *request)
{
    struct buf body = {0};
    buf_printf(&body, "%s %s %s", request->params[0].data, request->params[1].data,
               request->body.data);
    for (size_t i = 0; i < request->query_count; i++)
        http_add_header(request, "X-Query", (const char *)request->query[i].value.data);
    http_respond(request, 200, "text/plain", &body);
}

static size_t take_all(struct conn *conn, struct bytes in)
{
    conn_mark(conn);
    return in.len;
}

static void say_something(struct conn *conn, struct batch *batch, size_t budget)
{
    (void)conn, (void)budget;
    buf_append(&batch->bytes, BYTES("something"));
}

static void do_nothing(struct conn *conn, const char *why)
{
    (void)conn, (void)why;
}

static bool accept_websocket(void *context, struct conn *conn, struct conn_framing *framing,
                             struct bytes token, bool is_forwarded)
{
    (void)token, (void)is_forwarded;
    static const struct conn_handler handler = {
        .input = take_all, .fill = say_something, .closed = do_nothing};
    conn_upgrade(conn, &handler, context, framing);
    return true;
}

static const struct http_route routes[] = {
    {"GET", "/a/{one}/{rest...}", HTTP_FOR_ANY_ROLE, echo},
    {"POST", "/", HTTP_FOR_ANY_ROLE, echo},
    {"PUT", "/", HTTP_FOR_ADMIN, echo},
};

static const struct http_service service = {
    .routes = routes,
    .route_count = COUNT_OF(routes),
    .websocket = {"/mqtt", (const char *const[]){"mqtt", NULL}, accept_websocket, NULL},
};

static void converse(struct loop *loop, int fd, struct bytes in, size_t step)
{
    char answer[4096];
    while (in.len && loop->conn_count) {
        ssize_t sent = send(fd, in.data, min_u64(step, in.len), MSG_NOSIGNAL);
        in = bytes_skip(in, sent > 0 ? (size_t)sent : 0);
        do {
            ev_run(loop->ev, EVRUN_NOWAIT);
            ev_run(loop->ev, EVRUN_NOWAIT);
        } while (read(fd, answer, sizeof answer) > 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct log log = {0};
    struct loop loop;
    struct buf error = {0};
    int fds[2];
    struct config *config = config_parse(BYTES(CONFIG), "weir.yaml", &error);
    ASSERT(config && loop_init(&loop, &log));
    ASSERT(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds));
    struct access *access = access_new(&loop);
    access_use(access, config, access_keys_load(config, &error));
    struct http_server *server = http_server_new(access, &service);
    struct listener listener = {
        .config = config->listeners, .limits = &config->limits, .loop = &loop};
    ASSERT(http_server_welcome(server, conn_new(&loop, &listener, fds[1])));

    converse(&loop, fds[0], bytes_of(data + 1, size - 1), data[0] + 1u);

    close(fds[0]);
    loop_close_all(&loop);
    http_server_free(server);
    access_free(access);
    loop_fini(&loop);
    config_free(config);
    return 0;
}
