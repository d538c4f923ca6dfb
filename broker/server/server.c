#include "broker/server/server.h"

#include "base/version.h"
#include "broker/mqtt/client.h"
#include "broker/net/tls.h"
#include "broker/server/setup.h"
#include "broker/session/restore.h"
#include "broker/table/define.h"

#include <sys/resource.h>

/* Descriptors kept back from clients: for files, and for telling those over the limit so. */
enum { SPARE_DESCRIPTORS = 128 };

/* How long clients get to take their last packets when the broker stops. */
#define STOP_GRACE SECOND
#define STOP_POLL (5 * MILLISECOND)

bool server_check(const char *path, struct buf *error)
{
    struct setup setup;
    bool is_good = setup_load(&setup, path, error);
    setup_fini(&setup);
    return is_good;
}

static size_t raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur - min_u64(limit.rlim_cur / 2, SPARE_DESCRIPTORS);
}

/* Everything but the hub. Afterwards `setup` holds what was replaced. */
static void put_in_force(struct server *server, struct setup *setup)
{
    struct config *config = setup->config;
    setup->config = server->config;
    server->config = config;
    server->log.level = config->log.level;
    server->log.format = config->log.format;
    server->log.max_lines_per_second = config->log.max_lines_per_second;
    access_use(server->access, config, setup->keys);
    setup->keys = NULL;
    for (size_t i = 0; i < config->listener_count; i++) {
        struct listener *listener = &server->listeners[i];
        struct ssl_ctx_st *tls = setup->tls[i];
        setup->tls[i] = listener->tls;
        listener->tls = tls;
        listener->config = &config->listeners[i];
        listener->limits = &config->limits;
    }
}

static enum reload reload(struct server *server, struct setup *setup, struct buf *error)
{
    if (!setup_load(setup, server->config->path, error))
        return RELOAD_BAD_CONFIG;
    if (setup_needs_restart(server->config, setup->config, error))
        return RELOAD_NEEDS_RESTART;
    struct plan *plan;
    if (!define_plan_all(&plan, &server->tables, setup->config, error))
        return RELOAD_BAD_CONFIG;
    struct tally *tallies = hub_prepare(setup->config);
    if (!tallies) {
        define_give_up(plan);
        buf_printf(error, "out of memory");
        return RELOAD_BAD_CONFIG;
    }
    define_carry_out(plan);
    put_in_force(server, setup);
    hub_reconfigure(&server->hub, server->config, tallies);
    queries_review(&server->api.queries);
    loop_flush(&server->loop); /* a query that has lost its rights says so before it is cut */
    http_server_review(server->http);
    return RELOAD_DONE;
}

enum reload server_reload(struct server *server, struct buf *error)
{
    struct setup setup;
    enum reload outcome = reload(server, &setup, error);
    setup_fini(&setup);
    server->hub.has_reload_failed = outcome != RELOAD_DONE;
    if (outcome == RELOAD_DONE)
        log_info(&server->log, "reloaded", "reloaded %s",
                 server->config->path ? server->config->path : "the defaults");
    else
        log_error(&server->log, "reload_failed", "reload changed nothing: %.*s",
                  BYTES_ARG(buf_bytes(error)));
    return outcome;
}

static void stop_when_quiet(struct timer *timer, mono_ns now)
{
    struct server *server = CONTAINER_OF(timer, struct server, stop_timer);
    if (now < server->stop_by && loop_has_unsent(&server->loop))
        timer_set(&server->loop.timers, timer, now + STOP_POLL);
    else
        loop_stop(&server->loop);
}

static void begin_stopping(struct server *server)
{
    if (server->stop_by)
        return;
    log_info(&server->log, "stopping", "stopping");
    for (size_t i = 0; i < server->config->listener_count; i++)
        listener_close(&server->listeners[i]);
    for (struct session *session = server->hub.sessions; session; session = session->hh.next)
        if (session->attachment)
            session->attachment->ops->close(session->attachment, MQTT_SERVER_SHUTTING_DOWN,
                                            "the broker is stopping");
    server->stop_by = server->loop.now + STOP_GRACE;
    server->stop_timer.fire = stop_when_quiet;
    timer_set(&server->loop.timers, &server->stop_timer, server->loop.now + STOP_POLL);
}

static void on_signal(struct ev_loop *ev, ev_signal *watcher, int events)
{
    (void)ev, (void)events;
    struct buf error = {0};
    if (watcher->signum == SIGHUP)
        server_reload(watcher->data, &error);
    else
        begin_stopping(watcher->data);
    buf_fini(&error);
}

static void watch_signals(struct server *server)
{
    const int numbers[COUNT_OF(server->signals)] = {SIGHUP, SIGTERM, SIGINT};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        ev_signal_init(&server->signals[i], on_signal, numbers[i]);
        server->signals[i].data = server;
        ev_signal_start(server->loop.ev, &server->signals[i]);
    }
}

static bool open_listeners(struct server *server, struct buf *error)
{
    const struct config *config = server->config;
    for (size_t i = 0; i < config->listener_count; i++) {
        struct listener *listener = &server->listeners[i];
        listener->loop = &server->loop;
        bool is_http = listener->config->protocol == PROTOCOL_HTTP;
        listener->welcome = is_http ? http_server_welcome : client_accept;
        listener->context = is_http ? (void *)server->http : &server->hub;
        if (!listener_open(listener, error))
            return false;
        log_info(&server->log, "listening", "listening on %s (%s%s)", listener->address,
                 is_http ? "http" : "mqtt", listener->tls ? ", TLS" : "");
    }
    return true;
}

static bool accept_websocket(void *hub, struct conn *conn, struct conn_framing *framing,
                             struct bytes token, bool is_forwarded)
{
    return client_accept_upgraded(hub, conn, framing, token, is_forwarded);
}

static enum reload reload_for_api(struct api *api, struct buf *error)
{
    return server_reload(CONTAINER_OF(api, struct server, api), error);
}

static bool start_http(struct server *server)
{
    static const char *const subprotocols[] = {"mqtt", NULL};
    server->api =
        (struct api){.hub = &server->hub, .tables = &server->tables, .reload = reload_for_api};
    queries_init(&server->api.queries);
    surveyor_init(&server->api.surveyor, &server->hub);
    const struct http_service service = {
        .routes = api_routes,
        .route_count = api_route_count,
        .context = &server->api,
        .websocket = {"/mqtt", subprotocols, accept_websocket, &server->hub},
    };
    server->http = http_server_new(server->access, &service);
    return server->http != NULL;
}

static bool assemble(struct server *server, struct setup *setup)
{
    server->has_loop = loop_init(&server->loop, &server->log);
    server->listeners = calloc(setup->config->listener_count + 1, sizeof *server->listeners);
    if (!server->has_loop || !server->listeners || !(server->access = access_new(&server->loop)))
        return false;
    put_in_force(server, setup);
    server->loop.max_conns = raise_descriptor_limit();
    server->has_hub = hub_init(&server->hub, &server->loop, server->access, server->config);
    return server->has_hub && start_http(server);
}

/* Sessions may be owed rows, and a new table takes over retained messages: hence this order. */
static bool restore(struct server *server, struct buf *error)
{
    struct plan *plan;
    if (!tables_open(&server->tables, &server->hub, server->store, error) ||
        !restore_hub(&server->hub, server->store, server->listeners, error) ||
        !define_plan_all(&plan, &server->tables, server->config, error))
        return false;
    define_carry_out(plan);
    if (plan) /* no watermark may name a table that a crash could undo */
        store_flush(server->store);
    return true;
}

bool server_init(struct server *server, const char *path, struct buf *error)
{
    *server = (struct server){.log.file = stderr};
    struct setup setup;
    bool is_loaded = setup_load(&setup, path, error);
    bool is_assembled = is_loaded && assemble(server, &setup);
    setup_fini(&setup);
    if (is_loaded && !is_assembled)
        buf_printf(error, "cannot start: out of memory or of file descriptors");
    if (!is_assembled)
        return false;
    server->store = store_open(&server->loop, server->config->data_dir, error);
    if (!server->store || !restore(server, error))
        return false;
    watch_signals(server);
    return open_listeners(server, error);
}

bool server_run(struct server *server)
{
    log_info(&server->log, "ready", "weir " WEIR_VERSION " is ready");
    loop_run(&server->loop);
    loop_close_all(&server->loop);
    return hub_save(&server->hub);
}

void server_fini(struct server *server)
{
    if (server->has_loop)
        loop_close_all(&server->loop);
    if (server->http)
        surveyor_fini(&server->api.surveyor);
    http_server_free(server->http);
    if (server->has_hub)
        hub_fini(&server->hub);
    tables_fini(&server->tables);
    if (server->store)
        store_close(server->store);
    for (size_t i = 0; server->config && i < server->config->listener_count; i++) {
        listener_close(&server->listeners[i]);
        tls_context_free(server->listeners[i].tls);
    }
    free(server->listeners);
    if (server->access)
        access_free(server->access);
    if (server->has_loop)
        loop_fini(&server->loop);
    if (server->config)
        config_free(server->config);
}
