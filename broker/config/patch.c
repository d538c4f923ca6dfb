/* A client's request or an operator's override: some keys of a policy, as JSON. */
#include "broker/config/schema.h"

#include <stdlib.h>

static const struct allowance {
    size_t max_bytes, max_filters;
} allowances[] = {
    [PATCH_BY_CLIENT] = {64 << 10, 1024},
    [PATCH_BY_OPERATOR] = {1 << 20, 65536},
};

struct patch_whole {
    struct policy_patch patch;
    struct arena arena;
    struct throttle_spec throttle;
    struct conflate_rules conflate;
};

/* A client may set all of these but the last. */
static const struct setting patch_rows[] = {
    {SETTING(struct patch_whole, throttle, schema_throttle)},
    {SCHEMA_CONFLATE, .offset = offsetof(struct patch_whole, conflate)},
    {.name = "queue",
     .offset = offsetof(struct patch_whole, patch.queue),
     .type = &setting_optional,
     .table = &schema_queue},
};

static bool read_patch(struct reader *reader, struct bytes json, enum patch_author author,
                       struct patch_whole *whole)
{
    const struct allowance *allowance = &allowances[author];
    if (json.len > allowance->max_bytes)
        return reader_fail(reader, 0, "the policy has %zu bytes; the most is %s", json.len,
                           units_format(UNIT_SIZE, allowance->max_bytes).text);
    const struct node *root = reader_load_json(reader, json);
    if (!root)
        return false;
    const struct node *conflate = node_value(root, "conflate");
    if (conflate && conflate->count > allowance->max_filters)
        return reader_fail(reader, 0, "conflate has %zu filters; the most is %zu", conflate->count,
                           allowance->max_filters);
    struct settings_table table = SETTINGS_TABLE(struct patch_whole, patch_rows, NULL);
    table.count -= author == PATCH_BY_CLIENT;
    if (!settings_read(reader, &table, root, whole))
        return false;
    whole->patch.throttle = node_value(root, "throttle") ? &whole->throttle : NULL;
    whole->patch.conflate = conflate ? &whole->conflate : NULL;
    const char *copy = reader_printf(reader, reader->result, "%.*s", BYTES_ARG(json));
    whole->patch.json = bytes_str(copy);
    return copy;
}

struct policy_patch *config_parse_patch(const struct config *config, struct bytes json,
                                        enum patch_author author, struct buf *error)
{
    struct patch_whole *whole = calloc(1, sizeof *whole);
    if (!whole) {
        buf_append(error, BYTES("out of memory"));
        return NULL;
    }
    struct schema_context context = {
        .throttlers = author == PATCH_BY_CLIENT ? &throttlers_built_in : &config->throttlers,
        .clock_offset = config_whole_of(config)->clock_offset,
    };
    struct reader reader = {.error = error, .result = &whole->arena, .context = &context};
    bool is_read = read_patch(&reader, json, author, whole);
    reader_fini(&reader);
    if (is_read)
        return &whole->patch;
    policy_patch_free(&whole->patch);
    return NULL;
}

void policy_patch_free(struct policy_patch *patch)
{
    if (!patch)
        return;
    struct patch_whole *whole = CONTAINER_OF(patch, struct patch_whole, patch);
    arena_fini(&whole->arena);
    free(whole);
}
