/* A config with everything that it needs loaded, so that putting it in force cannot fail. */
#pragma once

#include "broker/session/hub.h"

struct setup {
    struct config *config;
    struct access_keys *keys;
    struct ssl_ctx_st **tls; /* for each listener, or NULL where it has none */
    size_t tls_count;
};

/* Call setup_fini() either way; it frees the members that the caller has not set to NULL. */
bool setup_load(struct setup *setup, const char *path, struct buf *error);
void setup_fini(struct setup *setup);

/* Whether `next` changes what only a restart can. If so, `error` names the setting. */
bool setup_needs_restart(const struct config *current, const struct config *next,
                         struct buf *error);
