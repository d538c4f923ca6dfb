#include "broker/config/schema.h"

#include <fnmatch.h>

static bool holds(const char *glob, const char *value)
{
    /* The first test is for names such as "[::1]:1883". */
    return !glob || (value && (!strcmp(glob, value) || !fnmatch(glob, value, 0)));
}

struct policy_mismatch policy_mismatch(const struct policy *policy,
                                       const struct policy_subject *subject)
{
    const struct policy_mismatch keys[] = {
        {"role", policy->match.role, subject->role},
        {"user", policy->match.user, subject->user},
        {"listener", policy->match.listener, subject->listener},
        {"client_id", policy->match.client_id, subject->client_id},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!holds(keys[i].glob, keys[i].value))
            return keys[i];
    return (struct policy_mismatch){0};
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
