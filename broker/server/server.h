/* The whole broker: its parts put together, started, reloaded and stopped. */
#pragma once

#include "broker/api/api.h"
#include "broker/table/tables.h"

struct server {
    struct log log;
    struct loop loop;
    struct config *config;
    struct access *access;
    struct store *store;
    struct hub hub;
    struct tables tables;
    struct api api;
    struct http_server *http;
    struct listener *listeners; /* one for each in the config, in its order */
    ev_signal signals[3];
    struct timer stop_timer;
    mono_ns stop_by;
    bool has_loop, has_hub;
};

/* Reads the config and every file it names, and binds nothing. `path` may be NULL. */
bool server_check(const char *path, struct buf *error);
/* Call server_fini() whether or not it succeeds. */
bool server_init(struct server *server, const char *path, struct buf *error);
/* Serves until SIGTERM or SIGINT. Returns false if not everything could be saved then. */
bool server_run(struct server *server);
void server_fini(struct server *server);

/* Reads the file again and puts all of it in force, or none. Logs the outcome. */
enum reload server_reload(struct server *server, struct buf *error);
