/* What a request says about who sent it. */
#include "broker/access/answer.h"
#include "broker/http/exchange.h"
#include "broker/http/text.h"

#include <openssl/evp.h>
#include <stdlib.h>

bool presented_as_forwarded(const struct http_request *request)
{
    static const char *const marks[] = {"Forwarded",        "X-Forwarded-For",   "X-Real-IP",
                                        "X-Forwarded-Host", "X-Forwarded-Proto", "Via"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (http_header(request, marks[i]))
            return true;
    return false;
}

struct visit presented_visit(const struct exchange *exchange)
{
    const struct http_request *request = &exchange->request;
    struct bytes scheme = bytes_str(http_header(request, "X-Forwarded-Proto"));
    return (struct visit){.host = exchange->host,
                          .origin = http_header(request, "Origin"),
                          .is_secure =
                              request->conn->listener->tls || text_is(scheme, BYTES("https"))};
}

static struct bytes find_cookie(const struct exchange *exchange, const char *name)
{
    for (const char *line = NULL; (line = parse_next_header(exchange, "Cookie", line));) {
        for (struct bytes rest = bytes_str(line); rest.len;) {
            struct bytes value = text_trim(text_cut(&rest, ';'));
            if (bytes_equal(text_cut(&value, '='), bytes_str(name)))
                return text_take(&value, BYTES("\"")) ? text_cut(&value, '"') : value;
        }
    }
    return BYTES("");
}

struct bytes presented_token(const struct exchange *exchange)
{
    struct bytes header = bytes_str(http_header(&exchange->request, "Authorization"));
    if (text_take(&header, BYTES("Bearer ")))
        return text_trim(header);
    const char *cookie = access_cookie_name(exchange->peer->server->access);
    return cookie ? find_cookie(exchange, cookie) : BYTES("");
}

/* Decodes "USER:PASSWORD" into `room`, which is at least as long as `base64`. */
static bool read_basic(struct bytes base64, uint8_t *room, struct credentials *credentials)
{
    int len = EVP_DecodeBlock(room, base64.data, (int)base64.len);
    for (size_t i = 1; len > 0 && i <= 2 && base64.data[base64.len - i] == '='; i++)
        len--; /* OpenSSL counts the padding */
    if (len <= 0 || !memchr(room, ':', (size_t)len))
        return false;
    credentials->password = bytes_of(room, (size_t)len);
    credentials->user = text_cut(&credentials->password, ':');
    return true;
}

struct access_answer presented_check(struct exchange *exchange, access_done *done)
{
    struct conn *conn = exchange->peer->conn;
    struct bytes header = bytes_str(http_header(&exchange->request, "Authorization"));
    uint8_t *room = malloc(header.len + 1);
    if (!room)
        return answer_no_memory();
    char *certificate_name = conn_certificate_name(conn);
    struct credentials credentials = {.listener = conn->listener->config,
                                      .token = presented_token(exchange),
                                      .certificate_name = certificate_name,
                                      .source = conn_source(conn),
                                      .is_forwarded = presented_as_forwarded(&exchange->request)};
    bool is_understood = text_take(&header, BYTES("Basic "))
                             ? read_basic(text_trim(header), room, &credentials)
                             : !header.len || text_take(&header, BYTES("Bearer "));
    struct access_answer answer =
        is_understood ? access_check(exchange->peer->server->access, &credentials, done, exchange)
                      : answer_wrong("the Authorization header is neither Basic nor Bearer");
    explicit_bzero(room, header.len);
    free(room);
    free(certificate_name);
    return answer;
}
