/*
 * What is remembered of a verified password, so that its owner need not wait for the slow hash
 * again: a digest under a key that exists only in this process.
 */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"

enum { MEMO_DIGEST_SIZE = 32 };

struct memo_key {
    uint8_t bytes[MEMO_DIGEST_SIZE];
};

struct memo_digest {
    uint8_t bytes[MEMO_DIGEST_SIZE];
};

/* All zeros remembers nothing. */
struct memo {
    struct memo_digest digest;
    mono_ns forgiven_at; /* when the wrong guesses so far stop counting */
    bool is_set;
};

bool memo_key_init(struct memo_key *key);
bool memo_digest(const struct memo_key *key, struct bytes user, struct bytes password,
                 struct memo_digest *digest);
bool memo_digests_equal(const struct memo_digest *a, const struct memo_digest *b);

/*
 * Whether `digest` is the one remembered. A quick yes would let a guesser skip the slow hash, so
 * after many misses the answer is no for a while, and everyone takes the slow way.
 */
bool memo_recalls(struct memo *memo, const struct memo_digest *digest, mono_ns now);
