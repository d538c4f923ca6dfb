/*
 * The configuration as plain, read-only data. Every setting holds its default unless the file set
 * it; a limit may be UNLIMITED. Paths are already resolved against the file's folder.
 */
#pragma once

#include "base/buf.h"
#include "base/log.h"
#include "broker/config/policy.h"
#include "broker/config/table.h"
#include "throttle/throttlers.h"

#include <sys/socket.h>

enum protocol { PROTOCOL_MQTT, PROTOCOL_HTTP };

struct tls_config {
    const char *cert, *key;
    const char *client_ca; /* NULL asks for no client certificate */
};

struct listener_config {
    const char *name; /* the address, unless the file names it */
    enum protocol protocol;
    const char *address; /* as written; port 0 takes a free one */
    struct sockaddr_storage socket_address;
    bool is_loopback;
    const struct tls_config *tls; /* NULL for none */
    struct strings allowed_origins, allowed_hosts;
};

struct limits {
    uint64_t max_packet_size;        /* 16MiB */
    uint64_t max_queued_bytes;       /* 1GiB */
    uint64_t max_stored_bytes;       /* 16GiB */
    uint64_t max_keepalive;          /* ns; unlimited */
    uint64_t receive_maximum;        /* 1024; at most 65535 */
    uint64_t max_connections;        /* 1000000; the descriptor limit may be lower */
    uint64_t handshake_timeout;      /* ns; 10s */
    uint64_t max_subscriptions;      /* for one client; 100000 */
    uint64_t max_subscription_bytes; /* memory for one client's subscriptions; 64MiB */
    uint64_t max_topic_depth;        /* 128; at most 1024 */
    uint64_t max_topic_aliases;      /* for one client, each way; 128; at most 65535 */
    uint64_t max_retained_bytes;     /* 1GiB */
    uint64_t max_table_bytes;        /* 8GiB */
    uint64_t max_sort_bytes;         /* for one query; 256MiB */
    uint64_t max_offline_sessions;   /* 1000000 */
    uint64_t max_overrides;          /* 10000 */
    uint64_t max_session_expiry;     /* ns; unlimited */
    uint64_t max_http_header_size;   /* 32KiB */
    uint64_t max_incoming_bytes;     /* 256MiB */
    uint64_t max_password_checks;    /* waiting at one time; 1024 */
    uint64_t http_idle_timeout;      /* ns; 60s */
};

struct role {
    const char *name; /* "anonymous" for `anonymous:` */
    struct strings publish, subscribe, deny_subscribe;
    bool admin;
    uint64_t max_connections; /* for each user */
};

struct user {
    const char *name;
    const struct role *role;
    const char *password_hash; /* NULL for one who has only a certificate */
};

struct tokens_config {
    const char *algorithm;
    const char *key;               /* a path */
    const char *issuer, *audience; /* NULL leaves the claim unchecked */
    const char *cookie;            /* "weir_token" */
};

struct log_config {
    enum log_level level;          /* info */
    enum log_format format;        /* text */
    uint64_t max_lines_per_second; /* 100 */
};

struct config {
    const char *path; /* NULL for the defaults */
    const struct listener_config *listeners;
    size_t listener_count;
    const char *data_dir;
    struct limits limits;
    struct log_config log;
    const struct policy *policies;
    size_t policy_count;
    struct policy plain; /* named "default": for a client that no policy matches */
    const struct role *roles;
    size_t role_count;
    const struct user *users;
    size_t user_count;
    const struct tokens_config *tokens; /* NULL if not set */
    const struct role *anonymous;       /* NULL if not set */
    bool has_access_rules;              /* any of roles, users, tokens, anonymous or client_ca */
    const struct table_config *tables;
    size_t table_count;
    struct strings plugins;
    struct throttlers throttlers; /* the built-in ones, then those of `plugins` */
};

/*
 * A NULL path gives the defaults. On failure returns NULL and appends to `error` one line, with no
 * newline, that gives the file, line, cause and a suggestion.
 */
struct config *config_load(const char *path, struct buf *error);
/* The same for text in memory; `path` is for messages and for relative paths. */
/* It opens no file: `plugins` are listed but not loaded. */
struct config *config_parse(struct bytes text, const char *path, struct buf *error);
void config_free(struct config *config);

/* These return NULL if there is none. Finding a user does not scan the list. */
const struct user *config_find_user(const struct config *config, struct bytes name);
const struct role *config_find_role(const struct config *config, struct bytes name);
const struct listener_config *config_find_listener(const struct config *config, const char *name);

/* The first policy that matches, or else &config->plain. */
const struct policy *config_match_policy(const struct config *config,
                                         const struct policy_subject *subject);

/*
 * Reads a JSON object with the same rows that read the file. On failure returns NULL and appends
 * to `error` what is wrong, naming the key.
 */
struct policy_patch *config_parse_patch(const struct config *config, struct bytes json,
                                        enum patch_author author, struct buf *error);
