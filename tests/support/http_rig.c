#include "tests/support/http_rig.h"

#include <unistd.h>

static void echo(struct http_request *request)
{
    const char *q = http_query(request, "q"), *user = request->identity.user;
    struct buf body = {0};
    buf_printf(&body, "%s|%s|%s|%s|%s", request->params[0].data, request->params[1].data,
               q ? q : "", request->body.data, user ? user : "");
    http_add_header(request, "X-Echo", q ? q : "");
    http_respond(request, 200, "text/plain", &body);
}

static void large(struct http_request *request)
{
    http_add_header(request, "cache-control", "max-age=5");
    http_respond_static(request, 200, "text/plain", bytes_str(text_repeat("~", RIG_LARGE_SIZE)));
}

static void release(void *owner)
{
    struct rig *rig = owner;
    rig->releases++;
    rig->held = NULL;
}

static void later(struct http_request *request)
{
    struct rig *rig = request->context;
    rig->held = request;
    http_defer(request, release, rig);
}

static enum http_flow pull(void *owner, struct batch *batch, size_t budget)
{
    (void)budget;
    struct rig *rig = owner;
    if (rig->next_piece)
        batch_borrow(batch, bytes_str(rig->next_piece), NULL, free);
    rig->next_piece = NULL;
    return rig->next_flow;
}

static void stream(struct http_request *request)
{
    static const struct http_source source = {pull, release};
    struct rig *rig = request->context;
    rig->held = request;
    rig->next_flow = HTTP_FLOW_WAIT;
    http_stream(request, 200, "text/plain", &source, rig);
}

static const struct http_route routes[] = {
    {"GET", "/echo/{a}/{b...}", HTTP_FOR_ANY_ROLE, echo},
    {"POST", "/echo/{a}/{b...}", HTTP_FOR_ANY_ROLE, echo},
    {"GET", "/admin", HTTP_FOR_ADMIN, echo},
    {"GET", "/open", HTTP_FOR_ANYONE, echo},
    {"POST", "/open", HTTP_FOR_ANYONE, echo},
    {"GET", "/large", HTTP_FOR_ANYONE, large},
    {"GET", "/later", HTTP_FOR_ADMIN, later},
    {"GET", "/stream", HTTP_FOR_ANY_ROLE, stream},
};

static void stop_at_exit(int status, void *context)
{
    (void)status;
    struct rig *rig = context;
    gate_close(&rig->gate);
    http_server_free(rig->server);
}

static void follow_config(struct rig *rig)
{
    rig->listener.config = rig->gate.config->listeners;
    rig->listener.limits = &rig->gate.config->limits;
}

struct rig *rig_start(const char *yaml)
{
    struct rig *rig = scratch_alloc(sizeof *rig);
    gate_open(&rig->gate, yaml);
    follow_config(rig);
    rig->listener.loop = &rig->gate.loop;
    rig->server = http_server_new(
        rig->gate.access,
        &(struct http_service){.routes = routes, .route_count = COUNT_OF(routes), .context = rig});
    on_exit(stop_at_exit, rig);
    rig_connect(rig);
    return rig;
}

void rig_reload(struct rig *rig, const char *yaml)
{
    gate_use(&rig->gate, yaml);
    follow_config(rig);
    http_server_review(rig->server);
    gate_forget_old_config(&rig->gate);
}

void rig_connect(struct rig *rig)
{
    int fds[2];
    cr_assert(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds));
    rig->fd = fds[0];
    rig->has_ended = false;
    rig->conn = conn_new(&rig->gate.loop, &rig->listener, fds[1]);
    cr_assert(http_server_welcome(rig->server, rig->conn));
}

void rig_hang_up(struct rig *rig)
{
    close(rig->fd);
    rig->fd = -1;
    rig_say(rig, "");
}

const char *rig_say(struct rig *rig, const char *text)
{
    enum { QUIET_PASSES = 5, READ_SIZE = 65536 };
    struct bytes out = bytes_str(text);
    struct buf in = {0};
    for (int quiet = 0; quiet < QUIET_PASSES; quiet++) {
        ssize_t sent = out.len ? send(rig->fd, out.data, out.len, MSG_NOSIGNAL) : 0;
        out = bytes_skip(out, sent > 0 ? (size_t)sent : 0);
        ev_run(rig->gate.loop.ev, EVRUN_NOWAIT);
        ssize_t got = read(rig->fd, buf_reserve(&in, READ_SIZE), READ_SIZE);
        in.len += got > 0 ? (size_t)got : 0;
        rig->has_ended |= !got;
        quiet = sent > 0 || got > 0 ? 0 : quiet;
    }
    return (const char *)scratch_take(&in).data;
}

static const char *await_after(struct rig *rig, const char *all, const char *part)
{
    for (mono_ns start = clock_now(); !strstr(all, part);
         all = textf("%s%s", all, rig_say(rig, "")))
        cr_assert(!rig->has_ended && keep_waiting(start), "no \"%s\" in \"%s\"", part, all);
    return all;
}

const char *rig_await(struct rig *rig, const char *part)
{
    return await_after(rig, "", part);
}

const char *rig_ask(struct rig *rig, const char *text, int status)
{
    rig_connect(rig);
    const char *answer = await_after(rig, rig_say(rig, text), "\r\n\r\n");
    cr_assert_eq(strtol(answer + strlen("HTTP/1.1 "), NULL, 10), status, "%.300s\ngave %.900s",
                 text, answer);
    return answer;
}

const char *rig_let_pass(struct rig *rig, uint64_t span)
{
    rig->gate.loop.now += span;
    return rig_say(rig, "");
}
