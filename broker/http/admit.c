/* The checks that stand between a request's head and its handler. */
#include "broker/http/exchange.h"
#include "broker/http/text.h"

static bool refuse(struct exchange *exchange, int status, const char *code, const char *message)
{
    http_respond_error(&exchange->request, status, code, "%s", message);
    return false;
}

static void log_refusal(const struct exchange *exchange, const char *why, const char *detail)
{
    char peer[CONN_ADDRESS_SIZE];
    struct conn *conn = exchange->peer->conn;
    log_warning(conn->loop->log, "request_refused", "refused an HTTP request from %s: %s%.200s",
                conn_peer(conn, peer), why, detail);
}

/* Whatever a proxy in front might read differently is refused. */
static bool is_well_formed(struct exchange *exchange)
{
    static const char *const singles[] = {"Host", "Origin", "Authorization", "Transfer-Encoding"};
    const struct http_request *request = &exchange->request;
    if (exchange->parser.http_major != 1)
        return refuse(exchange, 505, "version_not_supported", "only HTTP/1.1 and 1.0 are spoken");
    for (size_t i = 0; i < COUNT_OF(singles); i++) {
        const char *first = http_header(request, singles[i]);
        if (first && parse_next_header(exchange, singles[i], first)) {
            http_respond_error(&exchange->request, 400, "bad_request",
                               "there is more than one %s header", singles[i]);
            return false;
        }
    }
    if (!exchange_is_http_1_0(exchange) && !http_header(request, "Host"))
        return refuse(exchange, 400, "bad_request", "there is no Host header");
    const char *coding = http_header(request, "Transfer-Encoding");
    if (coding && (exchange_is_http_1_0(exchange) || !(exchange->parser.flags & F_CHUNKED) ||
                   strcasecmp(coding, "chunked")))
        return refuse(exchange, 400, "bad_request",
                      "the only Transfer-Encoding taken is chunked, in HTTP/1.1");
    return true;
}

static bool is_from_allowed_site(struct exchange *exchange)
{
    struct http_request *request = &exchange->request;
    const struct listener_config *listener = request->conn->listener->config;
    if (!origin_host_is_allowed(listener, exchange->host)) {
        const char *host = http_header(request, "Host");
        log_refusal(exchange, "allowed_hosts does not list ", host ? host : "its host");
        return refuse(exchange, 403, "forbidden_host",
                      "the listener's allowed_hosts does not list this Host");
    }
    const char *origin = http_header(request, "Origin");
    if (!origin)
        return true;
    if (!origin_allows_visit(listener, presented_visit(exchange))) {
        log_refusal(exchange, "allowed_origins does not list ", origin);
        return refuse(exchange, 403, "forbidden_origin",
                      "the listener's allowed_origins does not list this Origin");
    }
    http_add_header(request, "Access-Control-Allow-Origin", origin);
    http_add_header(request, "Access-Control-Allow-Credentials", "true");
    return true;
}

/* A link, image or frame on another site sends no Origin, yet carries cookies and certificates. */
static bool is_embedded_elsewhere(const struct http_request *request)
{
    const char *site = http_header(request, "Sec-Fetch-Site");
    return site && !http_header(request, "Origin") && strcmp(site, "same-origin") &&
           strcmp(site, "none");
}

void admit_body(struct exchange *exchange)
{
    struct http_request *request = &exchange->request;
    request->body = BYTES("");
    if (exchange->body.len) {
        exchange->body.data[exchange->body.len] = '\0'; /* a buf always has a byte to spare */
        request->body = buf_bytes(&exchange->body);
    }
    exchange->has_unread_body = false;
    exchange->stage = STAGE_HANDLING;
    peer_allow_time(exchange->peer, UNLIMITED);
    request->route->handle(request);
    ASSERT(exchange->stage != STAGE_HANDLING);
}

static void ask_for_body(struct exchange *exchange, uint64_t max_size)
{
    struct peer *peer = exchange->peer;
    exchange->max_body_size = max_size;
    if (!exchange->has_unread_body) {
        admit_body(exchange);
    } else if (exchange->parser.content_length > max_size) {
        parse_refuse_large_body(exchange);
    } else {
        exchange->stage = STAGE_BODY;
        peer_allow_time(peer, peer_limits(peer)->handshake_timeout);
        if (!exchange_is_http_1_0(exchange) &&
            text_is(bytes_str(http_header(&exchange->request, "Expect")), BYTES("100-continue"))) {
            buf_append(&exchange->out, BYTES("HTTP/1.1 100 Continue\r\n\r\n"));
            conn_mark(peer->conn);
        }
    }
}

static bool role_suffices(const struct http_request *request)
{
    return request->route->caller != HTTP_FOR_ADMIN || request->identity.role->admin;
}

static void refuse_caller(struct exchange *exchange, struct access_answer answer)
{
    if (answer.verdict == ACCESS_BUSY) {
        log_refusal(exchange, answer.why, "");
        http_add_header(&exchange->request, "Retry-After", "1");
        refuse(exchange, 503, "busy", "the broker cannot check credentials now; try again");
    } else if (answer.verdict == ACCESS_BAD_CREDENTIALS) {
        log_refusal(exchange, answer.why, "");
        refuse(exchange, 401, "unauthorized", "the credentials are wrong or have expired");
    } else if (access_has_rules(exchange->peer->server->access)) {
        refuse(exchange, 401, "unauthorized", answer.why);
    } else {
        log_refusal(exchange, answer.why, "");
        refuse(exchange, 403, "forbidden", answer.why);
    }
}

static void take_answer(struct exchange *exchange, struct access_answer answer)
{
    struct http_request *request = &exchange->request;
    if (answer.verdict != ACCESS_GRANTED) {
        refuse_caller(exchange, answer);
        return;
    }
    request->identity = answer.identity;
    if (role_suffices(request))
        ask_for_body(exchange, peer_limits(exchange->peer)->max_packet_size);
    else if (request->identity.proof == PROOF_NONE)
        refuse(exchange, 401, "unauthorized", "this needs the credentials of an admin");
    else
        refuse(exchange, 403, "forbidden", "this needs a role with `admin: true`");
}

static void on_checked(void *context, struct access_answer answer)
{
    struct exchange *exchange = context;
    exchange->job = NULL;
    if (!conn_is_open(exchange->peer->conn)) {
        identity_fini(&answer.identity);
        return;
    }
    take_answer(exchange, answer);
    if (exchange->stage == STAGE_BODY)
        conn_resume(exchange->peer->conn);
}

static void check_caller(struct exchange *exchange)
{
    if (exchange->request.route->caller == HTTP_FOR_ANYONE) {
        ask_for_body(exchange, peer_limits(exchange->peer)->max_http_header_size);
        return;
    }
    if (is_embedded_elsewhere(&exchange->request)) {
        refuse(exchange, 403, "forbidden_origin", "another site may not link to this or embed it");
        return;
    }
    exchange->stage = STAGE_CHECKING;
    struct access_answer answer = presented_check(exchange, on_checked);
    if (answer.verdict == ACCESS_PENDING)
        exchange->job = answer.job;
    else
        take_answer(exchange, answer);
}

void admit_head(struct exchange *exchange)
{
    const llhttp_t *parser = &exchange->parser;
    exchange->request.method = llhttp_method_name(parser->method);
    exchange->has_unread_body = parser->content_length || parser->flags & F_CHUNKED;
    if (!is_well_formed(exchange))
        return;
    exchange->keeps_alive = llhttp_should_keep_alive(parser);
    routes_split_target(exchange);
    if (!is_from_allowed_site(exchange))
        return;
    const char *websocket_path = exchange->peer->server->service.websocket.path;
    if (websocket_path && bytes_equal(exchange->request.path, bytes_str(websocket_path)))
        upgrade_offer(exchange);
    else if (routes_find(exchange))
        check_caller(exchange);
}

bool admit_again(struct exchange *exchange)
{
    struct http_request *request = &exchange->request;
    return !request->identity.role ||
           (access_review_on(exchange->peer->server->access, &request->identity, request->conn) &&
            role_suffices(request) &&
            origin_allows_visit(request->conn->listener->config, presented_visit(exchange)));
}
