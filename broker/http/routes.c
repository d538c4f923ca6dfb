/* From a request's target to its route, parameters and query. */
#include "base/utf8.h"
#include "broker/http/exchange.h"
#include "broker/http/text.h"

#include <openssl/crypto.h>

/* An error quotes no more of a path or key than this. */
enum { MAX_QUOTED = 200 };

static struct bytes quotable(struct bytes text)
{
    return bytes_of(text.data, min_u64(text.len, MAX_QUOTED));
}

void routes_split_target(struct exchange *exchange)
{
    exchange->query = bytes_str((const char *)exchange->head.data);
    exchange->host = bytes_str(http_header(&exchange->request, "Host"));
    struct bytes path = text_cut(&exchange->query, '?');
    /* The absolute form names the host itself (RFC 9112, 3.2.2). */
    if (text_take(&path, BYTES("http://")) || text_take(&path, BYTES("https://"))) {
        struct bytes rest = path;
        exchange->host = text_cut(&rest, '/');
        path = path.len > exchange->host.len ? bytes_skip(path, exchange->host.len) : BYTES("/");
    }
    exchange->request.path = path;
}

static bool path_fits(const char *pattern, struct bytes path, struct bytes *params)
{
    memset(params, 0, HTTP_MAX_PARAMS * sizeof *params);
    for (size_t count = 0; *pattern; pattern++) {
        if (!path.len)
            return false;
        size_t len = 1;
        if (*pattern == '{') {
            pattern = strchr(pattern, '}');
            ASSERT(pattern && count < HTTP_MAX_PARAMS);
            struct bytes rest = path;
            params[count] = pattern[-1] == '.' ? path : text_cut(&rest, '/');
            if (!(len = params[count++].len))
                return false;
        } else if (path.data[0] != (uint8_t)*pattern) {
            return false;
        }
        path = bytes_skip(path, len);
    }
    return !path.len;
}

/* Points `text` at its decoded copy. `out` has room for it, and so does not move. */
static bool decode(struct bytes *text, bool plus_is_space, struct buf *out)
{
    size_t start = out->len;
    for (size_t i = 0; i < text->len; i++) {
        int c = text->data[i];
        if (c == '%') {
            int high = i + 2 < text->len ? OPENSSL_hexchar2int(text->data[++i]) : -1;
            int low = high < 0 ? -1 : OPENSSL_hexchar2int(text->data[++i]);
            if (low < 0)
                return false;
            c = high << 4 | low;
        } else if (c == '+' && plus_is_space) {
            c = ' ';
        }
        out->data[out->len++] = (uint8_t)c;
    }
    *text = bytes_skip(buf_bytes(out), start);
    out->data[out->len++] = '\0';
    return utf8_is_text(*text);
}

static bool refuse_encoding(struct exchange *exchange, const char *part)
{
    http_respond_error(&exchange->request, 400, "bad_request",
                       "the %s is not percent-encoded UTF-8; a %% itself is written %%25", part);
    return false;
}

static bool read_query(struct exchange *exchange)
{
    struct http_request *request = &exchange->request;
    for (struct bytes rest = exchange->query; rest.len;) {
        struct http_pair pair = {.value = text_cut(&rest, '&')};
        if (!pair.value.len)
            continue;
        pair.name = text_cut(&pair.value, '=');
        if (!decode(&pair.name, true, &exchange->decoded) ||
            !decode(&pair.value, true, &exchange->decoded))
            return refuse_encoding(exchange, "query");
        if (http_query(request, (const char *)pair.name.data)) {
            http_respond_error(request, 400, "bad_request", "the query has \"%.*s\" twice",
                               BYTES_ARG(quotable(pair.name)));
            return false;
        }
        if (request->query_count == HTTP_MAX_QUERY_KEYS) {
            http_respond_error(request, 400, "bad_request", "the query has more than %d keys",
                               HTTP_MAX_QUERY_KEYS);
            return false;
        }
        request->query[request->query_count++] = pair;
    }
    return true;
}

static bool decode_target(struct exchange *exchange)
{
    struct http_request *request = &exchange->request;
    size_t terminators = HTTP_MAX_PARAMS + 2 * (HTTP_MAX_QUERY_KEYS + 1);
    if (!buf_reserve(&exchange->decoded, request->path.len + exchange->query.len + terminators)) {
        response_no_memory(exchange);
        return false;
    }
    for (size_t i = 0; i < HTTP_MAX_PARAMS; i++)
        if (!decode(&request->params[i], false, &exchange->decoded))
            return refuse_encoding(exchange, "path");
    return read_query(exchange);
}

/* `methods` is those that the path has, each followed by ", ". */
static void answer_without_route(struct http_request *request, struct buf *methods)
{
    if (!methods->len) {
        http_respond_error(request, 404, "not_found", "there is nothing at %.*s",
                           BYTES_ARG(quotable(request->path)));
        return;
    }
    buf_printf(methods, "OPTIONS");
    if (methods->failed) {
        response_no_memory(exchange_of(request));
        return;
    }
    const char *allowed = (const char *)methods->data;
    http_add_header(request, "Allow", allowed);
    if (strcmp(request->method, "OPTIONS")) {
        http_respond_error(request, 405, "method_not_allowed", "%.*s takes %s, and not %s",
                           BYTES_ARG(quotable(request->path)), allowed, request->method);
        return;
    }
    if (http_header(request, "Origin")) { /* a preflight, from an origin that has passed */
        const char *headers = http_header(request, "Access-Control-Request-Headers");
        http_add_header(request, "Access-Control-Allow-Methods", allowed);
        http_add_header(request, "Access-Control-Allow-Headers", headers ? headers : "");
        http_add_header(request, "Access-Control-Max-Age", "600");
    }
    http_respond_static(request, 204, NULL, BYTES(""));
}

bool routes_find(struct exchange *exchange)
{
    struct http_request *request = &exchange->request;
    const struct http_service *service = &exchange->peer->server->service;
    const char *method = strcmp(request->method, "HEAD") ? request->method : "GET";
    struct buf others = {0};
    for (size_t i = 0; i < service->route_count && !request->route; i++) {
        const struct http_route *route = &service->routes[i];
        if (!path_fits(route->path, request->path, request->params))
            continue;
        if (!strcmp(route->method, method))
            request->route = route;
        else
            buf_printf(&others, "%s, ", strcmp(route->method, "GET") ? route->method : "GET, HEAD");
    }
    if (!request->route)
        answer_without_route(request, &others);
    buf_fini(&others);
    return request->route && decode_target(exchange);
}

const char *http_query(const struct http_request *request, const char *name)
{
    for (size_t i = 0; i < request->query_count; i++)
        if (bytes_equal(request->query[i].name, bytes_str(name)))
            return (const char *)request->query[i].value.data;
    return NULL;
}
