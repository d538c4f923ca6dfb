/* What the files of this folder share. */
#pragma once

#include "broker/access/memo.h"
#include "broker/access/token.h"
#include "broker/access/workers.h"

struct access_keys {
    struct token_key token; /* if the config has `tokens` */
    struct memo *memos;     /* one for each user, in the config's order */
    const char **hashes;    /* of the users who have one */
    size_t hash_count;
};

struct lane {
    struct workers workers;
    size_t job_count;
    uint64_t turn; /* the latest that has been worked on */
};

struct access {
    struct loop *loop;
    const struct config *config;
    struct access_keys *keys;
    struct memo_key memo_key;
    /* Apart, so that a storm of slow passwords neither delays quick tokens nor shuts them out. */
    struct lane passwords, tokens;
    struct list jobs;
};

/* Starts a slow check. The answer is pending, unless it is known at once. */
struct access_answer job_check_password(struct access *access, const struct credentials *given,
                                        access_done *done, void *context);
struct access_answer job_check_token(struct access *access, const struct credentials *given,
                                     struct bytes token, access_done *done, void *context);
/* Frees them all, once the workers have stopped. */
void job_free_all(struct access *access);

static inline bool credentials_are_local(const struct credentials *given)
{
    return given->listener->is_loopback && !given->is_forwarded;
}
