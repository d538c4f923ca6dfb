/* The policies in force: listing them, explaining a choice among them, and reading them again. */
#include "broker/api/calls.h"
#include "broker/api/describe.h"
#include "broker/api/query.h"
#include "broker/api/reply.h"
#include "broker/session/tuning.h"

void policies_list(struct http_request *request)
{
    if (!query_is_empty(request))
        return;
    const struct config *config = api_hub(request)->config;
    struct buf out = {0};
    reply_open(&out, NULL, '{');
    reply_open(&out, "policies", '[');
    for (size_t i = 0; i < config->policy_count; i++)
        reply_json(&out, NULL, policy_to_json(&config->policies[i]));
    reply_close(&out, ']');
    reply_json(&out, "default", policy_to_json(&config->plain));
    reply_send(request, &out);
}

static const struct setting subject_rows[] = {
    {SETTING(struct policy_subject, client_id, query_text)},
    {SETTING(struct policy_subject, user, query_text)},
    {SETTING(struct policy_subject, role, query_text)},
    {SETTING(struct policy_subject, listener, query_text)},
};

static const struct settings_table subject_table =
    SETTINGS_TABLE(struct policy_subject, subject_rows, NULL);

/* Answers the request if it names what the config lacks: the explanation would mislead. */
static bool check_subject(struct http_request *request, const struct policy_subject *subject)
{
    const struct config *config = api_hub(request)->config;
    if (subject->listener && !config_find_listener(config, subject->listener))
        http_respond_error(request, 400, "bad_request", "the config has no listener \"%s\"",
                           subject->listener);
    else if (subject->role && strcmp(subject->role, role_with_all_rights.name) != 0 &&
             !config_find_role(config, bytes_str(subject->role)))
        http_respond_error(request, 400, "bad_request", "the config has no role \"%s\"",
                           subject->role);
    else
        return true;
    return false;
}

static const char *first_listener(const struct config *config)
{
    for (size_t i = 0; i < config->listener_count; i++)
        if (config->listeners[i].protocol == PROTOCOL_MQTT)
            return config->listeners[i].name;
    return config->listeners[0].name;
}

static const char *role_of(const struct config *config, const char *user_name)
{
    if (!config->has_access_rules)
        return role_with_all_rights.name;
    if (!user_name)
        return config->anonymous ? config->anonymous->name : NULL;
    const struct user *user = config_find_user(config, bytes_str(user_name));
    return user ? user->role->name : NULL;
}

static void complete_subject(const struct hub *hub, struct policy_subject *subject)
{
    const struct session *session =
        subject->client_id ? session_find(hub, bytes_str(subject->client_id)) : NULL;
    struct policy_subject known = session ? tuning_subject(session) : (struct policy_subject){0};
    if (!subject->listener)
        subject->listener = known.listener ? known.listener : first_listener(hub->config);
    if (!subject->role)
        subject->role =
            session && !subject->user ? known.role : role_of(hub->config, subject->user);
    if (!subject->user)
        subject->user = known.user;
}

static void describe_mismatch(struct buf *out, const struct policy *policy,
                              const struct policy_subject *subject)
{
    struct policy_mismatch mismatch = policy_mismatch(policy, subject);
    reply_open(out, NULL, '{');
    reply_text(out, "policy", policy->name);
    reply_text(out, "key", mismatch.key);
    reply_text(out, "pattern", mismatch.glob);
    reply_text(out, "value", mismatch.value);
    reply_close(out, '}');
}

void policies_explain(struct http_request *request)
{
    struct policy_subject subject = {0};
    if (!query_read(request, &subject_table, &subject) || !check_subject(request, &subject))
        return;
    const struct hub *hub = api_hub(request);
    const struct config *config = hub->config;
    complete_subject(hub, &subject);
    const struct policy *chosen = config_match_policy(config, &subject);

    struct buf out = {0};
    reply_open(&out, NULL, '{');
    reply_text(&out, "client_id", subject.client_id);
    reply_text(&out, "user", subject.user);
    reply_text(&out, "role", subject.role);
    reply_text(&out, "listener", subject.listener);
    reply_open(&out, "skipped", '[');
    for (size_t i = 0; i < config->policy_count && &config->policies[i] != chosen; i++)
        describe_mismatch(&out, &config->policies[i], &subject);
    reply_close(&out, ']');
    reply_json(&out, "policy", policy_to_json(chosen));
    describe_patch(&out, "override",
                   subject.client_id ? tuning_override(hub, bytes_str(subject.client_id)) : NULL);
    reply_send(request, &out);
}

void policies_reload(struct http_request *request)
{
    if (!query_is_empty(request))
        return;
    struct api *api = api_of(request);
    struct buf text = {0};
    switch (api->reload(api, &text)) {
    case RELOAD_BAD_CONFIG:
        reply_error(request, 422, "bad_config", &text);
        break;
    case RELOAD_NEEDS_RESTART:
        reply_error(request, 409, "needs_restart", &text);
        break;
    case RELOAD_DONE:
        reply_open(&text, NULL, '{');
        reply_text(&text, "path", api->hub->config->path);
        reply_send(request, &text);
        break;
    }
}
