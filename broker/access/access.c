#include "broker/access/access.h"

#include "broker/access/answer.h"
#include "broker/access/rights.h"
#include "broker/access/state.h"
#include "password/password.h"

#include <stdlib.h>
#include <sys/sysinfo.h>

static bool collect_hashes(struct access_keys *keys, const struct config *config, struct buf *error)
{
    for (size_t i = 0; i < config->user_count; i++) {
        const struct user *user = &config->users[i];
        if (!user->password_hash)
            continue;
        if (!password_hash_is_valid(user->password_hash)) {
            buf_printf(error,
                       "the password_hash of user \"%s\" is malformed; `weirctl hash-password` "
                       "makes one",
                       user->name);
            return false;
        }
        keys->hashes[keys->hash_count++] = user->password_hash;
    }
    return true;
}

struct access_keys *access_keys_load(const struct config *config, struct buf *error)
{
    struct access_keys *keys = calloc(1, sizeof *keys);
    if (!keys || !(keys->memos = calloc(config->user_count + 1, sizeof *keys->memos)) ||
        !(keys->hashes = calloc(config->user_count + 1, sizeof *keys->hashes)))
        buf_printf(error, "out of memory");
    else if (collect_hashes(keys, config, error) &&
             (!config->tokens || token_key_load(&keys->token, config->tokens, error)))
        return keys;
    access_keys_free(keys);
    return NULL;
}

void access_keys_free(struct access_keys *keys)
{
    if (!keys)
        return;
    token_key_fini(&keys->token);
    free(keys->memos);
    free(keys->hashes);
    free(keys);
}

struct access *access_new(struct loop *loop)
{
    struct access *access = calloc(1, sizeof *access);
    if (!access || !memo_key_init(&access->memo_key)) {
        free(access);
        return NULL;
    }
    access->loop = loop;
    list_init(&access->jobs);
    workers_init(&access->passwords.workers, loop, (size_t)get_nprocs() / 2);
    workers_init(&access->tokens.workers, loop, (size_t)get_nprocs() / 4);
    return access;
}

void access_free(struct access *access)
{
    if (!access)
        return;
    workers_fini(&access->passwords.workers);
    workers_fini(&access->tokens.workers);
    job_free_all(access);
    access_keys_free(access->keys);
    free(access);
}

static bool has_hash(const struct user *user, const char *hash)
{
    return user && user->password_hash && hash && !strcmp(user->password_hash, hash);
}

void access_use(struct access *access, const struct config *config, struct access_keys *keys)
{
    const struct config *old = access->config;
    for (size_t i = 0; old && i < config->user_count; i++) {
        const struct user *before = config_find_user(old, bytes_str(config->users[i].name));
        if (has_hash(before, config->users[i].password_hash))
            keys->memos[i] = access->keys->memos[before - old->users];
    }
    access_keys_free(access->keys);
    access->config = config;
    access->keys = keys;
}

bool access_has_rules(const struct access *access)
{
    return access->config->has_access_rules;
}

const char *access_cookie_name(const struct access *access)
{
    return access->config->tokens ? access->config->tokens->cookie : NULL;
}

/* The role of a peer that proves nothing, or NULL. */
static const struct role *role_without_proof(const struct config *config, bool is_local)
{
    if (config->has_access_rules)
        return config->anonymous;
    return is_local ? &role_with_all_rights : NULL;
}

static struct access_answer check_nothing(const struct config *config, bool is_local)
{
    const struct role *role = role_without_proof(config, is_local);
    if (role)
        return answer_granted((struct identity){.role = role, .expires_at = NEVER});
    return (struct access_answer){
        .verdict = ACCESS_NOT_AUTHORIZED,
        .why = config->has_access_rules
                   ? "credentials are required"
                   : "with no access rules in the config, only local peers are admitted"};
}

static struct access_answer check_certificate(const struct config *config, const char *name)
{
    const struct user *user = config_find_user(config, bytes_str(name));
    if (!user)
        return answer_wrong("the certificate names no known user");
    return answer_granted((struct identity){.user = strdup(user->name),
                                            .role = user->role,
                                            .expires_at = NEVER,
                                            .evidence = strdup(""),
                                            .proof = PROOF_CERTIFICATE});
}

static struct access_answer check(struct access *access, const struct credentials *given,
                                  access_done *done, void *context)
{
    const struct config *config = access->config;
    if (!config->user_count && !config->tokens) /* there is nobody to claim to be */
        return check_nothing(config, credentials_are_local(given));
    if (config->tokens && token_is_likely(given->password))
        return job_check_token(access, given, given->password, done, context);
    if (given->password.len)
        return job_check_password(access, given, done, context);
    if (given->token.len)
        return job_check_token(access, given, given->token, done, context);
    if (given->certificate_name)
        return check_certificate(config, given->certificate_name);
    if (given->user.len)
        return answer_wrong("a user name came with no password");
    return check_nothing(config, credentials_are_local(given));
}

struct access_answer access_check(struct access *access, const struct credentials *credentials,
                                  access_done *done, void *context)
{
    struct access_answer answer = check(access, credentials, done, context);
    answer.identity.is_local = credentials_are_local(credentials);
    return answer;
}

static const struct role *current_role(const struct access *access, const struct identity *identity)
{
    const struct config *config = access->config;
    if (!config->has_access_rules || identity->proof == PROOF_NONE)
        return role_without_proof(config, identity->is_local);
    if (identity->proof == PROOF_TOKEN)
        return config->tokens &&
                       token_still_holds(config->tokens, &access->keys->token, identity->evidence)
                   ? config_find_role(config, bytes_str(identity->role->name))
                   : NULL;
    const struct user *user = config_find_user(config, bytes_str(identity->user));
    bool holds = identity->proof == PROOF_PASSWORD ? has_hash(user, identity->evidence) : !!user;
    return holds ? user->role : NULL;
}

bool access_review(struct access *access, struct identity *identity)
{
    const struct role *role = current_role(access, identity);
    identity->role = role ? role : &role_with_no_rights;
    return role != NULL;
}

bool access_review_on(struct access *access, struct identity *identity, const struct conn *conn)
{
    if (conn && identity->proof == PROOF_CERTIFICATE && access_has_rules(access)) {
        char *name = conn_certificate_name(conn);
        if (!name) {
            identity->role = &role_with_no_rights;
            return false;
        }
        free(name);
    }
    return access_review(access, identity);
}
