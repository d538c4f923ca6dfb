#include "broker/config/plugin.h"
#include "broker/config/schema.h"

#include <stdlib.h>

/* A name labels its policy's totals, so if the file has a "default" the built-in one gives way. */
static bool name_plain_apart(struct reader *reader, struct config_whole *whole)
{
    const char **name = &whole->config.plain.name;
    while (*name && names_find(&whole->policies, bytes_str(*name)))
        *name = reader_printf(reader, reader->result, "%s-unmatched", *name);
    return *name;
}

/* Builds the config from the reader's tree, and finishes the reader. */
static struct config *build(struct reader *reader, const struct node *root,
                            plugin_loader *load_plugin)
{
    struct config_whole *whole = root ? calloc(1, sizeof *whole) : NULL;
    if (!whole) {
        reader_fail(reader, 0, "out of memory");
        reader_fini(reader);
        return NULL;
    }
    struct config *config = &whole->config;
    config->throttlers = throttlers_built_in;
    whole->load_plugin = load_plugin;
    whole->clock_offset = clock_wall() - clock_now();
    struct schema_context context = {&config->throttlers, whole->clock_offset, whole};
    reader->result = &whole->arena;
    reader->context = &context;
    if (reader->path)
        config->path = reader_printf(reader, reader->result, "%s", reader->path);
    bool is_read = settings_read(reader, &schema_root, root, config) && !reader->failed &&
                   name_plain_apart(reader, whole);
    reader->context = NULL;
    reader_fini(reader);
    if (is_read)
        return config;
    config_free(config);
    return NULL;
}

struct config *config_load(const char *path, struct buf *error)
{
    if (!path)
        return config_parse(BYTES(""), NULL, error);
    struct reader reader = {.path = path, .error = error};
    return build(&reader, reader_load_file(&reader), plugin_load);
}

struct config *config_parse(struct bytes text, const char *path, struct buf *error)
{
    struct reader reader = {.path = path, .error = error};
    return build(&reader, reader_load_yaml(&reader, text), NULL);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    struct config_whole *whole = CONTAINER_OF(config, struct config_whole, config);
    names_fini(&whole->listeners);
    names_fini(&whole->roles);
    names_fini(&whole->users);
    names_fini(&whole->policies);
    arena_fini(&whole->arena);
    free(whole);
}

const struct user *config_find_user(const struct config *config, struct bytes name)
{
    return names_find(&config_whole_of(config)->users, name);
}

const struct role *config_find_role(const struct config *config, struct bytes name)
{
    return names_find(&config_whole_of(config)->roles, name);
}

const struct listener_config *config_find_listener(const struct config *config, const char *name)
{
    return names_find(&config_whole_of(config)->listeners, bytes_str(name));
}

const struct policy *config_match_policy(const struct config *config,
                                         const struct policy_subject *subject)
{
    for (size_t i = 0; i < config->policy_count; i++)
        if (!policy_mismatch(&config->policies[i], subject).key)
            return &config->policies[i];
    return &config->plain;
}
