#include "broker/server/setup.h"

#include "broker/net/tls.h"

bool setup_load(struct setup *setup, const char *path, struct buf *error)
{
    *setup = (struct setup){.config = config_load(path, error)};
    const struct config *config = setup->config;
    if (!config || !(setup->keys = access_keys_load(config, error)))
        return false;
    setup->tls = calloc(config->listener_count + 1, sizeof(struct ssl_ctx_st *));
    if (!setup->tls) {
        buf_printf(error, "out of memory");
        return false;
    }
    for (; setup->tls_count < config->listener_count; setup->tls_count++) {
        const struct tls_config *tls = config->listeners[setup->tls_count].tls;
        if (tls && !(setup->tls[setup->tls_count] = tls_context_new(tls, error)))
            return false;
    }
    return true;
}

void setup_fini(struct setup *setup)
{
    for (size_t i = 0; i < setup->tls_count; i++)
        tls_context_free(setup->tls[i]);
    free(setup->tls);
    if (setup->keys)
        access_keys_free(setup->keys);
    if (setup->config)
        config_free(setup->config);
}

static const char *changed_listener_key(const struct listener_config *current,
                                        const struct listener_config *next)
{
    if (current->protocol != next->protocol)
        return "protocol";
    if (memcmp(&current->socket_address, &next->socket_address, sizeof next->socket_address) != 0)
        return "address";
    return !current->tls != !next->tls ? "tls" : NULL;
}

bool setup_needs_restart(const struct config *current, const struct config *next, struct buf *error)
{
    size_t start = error->len;
    if (strcmp(current->data_dir, next->data_dir) != 0)
        buf_printf(error, "data_dir");
    else if (current->listener_count != next->listener_count)
        buf_printf(error, "the number of listeners");
    for (size_t i = 0; error->len == start && i < current->listener_count; i++) {
        const char *key = changed_listener_key(&current->listeners[i], &next->listeners[i]);
        if (key)
            buf_printf(error, "listeners[%zu].%s", i, key);
    }
    if (error->len == start && !error->failed)
        return false;
    buf_printf(error, " has changed, which needs a restart; undo that to reload the rest");
    return true;
}
