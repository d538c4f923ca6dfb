#include "broker/net/tls.h"

#include "base/utf8.h"
#include "broker/net/conn.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

static int plumbing_read(BIO *bio, char *data, size_t room, size_t *count)
{
    struct conn_tls *tls = BIO_get_data(bio);
    *count = min_u64(room, tls->source.len);
    bytes_copy(data, bytes_of(tls->source.data, *count));
    tls->source = bytes_skip(tls->source, *count);
    BIO_clear_retry_flags(bio);
    if (!*count)
        BIO_set_retry_read(bio);
    return *count > 0;
}

static int plumbing_write(BIO *bio, const char *data, size_t len, size_t *count)
{
    struct conn_tls *tls = BIO_get_data(bio);
    buf_append(tls->sink, bytes_of(data, len));
    *count = len;
    return !tls->sink->failed;
}

static long plumbing_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

BIO_METHOD *tls_plumbing_new(void)
{
    BIO_METHOD *plumbing = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "weir");
    if (plumbing) {
        BIO_meth_set_read_ex(plumbing, plumbing_read);
        BIO_meth_set_write_ex(plumbing, plumbing_write);
        BIO_meth_set_ctrl(plumbing, plumbing_control);
    }
    return plumbing;
}

void tls_plumbing_free(BIO_METHOD *plumbing)
{
    BIO_meth_free(plumbing);
}

static const char *take_error(void)
{
    unsigned long error = ERR_peek_error();
    const char *text = ERR_SYSTEM_ERROR(error) ? strerrordesc_np(ERR_GET_REASON(error))
                                               : ERR_reason_error_string(error);
    ERR_clear_error();
    return text ? text : "TLS failed";
}

static bool trust_clients_of(SSL_CTX *context, const char *ca_file)
{
    if (!SSL_CTX_load_verify_file(context, ca_file))
        return false;
    SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(ca_file));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    return true;
}

static bool load_files(SSL_CTX *context, const struct tls_config *config, struct buf *error)
{
    if (!SSL_CTX_use_certificate_chain_file(context, config->cert))
        buf_printf(error, "cannot use tls.cert %s: %s; expected a PEM certificate chain",
                   config->cert, take_error());
    else if (!SSL_CTX_use_PrivateKey_file(context, config->key, SSL_FILETYPE_PEM) ||
             !SSL_CTX_check_private_key(context))
        buf_printf(error, "cannot use tls.key %s: %s; expected the unencrypted PEM key of %s",
                   config->key, take_error(), config->cert);
    else if (config->client_ca && !trust_clients_of(context, config->client_ca))
        buf_printf(error, "cannot use tls.client_ca %s: %s; expected PEM certificates",
                   config->client_ca, take_error());
    else
        return true;
    return false;
}

SSL_CTX *tls_context_new(const struct tls_config *config, struct buf *error)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (!context) {
        buf_printf(error, "cannot start TLS: %s", take_error());
        return NULL;
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE |
                                     SSL_OP_PRIORITIZE_CHACHA);
    SSL_CTX_set_ciphersuites(
        context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    /* Resumption by ticket costs the broker no memory. */
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_session_id_context(context, (const unsigned char *)"weir", 4);
    SSL_CTX_set_num_tickets(context, 1);
    /* An encrypted key must fail, not ask for its passphrase on a terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (load_files(context, config, error))
        return context;
    SSL_CTX_free(context);
    return NULL;
}

void tls_context_free(SSL_CTX *context)
{
    SSL_CTX_free(context);
}

struct conn_tls *tls_new(SSL_CTX *context, const BIO_METHOD *plumbing)
{
    struct conn_tls *tls = calloc(1, sizeof *tls);
    BIO *bio = BIO_new(plumbing);
    if (!tls || !bio || !(tls->ssl = SSL_new(context))) {
        ERR_clear_error();
        BIO_free(bio);
        free(tls);
        return NULL;
    }
    tls->sink = &tls->pending;
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls->ssl, bio, bio);
    SSL_set_accept_state(tls->ssl);
    return tls;
}

void tls_free(struct conn_tls *tls)
{
    if (!tls)
        return;
    SSL_free(tls->ssl);
    buf_fini(&tls->pending);
    free(tls);
}

bool tls_is_shaking_hands(const struct conn_tls *tls)
{
    return !SSL_is_init_finished(tls->ssl);
}

const char *tls_decrypt(struct conn_tls *tls, struct bytes ciphertext, struct buf *plaintext)
{
    tls->source = ciphertext;
    for (size_t count;; plaintext->len += count) {
        uint8_t *room = buf_reserve(plaintext, SSL3_RT_MAX_PLAIN_LENGTH);
        if (!room)
            return "out of memory";
        if (!SSL_read_ex(tls->ssl, room, SSL3_RT_MAX_PLAIN_LENGTH, &count))
            break;
    }
    tls->source = BYTES("");
    switch (SSL_get_error(tls->ssl, 0)) {
    case SSL_ERROR_WANT_READ:
        return NULL;
    case SSL_ERROR_ZERO_RETURN:
        return CONN_PEER_CLOSED;
    default:
        return take_error();
    }
}

bool tls_encrypt(struct conn_tls *tls, struct bytes plaintext, struct buf *ciphertext)
{
    size_t count;
    tls->sink = ciphertext;
    bool encrypted = SSL_is_init_finished(tls->ssl) &&
                     SSL_write_ex(tls->ssl, plaintext.data, plaintext.len, &count);
    tls->sink = &tls->pending;
    if (!encrypted)
        ERR_clear_error();
    return encrypted;
}

void tls_say_goodbye(struct conn_tls *tls)
{
    if (SSL_is_init_finished(tls->ssl) && !(SSL_get_shutdown(tls->ssl) & SSL_SENT_SHUTDOWN))
        SSL_shutdown(tls->ssl);
    ERR_clear_error();
}

static bool store_has(const X509_STORE *store, const X509 *authority)
{
    STACK_OF(X509_OBJECT) *objects = X509_STORE_get0_objects(store);
    for (int i = 0; i < sk_X509_OBJECT_num(objects); i++) {
        const X509 *held = X509_OBJECT_get0_X509(sk_X509_OBJECT_value(objects, i));
        if (held && !X509_cmp(held, authority))
            return true;
    }
    return false;
}

/* Whether `store` has every authority that the handshake may have relied on. */
static bool keeps_authorities(const SSL *ssl, const X509_STORE *store)
{
    STACK_OF(X509) *chain = SSL_get0_verified_chain(ssl);
    if (chain) /* a resumed session has none */
        return store_has(store, sk_X509_value(chain, sk_X509_num(chain) - 1));
    STACK_OF(X509_OBJECT) *before =
        X509_STORE_get0_objects(SSL_CTX_get_cert_store(SSL_get_SSL_CTX(ssl)));
    for (int i = 0; i < sk_X509_OBJECT_num(before); i++) {
        const X509 *authority = X509_OBJECT_get0_X509(sk_X509_OBJECT_value(before, i));
        if (authority && !store_has(store, authority))
            return false;
    }
    return true;
}

/* Signatures are checked again only where an authority has gone: that is slow for a fleet. */
static bool is_trusted(const SSL *ssl, const SSL_CTX *context)
{
    X509_STORE *store = SSL_CTX_get_cert_store(context);
    if (SSL_get_verify_result(ssl) != X509_V_OK)
        return false;
    if (context == SSL_get_SSL_CTX(ssl) || keeps_authorities(ssl, store))
        return true;
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    bool is_verified = check &&
                       X509_STORE_CTX_init(check, store, SSL_get0_peer_certificate(ssl),
                                           SSL_get_peer_cert_chain(ssl)) &&
                       X509_STORE_CTX_set_default(check, "ssl_client") &&
                       X509_verify_cert(check) > 0;
    X509_STORE_CTX_free(check);
    ERR_clear_error();
    return is_verified;
}

char *tls_certificate_name(const struct conn_tls *tls, const SSL_CTX *context)
{
    X509 *certificate = SSL_get0_peer_certificate(tls->ssl);
    if (!certificate || !is_trusted(tls->ssl, context))
        return NULL;
    const X509_NAME *subject = X509_get_subject_name(certificate);
    int at = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
    if (at < 0 || X509_NAME_get_index_by_NID(subject, NID_commonName, at) >= 0)
        return NULL; /* no name, or more than one */

    unsigned char *text = NULL;
    int len =
        ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
    struct bytes name = bytes_of(text, len > 0 ? (size_t)len : 0);
    char *copy = name.len && utf8_is_text(name) ? bytes_dup(name) : NULL;
    OPENSSL_free(text);
    ERR_clear_error();
    return copy;
}
