/*
 * TLS between buffers. OpenSSL never sees a socket, so a write is never retried, no input hides
 * inside it, and many records leave in one system call.
 */
#pragma once

#include "base/buf.h"
#include "broker/config/config.h"

struct bio_method_st;
struct ssl_ctx_st;

struct conn_tls {
    struct ssl_st *ssl;
    struct buf pending;  /* ciphertext that the socket has yet to take */
    struct bytes source; /* where OpenSSL reads and writes during a call */
    struct buf *sink;
};

struct bio_method_st *tls_plumbing_new(void);
void tls_plumbing_free(struct bio_method_st *plumbing);

/* Reads the files that `config` names. Connections keep the context that they began with. */
struct ssl_ctx_st *tls_context_new(const struct tls_config *config, struct buf *error);
void tls_context_free(struct ssl_ctx_st *context);

struct conn_tls *tls_new(struct ssl_ctx_st *context, const struct bio_method_st *plumbing);
void tls_free(struct conn_tls *tls);
bool tls_is_shaking_hands(const struct conn_tls *tls);

/*
 * Uses all of `ciphertext`; any answer, as in a handshake, goes to `pending`. Returns NULL, or a
 * static text that says why nothing more can be read.
 */
const char *tls_decrypt(struct conn_tls *tls, struct bytes ciphertext, struct buf *plaintext);
bool tls_encrypt(struct conn_tls *tls, struct bytes plaintext, struct buf *ciphertext);
/* Adds close_notify to `pending`, once. */
void tls_say_goodbye(struct conn_tls *tls);
/* NULL unless `context`, which may be newer than the connection, trusts the peer's certificate. */
char *tls_certificate_name(const struct conn_tls *tls, const struct ssl_ctx_st *context);
