/*
 * A set of keys at 8 bytes each: add them all, seal it, then ask. It holds hashes, so a stranger
 * passes for a member once in 2^64 / count tries; every set has its own seed, so not twice.
 */
#pragma once

#include "base/buf.h"

struct keyset {
    struct buf hashes;
    uint64_t seed;
    size_t count; /* of distinct keys, once sealed */
};

struct keyset keyset_new(void);
void keyset_add(struct keyset *set, struct bytes key);
/* The number of keys added, repeats included. */
size_t keyset_added(const struct keyset *set);
/* Slow, but needs no sealing. */
bool keyset_was_added(const struct keyset *set, struct bytes key);
/* False if memory ran out on the way. */
bool keyset_seal(struct keyset *set);
bool keyset_has(const struct keyset *set, struct bytes key);
void keyset_fini(struct keyset *set);
