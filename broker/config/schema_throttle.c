/* `throttle:`, whose keys are the throttlers at hand and two options that they share. */
#include "broker/config/schema.h"

#include <json-c/json.h>

#define DEFAULT_BURST_NS (20 * MILLISECOND)
#define DEFAULT_BUFFER_BYTES (16 << 10)

/* What the built table describes. A value of 0 is a throttler that is not set. */
struct throttle_values {
    uint64_t burst, buffer_size;
    uint64_t values[THROTTLERS_MAX];
};

enum { BURST, BUFFER_SIZE };

static const struct setting options[] = {
    [BURST] = {SETTING(struct throttle_values, burst, setting_number), .unit = UNIT_DURATION,
               .may_be_zero = true, .initial = "20ms",
               .doc = "How much of a per-second rate a client may save up."},
    [BUFFER_SIZE] = {SETTING(struct throttle_values, buffer_size, setting_number),
                     .unit = UNIT_SIZE, .initial = "16KiB",
                     .doc = "How much each buffer_interval may hold."},
};

bool schema_is_throttle_option(const char *name)
{
    return !strcmp(name, options[BURST].name) || !strcmp(name, options[BUFFER_SIZE].name);
}

static void start_table(struct throttle_table *out)
{
    out->table = (struct settings_table){out->rows, 0, sizeof(struct throttle_values), NULL};
}

static void add_row(struct throttle_table *out, struct setting row)
{
    out->rows[out->table.count++] = row;
}

static struct setting row_of(const struct weir_throttler *throttler, size_t index)
{
    static const enum unit units[] = {[WEIR_UNIT_COUNT] = UNIT_COUNT,
                                      [WEIR_UNIT_SIZE] = UNIT_SIZE,
                                      [WEIR_UNIT_DURATION] = UNIT_DURATION,
                                      [WEIR_UNIT_RATE] = UNIT_RATE};
    return (struct setting){
        .name = throttler->name,
        .type = &setting_number,
        .offset = offsetof(struct throttle_values, values) + index * sizeof(uint64_t),
        .unit = units[throttler->unit],
        .unlimited = UNLIMITED,
        .doc = throttler->doc,
    };
}

void schema_build_throttle_table(struct throttle_table *out, const struct throttlers *set)
{
    start_table(out);
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i] != &throttler_unthrottled)
            add_row(out, row_of(set->items[i], i));
    add_row(out, options[BURST]);
    add_row(out, options[BUFFER_SIZE]);
}

static bool read_throttle(struct reader *reader, const struct setting *row, const struct node *node,
                          void *field)
{
    const struct schema_context *context = reader->context;
    const struct throttlers *set = context->throttlers;
    if (node->kind == NODE_TEXT && !strcasecmp(node->text, throttler_unthrottled.name))
        return true;
    if (node->kind != NODE_MAP)
        return settings_refuse(reader, row, node,
                               "expected unthrottled, or throttlers such as "
                               "{\"messages_per_second\": 10}");
    struct throttle_table built;
    struct throttle_values read = {0};
    schema_build_throttle_table(&built, set);
    if (!settings_read(reader, &built.table, node, &read))
        return false;
    struct throttle_spec *spec = field;
    bool names_a_throttler = false;
    for (size_t i = 0; i < set->count; i++) {
        names_a_throttler |= read.values[i] != 0;
        if (!read.values[i] || read.values[i] == UNLIMITED)
            continue;
        if (spec->count == THROTTLE_MAX_LIMITS)
            return reader_fail(reader, node->line, "throttle may set at most %d throttlers",
                               THROTTLE_MAX_LIMITS);
        spec->limits[spec->count++] = (struct throttle_limit){set->items[i], read.values[i]};
    }
    for (size_t i = 0; i < COUNT_OF(options) && !names_a_throttler; i++)
        if (node_value(node, options[i].name))
            return reader_fail(reader, node_line_of(node, options[i].name),
                               "%s limits nothing by itself; add a throttler such as %s",
                               options[i].name,
                               i == BURST ? "messages_per_second" : "buffer_interval");
    spec->burst_ns = read.burst;
    spec->buffer_bytes = read.buffer_size;
    spec->clock_offset = context->clock_offset;
    return true;
}

/* An option that has its default is left out. */
static struct json_object *write_throttle(const struct setting *row, const void *field)
{
    (void)row;
    const struct throttle_spec *spec = field;
    if (!spec->count)
        return json_object_new_string(throttler_unthrottled.name);
    struct throttle_table built;
    struct throttle_values values = {spec->burst_ns, spec->buffer_bytes, {0}};
    start_table(&built);
    for (size_t i = 0; i < spec->count; i++) {
        add_row(&built, row_of(spec->limits[i].throttler, i));
        values.values[i] = spec->limits[i].value;
    }
    if (spec->burst_ns != DEFAULT_BURST_NS)
        add_row(&built, options[BURST]);
    if (spec->buffer_bytes != DEFAULT_BUFFER_BYTES)
        add_row(&built, options[BUFFER_SIZE]);
    return settings_write(&built.table, &values);
}

const struct setting_type schema_throttle = {read_throttle, write_throttle, 0, false};
