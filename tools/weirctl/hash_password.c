#include "mqtt/packet.h"
#include "password/password.h"
#include "tools/weirctl/command.h"
#include "tools/weirctl/terminal.h"

#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct secret {
    uint8_t text[MQTT_MAX_STRING + sizeof "\r\n"];
    size_t len;
};

static void strip_newline(struct secret *secret)
{
    if (secret->len && secret->text[secret->len - 1] == '\n')
        secret->len -= 1 + (secret->len > 1 && secret->text[secret->len - 2] == '\r');
}

static bool ask(struct job *job, struct terminal *terminal, const char *prompt,
                struct secret *secret)
{
    fputs(prompt, stderr);
    enum terminal_event event;
    do
        event = terminal_wait(terminal, NEVER);
    while (event != TERMINAL_INPUT && event != TERMINAL_INTERRUPTED);
    ssize_t len =
        event == TERMINAL_INPUT ? read(STDIN_FILENO, secret->text, sizeof secret->text) : -1;
    fputc('\n', stderr);
    if (len < 0)
        return job_fail(job, EXIT_FAILURE, "interrupted");
    secret->len = (size_t)len;
    strip_newline(secret);
    return true;
}

static bool read_password(struct job *job, struct secret *secret, struct secret *again)
{
    struct terminal terminal;
    if (!terminal_take(&terminal, ECHO)) {
        secret->len = fread(secret->text, 1, sizeof secret->text, stdin);
        strip_newline(secret);
        return true;
    }
    bool is_read =
        ask(job, &terminal, "Password: ", secret) && ask(job, &terminal, "Again: ", again);
    terminal_restore(&terminal);
    return is_read &&
           (bytes_equal(bytes_of(secret->text, secret->len), bytes_of(again->text, again->len)) ||
            job_fail(job, EXIT_FAILURE, "the passwords differ"));
}

static bool print_hash(struct job *job, struct bytes password)
{
    if (!password.len)
        return job_fail(job, EXIT_FAILURE, "the password is empty; it is read from standard input");
    if (password.len > MQTT_MAX_STRING)
        return job_fail(job, EXIT_FAILURE, "a password has at most %d bytes", MQTT_MAX_STRING);
    if (memchr(password.data, '\n', password.len))
        return job_fail(job, EXIT_FAILURE, "the input has several lines; a password is one");
    struct buf hash = {0};
    bool is_made = password_hash(password, &hash);
    if (is_made)
        printf(job_flag(job, "json") ? "{\"password_hash\":\"%.*s\"}\n" : "%.*s\n",
               BYTES_ARG(buf_bytes(&hash)));
    buf_fini(&hash);
    return is_made || job_fail(job, EXIT_FAILURE, "OpenSSL could not make a hash");
}

static bool run(struct job *job)
{
    struct secret secrets[2] = {0};
    bool is_done = read_password(job, &secrets[0], &secrets[1]) &&
                   print_hash(job, bytes_of(secrets[0].text, secrets[0].len));
    OPENSSL_cleanse(secrets, sizeof secrets);
    return is_done;
}

const struct command command_hash_password = {
    "hash-password",
    "",
    "Turn a password on standard input into a password_hash",
    "weirctl hash-password < password.txt",
    .run = run,
};
