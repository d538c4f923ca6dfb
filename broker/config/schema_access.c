/* `roles:`, `anonymous:`, `users:` and `tokens:` */
#include "broker/config/schema.h"

#define RIGHT(field)                                                     \
    SETTING(struct role, field, schema_filters), .item = &schema_filter, \
                                                 .check = schema_check_role_filter

/* `anonymous:` has all of these but the first. */
static const struct setting role_rows[] = {
    {SETTING(struct role, name, setting_text), .is_required = true,
     .doc = "Users, tokens and policies refer to the role by it."},
    {RIGHT(publish), .doc = "Topics that it may publish to."},
    {RIGHT(subscribe), .doc = "Topics that it may subscribe to."},
    {RIGHT(deny_subscribe), .doc = "Topics that it never receives, whatever subscribe allows."},
    {SETTING(struct role, admin, setting_flag), .initial = "false",
     .doc = "Whether it may use the operator's API."},
    {SETTING(struct role, max_connections, setting_number), .unlimited = UNLIMITED,
     .initial = "unlimited", .doc = "Most connections for each user."},
};

static bool finish_role(struct reader *reader, const struct node *node, void *object)
{
    struct config_whole *whole = schema_whole(reader);
    const struct role *role = object;
    unsigned line = node_line_of(node, "name");
    if (whole->config.anonymous && !strcmp(role->name, SCHEMA_ANONYMOUS))
        return reader_fail(reader, line,
                           "the key anonymous already makes a role of this name; "
                           "rename this one");
    return names_add(reader, &whole->roles, "role", line, role->name, role);
}

const struct settings_table schema_role = SETTINGS_TABLE(struct role, role_rows, finish_role);

static bool finish_anonymous(struct reader *reader, const struct node *node, void *object)
{
    (void)reader, (void)node;
    ((struct role *)object)->name = SCHEMA_ANONYMOUS;
    return true;
}

const struct settings_table schema_anonymous = {role_rows + 1, COUNT_OF(role_rows) - 1,
                                                sizeof(struct role), finish_anonymous};

static bool read_role_name(struct reader *reader, const struct setting *row,
                           const struct node *node, void *field)
{
    const struct names *roles = &schema_whole(reader)->roles;
    const struct role **role = field;
    const char *name;
    if (!setting_text.read(reader, row, node, &name))
        return false;
    *role = names_find(roles, bytes_str(name));
    return *role || names_refuse(reader, roles, "role", node->line, name);
}

static const struct setting_type role_name = {.read = read_role_name};

static const struct setting user_rows[] = {
    {SETTING(struct user, name, setting_text), .is_required = true,
     .doc = "The user name, or the name in a client certificate."},
    {SETTING(struct user, role, role_name), .is_required = true,
     .doc = "The name of one of the roles."},
    {SETTING(struct user, password_hash, setting_text),
     .doc = "From `weirctl hash-password`; left out for a user who has only a certificate."},
};

static bool finish_user(struct reader *reader, const struct node *node, void *object)
{
    const struct user *user = object;
    return names_add(reader, &schema_whole(reader)->users, "user", node_line_of(node, "name"),
                     user->name, user);
}

const struct settings_table schema_user = SETTINGS_TABLE(struct user, user_rows, finish_user);

static const char *const algorithms[] = {"ES256", "ES384", "ES512", "RS256", "RS384",
                                         "RS512", "HS256", "HS384", "HS512", NULL};

static const struct setting tokens_rows[] = {
    {SETTING(struct tokens_config, algorithm, setting_word), .words = algorithms,
     .is_required = true, .doc = "The one algorithm that tokens are signed with, such as ES256."},
    {SETTING(struct tokens_config, key, setting_path), .is_required = true,
     .doc = "The file with the issuer's public key, or with the shared secret."},
    {SETTING(struct tokens_config, issuer, setting_text), .doc = "What the iss claim must be."},
    {SETTING(struct tokens_config, audience, setting_text), .doc = "What the aud claim must hold."},
    {SETTING(struct tokens_config, cookie, setting_text), .initial = "weir_token",
     .doc = "The cookie that may carry a token."},
};

const struct settings_table schema_tokens = SETTINGS_TABLE(struct tokens_config, tokens_rows, NULL);
