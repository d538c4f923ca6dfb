#include "password/password.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <stdlib.h>

#define PREFIX "$pbkdf2-sha512$i="
#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
#define BASE64_LEN(size) ((size_t)(size) / 3 * 4)

/* Multiples of three, so that their base64 has no padding. */
enum { SALT_SIZE = 18, DIGEST_SIZE = 33 };

struct hash {
    unsigned long iterations;
    uint8_t salt[SALT_SIZE], digest[DIGEST_SIZE];
};

static bool derive(struct bytes password, const struct hash *hash, uint8_t digest[DIGEST_SIZE])
{
    return PKCS5_PBKDF2_HMAC((const char *)password.data, (int)password.len, hash->salt, SALT_SIZE,
                             (int)hash->iterations, EVP_sha512(), DIGEST_SIZE, digest) == 1;
}

static void append_field(struct buf *out, const uint8_t *field, size_t size)
{
    uint8_t text[BASE64_LEN(DIGEST_SIZE) + 1];
    EVP_EncodeBlock(text, field, (int)size);
    buf_printf(out, "$%s", text);
}

/* Reads "$BASE64" and returns what follows it; NULL if that is not there. */
static const char *read_field(const char *text, uint8_t *field, size_t size)
{
    if (!text || *text++ != '$' || strspn(text, BASE64_DIGITS) != BASE64_LEN(size))
        return NULL;
    EVP_DecodeBlock(field, (const uint8_t *)text, (int)BASE64_LEN(size));
    return text + BASE64_LEN(size);
}

static bool parse(const char *text, struct hash *hash)
{
    if (!bytes_start_with(bytes_str(text), BYTES(PREFIX)))
        return false;
    const char *cost = text + strlen(PREFIX);
    char *fields;
    hash->iterations = strtoul(cost, &fields, 10);
    if (!isdigit((uint8_t)*cost) || !hash->iterations || hash->iterations > PASSWORD_MAX_ITERATIONS)
        return false;
    const char *end = read_field(fields, hash->salt, SALT_SIZE);
    end = read_field(end, hash->digest, DIGEST_SIZE);
    return end && !*end;
}

bool password_hash(struct bytes password, struct buf *out)
{
    return password_hash_at_cost(password, PASSWORD_ITERATIONS, out);
}

bool password_hash_at_cost(struct bytes password, unsigned iterations, struct buf *out)
{
    struct hash hash = {.iterations = iterations};
    if (RAND_bytes(hash.salt, SALT_SIZE) != 1 || !derive(password, &hash, hash.digest))
        return false;
    buf_printf(out, PREFIX "%u", iterations);
    append_field(out, hash.salt, SALT_SIZE);
    append_field(out, hash.digest, DIGEST_SIZE);
    return !out->failed;
}

bool password_hash_is_valid(const char *hash)
{
    struct hash parsed;
    return parse(hash, &parsed);
}

bool password_verify(struct bytes password, const char *hash)
{
    struct hash parsed;
    uint8_t digest[DIGEST_SIZE];
    return parse(hash, &parsed) && derive(password, &parsed, digest) &&
           !CRYPTO_memcmp(digest, parsed.digest, DIGEST_SIZE);
}
