#include "broker/config/schema.h"

#include <fnmatch.h>

static bool holds(const char *glob, const char *value)
{
    /* The first test is for names such as "[::1]:1883". */
    return !glob || (value && (!strcmp(glob, value) || !fnmatch(glob, value, 0)));
}

const char *policy_mismatch(const struct policy *policy, const struct policy_subject *subject)
{
    if (!holds(policy->match.role, subject->role))
        return "role";
    if (!holds(policy->match.user, subject->user))
        return "user";
    if (!holds(policy->match.listener, subject->listener))
        return "listener";
    return holds(policy->match.client_id, subject->client_id) ? NULL : "client_id";
}

struct json_object *policy_to_json(const struct policy *policy)
{
    return settings_write(&schema_policy, policy);
}

struct json_object *policy_throttle_to_json(const struct throttle_spec *throttle)
{
    return schema_throttle.write(NULL, throttle);
}

struct json_object *policy_conflate_to_json(const struct conflate_rules *conflate)
{
    static const struct setting row = {SCHEMA_CONFLATE};
    return row.type->write(&row, conflate);
}

struct json_object *policy_queue_to_json(const struct queue_policy *queue)
{
    return settings_write(&schema_queue, queue);
}
