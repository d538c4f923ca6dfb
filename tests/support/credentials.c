#include "tests/support/credentials.h"

#include "password/password.h"

#include <criterion/criterion.h>
#include <jwt.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

const char *quick_hash(const char *password)
{
    return hash_at_cost(password, 1);
}

const char *hash_at_cost(const char *password, unsigned iterations)
{
    struct buf hash = {0};
    cr_assert(password_hash_at_cost(bytes_str(password), iterations, &hash));
    return (const char *)scratch_take(&hash).data;
}

static const char *pem_of(EVP_PKEY *key, bool is_private)
{
    BIO *bio = BIO_new(BIO_s_mem());
    cr_assert(is_private ? PEM_write_bio_PrivateKey(bio, key, NULL, NULL, 0, NULL, NULL)
                         : PEM_write_bio_PUBKEY(bio, key));
    char *data;
    long len = BIO_get_mem_data(bio, &data);
    const char *pem = scratch_copy(bytes_of(data, (size_t)len));
    BIO_free(bio);
    return pem;
}

struct issuer issuer_make(const char *algorithm)
{
    const char *folder = scratch_folder();
    const char *private_key = textf("the shared secret that is kept in %s", folder);
    const char *public_key = textf("%s\n", private_key);
    if (algorithm[0] != 'H') {
        EVP_PKEY *key = algorithm[0] == 'R' ? EVP_RSA_gen(2048) : EVP_EC_gen("P-256");
        private_key = pem_of(key, true);
        public_key = pem_of(key, false);
        EVP_PKEY_free(key);
    }
    const char *path = file_write(folder, "issuer.pem", public_key);
    return (struct issuer){algorithm, private_key, path,
                           textf("algorithm: %s, key: %s", algorithm, path)};
}

const char *issuer_sign(struct issuer issuer, const char *claims)
{
    char *json = textf("%s", claims);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    jwt_t *jwt;
    struct bytes key = bytes_str(issuer.private_key);
    cr_assert(!jwt_new(&jwt) && !jwt_add_grants_json(jwt, json), "not JSON: %s", json);
    cr_assert(!jwt_set_alg(jwt, jwt_str_alg(issuer.algorithm), key.data, (int)key.len));
    char *token = jwt_encode_str(jwt);
    cr_assert_not_null(token);
    const char *copy = textf("%s", token);
    free(token);
    jwt_free(jwt);
    return copy;
}

double seconds_from_now(double seconds)
{
    return (double)clock_wall() / (double)SECOND + seconds;
}
