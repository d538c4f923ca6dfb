/* Who a peer is: from credentials to a user and a role. */
#pragma once

#include "broker/config/config.h"
#include "broker/net/conn.h"

enum proof { PROOF_NONE, PROOF_PASSWORD, PROOF_TOKEN, PROOF_CERTIFICATE };

/* All zeros is nobody. It owns its strings. */
struct identity {
    char *user;              /* NULL for an anonymous peer */
    const struct role *role; /* in the config in force; with no access rules, one with all rights */
    mono_ns expires_at;      /* a token's expiry, or NEVER */
    char *evidence;          /* what access_review() needs to see that the proof still holds */
    enum proof proof;
    bool is_local; /* it came to a loopback listener, and not through a proxy */
};

bool identity_copy(struct identity *to, const struct identity *from);
void identity_fini(struct identity *identity);

/* Whatever the peer presented; all of it is borrowed for the call only. */
struct credentials {
    const struct listener_config *listener;
    struct bytes user, password; /* the password may be a token */
    struct bytes token;          /* from a Bearer header or a cookie */
    const char *certificate_name;
    uint32_t source;   /* see conn_source() */
    bool is_forwarded; /* a proxy marked the request */
};

enum access_verdict {
    ACCESS_GRANTED,
    ACCESS_PENDING,         /* a password or token is being checked on another thread */
    ACCESS_BAD_CREDENTIALS, /* something was presented, and it is wrong */
    ACCESS_NOT_AUTHORIZED,  /* nothing was presented, and nobody is admitted that way */
    ACCESS_BUSY,            /* too many checks are waiting, or memory ran out */
};

struct access_answer {
    enum access_verdict verdict;
    const char *why;          /* static text for the log; a peer is told less */
    struct identity identity; /* if granted: the receiver's to keep or finish */
    struct access_job *job;   /* if pending: for access_cancel(), until `done` is called */
};

typedef void access_done(void *context, struct access_answer answer);

struct access;
struct access_keys; /* what a config needs from other files, such as the token key */

struct access_keys *access_keys_load(const struct config *config, struct buf *error);
void access_keys_free(struct access_keys *keys);

struct access *access_new(struct loop *loop);
void access_free(struct access *access);
/* Puts a config in force, before first use and on a reload. Takes `keys`, and cannot fail. */
void access_use(struct access *access, const struct config *config, struct access_keys *keys);

bool access_has_rules(const struct access *access);
/* The cookie that may hold a token; NULL if tokens are not accepted. */
const char *access_cookie_name(const struct access *access);

/* If the answer is pending, `done` is called later, on the loop, with the final one. */
struct access_answer access_check(struct access *access, const struct credentials *credentials,
                                  access_done *done, void *context);
void access_cancel(struct access_job *job);

/*
 * After access_use(), while the old config is still allocated: points `identity` at its role in
 * the new one. Returns false, and leaves it a role with no rights, if the proof no longer holds.
 */
bool access_review(struct access *access, struct identity *identity);
/* The same for a peer on `conn`, unless that is NULL: its certificate must still be trusted. */
bool access_review_on(struct access *access, struct identity *identity, const struct conn *conn);
