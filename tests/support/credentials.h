/* Password hashes, issuers' keys and tokens. */
#pragma once

#include "tests/support/scratch.h"

/* One that is quick to check. */
const char *quick_hash(const char *password);
const char *hash_at_cost(const char *password, unsigned iterations);

struct issuer {
    const char *algorithm;
    const char *private_key;
    const char *key_path; /* of what the broker needs */
    const char *yaml;     /* "algorithm: ..., key: ...", for `tokens:` */
};

/* With a new key for HS256, RS256 or ES256. */
struct issuer issuer_make(const char *algorithm);
/* `claims` is JSON, and may use single quotes. */
const char *issuer_sign(struct issuer issuer, const char *claims);
/* Seconds since 1970, `seconds` from now. */
double seconds_from_now(double seconds);
