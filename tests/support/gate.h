/* A loop with access control on it, for tests that step the loop themselves. */
#pragma once

#include "broker/access/access.h"
#include "tests/support/credentials.h"

#include <criterion/criterion.h>

struct gate {
    struct log log;
    struct loop loop;
    struct access *access;
    struct config *config, *old_config; /* the old one is for gate_forget_old_config() */
};

static inline struct config *gate_parse(const char *yaml)
{
    struct buf error = {0};
    struct config *config = config_parse(bytes_str(yaml), "weir.yaml", &error);
    cr_assert_not_null(config, "%.*s", BYTES_ARG(buf_bytes(&error)));
    return config;
}

static inline void gate_forget_old_config(struct gate *gate)
{
    if (gate->old_config)
        config_free(gate->old_config);
    gate->old_config = NULL;
}

static inline void gate_use(struct gate *gate, const char *yaml)
{
    gate_forget_old_config(gate);
    gate->old_config = gate->config;
    gate->config = gate_parse(yaml);
    struct buf error = {0};
    struct access_keys *keys = access_keys_load(gate->config, &error);
    cr_assert_not_null(keys, "%.*s", BYTES_ARG(buf_bytes(&error)));
    access_use(gate->access, gate->config, keys);
}

static inline void gate_open(struct gate *gate, const char *yaml)
{
    cr_assert(loop_init(&gate->loop, &gate->log));
    gate->loop.has_virtual_time = true;
    gate->access = access_new(&gate->loop);
    gate_use(gate, yaml);
}

static inline void gate_close(struct gate *gate)
{
    loop_close_all(&gate->loop);
    access_free(gate->access);
    loop_fini(&gate->loop);
    gate_forget_old_config(gate);
    config_free(gate->config);
}
