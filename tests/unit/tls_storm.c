#include "broker/net/listener.h"
#include "broker/net/tls.h"
#include "tests/support/certificates.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <openssl/ssl.h>
#include <unistd.h>

static void fill_nothing(struct conn *conn, struct batch *batch, size_t budget)
{
    (void)conn, (void)batch, (void)budget;
}

static void ignore_close(struct conn *conn, const char *why)
{
    (void)conn, (void)why;
}

/* Returns the client's end, on which it has sent its hello. */
static int say_hello(struct listener *listener, SSL_CTX *clients)
{
    static const struct conn_handler handler = {.fill = fill_nothing, .closed = ignore_close};
    int ends[2];
    cr_assert(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
    conn_new(listener->loop, listener, ends[1])->handler = &handler;
    SSL *tls = SSL_new(clients);
    SSL_set_fd(tls, ends[0]);
    cr_assert_eq(SSL_get_error(tls, SSL_connect(tls)), SSL_ERROR_WANT_READ);
    SSL_free(tls);
    return ends[0];
}

Test(tls_storm, handshakes_are_spread_over_passes_and_all_are_answered)
{
    const char *folder = scratch_folder();
    certificates_make(folder);
    const struct tls_config files = {.cert = textf("%s/server.pem", folder),
                                     .key = textf("%s/server.key", folder)};
    struct loop loop;
    cr_assert(loop_init(&loop, &(struct log){0}));
    struct listener listener = {.limits = &(struct limits){0},
                                .tls = tls_context_new(&files, &(struct buf){0}),
                                .loop = &loop};
    SSL_CTX *clients = SSL_CTX_new(TLS_client_method());
    int storm[256]; /* a pass hears of 64 sockets at first, which is many slices of work */
    for (size_t i = 0; i < COUNT_OF(storm); i++)
        storm[i] = say_hello(&listener, clients);

    size_t answered = 0, passes = 0;
    for (; answered < COUNT_OF(storm); passes++) {
        cr_assert_leq(passes, 2 * COUNT_OF(storm), "every pass makes progress");
        ev_run(loop.ev, EVRUN_NOWAIT);
        for (size_t i = 0; i < COUNT_OF(storm); i++) {
            char answer[8192];
            answered += read(storm[i], answer, sizeof answer) > 0;
        }
    }
    cr_assert_gt(passes, 5);
    loop_fini(&loop);
    SSL_CTX_free(clients);
    tls_context_free(listener.tls);
}
