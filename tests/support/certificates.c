#include "tests/support/certificates.h"

#include "tests/support/process.h"

#define REQUEST(name)                                                               \
    "openssl", "req", "-x509", "-noenc", "-days", "2", "-newkey", "ec", "-pkeyopt", \
        "ec_paramgen_curve:P-256", "-subj", textf("/CN=%s", name), "-keyout",       \
        textf("%s.key", name), "-out", textf("%s.pem", name)

static void run_in(const char *folder, const char *const *argv)
{
    expect_status(process_wait(process_start(argv, .folder = folder)), 0);
}

void certificate_issue(const char *folder, const char *name)
{
    run_in(folder, WORDS(REQUEST(name), "-CA", "ca.pem", "-CAkey", "ca.key", "-addext",
                         "basicConstraints=CA:FALSE", "-addext",
                         "subjectAltName=DNS:localhost,IP:127.0.0.1"));
}

void certificates_make(const char *folder)
{
    run_in(folder, WORDS(REQUEST("ca")));
    certificate_issue(folder, "server");
    certificate_issue(folder, "client");
}
