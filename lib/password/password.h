/*
 * Salted, slow password hashes, in the PHC string format:
 *
 *     $pbkdf2-sha512$i=ITERATIONS$SALT$DIGEST
 *
 * PBKDF2 needs no memory to speak of, so a check does not evict a running broker's caches.
 */
#pragma once

#include "base/buf.h"

enum { PASSWORD_ITERATIONS = 210000, PASSWORD_MAX_ITERATIONS = 10000000 };

/* Appends a new hash, with no newline or NUL. Returns false if OpenSSL or memory fails. */
bool password_hash(struct bytes password, struct buf *out);
/* The same at a chosen cost, from 1 to PASSWORD_MAX_ITERATIONS. */
bool password_hash_at_cost(struct bytes password, unsigned iterations, struct buf *out);

bool password_hash_is_valid(const char *hash);
/* Takes as long as making the hash did, whatever the password. */
bool password_verify(struct bytes password, const char *hash);
