#include "broker/access/memo.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

/* Ten guesses a second, which is about what the slow hash allows. */
static const uint64_t COST_OF_A_MISS = 100 * MILLISECOND, MOST_OWED = SECOND;

bool memo_key_init(struct memo_key *key)
{
    return RAND_priv_bytes(key->bytes, sizeof key->bytes) == 1;
}

static bool sign(const uint8_t *key, struct bytes text, uint8_t *digest)
{
    return HMAC(EVP_sha256(), key, MEMO_DIGEST_SIZE, text.data, text.len, digest, NULL) != NULL;
}

bool memo_digest(const struct memo_key *key, struct bytes user, struct bytes password,
                 struct memo_digest *digest)
{
    struct memo_key users_key;
    return sign(key->bytes, user, users_key.bytes) &&
           sign(users_key.bytes, password, digest->bytes);
}

bool memo_digests_equal(const struct memo_digest *a, const struct memo_digest *b)
{
    return !CRYPTO_memcmp(a->bytes, b->bytes, MEMO_DIGEST_SIZE);
}

bool memo_recalls(struct memo *memo, const struct memo_digest *digest, mono_ns now)
{
    if (!memo->is_set || memo->forgiven_at >= now + MOST_OWED)
        return false;
    if (memo_digests_equal(&memo->digest, digest))
        return true;
    memo->forgiven_at = max_u64(memo->forgiven_at, now) + COST_OF_A_MISS;
    return false;
}
