#include "broker/access/token.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>

enum { MAX_KEY_FILE_SIZE = 65536, MIN_SECRET_SIZE = 32, MIN_RSA_BITS = 2048 };

static const char *read_file(const char *path, struct buf *out)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return strerror(errno);
    uint8_t *room = buf_reserve(out, MAX_KEY_FILE_SIZE);
    out->len = room ? fread(room, 1, MAX_KEY_FILE_SIZE, file) : 0;
    const char *fault = !room || ferror(file) ? strerror(errno) : NULL;
    fclose(file);
    return out->len == MAX_KEY_FILE_SIZE ? "it is too large to be a key" : fault;
}

static const char *check_secret(struct buf *secret)
{
    while (secret->len && memchr("\r\n", secret->data[secret->len - 1], 2))
        secret->len--;
    if (memmem(secret->data, secret->len, "-----BEGIN", strlen("-----BEGIN")))
        return "it is a PEM key, but the algorithm takes a shared secret; try RS256 or ES256";
    return secret->len < MIN_SECRET_SIZE ? "a shared secret needs at least 32 bytes" : NULL;
}

static const char *check_fit(const EVP_PKEY *key, jwt_alg_t algorithm)
{
    int bits = EVP_PKEY_get_bits(key);
    if (jwt_alg_str(algorithm)[0] == 'R')
        return EVP_PKEY_is_a(key, "RSA") && bits >= MIN_RSA_BITS
                   ? NULL
                   : "the algorithm takes an RSA key of at least 2048 bits";
    int curve_bits = algorithm == JWT_ALG_ES256 ? 256 : algorithm == JWT_ALG_ES384 ? 384 : 521;
    return EVP_PKEY_is_a(key, "EC") && bits == curve_bits
               ? NULL
               : "ES256, ES384 and ES512 take an EC key on P-256, P-384 and P-521";
}

static const char *check_public_key(struct bytes pem, jwt_alg_t algorithm)
{
    BIO *bio = BIO_new_mem_buf(pem.data, (int)pem.len);
    EVP_PKEY *key = bio ? PEM_read_bio_PUBKEY(bio, NULL, NULL, "") : NULL;
    const char *fault = key ? check_fit(key, algorithm)
                            : "it holds no PEM public key; `openssl pkey -pubout` makes one";
    EVP_PKEY_free(key);
    BIO_free(bio);
    ERR_clear_error();
    return fault;
}

static void take_fingerprint(struct token_key *key)
{
    uint8_t digest[SHA256_DIGEST_LENGTH], text[2 * SHA256_DIGEST_LENGTH];
    SHA256(key->material.data, key->material.len, digest);
    digest[0] ^= (uint8_t)key->algorithm;
    EVP_EncodeBlock(text, digest, sizeof digest);
    memcpy(key->fingerprint, text, sizeof key->fingerprint);
}

bool token_key_load(struct token_key *key, const struct tokens_config *config, struct buf *error)
{
    *key = (struct token_key){.algorithm = jwt_str_alg(config->algorithm)};
    if (key->algorithm == JWT_ALG_NONE || key->algorithm == JWT_ALG_INVAL) {
        buf_printf(error, "tokens: algorithm is \"%s\"; expected one such as ES256, RS256 or HS256",
                   config->algorithm);
        return false;
    }
    const char *fault = read_file(config->key, &key->material);
    if (!fault)
        fault = jwt_alg_str(key->algorithm)[0] == 'H'
                    ? check_secret(&key->material)
                    : check_public_key(buf_bytes(&key->material), key->algorithm);
    if (fault) {
        buf_printf(error, "tokens: cannot use %s as the key for %s: %s", config->key,
                   config->algorithm, fault);
        token_key_fini(key);
        return false;
    }
    take_fingerprint(key);
    return true;
}

bool token_key_copy(struct token_key *to, const struct token_key *from)
{
    *to = *from;
    to->material = (struct buf){0};
    buf_append(&to->material, buf_bytes(&from->material));
    return !to->material.failed;
}

void token_key_fini(struct token_key *key)
{
    OPENSSL_cleanse(key->material.data, key->material.len);
    buf_fini(&key->material);
}
