/* The table of settings, and what the files that make it up share. */
#pragma once

#include "broker/config/config.h"
#include "broker/config/names.h"
#include "settings/settings.h"

#define SCHEMA_ANONYMOUS "anonymous"

/* Adds the throttlers of a shared object to `set`, or reports why not. */
typedef bool plugin_loader(struct reader *reader, unsigned line, const char *path,
                           struct throttlers *set);

/* A config with what only this folder needs. */
struct config_whole {
    struct config config;
    struct arena arena;
    struct names listeners, roles, users, policies;
    plugin_loader *load_plugin; /* NULL loads none */
    uint64_t clock_offset;
    size_t tables_read;
};

static inline const struct config_whole *config_whole_of(const struct config *config)
{
    return CONTAINER_OF(config, const struct config_whole, config);
}

/* The `context` of a reader. */
struct schema_context {
    const struct throttlers *throttlers;
    uint64_t clock_offset;
    struct config_whole *whole; /* NULL for a patch */
};

static inline struct config_whole *schema_whole(const struct reader *reader)
{
    return ((const struct schema_context *)reader->context)->whole;
}

extern const struct settings_table schema_root, schema_listener, schema_role, schema_anonymous,
    schema_user, schema_tokens, schema_policy, schema_conflate_rule, schema_queue, schema_table;

/* A list of topic filters; `item` is one of the two below. */
extern const struct setting_type schema_filters;
extern const struct setting_type schema_filter, schema_conflate_item;
/* For `check`. A role's filters may hold %c and %u. */
const char *schema_check_filter(const char *text);
const char *schema_check_role_filter(const char *text);

#define SCHEMA_CONFLATE                                                         \
    .name = "conflate", .type = &schema_filters, .item = &schema_conflate_item, \
    .table = &schema_conflate_rule, .check = schema_check_filter,               \
    .doc = "Topics on which a waiting message is replaced by a newer one."

/* A struct schema, from a map of names to types. */
extern const struct setting_type schema_columns;

/* A struct throttle_spec. Its keys depend on the throttlers at hand, so its table is built. */
extern const struct setting_type schema_throttle;

struct throttle_table {
    struct settings_table table;
    struct setting rows[THROTTLERS_MAX + 2];
};

void schema_build_throttle_table(struct throttle_table *out, const struct throttlers *set);
/* Whether `name` is a key of `throttle` that no throttler may take. */
bool schema_is_throttle_option(const char *name);

/* It supplies the default listeners, and refuses one that would be open to anyone. */
extern const struct setting_type schema_listeners;
