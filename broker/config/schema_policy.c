/* `policies:` */
#include "broker/config/schema.h"

#include <inttypes.h>

static const char *const overflow_words[] = {"disconnect", "drop_oldest", "drop_newest", NULL};

#define QUEUE(field) SETTING(struct queue_policy, field, setting_number)

static const struct setting queue_rows[] = {
    {QUEUE(max_bytes), .unit = UNIT_SIZE, .unlimited = UNLIMITED, .initial = "64MiB",
     .doc = "Most bytes waiting in memory for one client."},
    {QUEUE(max_messages), .unlimited = UNLIMITED, .initial = "unlimited",
     .doc = "Most messages waiting for one client."},
    {QUEUE(max_stored_bytes), .unit = UNIT_SIZE, .unlimited = UNLIMITED, .initial = "1GiB",
     .doc = "Most bytes in a persistent session's QoS 1 and 2 backlog."},
    {QUEUE(max_in_flight), .max = UINT16_MAX, .unlimited = UINT16_MAX,
     .doc = "Most messages sent and not yet acknowledged; 32 with conflation, else 1024."},
    {SETTING(struct queue_policy, overflow, setting_choice), .words = overflow_words,
     .initial = "disconnect", .doc = "What happens when the queue is full."},
    {QUEUE(high_mark), .max = 100, .initial = "80",
     .doc = "The percentage of the nearest limit at which the queue raises an alarm."},
    {QUEUE(low_mark), .max = 99, .may_be_zero = true, .initial = "50",
     .doc = "The percentage at which the alarm is cleared."},
};

static bool finish_queue(struct reader *reader, const struct node *node, void *object)
{
    const struct queue_policy *queue = object;
    return queue->low_mark < queue->high_mark ||
           reader_fail(reader, node_line_of(node, "low_mark"),
                       "low_mark is %" PRIu64 "; set it below high_mark, which is %" PRIu64,
                       queue->low_mark, queue->high_mark);
}

const struct settings_table schema_queue =
    SETTINGS_TABLE(struct queue_policy, queue_rows, finish_queue);

#define MATCH(field) SETTING(struct policy_match, field, setting_text)

static const struct setting match_rows[] = {
    {MATCH(role), .doc = "A glob for the client's role."},
    {MATCH(user), .doc = "A glob for the client's user."},
    {MATCH(listener), .doc = "A glob for the name of the client's listener."},
    {MATCH(client_id), .doc = "A glob for the client id."},
};

/* A misspelt name would leave clients unthrottled without a sign. */
static bool check_literal(struct reader *reader, const struct node *match, const char *key,
                          const char *glob, const struct names *names)
{
    return !glob || strpbrk(glob, "*?[\\") || names_find(names, bytes_str(glob)) ||
           names_refuse(reader, names, key, node_line_of(match, key), glob);
}

static bool finish_match(struct reader *reader, const struct node *node, void *object)
{
    const struct policy_match *match = object;
    const struct config_whole *whole = schema_whole(reader);
    const struct role *anonymous = whole->config.anonymous;
    /* With no access rules, every client is anonymous. */
    bool is_anonymous = match->role && !strcmp(match->role, SCHEMA_ANONYMOUS) &&
                        (anonymous || !whole->config.has_access_rules);
    return (is_anonymous || check_literal(reader, node, "role", match->role, &whole->roles)) &&
           check_literal(reader, node, "listener", match->listener, &whole->listeners);
}

static const struct settings_table match_table =
    SETTINGS_TABLE(struct policy_match, match_rows, finish_match);

static const struct setting policy_rows[] = {
    {SETTING(struct policy, name, setting_text),
     .doc = "Shown in the API, the metrics and the log; policy-N for the Nth if left out."},
    {SETTING(struct policy, match, setting_struct), .table = &match_table,
     .doc = "Which clients get this policy; all of them if left out."},
    {SETTING(struct policy, throttle, schema_throttle), .initial = "unthrottled",
     .doc = "When the client's queue may send."},
    {SCHEMA_CONFLATE, .offset = offsetof(struct policy, conflate)},
    {SETTING(struct policy, priority, schema_filters), .item = &schema_filter,
     .check = schema_check_filter, .doc = "Topics that go ahead of the rest."},
    {SETTING(struct policy, queue, setting_struct), .table = &schema_queue, .may_be_blank = true,
     .doc = "The limits of the client's queue."},
};

static bool finish_policy(struct reader *reader, const struct node *node, void *object)
{
    struct config_whole *whole = schema_whole(reader);
    struct policy *policy = object;
    if (!node) {
        policy->name = "default";
        return true;
    }
    size_t position = names_count(&whole->policies) + 1;
    if (!policy->name)
        policy->name = reader_printf(reader, reader->result, "policy-%zu", position);
    return policy->name && names_add(reader, &whole->policies, "policy", node_line_of(node, "name"),
                                     policy->name, policy);
}

const struct settings_table schema_policy =
    SETTINGS_TABLE(struct policy, policy_rows, finish_policy);
