/* JSON Web Tokens: the issuer's key, a token's signature, and what its claims are worth. */
#pragma once

#include "broker/access/access.h"

#include <jwt.h>

enum { TOKEN_MAX_SIZE = 16384, TOKEN_FINGERPRINT_SIZE = 32 };

struct token_key {
    jwt_alg_t algorithm;
    struct buf material;                      /* a shared secret, or a public key as PEM */
    char fingerprint[TOKEN_FINGERPRINT_SIZE]; /* of both; text with no NUL */
};

bool token_key_load(struct token_key *key, const struct tokens_config *config, struct buf *error);
bool token_key_copy(struct token_key *to, const struct token_key *from);
void token_key_fini(struct token_key *key);

/* Whether something that came as a password has the shape of a signed token. */
bool token_is_likely(struct bytes password);

/*
 * If `key` signed `token` with its own algorithm, returns the claims as JSON, for the caller to
 * free; else NULL. It is slow, and safe on any thread.
 */
char *token_verify(const struct token_key *key, const char *token);
/* Why token_verify() failed. libjwt takes no `typ` but JWT, and does not say so. */
const char *token_explain(const char *token);

/* Judges verified claims. `now` and `wall_now` are the same moment on the two clocks. */
struct access_answer token_judge(const struct config *config, const struct token_key *key,
                                 const char *claims, mono_ns now, uint64_t wall_now);
/* Whether the token that gave `evidence` would pass under these settings too. */
bool token_still_holds(const struct tokens_config *config, const struct token_key *key,
                       const char *evidence);
