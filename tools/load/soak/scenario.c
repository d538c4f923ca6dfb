#include "tools/load/soak/scenario.h"

#include "tools/load/dialect.h"
#include "tools/load/soak/payload.h"

#include <inttypes.h>
#include <json-c/json.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_"
#define COUNT(type, field) SETTING(type, field, setting_number), .unit = UNIT_COUNT
#define SIZE(type, field) SETTING(type, field, setting_number), .unit = UNIT_SIZE
#define SPAN(type, field) SETTING(type, field, setting_number), .unit = UNIT_DURATION
#define RATE(type, field) SETTING(type, field, setting_number), .unit = UNIT_RATE
#define DAY (SECOND * 24 * 60 * 60)

enum { MAX_CLIENTS = 999999, MAX_TOPICS = 10000000, MAX_FILTERS = 1000, MAX_LANES = 200000000 };

const char *const scenario_transports[] = {"mqtt", "mqtts", "ws", "wss", NULL};
static const char *const versions[] = {"3.1.1", "5", NULL};

static const char *check_name(const char *text)
{
    return strlen(text) > SCENARIO_MAX_NAME || text[strspn(text, NAME_LETTERS)]
               ? "expected at most 12 lower-case letters, digits and _"
               : NULL;
}

/* clang-format off */
/* Both kinds of group start with a struct group. */
#define GROUP_ROWS                                                                              \
    {SETTING(struct group, name, setting_text), .check = check_name, .is_required = true,       \
     .doc = "It names the group in client ids and reports."},                                   \
    {COUNT(struct group, count), .initial = "1", .max = MAX_CLIENTS},                           \
    {COUNT(struct group, qos), .may_be_zero = true, .max = 2},                                  \
    {SETTING(struct group, mqtt, setting_choice), .words = versions, .initial = "5"},           \
    {SETTING(struct group, transport, setting_choice), .words = scenario_transports}
/* clang-format on */

static const struct setting publisher_rows[] = {
    GROUP_ROWS,
    {RATE(struct publisher_group, messages_per_second), .initial = "10", .min = RATE_ONE / 1000,
     .max = 10000000 * RATE_ONE},
    {COUNT(struct publisher_group, burst), .initial = "1", .max = 1000000},
    {SIZE(struct publisher_group, size), .initial = "64", .min = PAYLOAD_MIN_BYTES,
     .max = MAX_PAYLOAD_BYTES},
    {SIZE(struct publisher_group, max_size), .max = MAX_PAYLOAD_BYTES},
    {COUNT(struct publisher_group, topics), .max = MAX_TOPICS},
    {RATE(struct publisher_group, skew), .may_be_zero = true, .max = 4 * RATE_ONE},
    {COUNT(struct publisher_group, max_in_flight), .initial = "20", .max = UINT16_MAX},
    {SETTING(struct publisher_group, retain, setting_flag)},
    {SETTING(struct publisher_group, table, setting_flag)},
};

static bool finish_publishers(struct reader *reader, const struct node *node, void *object)
{
    struct publisher_group *plan = object;
    plan->topics = plan->topics ? plan->topics : plan->group.count;
    plan->max_size = plan->max_size ? plan->max_size : plan->size;
    plan->retain |= plan->table;
    if (plan->topics < plan->group.count)
        return reader_fail(reader, node_line_of(node, "topics"),
                           "topics must be at least count, as a topic has one publisher");
    return plan->max_size >= plan->size ||
           reader_fail(reader, node_line_of(node, "max_size"), "max_size must be at least size");
}

static const struct settings_table publisher_table =
    SETTINGS_TABLE(struct publisher_group, publisher_rows, finish_publishers);

static const struct setting rate_rows[] = {
    {RATE(struct rates, messages_per_second), .min = RATE_ONE / 1000},
    {SIZE(struct rates, bytes_per_second)},
    {SPAN(struct rates, message_interval), .max = DAY},
    {SPAN(struct rates, buffer_interval), .max = DAY},
    {SPAN(struct rates, burst), .initial = "20ms", .may_be_zero = true, .max = DAY},
    {SIZE(struct rates, buffer_size), .initial = "16KiB"},
};

static bool finish_rates(struct reader *reader, const struct node *node, void *object)
{
    const struct rates *rates = object;
    return rates->messages_per_second || rates->bytes_per_second || rates->message_interval ||
           rates->buffer_interval ||
           reader_fail(reader, node->line, "throttle needs a limit such as messages_per_second");
}

static const struct settings_table rate_table =
    SETTINGS_TABLE(struct rates, rate_rows, finish_rates);

static const struct setting term_rows[] = {
    {SETTING(struct terms, throttle, setting_optional), .table = &rate_table},
    {SETTING(struct terms, conflate, setting_flag)},
    {SPAN(struct terms, interval), .max = DAY},
    {SETTING(struct terms, imposed, setting_flag)},
};

static bool finish_terms(struct reader *reader, const struct node *node, void *object)
{
    const struct terms *terms = object;
    return terms->conflate || !terms->interval ||
           reader_fail(reader, node_line_of(node, "interval"), "interval needs conflate: true");
}

static const struct settings_table term_table =
    SETTINGS_TABLE(struct terms, term_rows, finish_terms);

static const struct setting habit_rows[] = {
    {SPAN(struct habit, every), .min = 10 * MILLISECOND, .max = DAY},
    {SPAN(struct habit, lasts), .may_be_zero = true, .max = 600 * SECOND},
    {SETTING(struct habit, together, setting_flag)},
};

static bool finish_habit(struct reader *reader, const struct node *node, void *object)
{
    const struct habit *habit = object;
    return !node || habit->every > habit->lasts ||
           reader_fail(reader, node_line_of(node, "every"),
                       "%s needs an \"every\" that is longer than its \"lasts\"", node->key);
}

static const struct settings_table habit_table =
    SETTINGS_TABLE(struct habit, habit_rows, finish_habit);

static const struct setting subscriber_rows[] = {
    GROUP_ROWS,
    {SETTING(struct subscriber_group, from, setting_text), .is_required = true,
     .doc = "It names the group of publishers to subscribe to."},
    {COUNT(struct subscriber_group, topics), .max = MAX_FILTERS},
    {SETTING(struct subscriber_group, persistent, setting_flag)},
    {SIZE(struct subscriber_group, read_bytes_per_second), .min = 100, .max = UINT32_MAX},
    {SETTING(struct subscriber_group, stall, setting_struct), .table = &habit_table},
    {SETTING(struct subscriber_group, reconnect, setting_struct), .table = &habit_table},
    {SETTING(struct subscriber_group, policy, setting_struct), .table = &term_table},
    {SETTING(struct subscriber_group, retune, setting_list), .item = &setting_struct,
     .table = &term_table},
    {SETTING(struct subscriber_group, may_lose, setting_flag)},
    {SETTING(struct subscriber_group, may_be_disconnected, setting_flag)},
};

static bool finish_subscribers(struct reader *reader, const struct node *node, void *object)
{
    const struct scenario *scenario = reader->context;
    struct subscriber_group *plan = object;
    while (plan->source < scenario->publisher_count &&
           strcmp(scenario->publishers[plan->source].group.name, plan->from) != 0)
        plan->source++;
    if (plan->source == scenario->publisher_count)
        return reader_fail(reader, node_line_of(node, "from"), "no group of publishers is named %s",
                           reader_quote(reader, plan->from));
    const struct publisher_group *source = &scenario->publishers[plan->source];
    if (plan->topics > source->topics)
        return reader_fail(reader, node_line_of(node, "topics"), "%s has only %" PRIu64 " topics",
                           plan->from, source->topics);
    if (plan->policy.imposed && plan->retune_count)
        return reader_fail(reader, node_line_of(node, "retune"),
                           "retune would replace the imposed policy; remove one of the two");
    plan->has_wildcard = !plan->topics;
    plan->topics = plan->has_wildcard ? source->topics : plan->topics;
    plan->delivery_qos = min_u64(plan->group.qos, source->group.qos);
    bool conflates = plan->policy.conflate;
    for (size_t i = 0; i < plan->retune_count; i++)
        conflates |= plan->retune[i].conflate;
    plan->may_skip = conflates && plan->delivery_qos < 2;
    return plan->topics * plan->group.count <= MAX_LANES ||
           reader_fail(reader, node->line, "count times topics may be at most %d", MAX_LANES);
}

static const struct settings_table subscriber_table =
    SETTINGS_TABLE(struct subscriber_group, subscriber_rows, finish_subscribers);

static const struct setting scenario_rows[] = {
    {SPAN(struct scenario, duration), .initial = "60s", .min = SECOND,
     .max = SCENARIO_MAX_DURATION},
    {SPAN(struct scenario, patience), .initial = "30s", .min = SECOND, .max = DAY},
    {COUNT(struct scenario, seed), .initial = "1", .may_be_zero = true},
    {SIZE(struct scenario, max_memory_growth), .initial = "16MiB", .unlimited = UNLIMITED},
    {SPAN(struct scenario, reload_every), .min = 10 * MILLISECOND, .max = DAY},
    {SPAN(struct scenario, retune_every), .initial = "100ms", .min = MILLISECOND, .max = DAY},
    {SETTING(struct scenario, publishers, setting_list), .item = &setting_struct,
     .table = &publisher_table, .is_required = true, .doc = "It lists groups of publishers."},
    {SETTING(struct scenario, subscribers, setting_list), .item = &setting_struct,
     .table = &subscriber_table, .is_required = true, .doc = "It lists groups of subscribers."},
};

static bool finish_scenario(struct reader *reader, const struct node *node, void *object)
{
    (void)object;
    static const char *const keys[] = {"publishers", "subscribers"};
    const char *names[COUNT_OF(keys) * SCENARIO_MAX_GROUPS];
    size_t count = 0;
    for (size_t k = 0; k < COUNT_OF(keys); k++) {
        const struct node *list = node_value(node, keys[k]);
        if (!list->count || list->count > SCENARIO_MAX_GROUPS)
            return reader_fail(reader, list->line, "%s must list 1 to %d groups", keys[k],
                               SCENARIO_MAX_GROUPS);
        EACH_CHILD (group, list) {
            const struct node *name = node_value(group, "name");
            for (size_t i = 0; i < count; i++)
                if (!strcmp(names[i], name->text))
                    return reader_fail(reader, name->line, "two groups are named %s", name->text);
            names[count++] = name->text;
        }
    }
    return true;
}

static const struct settings_table scenario_table =
    SETTINGS_TABLE(struct scenario, scenario_rows, finish_scenario);

bool scenario_load(struct scenario *scenario, const char *path, struct buf *error)
{
    *scenario = (struct scenario){0};
    struct reader reader = {path, error, &scenario->arena, .context = scenario};
    const struct node *root = reader_load_file(&reader);
    bool is_read = root && settings_read(&reader, &scenario_table, root, scenario);
    reader_fini(&reader);
    return is_read;
}

void scenario_fini(struct scenario *scenario)
{
    arena_fini(&scenario->arena);
}

bool scenario_needs_api(const struct scenario *scenario)
{
    bool needs = scenario->reload_every;
    for (size_t i = 0; i < scenario->publisher_count; i++)
        needs |= scenario->publishers[i].table;
    for (size_t i = 0; i < scenario->subscriber_count; i++)
        needs |= scenario->subscribers[i].retune_count > 0;
    return needs;
}

void scenario_write_terms(struct buf *out, const struct terms *terms, const char *root)
{
    struct json_object *rates =
        terms->throttle ? settings_write(&rate_table, terms->throttle) : NULL;
    out->failed |= terms->throttle && !rates;
    buf_printf(out, "{\"throttle\":%s,\"conflate\":[",
               rates ? json_object_to_json_string(rates) : "\"unthrottled\"");
    if (terms->conflate)
        buf_printf(out, "{\"filter\":\"%s/#\",\"interval\":\"%s\"}", root,
                   units_format(UNIT_DURATION, terms->interval).text);
    buf_append(out, bytes_of("]}", sizeof "]}"));
    json_object_put(rates);
}
