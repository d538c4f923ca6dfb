/* The top of the file, with `limits:`, `log:` and `plugins:`. */
#include "broker/config/schema.h"

/* A fixed header of five bytes, and the most that its length field can say. */
#define MQTT_LARGEST_PACKET (5 + 268435455)

#define LIMIT(field) SETTING(struct limits, field, setting_number)
#define OPEN_LIMIT(field) LIMIT(field), .unlimited = UNLIMITED

static const struct setting limits_rows[] = {
    {LIMIT(max_packet_size), .unit = UNIT_SIZE, .max = MQTT_LARGEST_PACKET,
     .unlimited = MQTT_LARGEST_PACKET, .initial = "16MiB",
     .doc = "The largest packet that a client may send."},
    {OPEN_LIMIT(max_queued_bytes), .unit = UNIT_SIZE, .initial = "1GiB",
     .doc = "Memory for all queues together; the largest overflow first."},
    {OPEN_LIMIT(max_stored_bytes), .unit = UNIT_SIZE, .initial = "16GiB",
     .doc = "The QoS 1 and 2 backlogs of all persistent sessions together."},
    {OPEN_LIMIT(max_keepalive), .unit = UNIT_DURATION, .min = SECOND, .max = UINT16_MAX * SECOND,
     .initial = "unlimited", .doc = "The longest keepalive that a client may have."},
    {LIMIT(receive_maximum), .max = UINT16_MAX, .unlimited = UINT16_MAX, .initial = "1024",
     .doc = "Most QoS 1 and 2 messages from one client that are not yet acknowledged."},
    {OPEN_LIMIT(max_connections), .initial = "1000000",
     .doc = "Most connections; the limit on file descriptors may be lower."},
    {OPEN_LIMIT(handshake_timeout), .unit = UNIT_DURATION, .initial = "10s",
     .doc = "How long a new connection may take to say who it is."},
    {OPEN_LIMIT(max_subscriptions), .initial = "100000",
     .doc = "Most subscriptions for one client."},
    {OPEN_LIMIT(max_subscription_bytes), .unit = UNIT_SIZE, .initial = "64MiB",
     .doc = "Memory for one client's subscriptions."},
    {LIMIT(max_topic_depth), .max = 1024, .initial = "128",
     .doc = "Most levels in a topic or a filter."},
    {LIMIT(max_topic_aliases), .max = UINT16_MAX, .unlimited = UINT16_MAX, .initial = "128",
     .doc = "Most topic aliases for one client, each way."},
    {OPEN_LIMIT(max_retained_bytes), .unit = UNIT_SIZE, .initial = "1GiB",
     .doc = "Memory for all retained messages."},
    {OPEN_LIMIT(max_table_bytes), .unit = UNIT_SIZE, .initial = "8GiB",
     .doc = "Memory for the rows of all tables."},
    {OPEN_LIMIT(max_sort_bytes), .unit = UNIT_SIZE, .initial = "256MiB",
     .doc = "Memory for the rows that one ORDER BY has to hold."},
    {OPEN_LIMIT(max_offline_sessions), .initial = "1000000",
     .doc = "Most sessions kept for clients that are not connected."},
    {OPEN_LIMIT(max_overrides), .initial = "10000", .doc = "Most client ids with an override."},
    {OPEN_LIMIT(max_session_expiry), .unit = UNIT_DURATION, .min = SECOND, .initial = "unlimited",
     .doc = "The longest that a session outlives its connection."},
    {OPEN_LIMIT(max_http_header_size), .unit = UNIT_SIZE, .initial = "32KiB",
     .doc = "The request line and headers of one HTTP request."},
    {OPEN_LIMIT(max_incoming_bytes), .unit = UNIT_SIZE, .initial = "256MiB",
     .doc = "Memory for all HTTP bodies, and as much for input from peers not yet connected."},
    {OPEN_LIMIT(max_password_checks), .initial = "1024",
     .doc = "Most passwords waiting to be checked at one time, and as many tokens."},
    {OPEN_LIMIT(http_idle_timeout), .unit = UNIT_DURATION, .initial = "60s",
     .doc = "How long an HTTP connection may go with no request, or without reading its answer."},
};

static const struct settings_table limits_table = SETTINGS_TABLE(struct limits, limits_rows, NULL);

static const char *const level_words[] = {"debug", "info", "warning", "error", NULL};
static const char *const format_words[] = {"text", "json", NULL};

static const struct setting log_rows[] = {
    {SETTING(struct log_config, level, setting_choice), .words = level_words, .initial = "info",
     .doc = "The least severe level that is logged."},
    {SETTING(struct log_config, format, setting_choice), .words = format_words, .initial = "text",
     .doc = "How each line is written."},
    {SETTING(struct log_config, max_lines_per_second, setting_number), .unlimited = UNLIMITED,
     .initial = "100", .doc = "Most lines a second at each level; the rest are counted."},
};

static const struct settings_table log_table = SETTINGS_TABLE(struct log_config, log_rows, NULL);

static bool read_plugin(struct reader *reader, const struct setting *row, const struct node *node,
                        void *field)
{
    struct config_whole *whole = schema_whole(reader);
    return setting_path.read(reader, row, node, field) &&
           (!whole->load_plugin || whole->load_plugin(reader, node->line, *(const char **)field,
                                                      &whole->config.throttlers));
}

static const struct setting_type plugin = {.read = read_plugin, .size = sizeof(char *)};

/* Setting any access key, even to an empty list, ends "anyone may do anything". */
static bool read_access(struct reader *reader, const struct setting *row, const struct node *node,
                        void *field)
{
    schema_whole(reader)->config.has_access_rules = true;
    return (row->item ? &setting_list : &setting_optional)->read(reader, row, node, field);
}

static const struct setting_type access_key = {.read = read_access};

#define ROOT(field, type) SETTING(struct config, field, type)
#define LIST_OF(its_table) .item = &setting_struct, .table = &its_table

/* Each row comes after those that it refers to. */
static const struct setting root_rows[] = {
    {ROOT(data_dir, setting_path), .initial = "weir-data",
     .doc = "The folder that the broker keeps its data in."},
    {ROOT(limits, setting_struct), .table = &limits_table, .may_be_blank = true,
     .doc = "Limits for the whole broker."},
    {ROOT(log, setting_struct), .table = &log_table, .may_be_blank = true,
     .doc = "What goes to standard error."},
    {ROOT(plugins, setting_list), .item = &plugin, .may_be_blank = true,
     .doc = "Shared objects that add throttlers."},
    {ROOT(anonymous, access_key), .table = &schema_anonymous,
     .doc = "The rights of a client that does not say who it is; it has a role's keys."},
    {ROOT(roles, access_key), LIST_OF(schema_role), .doc = "Named sets of rights."},
    {ROOT(users, access_key), LIST_OF(schema_user),
     .doc = "Who may connect with a password or a certificate."},
    {ROOT(tokens, access_key), .table = &schema_tokens,
     .doc = "Accepts JSON Web Tokens, whose sub is the user and whose role is the role."},
    {ROOT(listeners, schema_listeners), LIST_OF(schema_listener),
     .doc = "Where the broker accepts connections."},
    {ROOT(policies, setting_list), LIST_OF(schema_policy), .may_be_blank = true,
     .doc = "How clients' queues are run; the first policy that matches wins."},
    {ROOT(tables, setting_list), LIST_OF(schema_table), .may_be_blank = true,
     .doc = "Typed views of topics, which can be scanned and queried."},
};

static bool finish_root(struct reader *reader, const struct node *node, void *object)
{
    (void)node;
    return settings_read(reader, &schema_policy, NULL, &((struct config *)object)->plain);
}

const struct settings_table schema_root = SETTINGS_TABLE(struct config, root_rows, finish_root);
