/* The parts of a client's link that touch no socket. */
#include "client/tunnel.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

/* "HOST PORT PATH", or "refused". */
static const char *parse(const char *url)
{
    struct endpoint endpoint;
    struct buf error = {0};
    bool is_valid = endpoint_parse(&endpoint, url, &error);
    cr_assert_eq(!scratch_take(&error).len, is_valid);
    return is_valid ? textf("%s %s %s", endpoint.host, endpoint.port, endpoint.path) : "refused";
}

Test(client_link, a_url_gives_host_port_and_path)
{
    cr_assert_str_eq(parse("mqtt://localhost"), "localhost 1883 /mqtt");
    cr_assert_str_eq(parse("mqtts://[::1]:9"), "::1 9 /mqtt");
    cr_assert_str_eq(parse("wss://127.0.0.1/a?b"), "127.0.0.1 443 /a?b");
}

Test(client_link, a_malformed_url_is_refused)
{
    const char *const *url =
        WORDS("", "localhost", "ftp://a", "mqtt://", "mqtt://a:", "mqtt://a:0", "mqtt://a:65536",
              "mqtt://a:1x", "mqtt://[::1", "mqtt://a/b", "mqtt://user@a", "ws://a/b\r\nHost: c");
    for (; *url; url++)
        cr_assert_str_eq(parse(*url), "refused", "%s", *url);
}

Test(client_link, frames_unwrap_the_same_however_they_are_split)
{
    struct bytes frames = hex("02 02 'ab' 89 01 'p' 00 00 80 7e 0001 'c' "
                              "82 7f 0000000000000002 'de' 88 00 82 01 'f'");
    for (size_t step = 1; step <= frames.len; step++) {
        struct tunnel tunnel = {.is_open = true};
        struct buf payload = {0}, wire = {0};
        uint8_t *data = (uint8_t *)scratch_copy(frames);
        for (size_t at = 0; at < frames.len; at += step) {
            size_t len = tunnel_unwrap(&tunnel, data + at, min_u64(step, frames.len - at), &wire);
            buf_append(&payload, bytes_of(data + at, len));
        }
        cr_assert(bytes_equal(scratch_take(&payload), BYTES("abcde")));
        cr_assert(tunnel.is_closed && !tunnel.error);
        struct bytes pong = scratch_take(&wire);
        cr_assert(pong.len == 7 && bytes_start_with(pong, hex("8a 81")));
        cr_assert_eq(pong.data[6] ^ pong.data[2], 'p');
        tunnel_fini(&tunnel);
    }
}

Test(client_link, an_answer_without_the_proof_opens_no_tunnel)
{
    struct tunnel tunnel = {.accept = "proof"};
    char answer[] = "HTTP/1.1 101 Switching Protocols\r\n\r\n";
    cr_assert_eq(tunnel_unwrap(&tunnel, (uint8_t *)answer, strlen(answer), NULL), 0);
    cr_assert(tunnel.error && !tunnel.is_open);
    tunnel_fini(&tunnel);
}
